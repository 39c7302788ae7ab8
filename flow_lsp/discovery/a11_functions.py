"""A typed function of A11's registry, as the signature that a run reads from that registry.

A11 names the result `output`, takes `T | None` and streams for optional, converts nothing, and
publishes a type only if it is a plain class. `tests/discovery/test_a11_forms.py` holds all of this
to A11 itself.
"""

import ast

from msgspec.structs import replace

from flow_lsp.discovery.callees import Callee
from flow_lsp.discovery.classes import Member
from flow_lsp.discovery.functions import ASYNC_STREAMS, Draft, FunctionReader, Ports
from flow_lsp.discovery.generics import parameters_of
from flow_lsp.discovery.markers import Marker, stated
from flow_lsp.discovery.names import External
from flow_lsp.discovery.scopes import Code, Function
from flow_lsp.discovery.values import Table
from flow_lsp.schema.port_types import JSON
from flow_lsp.schema.signature import PortSignature, Signature, header

_MEDIA_TYPES = {"builtins.str": "text/plain", "builtins.bytes": "application/octet-stream"}
_WITHOUT_CLASSES = ("typing", "typing_extensions", "pydantic")
"""Libraries whose types are, or may be, aliases and not classes."""


class A11FunctionReader(FunctionReader):
    LIBRARY = "a11"
    DEFAULT_OUTPUT = "output"

    def action(self, callee: Callee, options: Table, name: str) -> Signature:
        # A11's ports do not remember whether `unary=False` was stated.
        action = super().action(callee, options, name)
        return action.with_ports(lambda p: replace(p, unknown_count=p.stream)).with_sorted_ports()

    def _field_of(self, member: Member) -> tuple[bool, str]:
        """Whether a parameter has a default, and no description: A11 does not read `Field`."""
        return member.value is not None, ""

    def _header(self, parameter: str, member: Member, marker: Marker) -> PortSignature | None:
        found = super()._header(parameter, member, marker)
        name = self._values.text(stated(marker, "name", self._values))
        return found and header(
            name or parameter.replace("_", "-"), found.description, found.origin
        )

    def _node(self, parameter: str, member: Member, *, is_input: bool) -> Draft:
        """A port that the function reads or writes itself. A11 types such an input as `Any`."""
        port, _ = super()._node(parameter, member, is_input=is_input)
        return replace(port, required=port.required or not is_input), {} if is_input else None

    def _marked(self, draft: Draft | None, marker: Marker | None) -> PortSignature | None:
        port = super()._marked(draft, marker)
        is_filled = stated(marker, "autofills", self._values) is not None
        return replace(port, required=False) if port and is_filled else port

    def _input(self, parameter: str, member: Member) -> Draft | None:
        unwrapped = self._annotations.unwrap(member.annotation)
        if unwrapped.marks.isdisjoint(ASYNC_STREAMS):
            return self._draft(parameter, member, unwrapped.core, required=member.value is None)
        return self._draft(parameter, member, self._item_of(unwrapped), required=False, stream=True)

    def _named_results(self, returned: Member, yields: bool) -> Ports | None:
        return None

    def _result(
        self, name: str, returned: Member, function: Function, yields: bool
    ) -> Draft | None:
        if yields and isinstance(function, ast.AsyncFunctionDef):
            item = self._item_of(self._annotations.unwrap(returned.annotation))
            return self._draft(name, returned, item, required=True, stream=True)
        return self._draft(name, returned, returned.annotation, required=True)

    def _draft(
        self, name: str, member: Member, value: Code | None, *, required: bool, stream: bool = False
    ) -> Draft | None:
        if value and self._values.resolve(value) is None:
            return None
        members = self._members(value) if value else []
        others = [each for each in members if self._values.constant(each) is not None]
        port = PortSignature(
            name,
            stream=stream,
            required=required and others == members,
            origin=member.place.origin,
            media_type=JSON,
        )
        meaning = self._values.resolve(others[0]) if len(others) == 1 else None
        if meaning == External("typing.Any"):
            return port, {}
        if isinstance(meaning, External) and meaning.library not in _WITHOUT_CLASSES:
            port = replace(port, media_type=_MEDIA_TYPES.get(meaning.dotted, JSON))
        elif not (isinstance(meaning, Code) and isinstance(meaning.node, ast.ClassDef)):
            return port, None
        return port, self._annotations.schema_of(others[0])

    def _members(self, annotation: Code) -> list[Code]:
        """The members of a union, or else the annotation itself."""
        code = self._values.definition(annotation) or annotation
        parts = parameters_of(code)
        match code.node, self._annotations.typing_name(code):
            case ast.BinOp(left=left, op=ast.BitOr(), right=right), _:
                parts = [code.at(left), code.at(right)]
            case ast.Subscript(), "optional":
                parts = [*parts, code.at(ast.Constant(None))]
            case ast.Constant(value=str()), _:
                parts = list(filter(None, [self._annotations.unwrap(code).core]))
            case _, name if name != "union" or not parts:
                return [annotation]
        return [member for part in parts for member in self._members(part)]

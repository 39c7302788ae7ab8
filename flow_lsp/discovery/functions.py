"""Functions given to `registry.action`, as signatures.

`runtime/actions/function_ports.py` reads the same from a function that is alive.
"""

import ast
from collections.abc import Iterator
from inspect import cleandoc

from msgspec.structs import replace

from flow_lsp.discovery.annotations import Annotations, Unwrapped
from flow_lsp.discovery.callees import Callee
from flow_lsp.discovery.classes import Member, read_class
from flow_lsp.discovery.generics import parameters_of
from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.names import External
from flow_lsp.discovery.scopes import Code, Function
from flow_lsp.discovery.values import Table, Values
from flow_lsp.schema.port_types import JSON
from flow_lsp.schema.python_types import typed_port
from flow_lsp.schema.signature import PortSignature, Signature, by_name

_STREAMS = frozenset({"asynciterator", "asynciterable", "asyncgenerator", "iterator", "generator"})
_DEFAULTS = ("default", "default_factory")
_LIBRARIES_WITHOUT_TUPLES = SCHEMA_LIBRARIES | {
    *("builtins", "collections", "datetime", "decimal", "pathlib", "pydantic", "typing", "uuid")
}


def _is_ours(meaning: object, name: str) -> bool:
    return isinstance(meaning, External) and (meaning.library, meaning.name) == ("flow_lsp", name)


class FunctionReader:
    def __init__(self, values: Values, annotations: Annotations) -> None:
        self._values = values
        self._annotations = annotations

    def action(self, callee: Callee, options: Table, name: str) -> Signature:
        """`options` are those of `registry.action`."""
        function, node = callee.function, callee.function.node
        assert isinstance(node, Function)
        inputs = list(self._inputs(callee, node.args))
        outputs = self._outputs(function, node, options)
        text = (ast.get_docstring(node, clean=False) or "").encode(errors="replace").decode()
        return Signature(
            name,
            cleandoc(text).strip(),
            by_name(inputs),
            by_name(outputs),
            open_inputs=None in inputs,
            open_outputs=None in outputs,
            origin=function.origin,
            confirm=self._values.constant(options.entries.get("confirm")) is True,
        )

    def _inputs(self, callee: Callee, arguments: ast.arguments) -> Iterator[PortSignature | None]:
        function, given = (
            callee.function,
            [*arguments.posonlyargs, *arguments.args][: callee.skipped],
        )
        defaults = [*[None] * len(arguments.args), *arguments.defaults][len(arguments.defaults) :]
        declared = zip(
            [*arguments.args, *arguments.kwonlyargs],
            [*defaults, *arguments.kw_defaults],
            strict=True,
        )
        for parameter, default in declared:
            if parameter in given or parameter.arg in callee.bound:
                continue
            member = Member(
                function.at(parameter),
                function.at(parameter.annotation) if parameter.annotation else None,
                function.at(default) if default else None,
            )
            core = self._annotations.unwrap(member.annotation).core
            if not (core and _is_ours(self._values.resolve(core), "Action")):
                yield self._port(parameter.arg, member, is_input=True)

    def _outputs(
        self, function: Code, node: Function, options: Table
    ) -> list[PortSignature | None]:
        place = function.at(node.returns or node)
        returned = Member(place, place if node.returns else None)
        whole, yields = self._annotations.unwrap(returned.annotation), _yields(node)
        if whole.core and self._values.constant(whole.core) is None and not yields:
            return []
        is_stream = yields or not whole.marks.isdisjoint(_STREAMS)
        value = self._annotations.unwrap(self._item_of(whole)).core if is_stream else whole.core
        if value and (fields := self._tuple_fields(value)) is not None:
            ports = [self._port(key, member) for key, member in fields.items()]
            return [port and replace(port, stream=port.stream or is_stream) for port in ports]
        written = options.entries.get("output")
        name = self._values.text(written) if written else None if options.open else "result"
        if name is None or (value and self._may_be_named_tuple(value)):
            return [None]
        return [self._port(name, returned, is_stream=yields)]

    def _port(
        self, name: str, member: Member, *, is_input: bool = False, is_stream: bool = False
    ) -> PortSignature | None:
        """None for an annotation that is computed, which may or may not be that of a stream."""
        unwrapped = self._annotations.unwrap(member.annotation)
        if unwrapped.core and self._values.resolve(unwrapped.core) is None:
            return None
        options = self._annotations.options(member, unwrapped)
        is_stream = is_stream or not unwrapped.marks.isdisjoint(_STREAMS)
        has_default = options.open or not options.entries.keys().isdisjoint(_DEFAULTS)
        port = PortSignature(
            name,
            stream=is_stream,
            media_type=JSON,
            converts=is_input,
            required=is_input and not has_default,
            description=self._values.text(options.entries.get("description")) or "",
            origin=member.place.origin,
        )
        value = self._item_of(unwrapped) if is_stream else member.annotation
        limits = None if is_stream else options
        return typed_port(port, self._annotations.schema_of(value, limits)) if value else port

    def _item_of(self, stream: Unwrapped) -> Code | None:
        generic = self._values.definition(stream.core)
        return next(iter(parameters_of(generic)), None) if generic else None

    def _tuple_fields(self, annotation: Code) -> dict[str, Member] | None:
        cls = self._values.definition(annotation)
        if not cls or not isinstance(cls.node, ast.ClassDef):
            return None
        for base in map(cls.at, cls.node.bases):
            if self._annotations.typing_name(base) == "namedtuple" and not _is_call(base):
                members = read_class(cls, self._values).members
                return {key: member for key, member in members.items() if not member.is_property}
            if (inherited := self._tuple_fields(base)) is not None:
                return inherited
        return None

    def _may_be_named_tuple(self, annotation: Code) -> bool:
        """One that a call makes, or that a library other than those we know declares."""
        meaning = self._values.resolve(annotation)
        if isinstance(meaning, External):
            return meaning.library not in _LIBRARIES_WITHOUT_TUPLES
        if not isinstance(meaning, Code):
            return True
        if isinstance(meaning.node, ast.ClassDef):
            return any(_is_call(meaning.at(base)) for base in meaning.node.bases)
        is_plain = (self._values.callee(meaning) or "").startswith("pydantic.")
        is_plain |= self._annotations.typing_name(meaning) in ("newtype", "typevar")
        return _is_call(meaning) and not is_plain


def _is_call(code: Code) -> bool:
    return isinstance(code.node, ast.Call)


def _yields(function: Function) -> bool:
    pending: list[ast.AST] = [*function.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, Function | ast.Lambda | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
    return False

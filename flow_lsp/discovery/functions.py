"""Functions given to `registry.action` or `action_from_callable`, as signatures.

`runtime/actions/function_ports.py` reads the same from a function that is alive.
"""

import ast
from collections.abc import Iterator
from inspect import cleandoc

from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.discovery.annotations import Annotations, Unwrapped
from flow_lsp.discovery.callees import Callee
from flow_lsp.discovery.classes import Member, read_class
from flow_lsp.discovery.generics import parameters_of
from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.markers import HEADER, OUTPUT_PORT, Marker, constant, marker_in, stated
from flow_lsp.discovery.names import External
from flow_lsp.discovery.schemas import SchemaReader
from flow_lsp.discovery.scopes import Code, Function
from flow_lsp.discovery.values import Table, Values
from flow_lsp.language.types import UNKNOWN
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.port_types import JSON
from flow_lsp.schema.python_types import typed_port
from flow_lsp.schema.signature import PortSignature, Signature, by_name, header

ASYNC_STREAMS = frozenset({"asynciterator", "asynciterable", "asyncgenerator"})
_STREAMS = ASYNC_STREAMS | {"iterator", "generator"}
_DEFAULTS = ("default", "default_factory")
_LIBRARIES_WITHOUT_TUPLES = SCHEMA_LIBRARIES | {
    *("builtins", "collections", "datetime", "decimal", "pathlib", "pydantic", "typing", "uuid")
}

Draft = tuple[PortSignature, Schema | None]
"""A port without its type, and the schema of its Python type if it has one."""
Ports = list[PortSignature | None]
"""None stands for ports that only running the program can tell."""


class FunctionReader:
    """Reads a function by our rules. `A11FunctionReader` overrides those in which A11 differs."""

    LIBRARY = "flow_lsp"
    DEFAULT_OUTPUT = "result"

    def __init__(self, values: Values, annotations: Annotations, schemas: SchemaReader) -> None:
        self._values = values
        self._annotations = annotations
        self._schemas = schemas

    def action(self, callee: Callee, options: Table, name: str) -> Signature:
        """`options` are those of `registry.action`."""
        function, node = callee.function, callee.function.node
        assert isinstance(node, Function)
        inputs: Ports = []
        outputs: Ports = []
        headers = self._schemas.headers(options)
        for parameter, member in _parameters(callee, node.args):
            unwrapped = self._annotations.unwrap(member.annotation)
            marker = self._marker(unwrapped)
            if marker and marker.kind == HEADER:
                headers |= by_name([self._header(parameter, member, marker)])
            elif marker and marker.kind == OUTPUT_PORT:
                outputs.append(self._marked(self._node(parameter, member, is_input=False), marker))
            elif self._is_class(unwrapped, "AsyncNode"):
                inputs.append(self._marked(self._node(parameter, member, is_input=True), marker))
            elif not self._is_class(unwrapped, "Action"):
                inputs.append(self._marked(self._input(parameter, member), marker))
        outputs = outputs or self._results(function, node, options)
        return Signature(
            name,
            self._description(node, options),
            by_name(inputs),
            by_name(outputs),
            headers,
            open_inputs=None in inputs,
            open_outputs=None in outputs,
            origin=function.origin,
            confirm=self._values.constant(options.entries.get("confirm")) is True,
            once=self._values.constant(options.entries.get("once")) is True,
        )

    def _description(self, node: Function, options: Table) -> str:
        if (given := self._values.text(options.entries.get("description"))) is not None:
            return given
        text = (ast.get_docstring(node, clean=False) or "").encode(errors="replace").decode()
        return cleandoc(text).strip()

    def _marker(self, unwrapped: Unwrapped) -> Marker | None:
        return next((each for each in unwrapped.markers if each.library == self.LIBRARY), None)

    def _is_class(self, unwrapped: Unwrapped, name: str) -> bool:
        found = self._values.resolve(unwrapped.core) if unwrapped.core else None
        return isinstance(found, External) and (found.library, found.name) == (self.LIBRARY, name)

    def _field_of(self, member: Member) -> tuple[bool, str]:
        """Whether a parameter may have a default, and its description."""
        options = self._annotations.options(member, self._annotations.unwrap(member.annotation))
        has_default = options.open or not options.entries.keys().isdisjoint(_DEFAULTS)
        return has_default, self._values.text(options.entries.get("description")) or ""

    def _header(self, parameter: str, member: Member, marker: Marker) -> PortSignature | None:
        values = self._values
        name = constant(marker, "name", values) if not marker.options.open else UNSET
        if name is UNSET:
            return None
        has_default, description = self._field_of(member)
        has_default |= "default" in marker.options.entries
        has_default |= stated(marker, "default_factory", values) is not None
        port = self._marked(self._input(parameter, member), None)
        excludes_none = port is not None and port.type is not UNKNOWN and not port.type.nullable
        return header(
            str(name or parameter.replace("_", "-")).lower(),
            values.text(stated(marker, "description", values)) or description,
            member.place.origin,
            required=excludes_none and not has_default,
        )

    def _node(self, parameter: str, member: Member, *, is_input: bool) -> Draft:
        """A port that the function reads or writes itself."""
        has_default, description = self._field_of(member)
        port = PortSignature(
            parameter,
            stream=True,
            unknown_count=True,
            required=is_input and not has_default,
            description=description,
            origin=member.place.origin,
            media_type=JSON,
        )
        return port, None

    def _marked(self, draft: Draft | None, marker: Marker | None) -> PortSignature | None:
        """The port with what its marker states. None if its name or its count is computed."""
        if draft is None or marker is None:
            return draft and typed_port(*draft)
        (port, schema), values = draft, self._values
        name, unary = constant(marker, "name", values), constant(marker, "unary", values)
        if marker.options.open or UNSET in (name, unary):
            return None
        if unary is not None:
            port = replace(port, stream=not unary, unknown_count=False)
        media_type = constant(marker, "mimetype", values)
        port = replace(
            port,
            name=str(name or port.name),
            required=constant(marker, "required", values, port.required) is True,
            description=values.text(stated(marker, "description", values)) or port.description,
            media_type=media_type if media_type and media_type is not UNSET else port.media_type,
        )
        if typeinfo := stated(marker, "typeinfo", values):
            schema = self._annotations.schema_of(typeinfo)
        return typed_port(port, schema)

    def _input(self, parameter: str, member: Member) -> Draft | None:
        return self._port(parameter, member, is_input=True)

    def _results(self, function: Code, node: Function, options: Table) -> Ports:
        place = function.at(node.returns or node)
        returned = Member(place, place if node.returns else None)
        core, yields = self._annotations.unwrap(returned.annotation).core, _yields(node)
        if core and self._values.constant(core) is None and not yields:
            return []
        if (named := self._named_results(returned, yields)) is not None:
            return named
        written = options.entries.get("output")
        marker = marker_in(written, self._values)
        if marker or not (written or options.open):
            name: str | None = self.DEFAULT_OUTPUT
        else:
            name = self._values.text(written)
        return [self._marked(self._result(name, returned, node, yields), marker) if name else None]

    def _named_results(self, returned: Member, yields: bool) -> Ports | None:
        """The outputs of a `NamedTuple`. None if the function surely gives something else."""
        whole = self._annotations.unwrap(returned.annotation)
        is_stream = yields or not whole.marks.isdisjoint(_STREAMS)
        value = self._annotations.unwrap(self._item_of(whole)).core if is_stream else whole.core
        if value and (fields := self._tuple_fields(value)) is not None:
            ports = [self._marked(self._port(key, member), None) for key, member in fields.items()]
            return [port and replace(port, stream=port.stream or is_stream) for port in ports]
        return [None] if value and self._may_be_named_tuple(value) else None

    def _result(
        self, name: str, returned: Member, function: Function, yields: bool
    ) -> Draft | None:
        return self._port(name, returned, is_stream=yields)

    def _port(
        self, name: str, member: Member, *, is_input: bool = False, is_stream: bool = False
    ) -> Draft | None:
        """The port of an annotation.

        None if that is computed, and so may or may not be a stream.
        """
        unwrapped = self._annotations.unwrap(member.annotation)
        if unwrapped.core and self._values.resolve(unwrapped.core) is None:
            return None
        has_default, description = self._field_of(member)
        is_stream = is_stream or not unwrapped.marks.isdisjoint(_STREAMS)
        port = PortSignature(
            name,
            stream=is_stream,
            media_type=JSON,
            converts=is_input,
            required=is_input and not has_default,
            description=description,
            origin=member.place.origin,
        )
        value = self._item_of(unwrapped) if is_stream else member.annotation
        limits = None if is_stream else self._annotations.options(member, unwrapped)
        if value is None or "any" in self._annotations.unwrap(value).marks:
            return port, None
        return port, self._annotations.schema_of(value, limits)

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
        """Whether a type may be one: a call makes it, or a library that we do not know."""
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


def _parameters(callee: Callee, arguments: ast.arguments) -> Iterator[tuple[str, Member]]:
    """The parameters that a partial or a method has not bound."""
    function, given = callee.function, [*arguments.posonlyargs, *arguments.args][: callee.skipped]
    defaults = [*[None] * len(arguments.args), *arguments.defaults][len(arguments.defaults) :]
    declared = zip(
        [*arguments.args, *arguments.kwonlyargs], [*defaults, *arguments.kw_defaults], strict=True
    )
    for parameter, default in declared:
        if parameter not in given and parameter.arg not in callee.bound:
            annotation = function.at(parameter.annotation) if parameter.annotation else None
            value = function.at(default) if default else None
            yield parameter.arg, Member(function.at(parameter), annotation, value)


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

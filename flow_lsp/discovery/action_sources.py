"""Where Python writes the names of an action and of its ports, for an editor to find and change."""

import ast
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from msgspec import Struct

from flow_lsp.base.span import Origin
from flow_lsp.discovery.annotations import Annotations
from flow_lsp.discovery.handlers import HandlerReader
from flow_lsp.discovery.markers import marker_in, stated
from flow_lsp.discovery.registrations import REGISTER_PARAMETERS, Registration
from flow_lsp.discovery.scan import Scan
from flow_lsp.discovery.schemas import SchemaReader
from flow_lsp.discovery.scopes import Code, Function, last_name
from flow_lsp.discovery.sides import Side
from flow_lsp.discovery.values import TOO_MUCH
from flow_lsp.schema.signature import Signature


class Spelling(Enum):
    STRING = auto()
    KEYWORD = auto()
    """The name of an argument, as in `dict(text=...)`."""
    IDENTIFIER = auto()
    """One of Python's own names: a function, a parameter, a class or a field."""
    NO_NAME = auto()
    """A call that leaves `name=` to its default."""
    NO_OUTPUT = auto()
    """A call that leaves `output=` to its default."""
    COMPUTED = auto()

    @property
    def is_omitted(self) -> bool:
        return self in (Spelling.NO_NAME, Spelling.NO_OUTPUT)


class WrittenName(Struct, frozen=True):
    side: Side
    name: str
    code: Code
    spelling: Spelling


class ActionSource(Struct, eq=False):
    """An action with what makes it: a schema and its registrations, or one registered function."""

    action: Signature
    schema: Code | None
    registrations: list[Registration]


class Written(Struct):
    names: list[WrittenName] = []
    computed_keys: list[Code] = []
    """Where a handler takes a port by a name that only a run can tell."""
    unread_handlers: list[Code] = []
    has_handler: bool = False


def action_sources(scan: Scan, paths: Iterable[str], only_in: str = "") -> list[ActionSource]:
    """The actions of these files. With `only_in`, those that this one file declares."""
    paths = list(paths)
    sources: list[ActionSource] = []
    of_schema: dict[tuple[ast.AST, str], ActionSource] = {}
    for path in (each for each in paths if only_in in ("", each)):
        declared = scan.declared(path)
        for name, calls in declared.calls.items():
            for call, action in zip(calls, declared.actions[name], strict=True):
                sources.append(ActionSource(action, call, []))
                of_schema[call.node, name] = sources[-1]
    for found in (each for path in paths for each in scan.registrations(path)):
        function = found.function and found.function.function
        home = function.scope.module.path if function else found.path
        if found.schema and (source := of_schema.get((found.schema.node, found.name or ""))):
            source.registrations.append(found)
        elif found.name and only_in in ("", home, found.path):
            defined = scan.defined_by([found])
            sources += (ActionSource(each.action, found.schema, [found]) for each in defined)
    return sources


def written_for(source: ActionSource, scan: Scan) -> Written:
    reader = _Reader(source, scan)
    try:
        reader.read(SchemaReader(scan.values(), scan.tag_of))
    except TOO_MUCH:
        place = source.schema or source.registrations[0].place
        reader.note(Side.ACTION, source.action.name, place, Spelling.COMPUTED)
        reader.written.unread_handlers.append(place)
    return reader.written


class _Reader:
    def __init__(self, source: ActionSource, scan: Scan) -> None:
        self._source, self._action = source, source.action
        self._values, self._modules = scan.values(), scan.modules
        self._sides = {Side.INPUT: self._action.inputs, Side.OUTPUT: self._action.outputs}
        self._annotations = Annotations(self._values, scan.tag_of)
        self._handlers = HandlerReader(self._values)
        self.written = Written()

    def read(self, schemas: SchemaReader) -> None:
        if schema := self._source.schema:
            self._schema(schema, schemas)
            for handler in self._bound_handlers(schema):
                self._handlers.read(handler)
        for each in self._source.registrations:
            if each.schema:
                self._registration(each)
            else:
                self._function(each)
        handlers, written = self._handlers, self.written
        written.unread_handlers, written.has_handler = handlers.unread, handlers.found_any
        for side, key in handlers.keys:
            if (name := self._values.text(key)) is None:
                written.computed_keys.append(key)
            for own_side, ports in self._sides.items():
                if name and name in ports and side in (own_side, Side.PORT):
                    self._string(own_side, name, key)

    def note(self, side: Side, name: str, code: Code, spelling: Spelling) -> None:
        self.written.names.append(WrittenName(side, name, code, spelling))

    def _string(self, side: Side, name: str, written: Code | None) -> None:
        """Note the literal behind an expression, if that gives the name."""
        if written and isinstance(written.node, ast.keyword):
            self.note(side, name, written, Spelling.KEYWORD)
        elif written and self._values.text(written) == name:
            code = self._values.definition(written) or written
            if isinstance(code.node, ast.Constant) and hasattr(code.node, "lineno"):
                self.note(side, name, code, Spelling.STRING)
            else:
                self.note(side, name, written, Spelling.COMPUTED)

    def _schema(self, schema: Code, schemas: SchemaReader) -> None:
        given, values = schemas.written(schema).entries, self._values
        self._string(Side.ACTION, self._action.name, given.get("name"))
        for side, key in ((Side.INPUT, "inputs"), (Side.OUTPUT, "outputs")):
            table = values.table(given.get(key))
            for name in table.keys.keys() & self._sides[side].keys():
                self._string(side, name, table.keys[name])
                own_name = schemas.written_port(table.entries[name]).entries.get("name")
                self._string(side, name, own_name)
        for name, code in values.table(given.get("output_to_json_field")).keys.items():
            self._string(Side.OUTPUT, name, code)

    def _bound_handlers(self, schema: Code) -> Iterator[Code]:
        """The handlers that the schema's module gives to an `Action` that it makes itself."""
        for call in schema.scope.module.calls:
            made, handler = call.node, None
            assert isinstance(made, ast.Call)
            if last_name(made.func) == "bind_handler" and made.args:
                handler = call.at(made.args[0])
                while isinstance(made.func, ast.Attribute) and isinstance(
                    made.func.value, ast.Call
                ):
                    made = made.func.value
            if last_name(made.func) == "Action":
                given = self._values.arguments(call.at(made), ("schema", "id", "handler")).entries
                meant = self._values.definition(given.get("schema"))
                if meant and meant.node is schema.node:
                    yield from filter(None, [handler or given.get("handler")])

    def _registration(self, found: Registration) -> None:
        given = self._values.arguments(found.place, REGISTER_PARAMETERS).entries
        self._string(Side.ACTION, self._action.name, given.get("name") or given.get("action_name"))
        if found.handled:
            self._handlers.read(given.get("handler") or found.place)

    def _function(self, found: Registration) -> None:
        action = self._action
        self._option(Side.ACTION, action.name, found.options.entries.get("name"), found.site)
        self._string(Side.ACTION, action.name, found.registered_as)
        if found.function is None:
            return
        function = found.function.function
        assert isinstance(function.node, Function)
        self.note(Side.ACTION, action.name, function, Spelling.IDENTIFIER)
        ports = [(side, port) for side, each in self._sides.items() for port in each.values()]
        for parameter in map(
            function.at, (*function.node.args.args, *function.node.args.kwonlyargs)
        ):
            assert isinstance(parameter.node, ast.arg)
            own = [each for each in ports if each[1].origin == parameter.origin]
            ports = [each for each in ports if each not in own]
            annotation = parameter.node.annotation
            for side, port in own:
                self._parameter(side, port.name, parameter, annotation)
            if not own and annotation and "Action" in ast.unparse(annotation):
                self._handlers.follow(function, parameter.node.arg)
        returned = function.at(function.node.returns or function.node).origin
        for side, port in ports:
            if port.origin == returned:
                self._result(port.name, found)
            elif port.origin and (field := self._statement_at(port.origin)):
                self.note(side, port.name, field, Spelling.IDENTIFIER)

    def _parameter(
        self, side: Side, name: str, parameter: Code, annotation: ast.expr | None
    ) -> None:
        """A port is named by its marker, or else by its parameter."""
        markers = self._annotations.unwrap(parameter.at(annotation) if annotation else None).markers
        if markers and (written := stated(markers[0], "name", self._values)):
            self._string(side, name, written)
        else:
            self.note(side, name, parameter, Spelling.IDENTIFIER)

    def _result(self, name: str, found: Registration) -> None:
        written, site = found.options.entries.get("output"), found.site
        if marker := marker_in(written, self._values):
            written, site = marker.options.entries.get("name"), marker.call
        self._option(Side.OUTPUT, name, written, site, in_marker=marker is not None)

    def _option(
        self,
        side: Side,
        name: str,
        written: Code | None,
        site: Code | None,
        in_marker: bool = False,
    ) -> None:
        """`site` is where the option would be added."""
        if written:
            if self._values.text(written) != name:  # It is `name=None`.
                self.note(side, name, written, Spelling.COMPUTED)
            self._string(side, name, written)
        elif site:
            is_name = in_marker or side is Side.ACTION
            self.note(side, name, site, Spelling.NO_NAME if is_name else Spelling.NO_OUTPUT)

    def _statement_at(self, origin: Origin) -> Code | None:
        """The field of a `NamedTuple` that declares an output."""
        classes = (code for code, _ in self._modules.load(origin.file).classes.values())
        statements = (code.at(each) for code in classes for each in getattr(code.node, "body", ()))
        return next((each for each in statements if each.origin == origin), None)

"""Python annotations as JSON Schema. Whatever is not understood is `{}`, which fits all."""

import ast
from collections.abc import Callable

from msgspec import UNSET, Struct, field

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.discovery.classes import (
    Member,
    Record,
    Style,
    docstring,
    enum_values,
    field_options,
    read_class,
)
from flow_lsp.discovery.constraints import marker_options, with_limits
from flow_lsp.discovery.generics import aliased, arguments_of, parameters_of, specialized
from flow_lsp.discovery.imports import SCHEMA_LIBRARIES
from flow_lsp.discovery.markers import Marker, marker_in
from flow_lsp.discovery.names import External
from flow_lsp.discovery.scopes import Code, Scope, last_name
from flow_lsp.discovery.values import Table, Values
from flow_lsp.language.constraints import FORBIDS_EXTRA
from flow_lsp.schema.json_schema.keywords import ALIAS_OF, OPTIONAL, TAG, ClassSchema, Schema
from flow_lsp.schema.json_schema.references import DEFINITIONS, reference_to
from flow_lsp.schema.python_types import (
    BUILTIN_SCHEMAS,
    DECIMAL,
    LIBRARY_SCHEMAS,
    READ_ONLY,
    choices_schema,
    mapping_schema,
    strictness,
    tuple_schema,
)
from flow_lsp.schema.standard import standard_catalogue

_TYPING_LIBRARIES = ("builtins", "typing", "typing_extensions", "collections", "dataclasses")
_LISTS = (
    *("list", "set", "frozenset", "deque"),
    *("sequence", "mutablesequence", "abstractset", "iterable"),
)
_MAPPINGS = ("dict", "mapping", "mutablemapping", "defaultdict", "ordereddict")
_WRAPPERS = ("annotated", "required", "notrequired", "readonly", "final", "classvar", "initvar")
_NOT_FIELDS = frozenset({"classvar", "initvar", "kw_only"})
_CONSTRAINED = {
    **{f"con{name}": schema for name, schema in BUILTIN_SCHEMAS.items()},
    "condecimal": DECIMAL,
    "condate": LIBRARY_SCHEMAS["datetime"]["date"],
}
"""pydantic's functions that make a type with constraints."""
_ALIASES = ("alias", "validation_alias", "serialization_alias")


class Unwrapped(Struct):
    """An annotation without `Annotated`, `NotRequired` and their like, and what those said."""

    core: Code | None
    marks: set[str] = set()
    options: Table = field(default_factory=Table)
    converted: bool = False
    markers: list[Marker] = []


class Annotations:
    def __init__(self, values: Values, tag_of: Callable[[Code], str | None]) -> None:
        self._values = values
        self._tag_of = tag_of
        self._keys: dict[tuple[ast.AST, str], str] = {}
        """The name of the definition of each class, by the class and its arguments."""
        self._definitions: dict[str, Schema] = {}
        self._undefined: list[tuple[str, Code]] = []
        self._unfinished: set[tuple[ast.AST, Scope]] = set()

    def schema_of(self, annotation: Code, options: Table | None = None) -> Schema:
        """The schema of a class or an annotation, with all that it refers to."""
        schema = self._read(annotation, MAX_TYPE_DEPTH)
        schema = with_limits(schema, options, self._values) if options else schema
        # Classes are defined afterwards, since they may refer to each other at any depth.
        while self._undefined:
            key, code = self._undefined.pop()
            self._definitions[key] = self._define(code)
        return schema | {DEFINITIONS: self._definitions} if self._definitions else schema

    def _read(self, written: Code, levels: int) -> Schema:
        unwrapped = self.unwrap(written)
        meaning = self._values.resolve(unwrapped.core) if unwrapped.core else None
        if not levels or unwrapped.converted or not isinstance(meaning, Code | External):
            return {}
        if isinstance(meaning, External):
            schema = self._external(meaning, [], levels - 1)
        elif (alias := (meaning.node, meaning.scope)) in self._unfinished:
            return {}
        else:
            self._unfinished.add(alias)
            schema = self._expression(meaning, levels - 1)
            self._unfinished.remove(alias)
        return with_limits(schema, unwrapped.options, self._values)

    def _expression(self, code: Code, levels: int) -> Schema:
        match code.node:
            case ast.Constant(value=None):
                return {"type": "null"}
            case ast.BinOp(left=left, op=ast.BitOr(), right=right):
                return self._union([code.at(left), code.at(right)], levels)
            case ast.Subscript(value=generic):
                if found := self._values.names.external(code.at(generic)):
                    return self._external(found, parameters_of(code), levels)
            case ast.Call(args=arguments):
                return self._call(code, list(map(code.at, arguments)), levels)
            case ast.ClassDef():
                return self._class(code, levels)
        return {}

    def _call(self, call: Code, arguments: list[Code], levels: int) -> Schema:
        options, callee = self._values.arguments(call), self._values.callee(call) or ""
        match self.typing_name(call), arguments:
            case "newtype", [_, base]:
                return self._read(base, levels)
            case "typevar", [_, *choices]:
                stated = options.entries.get("default") or options.entries.get("bound")
                parts = [stated] if stated else choices
                return self._union(parts, levels) if parts else {}
        schema = dict(_CONSTRAINED.get(callee.rpartition(".")[2], {}))
        if not callee.startswith("pydantic."):
            return {}
        if schema.get("type") == "array" and arguments:
            schema = self._list(arguments, levels)
        return with_limits(schema, options, self._values)

    def _external(self, found: External, parameters: list[Code], levels: int) -> Schema:
        if found.library in SCHEMA_LIBRARIES:
            tag = f"a11.sdk.{found.name}"
            return {TAG: tag} if tag in standard_catalogue().types else {}
        if found.library in LIBRARY_SCHEMAS:
            return dict(LIBRARY_SCHEMAS[found.library].get(found.name, {}))
        name = found.name.lower() if found.library in _TYPING_LIBRARIES else ""
        if name == "literal":
            return choices_schema(self._literals(parameters, levels))
        if name in ("union", "optional") and parameters:
            return self._union(parameters, levels, nullable=name == "optional")
        if name in _LISTS or (name == "tuple" and _is_uniform(parameters)):
            return self._list(parameters, levels)
        if name == "tuple" and parameters and not any(map(_is_starred, parameters)):
            return tuple_schema([self._read(each, levels) for each in parameters], len(parameters))
        if name in _MAPPINGS:
            keys, rest, *_ = [self._read(each, levels) for each in parameters] + [{}, {}]
            return mapping_schema(keys, rest)
        return dict(BUILTIN_SCHEMAS.get(name, {}))

    def _list(self, parameters: list[Code], levels: int) -> Schema:
        items = self._read(parameters[0], levels) if parameters else {}
        return {"type": "array", "items": items} if items else {"type": "array"}

    def _literals(self, parameters: list[Code], levels: int) -> list[object]:
        """The values of a `Literal`, which may list another."""
        found: list[object] = []
        for parameter in parameters:
            code = self._values.definition(parameter)
            if levels and code and self.typing_name(code) == "literal":
                found += self._literals(parameters_of(code), levels - 1)
            elif isinstance(parameter.node, ast.Attribute) and (
                owner := self._values.definition(parameter.at(parameter.node.value))
            ):
                members = enum_values(owner, self._values)
                found.append(members.get(parameter.node.attr, UNSET))
            else:
                found.append(self._values.constant(parameter))
        return found

    def _union(self, parts: list[Code], levels: int, *, nullable: bool = False) -> Schema:
        options: list[Schema] = []
        for schema in [self._read(part, levels) for part in parts] + [{"type": "null"}] * nullable:
            options += (each for each in schema.get("anyOf", [schema]) if each not in options)
        if len(options) == 1:
            return options[0]
        return {"anyOf": options} if all(options) else {}

    def _class(self, code: Code, levels: int) -> Schema:
        arguments = [self._read(argument, levels) for argument in arguments_of(code)]
        identity = code.node, repr(arguments)
        if identity not in self._keys:
            record = read_class(code, self._values)
            if record.style is Style.ENUM:
                values = list(enum_values(code, self._values).values())
                return {} if record.reshaped else choices_schema(values)
            if record.style is Style.FLAG:
                return dict(BUILTIN_SCHEMAS["int"])
            name = getattr(code.node, "name", "")
            taken = name in self._keys.values()
            self._keys[identity] = f"{name}.{len(self._keys)}" if taken else name
            self._undefined.append((self._keys[identity], code))
        return reference_to(self._keys[identity])

    def _define(self, code: Code) -> Schema:
        record = read_class(code, self._values)
        schema: Schema = {}
        if record.style is Style.ROOT_MODEL:
            root = record.members.get("root")
            if root and root.annotation and not record.reshaped:
                schema = self._read(root.annotation, MAX_TYPE_DEPTH)
        elif record.style is Style.NAMED_TUPLE:
            members = [member for member in record.members.values() if not member.is_property]
            positions = [self._field(member, Table()) for member in members]
            schema = tuple_schema(positions, sum(member.value is None for member in members))
        elif record.style and not record.reshaped:
            schema = {"title": getattr(code.node, "name", ""), **self._record(record)}
        if isinstance(code.node, ast.ClassDef) and (text := docstring(code.node.body[0])):
            schema["description"] = text
        if tag := self._tag_of(code):
            schema[TAG] = tag
        origins = {name: member.place.origin for name, member in record.members.items()}
        return ClassSchema(schema, code.origin, origins)

    def _record(self, record: Record) -> Schema:
        properties: Schema = {}
        required = []
        extra = record.settings.get("extra")
        renamed = "alias_generator" in record.settings
        is_open = record.uncertain or renamed
        is_open |= extra is not None and self._values.text(extra) not in ("ignore", "forbid")
        for name, member in record.members.items():
            if name.startswith("_") and record.style is Style.MODEL:
                continue
            unwrapped = self.unwrap(member.annotation)
            if unwrapped.marks & _NOT_FIELDS:
                continue
            options = self.options(member, unwrapped)
            properties[name] = described = self._field(member, options)
            is_named = not renamed
            # A value is built by a field's alias, and read by its name.
            for option in (each for each in _ALIASES if each in options.entries):
                if alias := self._values.text(options.entries[option]):
                    only_read = READ_ONLY if option == "serialization_alias" else {}
                    properties.setdefault(alias, described | {ALIAS_OF: name} | only_read)
                else:
                    is_open, is_named = True, False
            if member.is_property:
                continue
            if _is_required(member, unwrapped, options) and is_named:
                required.append(name)
            elif record.style is Style.TYPED_DICT and is_named and "default" not in described:
                described[OPTIONAL] = True
        schema: Schema = {"type": "object", "properties": properties}
        if required and not record.uncertain:
            schema["required"] = required
        if record.style is Style.MODEL:
            schema |= strictness(self._values.constant(record.settings.get("strict")))
        if not is_open and self._values.text(extra) == "forbid":
            schema[FORBIDS_EXTRA] = True
        return schema if is_open else schema | {"additionalProperties": False}

    def options(self, member: Member, unwrapped: Unwrapped) -> Table:
        """What `Field(...)` says of a field, with a plain default as if it were given there."""
        options = unwrapped.options
        if given := field_options(member.value, self._values):
            options.update(given)
        elif member.value:
            options.entries["default"] = member.value
        default = options.entries.get("default")
        if default and _is_ellipsis(default):
            del options.entries["default"]
        return options

    def _field(self, member: Member, options: Table) -> Schema:
        schema = self._read(member.annotation, MAX_TYPE_DEPTH) if member.annotation else {}
        if member.is_property:
            return schema | READ_ONLY
        schema = {} if member.converted else with_limits(schema, options, self._values)
        if (default := self._values.constant(options.entries.get("default"))) is not UNSET:
            schema["default"] = default
        if text := self._values.text(options.entries.get("description")) or member.docstring:
            schema["description"] = text
        return schema

    def unwrap(self, annotation: Code | None) -> Unwrapped:
        unwrapped = Unwrapped(annotation)
        for _ in range(MAX_TYPE_DEPTH):
            if unwrapped.core is None:
                break
            code = self._values.definition(unwrapped.core) or unwrapped.core
            name = self.typing_name(code)
            unwrapped.marks.add(name)
            if isinstance(code.node, ast.Constant) and isinstance(code.node.value, str):
                unwrapped.core = _forward_reference(code, code.node.value)
            elif name in _WRAPPERS and (parameters := parameters_of(code)):
                unwrapped.core = parameters[0]
                self._read_metadata(unwrapped, parameters[1:])
            elif meant := aliased(code, self._values) or specialized(code, self._values):
                unwrapped.core = meant
            else:
                break
        return unwrapped

    def _read_metadata(self, unwrapped: Unwrapped, metadata: list[Code]) -> None:
        """An outer `Annotated` is read first, and its options win."""
        outer, unwrapped.options = unwrapped.options, Table()
        for call in filter(None, map(self._values.definition, metadata)):
            if options := field_options(call, self._values) or marker_options(call, self._values):
                unwrapped.options.update(options)
            elif marker := marker_in(call, self._values):
                unwrapped.markers.append(marker)
            elif callee := self._values.callee(call):
                converts = callee.endswith(("Validator", "Serializer"))
                unwrapped.converted |= converts and not callee.endswith("AfterValidator")
        unwrapped.options.update(outer)

    def typing_name(self, code: Code) -> str:
        """The lower-case name of the built-in or `typing` form in `X`, `X[...]` or `X(...)`."""
        match code.node:
            case ast.Subscript(value=head) | ast.Call(func=head):
                code = code.at(head)
        found = self._values.names.external(code)
        return found.name.lower() if found and found.library in _TYPING_LIBRARIES else ""


def _is_required(member: Member, unwrapped: Unwrapped, options: Table) -> bool:
    if member.annotation is None or options.open or "notrequired" in unwrapped.marks:
        return False
    has_default = not options.entries.keys().isdisjoint(("default", "default_factory", "init"))
    return not has_default and (member.total or "required" in unwrapped.marks)


def _is_starred(code: Code) -> bool:
    """Whether a part of a tuple stands for several positions."""
    node = code.node
    is_unpacked = isinstance(node, ast.Subscript) and last_name(node.value) == "Unpack"
    return is_unpacked or isinstance(node, ast.Starred)


def _is_uniform(parameters: list[Code]) -> bool:
    return len(parameters) == 2 and _is_ellipsis(parameters[1])


def _is_ellipsis(code: Code) -> bool:
    return isinstance(code.node, ast.Constant) and code.node.value is ...


def _forward_reference(code: Code, text: str) -> Code | None:
    try:
        return code.at(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, MemoryError):
        return None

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
from flow_lsp.discovery.modules import SCHEMA_LIBRARIES
from flow_lsp.discovery.names import External
from flow_lsp.discovery.scopes import Code, Function
from flow_lsp.discovery.values import Table, Values
from flow_lsp.schema.json_schema.keywords import ALIAS_OF, OPTIONAL, TAG, Schema
from flow_lsp.schema.json_schema.references import DEFINITIONS, reference_to
from flow_lsp.schema.python_types import BUILTIN_SCHEMAS, READ_ONLY
from flow_lsp.schema.standard import standard_catalogue

_TYPING_LIBRARIES = ("builtins", "typing", "typing_extensions", "collections", "dataclasses")
_LISTS = (
    *("list", "set", "frozenset", "deque"),
    *("sequence", "mutablesequence", "abstractset", "iterable"),
)
_MAPPINGS = ("dict", "mapping", "mutablemapping", "defaultdict", "ordereddict")
_WRAPPERS = ("annotated", "required", "notrequired", "readonly", "final", "classvar", "initvar")
_NOT_FIELDS = frozenset({"classvar", "initvar", "kw_only"})
_TEXTS = ("pathlib.Path", "uuid.UUID", "datetime.date", "datetime.time")
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_LIMITS = {
    "integer": {"ge": "minimum", "le": "maximum"},
    "number": {"ge": "minimum", "le": "maximum"},
    "string": {"min_length": "minLength", "max_length": "maxLength"},
    "array": {"min_length": "minItems", "max_length": "maxItems"},
}
_ALIASES = ("alias", "validation_alias", "serialization_alias")


class Unwrapped(Struct):
    """An annotation without `Annotated`, `NotRequired` and their like, and what those said."""

    core: Code | None
    marks: set[str] = set()
    options: Table = field(default_factory=Table)
    converted: bool = False


class Annotations:
    def __init__(self, values: Values, tag_of: Callable[[Code], str | None]) -> None:
        self._values = values
        self._tag_of = tag_of
        self._keys: dict[ast.AST, str] = {}
        self._definitions: dict[str, Schema] = {}
        self._undefined: list[Code] = []

    def schema_of(self, annotation: Code) -> Schema:
        """The schema of a class or an annotation, with all that it refers to."""
        schema = self._read(annotation, MAX_TYPE_DEPTH)
        # Classes are defined afterwards, since they may refer to each other at any depth.
        while self._undefined:
            code = self._undefined.pop()
            self._definitions[self._keys[code.node]] = self._define(code)
        return schema | {DEFINITIONS: self._definitions} if self._definitions else schema

    def _read(self, written: Code, levels: int) -> Schema:
        unwrapped = self.unwrap(written)
        meaning = self._values.resolve(unwrapped.core) if unwrapped.core else None
        if not levels or unwrapped.converted or not isinstance(meaning, Code | External):
            return {}
        if isinstance(meaning, External):
            return self._external(meaning, [], levels - 1)
        match meaning.node:
            case ast.Constant(value=None):
                return {"type": "null"}
            case ast.BinOp(left=left, op=ast.BitOr(), right=right):
                return self._union([meaning.at(left), meaning.at(right)], levels - 1)
            case ast.Subscript(value=generic):
                if found := self._values.names.external(meaning.at(generic)):
                    return self._external(found, parameters_of(meaning), levels - 1)
                return self._read(meaning.at(generic), levels - 1)
            case ast.Call(args=[_, base]) if self.typing_name(meaning) == "newtype":
                return self._read(meaning.at(base), levels - 1)
            case ast.ClassDef():
                return self._class(meaning)
        return {}

    def _external(self, found: External, parameters: list[Code], levels: int) -> Schema:
        if found.library in SCHEMA_LIBRARIES:
            tag = f"a11.sdk.{found.name}"
            return {TAG: tag} if tag in standard_catalogue().types else {}
        if found.dotted in _TEXTS:
            return {"type": "string"}
        name = found.name.lower() if found.library in _TYPING_LIBRARIES else ""
        if name == "literal":
            return _choices([self._values.constant(parameter) for parameter in parameters])
        if name in ("union", "optional") and parameters:
            return self._union(parameters, levels, nullable=name == "optional")
        if name in _LISTS or (name == "tuple" and _is_uniform(parameters)):
            items = self._read(parameters[0], levels) if parameters else {}
            return {"type": "array", "items": items} if items else {"type": "array"}
        if name in _MAPPINGS:
            rest = self._read(parameters[-1], levels) if parameters else {}
            return {"type": "object", "additionalProperties": rest} if rest else {"type": "object"}
        return dict(BUILTIN_SCHEMAS.get(name, {}))

    def _union(self, parts: list[Code], levels: int, *, nullable: bool = False) -> Schema:
        options: list[Schema] = []
        for part in parts:
            schema = self._read(part, levels)
            options += schema.get("anyOf", [schema])
        return {"anyOf": options + [{"type": "null"}] * nullable} if all(options) else {}

    def _class(self, code: Code) -> Schema:
        bases = code.node.bases if isinstance(code.node, ast.ClassDef) else []
        if any(self.typing_name(code.at(base)) == "namedtuple" for base in bases):
            return dict(BUILTIN_SCHEMAS["tuple"])
        if code.node not in self._keys:
            if read_class(code, self._values).style is Style.ENUM:
                return _choices(enum_values(code, self._values))
            name = getattr(code.node, "name", "")
            taken = name in self._keys.values()
            self._keys[code.node] = f"{name}{len(self._keys)}" if taken else name
            self._undefined.append(code)
        return reference_to(self._keys[code.node])

    def _define(self, code: Code) -> Schema:
        record = read_class(code, self._values)
        schema: Schema = {}
        if record.style is Style.ROOT_MODEL:
            root = record.members.get("root")
            if root and root.annotation and not record.reshaped:
                schema = self._read(root.annotation, MAX_TYPE_DEPTH)
        elif record.style and not record.reshaped:
            schema = {"title": getattr(code.node, "name", ""), **self._record(record)}
        if isinstance(code.node, ast.ClassDef) and (text := docstring(code.node.body[0])):
            schema["description"] = text
        if tag := self._tag_of(code):
            schema[TAG] = tag
        return schema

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
            if _is_required(member, unwrapped, options) and is_named:
                required.append(name)
            elif record.style is Style.TYPED_DICT and is_named and "default" not in described:
                described[OPTIONAL] = True
        schema: Schema = {"type": "object", "properties": properties}
        if required and not record.uncertain:
            schema["required"] = required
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
        if isinstance(member.place.node, Function):
            return dict(READ_ONLY)
        for option, keyword in _LIMITS.get(schema.get("type", ""), {}).items():
            if isinstance(limit := self._values.constant(options.entries.get(option)), int | float):
                schema[keyword] = limit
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
            else:
                break
        return unwrapped

    def _read_metadata(self, unwrapped: Unwrapped, metadata: list[Code]) -> None:
        for part in metadata:
            if options := field_options(part, self._values):
                unwrapped.options.update(options)
            elif (call := self._values.definition(part)) and (callee := self._values.callee(call)):
                converts = callee.endswith(("Validator", "Serializer"))
                unwrapped.converted |= converts and not callee.endswith("AfterValidator")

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


def _choices(values: list[object]) -> Schema:
    kinds = {_JSON_TYPES.get(type(value)) for value in values if value is not None}
    if len(kinds) != 1 or None in kinds:
        return {}
    return {"type": kinds.pop(), "enum": values}


def parameters_of(code: Code) -> list[Code]:
    if not isinstance(code.node, ast.Subscript):
        return []
    inside = code.node.slice
    return [code.at(part) for part in (inside.elts if isinstance(inside, ast.Tuple) else [inside])]


def _is_uniform(parameters: list[Code]) -> bool:
    return len(parameters) == 2 and _is_ellipsis(parameters[1])


def _is_ellipsis(code: Code) -> bool:
    return isinstance(code.node, ast.Constant) and code.node.value is ...


def _forward_reference(code: Code, text: str) -> Code | None:
    try:
        return code.at(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, MemoryError):
        return None

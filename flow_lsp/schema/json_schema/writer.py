"""Flow types as JSON Schema: exactly for a catalogue, or plainly for a model or an MCP client."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto

from msgspec import UNSET

from flow_lsp.language.constants import Bounds, Duration, Value
from flow_lsp.language.readings import duration_text, read_duration
from flow_lsp.language.types import CONTAINERS, Field, Kind, Type, types_within
from flow_lsp.schema.json_schema import keywords
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.json_schema.references import DEFINITIONS, reference_to
from flow_lsp.schema.signature import PortSignature

_DEEPEST_IN_PLACE = 16
_AMOUNT = r"[0-9]+(\.[0-9]+)?"
_ADVERTISED: dict[Kind, Schema] = {
    # Their formats would promise too much: years and months, and base64.
    Kind.DURATION: {
        "pattern": f"^-?(({_AMOUNT}(h|ms|us|ns|m|s))+|P[0-9]+[WD]|P([0-9]+D)?T({_AMOUNT}[HMS])+)$",
        "description": "A duration such as `1h30m`.",
    },
    Kind.BYTES: {"description": "Sent as UTF-8."},
    Kind.TIME: {"format": keywords.FORMATS[Kind.TIME]},
}
_NULL = {"type": "null"}
_BASE64 = {"type": "object", "properties": {"base64": {"type": "string"}}, "required": ["base64"]}


class Purpose(Enum):
    EXACT = auto()
    """Reading the schema gives the type again."""
    INPUT = auto()
    """What to send. It has one name for each field, and none that is computed."""
    OUTPUT = auto()
    """What to expect."""
    REQUEST = auto()
    """As `INPUT`, for a program and not a model, so it has all that the input check takes."""
    RESPONSE = auto()
    """As `OUTPUT`, in the JSON of `to_json`, where a port or field without a value is null."""


def write_type(type_: Type, purpose: Purpose = Purpose.EXACT) -> Schema:
    writer = _Writer([type_], purpose)
    # A provider takes only an object at the top, not a reference to one.
    return writer.finished(writer.write(type_, in_place=purpose is not Purpose.EXACT))


def write_ports(ports: Iterable[PortSignature], purpose: Purpose) -> Schema:
    """Ports as the properties of one object, in which a stream is an array."""
    ports = list(ports)
    writer, properties = _Writer([port.type for port in ports], purpose), {}
    for port in ports:
        schema = writer.write(port.type)
        if port.stream:
            schema = {"type": "array", "items": schema}
        elif port.default is not UNSET:
            schema = schema | {"default": json_constant(port.default)}
        if purpose is Purpose.REQUEST:
            schema = schema if port.required else _or_null(schema)
        elif purpose is Purpose.RESPONSE and not port.stream:
            schema = _or_null(schema)
        properties[port.name] = _described(schema, port.description)
    required = [port.name for port in ports if port.required]
    return writer.finished({"type": "object", "properties": properties, "required": required})


def json_constant(value: Value) -> Value:
    """A constant of a document as JSON, in which a duration is its text."""
    if isinstance(value, Duration):
        text = duration_text(value)
        return text if read_duration(text) == value else f"{value.nanoseconds}ns"
    if isinstance(value, dict):
        return {key: json_constant(item) for key, item in value.items()}
    return list(map(json_constant, value)) if isinstance(value, list | tuple) else value


def _identity(type_: Type) -> int:
    """The same for a record and its copies."""
    return id(type_.fields) if type_.fields and not type_.members else id(type_)


class _Writer:
    """A part that occurs twice, as a recursive one does, is written once under `$defs`."""

    def __init__(self, roots: list[Type], purpose: Purpose) -> None:
        self._purpose = purpose
        self._is_exact = purpose is Purpose.EXACT
        distinct = {_identity(type_): type_ for type_ in types_within(roots)}.values()
        self._uses = Counter(map(_identity, [*roots, *(p for t in distinct for p in t.parts)]))
        self._names: dict[int, str] = {}
        self._definitions: dict[str, Schema] = {}
        self._pending: list[Type] = []

    def finished(self, schema: Schema) -> Schema:
        while self._pending:
            type_ = self._pending.pop(0)
            self._definitions[self._names[_identity(type_)]] = self._structure(type_, 0)
        return schema | {DEFINITIONS: self._definitions} if self._definitions else schema

    def write(self, type_: Type, depth: int = 0, *, in_place: bool = False) -> Schema:
        is_compound = type_.members or type_.fields or (type_.item and any(type_.item.parts))
        is_shared = self._uses[_identity(type_)] > 1 and not in_place
        if is_compound and (is_shared or depth > _DEEPEST_IN_PLACE):
            schema = reference_to(self._defined(type_))
        else:
            schema = self._structure(type_, depth + 1)
        schema = self._constrained(schema, type_)
        return _or_null(schema) if type_.nullable else schema

    def _defined(self, type_: Type) -> str:
        if (name := self._names.get(_identity(type_))) is None:
            name = re.sub(r"[^A-Za-z0-9_]", "_", type_.name or type_.title or type_.tag or "Part")
            while name in self._definitions:
                name = f"{name}{len(self._definitions) + 1}"
            self._names[_identity(type_)], self._definitions[name] = name, {}
            self._pending.append(type_)
        return name

    def _structure(self, type_: Type, depth: int) -> Schema:
        kind = type_.kind
        if type_.members:
            return {"anyOf": [self.write(member, depth) for member in type_.members]}
        if kind in CONTAINERS:
            is_tuple = "prefixItems" in type_.constraints.keywords
            item = {} if is_tuple else self.write(type_.element, depth)
            if kind is Kind.RECORD:
                return self._record(type_, item, depth)
            return {"type": "array", "items": item} if item else {"type": "array"}
        if kind is Kind.DECIMAL:
            if self._is_exact:
                return {"type": "number", keywords.FLOW_TYPE: kind.value}
            # As text, it gets past a client or a library that reads every number as a float.
            return {"anyOf": [{"type": "number"}, {"type": "string", "pattern": f"^-?{_AMOUNT}$"}]}
        if keywords.ISO_TEXT in type_.constraints.keywords and not self._is_exact:
            return {"type": "string", "format": keywords.FORMATS[Kind.DURATION]}
        if kind is Kind.BYTES and self._purpose is Purpose.RESPONSE:
            return {"anyOf": [{"type": "string"}, _BASE64]}
        if kind in (Kind.DURATION, Kind.TIME) and self._purpose is Purpose.REQUEST:
            seconds = {"type": "number", "description": "Seconds."}
            return {"anyOf": [{"type": "string", **_ADVERTISED[kind]}, seconds]}
        if kind in keywords.FORMATS:
            exact = {"format": keywords.FORMATS[kind], keywords.FLOW_TYPE: kind.value}
            return {"type": "string", **(exact if self._is_exact else _ADVERTISED[kind])}
        if self._is_exact and (tag := kind.value if kind is Kind.CHUNK else type_.tag):
            return {keywords.TAG: tag}
        return {"type": keywords.JSON_TYPES[kind]} if kind in keywords.JSON_TYPES else {}

    def _record(self, record: Type, item: Schema, depth: int) -> Schema:
        schema: Schema = {"type": "object"}
        if title := record.name or record.title:
            schema["title"] = title
        if record.description:
            schema["description"] = record.description
        if record.fields:
            schema |= self._properties(record, depth)
        # The input check drops the other keys of a struct, and leaves those of a class to it.
        takes_others = self._purpose is Purpose.REQUEST and (record.is_struct or record.tag)
        if (record.closed and not takes_others) or item:
            schema["additionalProperties"] = item or False
        if self._is_exact and record.tag:
            schema[keywords.TAG] = record.tag
        if self._is_exact and record.is_struct:
            schema[keywords.FLOW_TYPE] = keywords.STRUCT
        return schema

    def _properties(self, record: Type, depth: int) -> Schema:
        fields, properties, required = record.fields, {}, []
        aliases = {f.alias_of: key for key, f in reversed(fields.items()) if not f.read_only}
        for name, field in fields.items():
            if self._purpose in (Purpose.INPUT, Purpose.REQUEST):
                if field.read_only or field.alias_of:
                    continue
                name = aliases.get(name, name)
            properties[name] = self._field(field, depth, record.is_struct)
            if field.must_be_given and self._is_exact and name in aliases:
                properties[name][keywords.REQUIRED] = True
            elif field.required if self._is_exact else field.must_be_given:
                required.append(name)
        return {"properties": properties} | ({"required": required} if required else {})

    def _field(self, field: Field, depth: int, is_in_struct: bool) -> Schema:
        schema = self.write(field.type, depth)
        is_optional = is_in_struct and not field.must_be_given
        if is_optional and self._purpose in (Purpose.REQUEST, Purpose.RESPONSE):
            schema = _or_null(schema)
        schema = _described(schema, field.description)
        if field.default is not UNSET:
            schema["default"] = json_constant(field.default)
        if field.read_only:
            schema["readOnly"] = True
        if field.alias_of and self._is_exact:
            schema[keywords.ALIAS_OF] = field.alias_of
        if field.optional and self._is_exact:
            schema[keywords.OPTIONAL] = True
        return schema

    def _constrained(self, schema: Schema, type_: Type) -> Schema:
        constraints = type_.constraints
        schema = schema | (constraints.keywords if self._is_exact else _plain(constraints.keywords))
        if constraints.one_of and not type_.members:
            schema["enum"] = json_constant(constraints.one_of)
        if constraints.matching:
            schema["pattern"] = constraints.matching
        if constraints.unique:
            schema["uniqueItems"] = True
        return (
            self._bounded(schema, type_.kind, constraints.bounds) if constraints.bounds else schema
        )

    def _bounded(self, schema: Schema, kind: Kind, bounds: Bounds) -> Schema:
        low, high = ends = json_constant(bounds)
        if kind in keywords.RANGES:
            stated = zip(keywords.RANGES[kind], ends, strict=True)
            return schema | {key: end for key, end in stated if isinstance(end, int | float)}
        if self._is_exact:
            return schema | {keywords.RANGE: ends}
        unit = " bytes" if kind is Kind.BYTES else ""
        limits = (("At least", low), ("At most", high))
        said = [f"{word} {end}{unit}." for word, end in limits if end is not None]
        return schema | {"description": " ".join([schema.get("description", ""), *said]).strip()}


def _or_null(schema: Schema) -> Schema:
    options = schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]
    return schema if _NULL in options or not schema else {"anyOf": [*options, dict(_NULL)]}


def _plain(part: Value) -> Value:
    """A part of a schema without our own keywords."""
    if isinstance(part, dict):
        return {key: _plain(each) for key, each in part.items() if not key.startswith("x-flow-")}
    return list(map(_plain, part)) if isinstance(part, list) else part


def _described(schema: Schema, description: str) -> Schema:
    """A port's or field's description comes before that of its type."""
    own = schema.get("description", "")
    whole = description if own == description else f"{description} {own}".strip()
    return schema | {"description": whole} if description else schema

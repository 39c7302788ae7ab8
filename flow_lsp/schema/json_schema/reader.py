"""JSON Schema as a Flow type. A keyword that Flow has no word for is kept in its constraints."""

from collections.abc import Iterable

from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.language import types
from flow_lsp.language.constants import Bounds, Value
from flow_lsp.language.constraints import OWN_KEYWORDS, SERIALIZED
from flow_lsp.language.joining import cover_of, join_all
from flow_lsp.language.readings import read_duration
from flow_lsp.language.types import Constraints, Field, Kind, Type
from flow_lsp.schema.json_schema import keywords, references
from flow_lsp.schema.json_schema.keywords import ClassSchema, Schema, keyword

_SCALARS = {
    keywords.JSON_TYPES[each.kind]: each
    for each in (types.NULL, types.BOOL, types.INTEGER, types.NUMBER, types.STRING)
}
_NOT_IN_JSON = {
    each.kind.value: each for each in (types.BYTES, types.DURATION, types.TIME, types.DECIMAL)
}
_OF_FIELDS = ("description", "default", "readOnly", keywords.ALIAS_OF, keywords.REQUIRED)
_KEPT = OWN_KEYWORDS | {keywords.ISO_TEXT, keywords.ZONED}
_DROPPED = frozenset({"$defs", "definitions", "$id", "$schema", "$ref", "discriminator"})
"""The keywords that locate a schema in its document, and so mean nothing in another."""


def read_type(schema: object) -> Type:
    reader = _Reader(schema)
    found = reader.read(schema, MAX_TYPE_DEPTH)
    while reader.postponed:
        reader.fill(*reader.postponed.pop(), MAX_TYPE_DEPTH)
    return found


def tagged_type(tag: str, described: Type = types.UNKNOWN) -> Type:
    """The host type with this tag. Unless it is a record with fields, it is opaque."""
    if tag == types.CHUNK.kind.value:
        return types.CHUNK
    if described.fields and not described.members:
        return described if described.tag == tag else replace(described, tag=tag)
    return Type(Kind.UNKNOWN, tag=tag, description=described.description)


class _Reader:
    """Each method takes the keywords that it understands out of `rest`."""

    def __init__(self, root: object) -> None:
        self._root = root
        self._known: dict[int, Type] = {}
        """By the identity of a schema that a reference points to."""
        self._unfilled: set[int] = set()
        """The identities of the `fields` that are still being read."""
        self._is_in_circle = False
        self.postponed: list[tuple[Type, Schema]] = []
        """Records too deep to fill in by recursion."""

    def read(self, schema: object, levels: int, skipped: Iterable[str] = ()) -> Type:
        if not isinstance(schema, dict) or levels < -MAX_TYPE_DEPTH:
            return types.UNKNOWN
        rest = {key: value for key, value in schema.items() if key not in skipped}
        if rest.get(SERIALIZED) is True:
            rest.pop(references.DEFINITIONS, None)
            return self._refined(types.UNKNOWN, references.inlined(rest, self._root))
        if reference := keyword(rest, "$ref", str):
            found = self._follow(reference, levels - 1)
        elif len(keyword(rest, "allOf", list)) == 1:
            found = self.read(rest.pop("allOf")[0], levels - 1)
        elif "type" not in rest and (key := _union_keyword(rest)):
            found = self._union([self.read(option, levels - 1) for option in rest.pop(key)])
        elif names := keyword(rest, "type", list):
            return self._union([self.read(rest | {"type": name}, levels - 1) for name in names])
        else:
            return self._simple(schema, rest, levels - 1)
        return self._refined(found, rest)

    def _follow(self, reference: str, levels: int) -> Type:
        target = references.target_of(reference, self._root)
        if id(target) not in self._known:
            self._known[id(target)] = types.UNKNOWN  # What a circle without a record finds.
            self._known[id(target)] = self.read(target, levels)
        found = self._known[id(target)]
        self._is_in_circle |= id(found.fields) in self._unfilled
        return found

    def _union(self, options: list[Type]) -> Type:
        present = (replace(each, nullable=False) if each.nullable else each for each in options)
        flat = (member for option in present for member in option.members or [option])
        members = tuple(dict.fromkeys(each for each in flat if each.kind is not Kind.NULL))
        if len(members) < 2 or types.UNKNOWN in members:
            whole = types.UNKNOWN if types.UNKNOWN in members else (*members, types.NULL)[0]
        else:
            # Joining a record whose fields are still being read would lose the rest of them.
            parts = tuple(map(_bare, members)) if self._is_in_circle else members
            whole = replace(cover_of(parts), members=members, nullable=False)
        is_nullable = any(option.nullable or option.kind is Kind.NULL for option in options)
        return types.or_null(whole) if is_nullable else whole

    def _simple(self, schema: Schema, rest: Schema, levels: int) -> Type:
        name = keyword(rest, "type", str)
        if name == "object":
            return self._record(schema, rest, levels)
        if name == "array" and _is_tuple(rest):
            found = self._tuple(rest, levels)
        elif name == "array":
            items = None if "prefixItems" in rest else rest.pop("items", None)
            item = self.read(items, levels)
            found = types.ANY_LIST if item is types.UNKNOWN else types.list_of(item)
        elif (kind := keyword(rest, keywords.FLOW_TYPE, str)) in _NOT_IN_JSON:
            found = _NOT_IN_JSON[kind]
            rest.pop("format", None)
        elif name in _SCALARS and rest.get("format") not in keywords.FORMATS.values():
            found = _SCALARS[name]
        else:
            # With such a format, a value may be a string or a host's instant, duration or bytes.
            return self._refined(types.UNKNOWN, rest)
        rest.pop("type", None)
        return self._refined(found, rest)

    def _tuple(self, rest: Schema, levels: int) -> Type:
        """`prefixItems` stays among the keywords, by which a run checks each position."""
        positions = tuple(self.read(part, levels) for part in rest["prefixItems"])
        parts = map(_bare, positions) if self._is_in_circle else positions
        return types.list_of(join_all(parts), positions)

    def _record(self, schema: Schema, rest: Schema, levels: int) -> Type:
        extra = rest.pop("additionalProperties", None)
        extra = None if "patternProperties" in rest else extra
        item = self.read(extra, levels)
        has_fields = bool(keyword(rest, "properties", dict))
        is_struct = rest.get(keywords.FLOW_TYPE) == keywords.STRUCT
        title, description = keyword(rest, "title", str), keyword(rest, "description", str)
        record = Type(
            Kind.RECORD,
            None if item is types.UNKNOWN else item,
            closed=extra is False,
            name=title if is_struct else None,
            tag=keyword(rest, keywords.TAG, str) or None if has_fields else None,
            title=title if has_fields and not is_struct else "",
            description=description,
            origin=schema.origin if isinstance(schema, ClassSchema) else None,
        )
        for key in ("type", "title", "description", "properties", *("required",) * has_fields):
            rest.pop(key, None)
        if has_fields:
            rest.pop(keywords.TAG, None)
        found = self._refined(record, rest)
        if has_fields:
            if schema is self._root or id(schema) in self._known:
                self._known[id(schema)] = found
            self._unfilled.add(id(found.fields))
            if levels > 0:
                self.fill(found, schema, levels)
            else:
                self.postponed.append((found, schema))
                self._is_in_circle = True
        return found

    def fill(self, record: Type, schema: Schema, levels: int) -> None:
        required = keyword(schema, "required", list)
        origins = schema.field_origins if isinstance(schema, ClassSchema) else {}
        for name, part in schema["properties"].items():
            said = part if isinstance(part, dict) else {}
            alias_of = keyword(said, keywords.ALIAS_OF, str) or None
            record.fields[name] = Field(
                self.read(part, levels, _OF_FIELDS),
                name in required or said.get(keywords.REQUIRED) is True,
                said.get("default", UNSET),
                keyword(said, "description", str),
                origins.get(alias_of or name),
                read_only=said.get("readOnly") is True,
                alias_of=alias_of,
                optional=said.get(keywords.OPTIONAL) is True,
            )
        self._unfilled.remove(id(record.fields))
        self._is_in_circle &= bool(self._unfilled)

    def _refined(self, type_: Type, rest: Schema) -> Type:
        """The type with the tag and the constraints that `rest` adds."""
        if tag := keyword(rest, keywords.TAG, str):
            about = replace(type_, description=keyword(rest, "description", str))
            return tagged_type(tag, type_ if type_.fields else about)
        if not rest or type_.kind is Kind.NULL:
            return type_
        given = type_.constraints
        choices = [rest.pop("const")] if "const" in rest else _taken(rest, "enum", list)
        if type_.kind is Kind.DURATION:
            choices = [
                read_duration(each) or each if type(each) is str else each for each in choices
            ]
        constraints = Constraints(
            tuple(choice for choice in choices if choice is not None) or given.one_of,
            _taken(rest, "pattern", str) or given.matching,
            _bounds(rest, type_.kind) or given.bounds,
            _taken(rest, "uniqueItems", bool) or given.unique,
            given.keywords | references.inlined(_others(rest), self._root),
        )
        found = types.constrained(type_, constraints)
        return types.or_null(found) if None in choices else found


def _union_keyword(schema: Schema) -> str | None:
    return next((key for key in ("anyOf", "oneOf") if keyword(schema, key, list)), None)


def _is_tuple(schema: Schema) -> bool:
    positions = keyword(schema, "prefixItems", list)
    return bool(positions) and schema.get("maxItems") == len(positions)


def _bare(type_: Type) -> Type:
    return {Kind.RECORD: types.ANY_RECORD, Kind.LIST: types.ANY_LIST}.get(type_.kind, type_)


def _taken(rest: Schema, name: str, kind: type) -> Value:
    value = keyword(rest, name, kind)
    rest.pop(name, None)
    return value


def _bounds(rest: Schema, kind: Kind) -> Bounds | None:
    ends = _taken(rest, keywords.RANGE, list)
    if kind in keywords.RANGES:
        ends = [rest.pop(key, None) for key in keywords.RANGES[kind]]
    ends = [read_duration(end) if isinstance(end, str) else _number(end) for end in ends]
    return Bounds(*ends) if len(ends) == 2 and ends != [None, None] else None


def _number(end: object) -> Value:
    return end if type(end) in (int, float) else None


def _others(rest: Schema) -> Schema:
    return {
        key: value
        for key, value in rest.items()
        if key in _KEPT or not (key in _DROPPED or key.startswith("x-flow-"))
    }

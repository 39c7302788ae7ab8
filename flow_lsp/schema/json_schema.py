"""JSON Schema as a Flow type. Whatever is not understood is unknown."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.language import types
from flow_lsp.language.constants import Bounds
from flow_lsp.language.fitting import join_all
from flow_lsp.language.types import Field, Kind, Type

_SCALARS = {
    "integer": types.INTEGER,
    "number": types.NUMBER,
    "boolean": types.BOOL,
    "null": types.NULL,
}
# Values of these formats may be strings, or the host's own instants, durations and bytes.
_CONVERTED_FORMATS = ("date-time", "duration", "binary")
_RANGE_KEYS = {
    Kind.INTEGER: ("minimum", "maximum"),
    Kind.NUMBER: ("minimum", "maximum"),
    Kind.STRING: ("minLength", "maxLength"),
    Kind.LIST: ("minItems", "maxItems"),
}


def type_of_schema(schema: object) -> Type:
    return _Reader(schema).read(schema, MAX_TYPE_DEPTH)


def constrain(field: Field, schema: object) -> Field:
    """Give a field the choices, range and uniqueness that its schema states."""
    if isinstance(schema, dict):
        field.one_of = _part(schema, "enum", list) or None
        field.unique = schema.get("uniqueItems") is True
        ends = [schema.get(key) for key in _RANGE_KEYS.get(field.type.kind, ())]
        if any(isinstance(end, int | float) for end in ends):
            field.bounds = Bounds(*(end if isinstance(end, int | float) else None for end in ends))
    return field


def constraints_of(field: Field) -> dict[str, Any]:
    """The keywords that `constrain` reads. `matching` is left to us, who bound its time."""
    kind = field.type.kind
    ends = zip(_RANGE_KEYS.get(kind, ()), field.bounds or (), strict=False)
    takes = int | float if kind in types.NUMBERS else int
    keywords: dict[str, Any] = {key: end for key, end in ends if isinstance(end, takes)}
    if field.one_of and kind in types.NUMBERS:
        keywords["enum"] = [choice for choice in field.one_of if isinstance(choice, int | float)]
    return keywords | {"uniqueItems": True} if field.unique else keywords


def _part(schema: dict[str, Any], key: str, kind: type) -> Any:
    """One keyword's value, or an empty one if it is absent or of the wrong kind."""
    value = schema.get(key)
    return value if isinstance(value, kind) else kind()


class _Reader:
    def __init__(self, root: object) -> None:
        self._root = root
        self._referred: dict[str, Type] = {}

    def read(self, schema: object, levels: int) -> Type:
        if not isinstance(schema, dict) or not levels:
            return types.UNKNOWN
        if reference := _part(schema, "$ref", str):
            return self._follow(reference, levels - 1)
        if options := _part(schema, "anyOf", list) or _part(schema, "oneOf", list):
            return join_all(self.read(option, levels - 1) for option in options)
        if names := _part(schema, "type", list):
            return join_all(self._named(name, schema, levels - 1) for name in names)
        return self._named(schema.get("type"), schema, levels - 1)

    def _follow(self, reference: str, levels: int) -> Type:
        if reference not in self._referred:
            self._referred[reference] = types.UNKNOWN  # What a circle of references finds.
            origin, *steps = reference.split("/")
            target = self._root if origin == "#" else None
            for step in steps:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target.get(key) if isinstance(target, dict) else None
            self._referred[reference] = self.read(target, levels)
        return self._referred[reference]

    def _named(self, name: object, schema: dict[str, Any], levels: int) -> Type:
        if name == "string":
            if schema.get("format") in _CONVERTED_FORMATS:
                return types.UNKNOWN
            constant = [schema["const"]] if "const" in schema else []
            return types.string_of(_part(schema, "enum", list) or constant)
        if name == "array":
            if "prefixItems" in schema:
                return types.ANY_LIST
            return types.list_of(self.read(schema.get("items"), levels))
        if name == "object":
            return self._record(schema, levels)
        return _SCALARS.get(name, types.UNKNOWN) if isinstance(name, str) else types.UNKNOWN

    def _record(self, schema: dict[str, Any], levels: int) -> Type:
        required = {key for key in _part(schema, "required", list) if isinstance(key, str)}
        fields = {}
        for key, part in _part(schema, "properties", dict).items():
            field = Field(self.read(part, levels), required=key in required)
            if isinstance(part, dict):
                field.description = _part(part, "description", str)
                field.default = part.get("default", UNSET)
            fields[key] = constrain(field, part)
        extra = None if "patternProperties" in schema else schema.get("additionalProperties")
        made = types.record(fields, closed=extra is False, rest=self.read(extra, levels))
        return replace(made, title=_part(schema, "title", str)) if made.fields else made

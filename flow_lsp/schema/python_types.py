"""What the two readings of Python share: that of source text, and that of live classes."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from flow_lsp.language import types
from flow_lsp.language.constraints import DECIMAL_PLACES, MAX_DIGITS, STRICT
from flow_lsp.language.words import media_type_tag
from flow_lsp.schema.json_schema.keywords import FLOW_TYPE, ISO_TEXT, RANGE, ZONED, Schema
from flow_lsp.schema.port_types import read_port_type
from flow_lsp.schema.signature import PortSignature

TAG_ATTRIBUTE = "A11_SERIAL_TAG"
"""The attribute by which a class gives itself a tag."""
READ_ONLY: Schema = {"readOnly": True}
"""The schema of a property or a computed field."""


def _text(format_: str) -> Schema:
    return {"type": "string", "format": format_}


TIME: Schema = {**_text("date-time"), FLOW_TYPE: "time"}
DURATION: Schema = {**_text("duration"), FLOW_TYPE: "duration", ISO_TEXT: True}
DECIMAL: Schema = {"type": "number", FLOW_TYPE: "decimal"}

BUILTIN_SCHEMAS: dict[str, Schema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "bytes": {**_text("binary"), FLOW_TYPE: "bytes"},
    **{name: {"type": "array"} for name in ("list", "tuple", "set", "frozenset")},
    "dict": {"type": "object"},
}
_STRING, _INTEGER, _NUMBER = (BUILTIN_SCHEMAS[name] for name in ("str", "int", "float"))
_SIGNS = {
    "Positive": "exclusiveMinimum",
    "Negative": "exclusiveMaximum",
    "NonNegative": "minimum",
    "NonPositive": "maximum",
}
LIBRARY_SCHEMAS: dict[str, dict[str, Schema]] = {
    "datetime": {
        "datetime": TIME,
        "timedelta": DURATION,
        "date": _text("date"),
        "time": _text("time"),
    },
    "decimal": {"Decimal": DECIMAL},
    "uuid": {"UUID": _text("uuid")},
    "pathlib": dict.fromkeys(("Path", "PurePath", "PurePosixPath"), _text("path")),
    "ipaddress": {"IPv4Address": _text("ipv4"), "IPv6Address": _text("ipv6")},
    "pydantic": {
        **{f"{sign}Int": _INTEGER | {end: 0} for sign, end in _SIGNS.items()},
        **{f"{sign}Float": _NUMBER | {end: 0} for sign, end in _SIGNS.items()},
        **{
            f"Strict{name.title()}": BUILTIN_SCHEMAS[name] | {STRICT: True}
            for name in ("int", "float", "bool")
        },
        "StrictStr": _STRING,
        **{f"UUID{version}": _text(f"uuid{version}") for version in (1, 3, 4, 5)},
        "AwareDatetime": TIME | {ZONED: True},
        **dict.fromkeys(("PastDatetime", "FutureDatetime"), TIME),
        **dict.fromkeys(("PastDate", "FutureDate"), _text("date")),
        **dict.fromkeys(("AnyUrl", "AnyHttpUrl"), _text("uri") | {"minLength": 1}),
        "HttpUrl": _text("uri") | {"minLength": 1, "maxLength": 2083},
        "EmailStr": _text("email"),
        "SecretStr": _text("password"),
        "FilePath": _text("file-path"),
        "DirectoryPath": _text("directory-path"),
        "FiniteFloat": _NUMBER,
        "StrictBytes": BUILTIN_SCHEMAS["bytes"],
    },
}
"""By library and name, the types that a flow meets as a plain value."""

_NUMBER_LIMITS = {
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
_LIMITS = {
    "integer": _NUMBER_LIMITS,
    "number": _NUMBER_LIMITS,
    "decimal": _NUMBER_LIMITS | {"decimal_places": DECIMAL_PLACES, "max_digits": MAX_DIGITS},
    "string": {"min_length": "minLength", "max_length": "maxLength"},
    "array": {"min_length": "minItems", "max_length": "maxItems"},
    "object": {"min_length": "minProperties", "max_length": "maxProperties"},
}
LIMIT_NAMES = frozenset(
    {*_LIMITS["decimal"], *_LIMITS["string"], "pattern", "strip_whitespace", "strict"}
)
"""pydantic's names of the constraints that `limited` reads."""
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def limited(schema: Schema, limits: Mapping[str, Any]) -> Schema:
    """The schema with the constraints that `limits` gives under pydantic's names."""
    schema = dict(schema)
    match schema.get("anyOf"):
        case [only, {"type": "null"} as null] | [{"type": "null"} as null, only]:
            return schema | {"anyOf": [limited(only, limits), null]}
    kind = schema.get(FLOW_TYPE) or schema.get("type", "")
    if "enum" in schema or limits.get("strip_whitespace"):
        return schema  # A text is stripped first, so what is sent may be longer.
    if kind in ("integer", "number", "boolean"):
        schema |= strictness(limits.get("strict"))
    if kind in ("bytes", "duration"):
        names = [("min_length", "ge", "gt"), ("max_length", "le", "lt")]
        ends = [next((_end(limits[n]) for n in each if n in limits), None) for each in names]
        return schema if ends == [None, None] else schema | {RANGE: ends}
    if kind == "string" and isinstance(limits.get("pattern"), str):
        schema = schema | {"pattern": limits["pattern"]}
    stated = ((key, limits.get(name)) for name, key in _LIMITS.get(kind, {}).items())
    return schema | {key: limit for key, limit in stated if type(limit) in (int, float)}


def strictness(setting: object) -> Schema:
    """The keyword for pydantic's setting `strict`, if that is given."""
    return {STRICT: setting} if isinstance(setting, bool) else {}


def _end(limit: object) -> int | str | None:
    if isinstance(limit, timedelta):
        return f"{limit // timedelta(microseconds=1)}us"
    return limit if type(limit) is int else None


def choices_schema(values: Sequence[object]) -> Schema:
    """The schema of a `Literal` or an enumeration with these values."""
    by_type: dict[str | None, list[object]] = {}
    for value in values:
        if value is not None and value not in by_type.get(name := _JSON_TYPES.get(type(value)), ()):
            by_type.setdefault(name, []).append(value)
    if None in by_type or not values:
        return {}
    options: list[Schema] = [{"type": name, "enum": each} for name, each in by_type.items()]
    options += [{"type": "null"}] * (None in values)
    return options[0] if len(options) == 1 else {"anyOf": options}


def tuple_schema(positions: list[Schema], least: int) -> Schema:
    schema = {"type": "array", "minItems": least, "maxItems": len(positions)}
    return schema | {"prefixItems": positions} if positions else schema


def mapping_schema(keys: Schema, values: Schema) -> Schema:
    """A flow's keys are texts, so an integer key is known by its digits."""
    schema: Schema = {"type": "object"} | ({"additionalProperties": values} if values else {})
    names: Schema = {}
    if keys.get("type") == "integer":
        names = {"pattern": "^-?[0-9]+$"}
    elif keys.get("type") == "string" and FLOW_TYPE not in keys:
        names = {key: keys[key] for key in _OF_TEXTS if key in keys}
    return schema | {"propertyNames": {"type": "string", **names}} if names else schema


_OF_TEXTS = ("enum", "format", "pattern", "minLength", "maxLength")


def property_names(cls: type) -> list[str]:
    """The public properties of a record's class, apart from pydantic's own."""
    return [
        name
        for base in reversed(cls.__mro__)
        if base.__module__.partition(".")[0] != "pydantic"
        for name, member in vars(base).items()
        if isinstance(member, property | cached_property) and not name.startswith("_")
    ]


def typed_port(port: PortSignature, schema: Schema | None) -> PortSignature:
    """The port with the type that its media type and the schema of its Python type give it."""
    declared = port.media_type
    if "." not in (media_type_tag(declared) or "."):
        # A tag without a dot is just a class's name. No flow can spell it, so none could match it.
        declared, schema = declared.partition(";")[0], schema or {}
    if schema == BUILTIN_SCHEMAS["bytes"] and not media_type_tag(declared):
        return replace(port, type=types.BYTES, media_type="bytes")
    return replace(port, type=read_port_type(declared, schema), media_type=declared)

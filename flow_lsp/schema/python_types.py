"""Ports and host types from the JSON Schema of a Python type, whether read or imported."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from flow_lsp.language.words import media_type_tag
from flow_lsp.schema.catalogue import HostType, Port, TypeField

Schema = dict[str, Any]

TAG_ATTRIBUTE = "A11_SERIAL_TAG"
"""The attribute by which a class gives itself a tag."""
TAG_KEY = "x-flow-tag"
"""The keyword that holds that tag in the class's schema."""
FUNCTION_PORT_TYPE = "application/json"
"""The media type of a typed function's ports."""
READ_ONLY: Schema = {"readOnly": True}
"""The schema of a property or a computed field."""

BUILTIN_SCHEMAS: dict[str, Schema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "bytes": {"type": "string", "format": "binary"},
    "list": {"type": "array"},
    "tuple": {"type": "array"},
    "dict": {"type": "object"},
}

_DEFINITIONS = "#/$defs/"
_FLOW_NAMES = {
    "string": "string",
    "integer": "integer",
    "number": "number",
    "boolean": "bool",
    "array": "list",
    "object": "object",
}
_ANNOTATIONS = ("default", "description", "title")


def property_names(cls: type) -> list[str]:
    """The public properties of a record's class, apart from pydantic's own."""
    return [
        name
        for base in reversed(cls.__mro__)
        if base.__module__.partition(".")[0] != "pydantic"
        for name, member in vars(base).items()
        if isinstance(member, property | cached_property) and not name.startswith("_")
    ]


def typed_port(port: Port, schema: Schema) -> Port:
    """A port that carries the Python type which `schema` describes."""
    media = port.type.partition(";")[0]
    if "." in (media_type_tag(port.type) or ""):
        return port
    if tag := schema.get(TAG_KEY):
        return replace(port, type=f"{media if '/' in media else 'application/json'};type={tag}")
    if schema == BUILTIN_SCHEMAS["bytes"]:
        return replace(port, type="bytes")
    # A tag without a dot is just a class's name. No flow can spell it, so none could match it.
    return replace(port, type=media if media_type_tag(port.type) else port.type, json_schema=schema)


def host_type_of(tag: str, schema: Schema) -> HostType:
    """The host type of a class. One that is not a record is opaque."""
    definitions, required = schema.get("$defs", {}), schema.get("required", ())
    fields = tuple(
        _field(name, part if isinstance(part, dict) else {}, definitions, required=name in required)
        for name, part in schema.get("properties", {}).items()
    )
    is_open = bool(fields) and schema.get("additionalProperties") is not False
    return HostType(tag, schema.get("description", ""), fields, is_open)


def self_contained(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """A schema with just the definitions that it needs. One that is a reference is spelt out."""
    schema = _dereferenced(schema, definitions)
    needed: dict[str, Schema] = {}
    pending = list(_references(schema))
    while pending:
        if (key := pending.pop()) not in needed and key in definitions:
            needed[key] = definitions[key]
            pending += _references(needed[key])
    return schema | {"$defs": dict(sorted(needed.items()))} if needed else schema


def _field(name: str, part: Schema, definitions: dict[str, Schema], *, required: bool) -> TypeField:
    field = TypeField(
        name,
        required=required,
        default=part.get("default", UNSET),
        description=part.get("description", ""),
    )
    core = _without_null(part, definitions)
    items = core.get("items")
    if tag := core.get(TAG_KEY):
        return replace(field, type=tag)
    if isinstance(items, dict) and (tag := _without_null(items, definitions).get(TAG_KEY)):
        return replace(field, type="list", element=tag)
    bare = {key: value for key, value in core.items() if key not in _ANNOTATIONS}
    if not bare.keys() - {"type"} and (spelt := _FLOW_NAMES.get(str(bare.get("type")))):
        return replace(field, type=spelt)
    return replace(field, type="any", json_schema=self_contained(bare, definitions) or None)


def _without_null(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Null fits everything in Flow, so an optional value has the type of the value."""
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    return _dereferenced(options[0] if len(options) == 1 else schema, definitions)


def _dereferenced(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    return definitions.get(schema.get("$ref", "").removeprefix(_DEFINITIONS), schema)


def _references(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(reference := schema.get("$ref"), str):
            yield reference.removeprefix(_DEFINITIONS)
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _references(part)

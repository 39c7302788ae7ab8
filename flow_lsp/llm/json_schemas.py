"""The JSON Schema of a tool's ports."""

from collections.abc import Mapping
from typing import Any

from flow_lsp.language.types import Kind
from flow_lsp.resolve.export import json_schema_of
from flow_lsp.schema.live import schema_of_type
from flow_lsp.schema.python_types import READ_ONLY, TAG_KEY
from flow_lsp.schema.signature import PortSignature

Schema = dict[str, Any]

_DEFINITIONS = "#/$defs/"
_SPELLINGS = {Kind.DURATION: "A duration such as `1h30m`.", Kind.BYTES: "Sent as UTF-8."}
"""Flow reads these from a text, but not from the one that their `format` would ask for."""


def port_schema(port: PortSignature, stated: object, host_types: Mapping[str, type]) -> Schema:
    """`stated` is the schema of one value, if the catalogue has one. A stream is an array."""
    spelling = _SPELLINGS.get(port.type.kind, "")
    if isinstance(stated, dict):
        schema = dict(stated)
    elif port.type.tag and port.type.tag in host_types:
        schema = schema_of_type(host_types[port.type.tag])
    else:
        schema = {"type": "string"} if spelling else json_schema_of(port.type)
    if port.stream:
        definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
        least = {"minItems": 1} if port.required else {}
        schema = {"type": "array", "items": schema, **least, **definitions}
    description = f"{port.description} {spelling}".strip()
    return schema | {"description": description} if description else schema


def object_schema(ports: dict[str, Schema], required: list[str]) -> Schema:
    """The ports as one object. Their definitions move to its top, where references look."""
    properties: Schema = {}
    definitions: Schema = {}
    for name, schema in ports.items():
        own = _tidied(schema.get("$defs", {}), "")
        is_clash = any(definitions.get(key, part) != part for key, part in own.items())
        prefix = f"Port{len(properties)}" if is_clash else ""
        properties[name] = _tidied(schema, prefix)
        moved = properties[name].pop("$defs", {})
        definitions |= {prefix + key: part for key, part in moved.items()}
    whole = {"type": "object", "properties": properties, "required": required}
    return whole | {"$defs": definitions} if definitions else whole


def without_read_only(part: Any) -> Any:
    """A copy without the fields that a class computes, which a model must not be asked for."""
    if isinstance(part, list):
        return [without_read_only(item) for item in part]
    if not isinstance(part, dict):
        return part
    return {key: without_read_only(each) for key, each in part.items() if each != READ_ONLY}


def _tidied(part: Any, prefix: str) -> Any:
    """A copy without our own keyword, whose references are to definitions with the prefix."""
    if isinstance(part, list):
        return [_tidied(item, prefix) for item in part]
    if not isinstance(part, dict):
        return part
    copy = {key: _tidied(value, prefix) for key, value in part.items() if key != TAG_KEY}
    if isinstance(reference := copy.get("$ref"), str):
        copy["$ref"] = reference.replace(_DEFINITIONS, _DEFINITIONS + prefix, 1)
    return copy

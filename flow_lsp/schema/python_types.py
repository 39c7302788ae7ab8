"""What the two readings of Python share: that of source text, and that of live classes."""

from functools import cached_property

from msgspec.structs import replace

from flow_lsp.language import types
from flow_lsp.language.words import media_type_tag
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.port_types import read_port_type
from flow_lsp.schema.signature import PortSignature

TAG_ATTRIBUTE = "A11_SERIAL_TAG"
"""The attribute by which a class gives itself a tag."""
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

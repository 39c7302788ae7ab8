"""How Flow's types are spelt in JSON Schema. The reader and the writer share these tables.

A keyword that starts with `x-flow-` holds a fact that JSON Schema has no word for. Other readers
skip it, and a model is never shown it.
"""

from typing import Any

from flow_lsp.base.span import Origin
from flow_lsp.language.types import Kind

Schema = dict[str, Any]

TAG = "x-flow-tag"
"""The tag of a host type."""
FLOW_TYPE = "x-flow-type"
"""`struct`, or the kind that a JSON value stands for: `bytes`, `duration`, `time`, `decimal`."""
RANGE = "x-flow-range"
"""`[low, high]`, for a kind that `RANGES` lacks."""
ISO_TEXT = "x-flow-iso-text"
"""The owner of this duration reads only ISO 8601's text, as pydantic does, and not `1h30m`."""
ZONED = "x-flow-zoned"
"""The text of this time must state its zone."""
ALIAS_OF = "x-flow-alias-of"
"""The property that this one is another name for."""
REQUIRED = "x-flow-required"
"""This property or an alias of it must be given, which `required` cannot say."""
OPTIONAL = "x-flow-optional"
"""A value may lack this property. One that is only not `required` may be filled by its owner."""

STRUCT = "struct"
JSON_TYPES = {
    Kind.NULL: "null",
    Kind.BOOL: "boolean",
    Kind.INTEGER: "integer",
    Kind.NUMBER: "number",
    Kind.STRING: "string",
}
FORMATS = {Kind.BYTES: "binary", Kind.DURATION: "duration", Kind.TIME: "date-time"}
RANGES = {
    Kind.INTEGER: ("minimum", "maximum"),
    Kind.NUMBER: ("minimum", "maximum"),
    Kind.DECIMAL: ("minimum", "maximum"),
    Kind.STRING: ("minLength", "maxLength"),
    Kind.LIST: ("minItems", "maxItems"),
    Kind.RECORD: ("minProperties", "maxProperties"),
}


class ClassSchema(Schema):
    """A class's schema with its places in the source, which are not part of its JSON."""

    def __init__(self, schema: Schema, origin: Origin, field_origins: dict[str, Origin]) -> None:
        super().__init__(schema)
        self.origin = origin
        self.field_origins = field_origins


def keyword(schema: Schema, name: str, kind: type) -> Any:
    """A keyword's value, or an empty one if it is absent or of the wrong kind."""
    value = schema.get(name)
    return value if isinstance(value, kind) else kind()

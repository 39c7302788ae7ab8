"""A port's `type` and `json_schema`, as catalogues and `ActionPortSchema` both spell them."""

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.language import types, words
from flow_lsp.language.types import Kind, Type
from flow_lsp.schema.json_schema.keywords import Schema
from flow_lsp.schema.json_schema.reader import read_type, tagged_type
from flow_lsp.schema.json_schema.writer import write_type
from flow_lsp.schema.signature import PortSignature

JSON = "application/json"
_MEDIA_TYPES = {Kind.STRING: "text/plain", Kind.BYTES: "application/octet-stream"}


def read_port_type(declared: str, schema: object = None) -> Type:
    """A tag in the media type counts first, then the schema, then the rest of `declared`."""
    if tag := words.media_type_tag(declared):
        return _builtin(tag) or tagged_type(tag, read_type(schema))
    return named_type(declared) if schema is None else read_type(schema)


def write_port_type(port: PortSignature) -> tuple[str, Schema | None]:
    """The `type`, and a `json_schema` if the first does not say it all."""
    type_, declared = port.type, port.media_type
    if type_.tag and not type_.nullable:
        if named_type(declared).tag == type_.tag or words.media_type_tag(declared):
            return declared, None
        return f"{declared if '/' in declared else JSON};type={type_.tag}", None
    declared = declared or _MEDIA_TYPES.get(type_.kind) or type_name(type_) or JSON
    return declared, extra_schema(declared, type_)


def extra_schema(declared: str, type_: Type) -> Schema | None:
    """The schema of a type, unless the text `declared` means the same."""
    schema = write_type(type_)
    return None if schema == write_type(named_type(declared)) else schema


def named_type(text: str, levels: int = MAX_TYPE_DEPTH) -> Type:
    """The type that a media type, a tag or Flow's own spelling stands for."""
    if not text or not levels:
        return types.UNKNOWN
    if tag := words.media_type_tag(text):
        return _builtin(tag) or tagged_type(tag)
    if text.endswith("[]"):
        return types.list_of(named_type(text[:-2], levels - 1))
    name, bracket, inside = text.partition("[")
    if bracket:
        return _builtin(name, named_type(inside[:-1], levels - 1)) or types.UNKNOWN
    return words.media_type(text) if "/" in text else _builtin(text) or tagged_type(text)


def type_name(type_: Type) -> str | None:
    """Flow's spelling of a type, without its constraints. None if it has none."""
    if type_.tag or type_.members or type_.fields or type_.name or type_.kind in types.ANYTHING:
        return type_.tag
    if type_.element is types.UNKNOWN:
        return str(type_.kind.value)
    item = type_name(type_.element)
    return item and f"{type_.kind.value}[{item}]"


def _builtin(name: str, *parameters: Type) -> Type | None:
    return words.builtin_type(words.TYPES_ELSEWHERE.get(name, name), list(parameters))

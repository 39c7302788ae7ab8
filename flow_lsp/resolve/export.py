"""A document's flows as catalogue actions, for the other documents of its project."""

from typing import Any

from msgspec import UNSET

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Origin, Span
from flow_lsp.language.types import UNKNOWN, Kind, Type
from flow_lsp.resolve.interfaces import resolve_interface, resolve_structs
from flow_lsp.schema.catalogue import Action, Port
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.json_schema import constraints_of
from flow_lsp.schema.signature import PortSignature, Signature
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse

_JSON_TYPES = {
    Kind.BOOL: "boolean",
    Kind.INTEGER: "integer",
    Kind.NUMBER: "number",
    Kind.STRING: "string",
}
_STRING_FORMATS = {Kind.BYTES: "binary", Kind.DURATION: "duration", Kind.TIME: "date-time"}
_MEDIA_TYPES = {Kind.STRING: "text/plain", Kind.BYTES: "application/octet-stream"}


def exported_actions(source: bytes, file: str) -> tuple[Action, ...]:
    """The named flows of a document. Only their ports are resolved."""
    env = Environment(standard=False)
    lines = LineIndex(source)
    actions: dict[str, Action] = {}
    with bulk_work():
        placed = parse(source).declarations
        records = resolve_structs([d for _, d in placed if isinstance(d, nodes.Struct)], env)
        structs = {record.name: record.type for record in records if not record.duplicate}
        for offset, syntax in placed:
            if isinstance(syntax, nodes.Flow) and syntax.name and syntax.name.text not in actions:
                signature = resolve_interface(syntax, structs, env).signature
                actions[signature.name] = _action(signature, file, lines, offset)
    return tuple(actions.values())


def _action(signature: Signature, file: str, lines: LineIndex, offset: int) -> Action:
    def origin(span: Span | None) -> Origin | None:
        return Origin(file, *lines.position(offset + span.start)) if span else None

    inputs, outputs, headers = (
        tuple(catalogue_port(port, origin(port.span)) for port in side.values())
        for side in (signature.inputs, signature.outputs, signature.headers)
    )
    return Action(
        signature.name,
        signature.description,
        inputs,
        outputs,
        headers,
        open_inputs=signature.open_inputs,
        open_outputs=signature.open_outputs,
        origin=origin(signature.span),
    )


def catalogue_port(port: PortSignature, origin: Origin | None = None) -> Port:
    """A port of a flow, spelt so that reading it from a catalogue gives its type again."""
    type_, schema = port.type, None
    if type_.tag:
        spelt = f"application/json;type={type_.tag}"
    elif _innermost(type_).is_struct:
        spelt, schema = "application/json", json_schema_of(type_)
    else:
        spelt = _MEDIA_TYPES.get(type_.kind) or (
            "application/json" if type_ is UNKNOWN else _spelt(type_)
        )
    return Port(port.name, spelt, not port.stream, port.required, port.description, schema, origin)


def _innermost(type_: Type) -> Type:
    return _innermost(type_.item) if type_.item else type_


def _spelt(type_: Type) -> str:
    name = type_.tag or str(type_.kind.value)
    return f"{name}[{_spelt(type_.item)}]" if type_.item else name


def json_schema_of(type_: Type) -> dict[str, Any]:
    """The JSON Schema of a declared type. Structs go under `$defs`, as they may be recursive."""
    pending: list[Type] = []
    schema = _schema(type_, pending)
    definitions: dict[str, Any] = {}
    while pending:
        struct = pending.pop()
        if struct.name and struct.name not in definitions:
            definitions[struct.name] = _struct_schema(struct, pending)
    return {**schema, "$defs": definitions} if definitions else schema


def _schema(type_: Type, structs: list[Type]) -> dict[str, Any]:
    if type_.is_struct:
        structs.append(type_)
        return {"$ref": f"#/$defs/{type_.name}"}
    if type_.kind in _STRING_FORMATS:
        return {"type": "string", "format": _STRING_FORMATS[type_.kind]}
    if type_.kind is Kind.LIST:
        return {"type": "array", "items": _schema(type_.element, structs)}
    if type_.kind is Kind.RECORD:
        return {"type": "object", "additionalProperties": _schema(type_.element, structs)}
    schema: dict[str, Any] = {"type": _JSON_TYPES[type_.kind]} if type_.kind in _JSON_TYPES else {}
    return {**schema, "enum": list(type_.choices)} if type_.choices else schema


def _struct_schema(struct: Type, structs: list[Type]) -> dict[str, Any]:
    properties = {}
    for name, field in struct.fields.items():
        properties[name] = _schema(field.type, structs) | constraints_of(field)
        if field.description:
            properties[name]["description"] = field.description
        if field.default is not UNSET and isinstance(field.default, str | int | float):
            properties[name]["default"] = field.default
    return {
        "type": "object",
        "title": struct.name,
        "properties": properties,
        "required": [name for name, field in struct.fields.items() if field.must_be_given],
        "additionalProperties": not struct.closed,
    }

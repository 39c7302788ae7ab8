"""What a declaration shows to the rest of its document: a struct's fields, a flow's ports."""

from msgspec import UNSET, Struct

from flow_lsp.language import types
from flow_lsp.language.types import Constraints, Field, Kind, Type
from flow_lsp.resolve.checked import Record
from flow_lsp.resolve.type_names import TypeNames
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import PortSignature, Provenance, Signature
from flow_lsp.syntax import nodes


class Interface(Struct, eq=False):
    signature: Signature
    type_names: TypeNames
    """What resolving the ports' types found and used."""
    outline: object
    """Equal for two versions of a flow that differ only in their statements."""


def resolve_structs(declared: list[nodes.Struct], env: Environment) -> list[Record]:
    """All structs at once, since they may refer to each other in any order."""
    records = declare_structs(declared)
    resolve_fields(records, env)
    return records


def declare_structs(declared: list[nodes.Struct]) -> list[Record]:
    """The structs without their fields."""
    records = []
    structs: dict[str, Type] = {}
    for syntax in declared:
        name = syntax.name.text if syntax.name else ""
        # A field may be in the part that did not parse, so a broken struct is open.
        closed = not syntax.broken
        type_ = Type(Kind.RECORD, name=name, closed=closed, description=syntax.description)
        records.append(Record(syntax, name, type_, duplicate=name in structs))
        structs.setdefault(name, type_)
    return records


def resolve_fields(records: list[Record], env: Environment) -> None:
    structs = {record.name: record.type for record in records if not record.duplicate}
    for record in records:
        names = TypeNames(structs, env)
        for field in record.syntax.fields:
            type_ = names.resolve(field.type)
            record.fields.append((field, type_))
            record.type.fields.setdefault(field.field_name.text, field_of(field, type_))
        record.diagnostics, record.type_uses = names.diagnostics, names.uses
        record.broken_spans = [field for field in record.syntax.fields if field.broken]


def field_of(field: nodes.Field, type_: Type) -> Field:
    choices = field.one_of.value if field.one_of else ()
    constraints = Constraints(
        tuple(choice for choice in choices if choice is not None),
        field.matching.value if field.matching else None,
        field.bounds,
        field.unique,
    )
    default = field.default.value if field.default else UNSET
    type_, optional = types.constrained(type_, constraints), not (field.required or field.default)
    return Field(type_, field.required, default, field.description, optional=optional)


def outline_of(flow: nodes.Flow) -> object:
    members = [(m.start, flow.text[m.start : m.end]) for m in (*flow.ports, *flow.headers)]
    return flow.text[: flow.body.start], flow.description, flow.broken, members


def resolve_interface(flow: nodes.Flow, structs: dict[str, Type], env: Environment) -> Interface:
    names = TypeNames(structs, env)
    signature = Signature(
        flow.name.text if flow.name else "",
        flow.description,
        provenance=Provenance.DOCUMENT,
        open_inputs=flow.broken,
        open_outputs=flow.broken,
        span=flow.name,
    )
    if not signature.name:
        signature.inputs["argc"] = PortSignature(
            "argc", types.INTEGER, False, True, "How many values `argv` has."
        )
        signature.inputs["argv"] = PortSignature(
            "argv", types.STRING, True, True, "The program's path, then its arguments."
        )
    for port in flow.ports:
        name = port.port_name
        type_ = names.resolve(port.type)
        made = PortSignature(
            name.text, type_, port.stream, port.required, port.description, span=name
        )
        if port.default and port.default.value is not None and port.is_input and not port.stream:
            made.default, made.required = port.default.value, False
        (signature.inputs if port.is_input else signature.outputs).setdefault(name.text, made)
    for header in flow.headers:
        name = header.header_name
        made = PortSignature(name.text, types.STRING, False, False, header.description, span=name)
        signature.headers.setdefault(name.text, made)
    return Interface(signature, names, outline_of(flow))

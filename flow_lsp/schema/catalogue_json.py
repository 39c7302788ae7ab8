"""`flow.catalogue/v1`: a catalogue as JSON, in a file, in a trace or on the wire."""

from codecs import BOM_UTF8
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.json_errors import json_problem
from flow_lsp.base.span import Origin
from flow_lsp.language import types
from flow_lsp.language.readings import read_duration
from flow_lsp.language.types import Field, Kind, Type
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.flow_summary import FlowSummary
from flow_lsp.schema.json_schema.reader import read_type
from flow_lsp.schema.json_schema.writer import json_constant, write_type
from flow_lsp.schema.port_types import (
    extra_schema,
    named_type,
    read_port_type,
    type_name,
    write_port_type,
)
from flow_lsp.schema.signature import PortSignature, Signature, by_name

FORMAT = "flow.catalogue/v1"


class _Port(Struct, omit_defaults=True):
    name: str = ""
    type: str = ""
    unary: bool = True
    required: bool = False
    description: str = ""
    json_schema: dict[str, Any] | bool | None = None
    origin: Origin | None = None
    unknown_count: bool = False
    converts: bool = False
    default: Any = UNSET


class _Action(Struct, omit_defaults=True):
    name: str = ""
    description: str = ""
    inputs: list[_Port] = []
    outputs: list[_Port] = []
    headers: list[_Port] = []
    runnable: bool = True
    open_inputs: bool = False
    open_outputs: bool = False
    origin: Origin | None = None
    confirm: bool = False
    destructive: bool = False
    summary: FlowSummary | None = None
    once: bool = False


class _Field(Struct, omit_defaults=True):
    name: str = ""
    type: str = ""
    element: str | None = None
    required: bool = False
    default: Any = UNSET
    description: str = ""
    json_schema: dict[str, Any] | bool | None = None
    origin: Origin | None = None
    read_only: bool = False
    alias_of: str | None = None
    required_by_any_name: bool = False
    """In place of `required` for a field with an alias, which version 1 readers do not know."""


class _HostType(Struct, omit_defaults=True):
    tag: str = ""
    description: str = ""
    fields: list[_Field] | None = None
    open: bool = False
    origin: Origin | None = None


class _Document(Struct):
    format: str = FORMAT
    actions: list[_Action] = []
    types: list[_HostType] = []


class _Heading(Struct):
    format: str | None = None
    actions: msgspec.Raw = msgspec.Raw()
    types: msgspec.Raw = msgspec.Raw()


def decode_catalogue(data: bytes, name: str) -> Catalogue:
    """Read a catalogue. `name` is what an error calls it."""
    data = data.removeprefix(BOM_UTF8)
    try:
        # The format comes first, so that a newer one is refused by name and not by its contents.
        heading = msgspec.json.decode(data, type=_Heading)
        if heading.format is None and not (heading.actions or heading.types):
            raise InputError(f'{name}: not a catalogue: it has no "format": "{FORMAT}"')
        if heading.format not in (FORMAT, None):
            raise InputError(f"{name}: its format is {heading.format!r}; we read {FORMAT!r}")
        document = msgspec.json.decode(data, type=_Document)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{name}: not a valid catalogue: {json_problem(error, data)}") from error
    except RecursionError as error:
        raise InputError(f"{name}: not a valid catalogue: it is nested too deeply") from error
    return Catalogue(map(_read_action, document.actions), map(_read_host_type, document.types))


def encode_catalogue(catalogue: Catalogue, *, indent: int = 2) -> bytes:
    """A catalogue as JSON, sorted so that a committed copy changes little.

    An indent of -1 gives one line.
    """
    document = _Document(
        actions=[_write_action(catalogue.actions[name]) for name in sorted(catalogue.actions)],
        types=[_write_host_type(catalogue.types[tag]) for tag in sorted(catalogue.types)],
    )
    return msgspec.json.format(msgspec.json.encode(document), indent=indent) + b"\n" * (indent > 0)


def same_entry(a: object, b: object) -> bool:
    """Whether two signatures or host types say exactly the same, with constraints and origins."""
    return a is b or (_written(a) == _written(b) and _origins(a) == _origins(b))


def _origins(entry: object) -> list[Origin | None]:
    """The origins of the records inside a type, which a catalogue does not keep."""
    roots = [port.type for port in entry.ports] if isinstance(entry, Signature) else [entry]
    records = types.types_within(each for each in roots if isinstance(each, Type))
    located = [each for each in records if each.origin]
    fields = (field for each in located for field in each.fields.values())
    return [*(each.origin for each in located), *(field.origin for field in fields)]


def _written(entry: object) -> object:
    if isinstance(entry, Signature):
        return _write_action(entry), entry.unlisted, entry.may_be_function
    if isinstance(entry, Type):
        return _write_host_type(entry), entry.is_struct and write_type(entry)
    return entry


def _read_action(entry: _Action) -> Signature:
    return Signature(
        name=entry.name,
        description=entry.description,
        inputs=by_name(map(_read_port, entry.inputs)),
        outputs=by_name(map(_read_port, entry.outputs)),
        headers=by_name(map(_read_port, entry.headers)),
        runnable=entry.runnable,
        open_inputs=entry.open_inputs,
        open_outputs=entry.open_outputs,
        confirm=entry.confirm,
        destructive=entry.destructive,
        once=entry.once,
        summary=entry.summary,
        origin=_located(entry.origin),
    )


def _write_action(action: Signature) -> _Action:
    return _Action(
        name=action.name,
        description=action.description,
        inputs=list(map(_write_port, action.inputs.values())),
        outputs=list(map(_write_port, action.outputs.values())),
        headers=list(map(_write_port, action.headers.values())),
        runnable=action.runnable,
        open_inputs=action.open_inputs,
        open_outputs=action.open_outputs,
        confirm=action.confirm,
        destructive=action.destructive,
        once=action.once,
        summary=action.summary,
        origin=action.origin,
    )


def _read_port(port: _Port) -> PortSignature:
    type_ = read_port_type(port.type, port.json_schema)
    return PortSignature(
        name=port.name,
        type=type_,
        stream=not port.unary,
        required=port.required,
        description=port.description,
        origin=_located(port.origin),
        media_type=port.type,
        unknown_count=port.unknown_count and not port.unary,
        converts=port.converts,
        default=_read_default(port.default, type_),
    )


def _write_port(port: PortSignature) -> _Port:
    declared, schema = write_port_type(port)
    return _Port(
        name=port.name,
        type=declared,
        unary=not port.stream,
        required=port.required,
        description=port.description,
        json_schema=schema,
        origin=port.origin,
        unknown_count=port.unknown_count,
        converts=port.converts,
        default=json_constant(port.default),
    )


def _read_default(written: Any, type_: Type) -> Any:
    is_duration = type_.kind is Kind.DURATION and isinstance(written, str)
    return (is_duration and read_duration(written)) or written


def _read_host_type(entry: _HostType) -> Type:
    fields = {field.name: _read_field(field) for field in entry.fields or () if field.name}
    return Type(
        Kind.RECORD if fields else Kind.UNKNOWN,
        fields=fields,
        closed=bool(fields) and not entry.open,
        tag=entry.tag,
        description=entry.description,
        origin=_located(entry.origin),
    )


def _write_host_type(record: Type) -> _HostType:
    aliased = {field.alias_of for field in record.fields.values()}
    fields = [_write_field(name, field, name in aliased) for name, field in record.fields.items()]
    is_open = bool(fields) and not record.closed
    return _HostType(record.tag or "", record.description, fields, is_open, record.origin)


def _read_field(entry: _Field) -> Field:
    type_ = named_type(entry.type)
    described = None if entry.json_schema is None else read_type(entry.json_schema)
    if entry.element and type_.kind is Kind.LIST:
        type_ = types.list_of(named_type(entry.element))
    elif described and not type_.tag:
        type_ = described
    if described and described is not type_:
        type_ = replace(type_, constraints=described.constraints, nullable=described.nullable)
    required, origin = entry.required or entry.required_by_any_name, _located(entry.origin)
    return Field(
        type_, required, entry.default, entry.description, origin, entry.read_only, entry.alias_of
    )


def _write_field(name: str, field: Field, has_alias: bool) -> _Field:
    # A host type has an entry of its own, so here its tag alone stands for it.
    type_ = _by_tag(field.type)
    element = type_.element.tag if type_.kind is Kind.LIST else None
    declared = type_name(type_) or "any"
    return _Field(
        name=name,
        type="list" if element else declared,
        element=element,
        required=field.required and not has_alias,
        default=json_constant(field.default),
        description=field.description,
        json_schema=extra_schema(declared, type_),
        origin=field.origin,
        read_only=field.read_only,
        alias_of=field.alias_of,
        required_by_any_name=field.required and has_alias,
    )


def _by_tag(type_: Type) -> Type:
    if type_.tag:
        return Type(Kind.UNKNOWN, tag=type_.tag, nullable=type_.nullable)
    return replace(type_, item=_by_tag(type_.item)) if type_.item else type_


def _located(origin: Origin | None) -> Origin | None:
    return origin if origin and origin.file else None

"""Every name in a declaration, with the thing that it stands for."""

from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from flow_lsp.base.span import Origin, Span
from flow_lsp.ide.calls import home_of
from flow_lsp.ide.expected_types import ExpectedTypes
from flow_lsp.ide.files import Checked, Cursor, FlowDocument, Location
from flow_lsp.language.types import STATUS, Field, Type
from flow_lsp.language.words import BUILTIN_TYPES, keyword_form
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Record, Symbol, SymbolKind
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.signature import PortSignature, Provenance, Signature


class EntityKind(Enum):
    ACTION = auto()
    INPUT = auto()
    OUTPUT = auto()
    HEADER = auto()
    TYPE = auto()
    FIELD = auto()
    LOCAL = auto()


class Entity(Struct, frozen=True):
    """What a name stands for."""

    kind: EntityKind
    name: str
    home: str = ""
    """The path of the file that declares it, if that is known."""
    owner: str = ""
    """The action of a port, or the record of a field."""
    declared_at: int = 0
    """Tells apart the local names of one flow."""
    origin: Origin | None = None
    """Where Python declares a class or a field, which a flow may know by several names."""

    @property
    def identity(self) -> object:
        """Equal for all the names of one thing, in whichever file they stand."""
        return (self.kind, self.origin) if self.origin else self


class Use(Enum):
    DECLARATION = auto()
    READ = auto()
    WRITE = auto()
    CALL = auto()


class Member(NamedTuple):
    record: Type
    name: str


class Header(NamedTuple):
    """A header that a call gives to its action."""

    action: Signature
    port: PortSignature


class Argument(NamedTuple):
    """The name of an input, where a stage uses its action as a function."""

    action: Signature
    port: PortSignature


Subject = Symbol | Signature | graph.Channel | Header | Argument | Type | Member | None
"""What the checker knows of a name. None for an unknown action."""


class Occurrence(Span):
    entity: Entity | None
    """None for a field of a record without a name."""
    use: Use
    subject: Subject


class Found(NamedTuple):
    """An occurrence, with the declaration that holds it and the offset of that."""

    document: FlowDocument
    base: int
    checked: Checked
    occurrence: Occurrence

    @property
    def place(self) -> Location:
        return self.document.place(self.occurrence, self.base)


def occurrences_in(document: FlowDocument, checked: Checked) -> list[Occurrence]:
    """The names of a declaration, in order.

    Some share a span: a `let` and the field that it takes, or a union's fields.
    """
    return document.derived(checked, _collect)


def found_at(cursor: Cursor) -> Found | None:
    """The name that the cursor is in or just behind."""
    document, offset = cursor
    if (declaration := document.declaration_at(offset)) is None:
        return None
    base, checked = declaration
    occurrences = occurrences_in(document, checked)
    after = bisect_right(occurrences, offset - base, key=lambda each: each.start)
    if after and offset - base <= occurrences[after - 1].end:
        return Found(document, base, checked, occurrences[after - 1])
    return None


def _collect(document: FlowDocument, checked: Checked) -> list[Occurrence]:
    names = _Names(document.file.path, checked)
    found = [*names.types()]
    if isinstance(checked, Flow):
        found += [*names.fields(checked), *names.calls(checked), *names.symbols(checked)]
    else:
        found += names.members(checked)
    unique: dict[tuple[int, Entity | None], Occurrence] = {}
    for each in found:
        if each.start < each.end:
            unique.setdefault((each.start, each.entity), each)
    return sorted(unique.values(), key=lambda each: each.start)


class _Names:
    def __init__(self, home: str, checked: Checked) -> None:
        self._home = home
        self._checked = checked
        self._foreign: dict[Type, str] = {}
        self._written: set[int] = set()
        self._outputs: dict[Field, graph.ActionUse] = {}
        if isinstance(checked, Flow):
            self._foreign, self._outputs = foreign_records(checked), output_fields(checked)
            writes = (write for channel in checked.destinations for write in channel.writes)
            self._written = {write.end for write in writes}

    def _use(self, name: Span) -> Use:
        return Use.WRITE if name.end in self._written else Use.READ

    def _action(self, name: str, signature: Signature | None) -> Entity:
        if signature and signature.provenance is Provenance.DOCUMENT:
            return Entity(EntityKind.ACTION, name, self._home)
        return Entity(EntityKind.ACTION, name, home_of(signature))

    def types(self) -> Iterator[Occurrence]:
        for use in self._checked.type_uses:
            is_own = use.type.is_struct and keyword_form(use.name) not in BUILTIN_TYPES
            origin = use.type.origin
            if origin and use.type.tag:
                entity = python_entity(EntityKind.TYPE, use.name, origin)
            else:
                home = origin.file if origin else self._home
                entity = Entity(EntityKind.TYPE, use.name, home if is_own else "")
            yield Occurrence(use.start, use.end, entity, Use.READ, use.type)

    def members(self, record: Record) -> Iterator[Occurrence]:
        if name := record.syntax.name:
            entity = Entity(EntityKind.TYPE, record.name, self._home)
            yield Occurrence(name.start, name.end, entity, Use.DECLARATION, record.type)
        for field, _ in record.fields:
            name = field.field_name
            yield from self._field(name, Member(record.type, name.text), Use.DECLARATION)

    def _field(self, at: Span, member: Member, use: Use) -> Iterator[Occurrence]:
        owners = [each for each in member.record.members if member.name in each.fields]
        entities = [self._field_of(each, member.name) for each in owners or [member.record]]
        for entity in list(filter(None, entities)) or entities:
            yield Occurrence(at.start, at.end, entity, use, member)

    def _field_of(self, record: Type, name: str) -> Entity | None:
        field = record.declared.fields.get(name)
        if field and (caller := self._outputs.get(field)):
            action = self._action(caller.action.text, caller.signature)
            return Entity(EntityKind.OUTPUT, name, action.home, action.name)
        return field_entity(Member(record, name), self._foreign.get(record.declared, self._home))

    def fields(self, flow: Flow) -> Iterator[Occurrence]:
        expected = ExpectedTypes(flow)
        keys = [(access.owner, access.key) for access in flow.accesses]
        for each in flow.applications:
            if each.row.name == "get" and len(each.arguments) > 1:
                keys.append((each.arguments[0].type, each.arguments[1]))
        for owner, key in keys:
            if isinstance(key, graph.Constant) and isinstance(key.value, str):
                meant = expected.meant_as(owner)
                is_declared = owner.declared.fields.get(key.value) in self._outputs
                record = meant if key.value in meant.fields and not is_declared else owner
                yield from self._field(key, Member(record, key.value), Use.READ)
        for term in terms_of(flow):
            if isinstance(term, graph.ObjectOf):
                meant = expected.meant_as(term.type)
                for name in filter(None, (name for name, _ in term.entries)):
                    record = meant if name.text in meant.fields else term.type
                    yield from self._field(name, Member(record, name.text), Use.WRITE)

    def calls(self, flow: Flow) -> Iterator[Occurrence]:
        if name := flow.syntax.name:
            entity = self._action(flow.name, flow.signature)
            yield Occurrence(name.start, name.end, entity, Use.DECLARATION, flow.signature)
        for caller in flow.callers:
            name, signature = caller.action, caller.signature
            action = self._action(name.text, signature)
            yield Occurrence(name.start, name.end, action, Use.CALL, signature)
            if isinstance(caller, graph.CallStep):
                yield from self._ports(action, EntityKind.INPUT, caller.inputs)
                yield from self._ports(action, EntityKind.OUTPUT, caller.outputs)
                yield from self._headers(action, caller)
            else:
                yield from self._arguments(action, caller)

    def _arguments(self, action: Entity, use: graph.ActionUse) -> Iterator[Occurrence]:
        for name, port in zip(use.names, use.ports, strict=False):
            if name and port and use.signature:
                entity = Entity(EntityKind.INPUT, name.text, action.home, action.name)
                argument = Argument(use.signature, port)
                yield Occurrence(name.start, name.end, entity, Use.WRITE, argument)

    def _headers(self, action: Entity, call: graph.CallStep) -> Iterator[Occurrence]:
        for name in (*(name for name, _ in call.headers), *call.forwarded):
            if call.signature and (port := call.signature.headers.get(name.text)):
                entity = Entity(EntityKind.HEADER, name.text, action.home, action.name)
                header = Header(call.signature, port)
                yield Occurrence(name.start, name.end, entity, Use.WRITE, header)

    def _ports(
        self, action: Entity, kind: EntityKind, channels: dict[str, graph.Channel]
    ) -> Iterator[Occurrence]:
        for channel in channels.values():
            entity = Entity(kind, channel.name, action.home, action.name)
            for name in channel.named_at:
                yield Occurrence(name.start, name.end, entity, self._use(name), channel)

    def symbols(self, flow: Flow) -> Iterator[Occurrence]:
        entities: dict[Symbol, Entity] = {}
        for symbol in flow.symbols:
            earlier = symbol.advanced_from
            entity = entities[symbol] = entities[earlier] if earlier else self._symbol(flow, symbol)
            if not earlier and (not symbol.implicit or symbol.kind is SymbolKind.HEADER):
                yield Occurrence(symbol.start, symbol.end, entity, Use.DECLARATION, symbol)
            for name in symbol.uses:
                yield Occurrence(name.start, name.end, entity, self._use(name), symbol)

    def _symbol(self, flow: Flow, symbol: Symbol) -> Entity:
        if symbol.implicit and isinstance(symbol.target, graph.CallStep):
            return self._action(symbol.name, symbol.target.signature)
        if symbol.kind in _PORT_KINDS and not symbol.implicit:
            return Entity(_PORT_KINDS[symbol.kind], symbol.name, self._home, flow.name)
        return Entity(EntityKind.LOCAL, symbol.name, self._home, flow.name, symbol.start)


_PORT_KINDS = {SymbolKind.INPUT: EntityKind.INPUT, SymbolKind.OUTPUT: EntityKind.OUTPUT}


def python_entity(kind: EntityKind, name: str, origin: Origin, owner: str = "") -> Entity:
    return Entity(kind, name, origin.file, owner, origin=origin)


def field_entity(member: Member, home: str) -> Entity | None:
    """The entity of a field. `home` is the record's file, for a struct without an origin."""
    record, name = member
    origin = record.fields[name].origin if name in record.fields else None
    if origin and origin.file.endswith(".py") and not record.is_struct:
        return python_entity(EntityKind.FIELD, name, origin, record.title or record.tag or "")
    if record.tag or record.declared is STATUS:
        return Entity(EntityKind.FIELD, name, "", str(record))
    owner = record.name or record.title
    home = record.origin.file if record.origin else home
    return Entity(EntityKind.FIELD, name, home, owner) if owner else None


def output_fields(flow: Flow) -> dict[Field, graph.ActionUse]:
    """The use behind each field of the record that an action with several outputs gives."""
    uses = (use for use in flow.action_uses if use.signature and len(use.signature.outputs) > 1)
    return {field: use for use in uses for field in use.type.declared.fields.values()}


def foreign_records(flow: Flow) -> dict[Type, str]:
    """The types that reach a flow through other files' actions, each with that file."""
    signatures = (caller.signature for caller in flow.callers)
    pending = [
        (port.type, home_of(signature))
        for signature in dict.fromkeys(signatures)
        if signature and signature.provenance is not Provenance.DOCUMENT
        for port in (*signature.inputs.values(), *signature.outputs.values())
    ]
    files: dict[Type, str] = {}
    while pending:
        type_, file = pending.pop()
        if type_ not in files:
            files[type_] = file
            parts = (
                type_.element,
                *type_.members,
                *(field.type for field in type_.fields.values()),
            )
            pending += [(part, file) for part in parts]
    return files

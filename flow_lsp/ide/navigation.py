"""From a name to its declaration, its type and its other uses."""

import re
from collections.abc import Iterable, Iterator

from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Origin
from flow_lsp.ide.files import Cursor, FlowDocument, Location, SourceFile
from flow_lsp.ide.help import innermost
from flow_lsp.ide.occurrences import (
    Argument,
    Entity,
    EntityKind,
    Found,
    Header,
    Member,
    Subject,
    Use,
    foreign_records,
    found_at,
    occurrences_in,
)
from flow_lsp.ide.python_classes import class_origins
from flow_lsp.ide.workspace import Workspace
from flow_lsp.language.types import UNKNOWN, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Symbol, flow_key
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.signature import Signature
from flow_lsp.syntax.tokens import token_at

_NEVER_ESCAPED = re.compile(r"[\w$-]*")


def occurrences_of(entity: Entity, documents: Iterable[FlowDocument]) -> Iterator[Found]:
    """An entity's occurrences in the workspace. A local name must be sought in its own flow."""
    word = searchable(entity.name).encode()
    for document in documents:
        for base, checked in document.declarations:
            if word in checked.syntax.text:
                for occurrence in occurrences_in(document, checked):
                    if occurrence.entity == entity:
                        yield Found(document, base, checked, occurrence)


def searchable(name: str) -> str:
    """Text that every spelling of a name holds. Dots may have spaces around them."""
    return max((match[0] for match in _NEVER_ESCAPED.finditer(name)), key=len)


def in_document(found: Found) -> list[Found]:
    """Every name of the same thing in the same document."""
    entity = found.occurrence.entity
    if entity is None:
        return [found]
    if entity.sort is EntityKind.LOCAL:
        occurrences = occurrences_in(found.document, found.checked)
        return [found._replace(occurrence=each) for each in occurrences if each.entity == entity]
    return list(occurrences_of(entity, [found.document]))


def in_workspace(workspace: Workspace, found: Found) -> list[Found]:
    entity, document = found.occurrence.entity, found.document
    if entity is None or entity.sort is EntityKind.LOCAL:
        return in_document(found)
    documents = workspace.documents_mentioning(searchable(entity.name))
    everywhere = list(occurrences_of(entity, documents))
    declaring = {each.document for each in everywhere if each.occurrence.use is Use.DECLARATION}
    # Of the strings of one file that declare the same name, each sees only its own.
    return in_document(found) if len(declaring) > 1 and document in declaring else everywhere


def highlights(cursor: Cursor) -> list[tuple[Location, Use]]:
    found = found_at(cursor)
    return [(each.place, each.occurrence.use) for each in in_document(found)] if found else []


def references(workspace: Workspace, cursor: Cursor, *, with_declaration: bool) -> list[Location]:
    if (found := found_at(cursor)) is None:
        return []
    everywhere = in_workspace(workspace, found)
    uses = [each.place for each in everywhere if each.occurrence.use is not Use.DECLARATION]
    if not with_declaration:
        return uses
    return list(dict.fromkeys([*declarations_of(workspace, found), *uses]))


def definition(workspace: Workspace, cursor: Cursor) -> list[Location]:
    found = found_at(cursor)
    return declarations_of(workspace, found) if found else []


def declarations_of(workspace: Workspace, found: Found) -> list[Location]:
    entity, subject = found.occurrence.entity, found.occurrence.subject
    if isinstance(subject, Symbol):
        while subject.advanced_from:
            subject = subject.advanced_from
        return [found.document.place(subject, found.base)]
    if entity is None:
        return []
    if isinstance(subject, Header | Argument) and subject.port.span:
        base = found.document.analysis.program.offsets[flow_key(subject.action.name)]
        return [found.document.place(subject.port.span, base)]
    in_flow = declared_in_flow(workspace, found.document, entity)
    return in_flow or places_of(workspace, _origins(workspace, found, entity))


def declared_in_flow(workspace: Workspace, asker: FlowDocument, entity: Entity) -> list[Location]:
    """The declaration of something that a Flow document declares."""
    file = asker.file if entity.home == asker.file.path else workspace.file(entity.home)
    documents = sorted(file.documents() if file else (), key=lambda each: each is not asker)
    everywhere = occurrences_of(entity, documents)
    return [each.place for each in everywhere if each.occurrence.use is Use.DECLARATION][:1]


def _origins(workspace: Workspace, found: Found, entity: Entity) -> Iterable[Origin | None]:
    env = found.document.env
    match subject := found.occurrence.subject:
        case Signature():
            return [subject.origin]
        case graph.Channel(call=graph.CallStep(signature=Signature() as signature)):
            return [(subject.port.origin if subject.port else None) or signature.origin]
        case Type(tag=str()):
            return [subject.origin]
        case Member(record=record, name=name) if name in record.fields:
            if record.tag:
                return [record.fields[name].origin or record.origin]
            return class_origins(workspace, entity.home, record.title, name)
        case Header(action=action, port=port) | Argument(action=action, port=port):
            return [port.origin or action.origin]
        case None:
            return env.conflicting_definitions(entity.name)
    return []


def places_of(workspace: Workspace, origins: Iterable[Origin | None]) -> list[Location]:
    """The word or string at each origin whose file can be read."""
    places = []
    for origin in filter(None, origins):
        if file := workspace.file(origin.file):
            lines = file.derived(_report_lines)
            line = min(max(origin.line, 1), len(lines))
            before = lines.text(line)[: max(origin.column - 1, 0)]
            token = token_at(file.source, lines.bounds(line)[0] + len(before.encode()))
            places.append(Location(file, token.start, token.end))
    return places


def _report_lines(file: SourceFile) -> LineIndex:
    return LineIndex(file.source)


def type_definition(workspace: Workspace, cursor: Cursor) -> list[Location]:
    document = cursor.document
    if (declaration := document.declaration_at(cursor.offset)) is None:
        return []
    base, checked = declaration
    found = found_at(cursor)
    subject = found.occurrence.subject if found else None
    if found and isinstance(subject, Symbol) and isinstance(subject.target, graph.CallStep):
        name = subject.target.action
        return definition(workspace, Cursor(document, base + name.start))
    if found is None and isinstance(checked, Flow):
        terms = (term for term in terms_of(checked) if isinstance(term, graph.Current))
        subject = next((t.type for t in terms if t.start <= cursor.offset - base <= t.end), None)
    type_ = innermost(_type_of(subject))
    if type_.tag:
        return places_of(workspace, [type_.origin])
    foreign = foreign_records(checked) if isinstance(checked, Flow) else {}
    entity = Entity(
        EntityKind.TYPE, type_.name or type_.title, foreign.get(type_, document.file.path)
    )
    if not entity.name:
        return []
    in_flow = declared_in_flow(workspace, document, entity)
    return in_flow or places_of(workspace, class_origins(workspace, entity.home, entity.name))


def _type_of(subject: Subject) -> Type:
    match subject:
        case Type():
            return subject
        case Symbol(target=graph.Named(type=type_)) | graph.Channel(type=type_):
            channel = subject.target if isinstance(subject, Symbol) else subject
            port = channel.port if isinstance(channel, graph.Channel) else None
            return port.type if port else type_
        case Member(record=record, name=name) if name in record.fields:
            return record.fields[name].type
    return UNKNOWN

"""From a name to its declaration, its type and its other uses."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Origin
from flow_lsp.ide.calls import home_of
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
from flow_lsp.ide.python_names import (
    BEFORE_A_NAME,
    PythonName,
    has_python,
    host_names_like,
    other_spellings,
)
from flow_lsp.ide.workspace import Workspace
from flow_lsp.language.types import UNKNOWN, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Symbol, flow_key
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.signature import Signature
from flow_lsp.syntax.tokens import token_at

_NEVER_ESCAPED = re.compile(r"[\w$-]*")


def _occurrences_of(entity: Entity, documents: Iterable[FlowDocument]) -> Iterator[Found]:
    """An entity's occurrences in some documents. A local name must be sought in its own flow."""
    identity, word = entity.identity, "" if entity.origin else searchable(entity.name)
    for each in _occurrences_near(documents, [word]):
        if each.occurrence.entity and each.occurrence.entity.identity == identity:
            yield each


def _occurrences_near(documents: Iterable[FlowDocument], words: Iterable[str]) -> Iterator[Found]:
    """Every occurrence in the declarations whose text has one of the words."""
    wanted = [word.encode() for word in words]
    for document in documents:
        for base, checked in document.declarations:
            if any(word in checked.syntax.text for word in wanted):
                for occurrence in occurrences_in(document, checked):
                    yield Found(document, base, checked, occurrence)


def searchable(name: str) -> str:
    """The longest part of a name that is in every spelling of it, for a search of the text."""
    return max((match[0] for match in _NEVER_ESCAPED.finditer(name)), key=len)


def in_document(found: Found) -> list[Found]:
    """Every name of the same thing in the same document."""
    entity = found.occurrence.entity
    if entity is None:
        return [found]
    if entity.kind is EntityKind.LOCAL:
        occurrences = occurrences_in(found.document, found.checked)
        return [found._replace(occurrence=each) for each in occurrences if each.entity == entity]
    return list(_occurrences_of(entity, [found.document]))


def in_workspace(workspace: Workspace, found: Found) -> list[Found]:
    entity = found.occurrence.entity
    if entity is None or entity.kind is EntityKind.LOCAL:
        return in_document(found)
    return in_flows(workspace, entity, found.document)


def in_flows(workspace: Workspace, entity: Entity, asker: FlowDocument | None) -> list[Found]:
    """Every name of the entity in the workspace's flows, as the document `asker` means it."""
    if entity.origin:
        names = {entity.name, *other_spellings(workspace, entity.origin)}
        words = {searchable(name) for name in names}
        return list(_occurrences_of(entity, workspace.documents_mentioning(*words)))
    everywhere = [each for each, homes in namesakes(workspace, entity) if entity.home in homes]
    declaring = {each.document for each in everywhere if each.occurrence.use is Use.DECLARATION}
    # Of the strings of one file that declare the same name, each sees only its own.
    is_private = len(declaring) > 1 and asker in declaring
    return [each for each in everywhere if each.document is asker] if is_private else everywhere


def namesakes(workspace: Workspace, entity: Entity) -> Iterator[tuple[Found, set[str]]]:
    """The occurrences with the entity's kind, name and owner, with the files they may mean."""
    word, action = searchable(entity.name), entity.owner or entity.name
    is_of_an_action = entity.kind in (EntityKind.ACTION, EntityKind.INPUT, EntityKind.OUTPUT)
    for document in workspace.documents_mentioning(word):
        others: set[str] | None = None
        for each in _occurrences_near([document], [word]):
            named = each.occurrence.entity
            if named and replace(named, home=entity.home) == entity:
                if others is None:
                    is_foreign = is_of_an_action and action not in document.analysis.program.flows
                    others = homes_meant(workspace, document.file, action) if is_foreign else set()
                yield each, {named.home, *others}


def homes_meant(workspace: Workspace, file: SourceFile, action: str) -> set[str]:
    """The files of all the definitions that may run for a name, such as a test's stand-in."""
    project = workspace.project_of(file)
    with suppress(InputError):  # It is reported when a file is checked.
        meant = project.scope_of(file.path).meaning(action).definitions if project else []
        return {home_of(each.action) for each in meant}
    return set()


def uses_of(workspace: Workspace, entity: Entity, asker: FlowDocument | None) -> list[Location]:
    """The uses of an entity, in flows and in the Python that runs them."""
    everywhere = in_flows(workspace, entity, asker)
    hosts = (each for each in host_names_like(workspace, entity) if each.entity == entity)
    in_hosts = [each.place for each in hosts if is_hosts_use_of(each, everywhere)]
    return [e.place for e in everywhere if e.occurrence.use is not Use.DECLARATION] + in_hosts


def is_hosts_use_of(name: PythonName, everywhere: list[Found]) -> bool:
    """Whether a host means this declaration. Several of its strings may declare one name."""
    if (meant := name.document) is None:
        return True
    declaring = (each.document for each in everywhere if each.occurrence.use is Use.DECLARATION)
    return any(
        (e.file.path, e.region.start) == (meant.file.path, meant.region.start) for e in declaring
    )


def highlights(cursor: Cursor) -> list[tuple[Location, Use]]:
    found = found_at(cursor)
    return [(each.place, each.occurrence.use) for each in in_document(found)] if found else []


def references(workspace: Workspace, cursor: Cursor, *, with_declaration: bool) -> list[Location]:
    if (found := found_at(cursor)) is None:
        return []
    uses: list[Location] = []
    for each in _fields_with(found):
        entity = each.occurrence.entity
        if entity and entity.kind is not EntityKind.LOCAL:
            uses += uses_of(workspace, entity, each.document)
        else:
            uses += (e.place for e in in_document(each) if e.occurrence.use is not Use.DECLARATION)
    return list(
        dict.fromkeys([*(definition(workspace, cursor) if with_declaration else ()), *uses])
    )


def definition(workspace: Workspace, cursor: Cursor) -> list[Location]:
    found = found_at(cursor)
    named = _fields_with(found) if found else []
    return [place for each in named for place in declarations_of(workspace, each)]


def _fields_with(found: Found) -> list[Found]:
    """The occurrence, or for a field of a union one occurrence for each member."""
    if not isinstance(subject := found.occurrence.subject, Member):
        return [found]
    occurrences = occurrences_in(found.document, found.checked)
    return [found._replace(occurrence=each) for each in occurrences if each.subject is subject]


def declarations_of(workspace: Workspace, found: Found) -> list[Location]:
    entity, subject = found.occurrence.entity, found.occurrence.subject
    if isinstance(subject, Symbol):
        while subject.advanced_from:
            subject = subject.advanced_from
        return [found.document.place(subject, found.base)]
    if entity is None:
        return []
    if entity.origin:
        return places_of(workspace, [entity.origin])
    if isinstance(subject, Header | Argument) and subject.port.span:
        base = found.document.analysis.program.offsets[flow_key(subject.action.name)]
        return [found.document.place(subject.port.span, base)]
    in_flow = declared_in_flow(workspace, found.document, entity)
    return in_flow or places_of(workspace, _origins(workspace, found, entity))


def declared_in_flow(
    workspace: Workspace, asker: FlowDocument | None, entity: Entity
) -> list[Location]:
    """The declaration of something that a Flow document declares."""
    file = asker.file if asker and entity.home == asker.file.path else workspace.file(entity.home)
    documents = sorted(file.documents() if file else (), key=lambda each: each is not asker)
    everywhere = _occurrences_of(entity, documents)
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
            if record.tag or record.fields[name].origin:
                return [record.fields[name].origin or record.origin]
            return class_origins(workspace, entity.home, record.title, name)
        case Header(action=action, port=port) | Argument(action=action, port=port):
            return [port.origin or action.origin]
        case None:
            return env.conflicting_definitions(entity.name)
    return []


def places_of(
    workspace: Workspace,
    origins: Iterable[Origin | None],
    file_at: Callable[[str], SourceFile | None] | None = None,
) -> list[Location]:
    """The word or string at each origin whose file can be read. For Python's `def`, its name."""
    places = []
    for origin in filter(None, origins):
        if file := (file_at or workspace.file)(origin.file):
            lines = file.derived(_report_lines)
            start = lines.offset(min(max(origin.line, 1), len(lines)), origin.column)
            keyword = BEFORE_A_NAME.match(file.source, start) if has_python(file) else None
            token = token_at(file.source, keyword.end() if keyword else start)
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
    if type_.tag or (type_.origin and not type_.is_struct):
        return places_of(workspace, [type_.origin])
    foreign = foreign_records(checked) if isinstance(checked, Flow) else {}
    home = type_.origin.file if type_.origin else foreign.get(type_, document.file.path)
    entity = Entity(EntityKind.TYPE, type_.name or type_.title, home)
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

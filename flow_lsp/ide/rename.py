"""Renaming. The edits are tried first, and refused if they would change what anything means."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from os.path import basename

from flow_lsp.base.diagnostic import Diagnostic, Edit
from flow_lsp.base.wording import quoted
from flow_lsp.ide.expected_types import record_name, records_passed
from flow_lsp.ide.files import Cursor, FlowDocument, Location, SourceFile, edited
from flow_lsp.ide.help import spelt_action
from flow_lsp.ide.navigation import in_workspace, searchable
from flow_lsp.ide.occurrences import (
    Entity,
    EntityKind,
    Found,
    Member,
    Use,
    field_entity,
    foreign_records,
    found_at,
    occurrences_in,
)
from flow_lsp.ide.workspace import Workspace
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.language.types import Type
from flow_lsp.language.words import DISCARD
from flow_lsp.resolve.checked import Flow, Symbol, SymbolKind


class RenameError(Exception):
    """A rename is refused. The message says why."""


def renamable(workspace: Workspace, cursor: Cursor) -> tuple[Location, str] | None:
    """The name at the cursor and its text, or None if there is none."""
    if (found := found_at(cursor)) is None:
        return None
    return found.place, _reach(workspace, found)[0].name


def rename(workspace: Workspace, cursor: Cursor, name: str) -> dict[SourceFile, list[Edit]]:
    if (found := found_at(cursor)) is None:
        raise RenameError("there is no name here")
    entity, everywhere = _reach(workspace, found)
    if name == entity.name:
        return {}
    is_action = entity.sort is EntityKind.ACTION
    if name == DISCARD or not (name.strip() if is_action else is_word(name)):
        raise RenameError(f"{quoted(name)} cannot be a name")
    if is_action and _is_known_action(found.document, name):
        raise RenameError(f"there is already an action named {quoted(name)}")
    edits: defaultdict[SourceFile, list[Edit]] = defaultdict(list)
    for each in everywhere:
        edits[each.document.file].append(_edit(each, entity, name))
    watched = workspace.files_mentioning(searchable(name)) if is_action else []
    _try_out(workspace, edits, [*edits, *watched], entity, name)
    return dict(edits)


def _is_known_action(document: FlowDocument, name: str) -> bool:
    return name in document.analysis.program.flows or document.env.action(name) is not None


def _reach(workspace: Workspace, found: Found) -> tuple[Entity, list[Found]]:
    """What the name stands for and all its places, if every one of them can be changed."""
    entity = found.occurrence.entity
    if entity is None:
        raise RenameError("only the fields of a struct can be renamed")
    if entity.sort is EntityKind.HEADER:
        raise RenameError("hosts know a header by this name")
    everywhere = in_workspace(workspace, found)
    if not any(each.occurrence.use is Use.DECLARATION for each in everywhere):
        raise RenameError(_why_out_of_reach(entity, found))
    for each in everywhere:
        twins = occurrences_in(each.document, each.checked) if entity.sort in _TWINNED else ()
        if sum(twin.start == each.occurrence.start for twin in twins) > 1:
            raise RenameError(f"the `let` at {each.place} takes a field by this name")
    if entity.sort is EntityKind.FIELD:
        for document in workspace.documents_mentioning(entity.name, entity.owner):
            flows = ((at, each) for at, each in document.declarations if isinstance(each, Flow))
            reasons = (why for at, flow in flows for why in _loose_ends(document, at, flow, entity))
            if reason := next(reasons, None):
                raise RenameError(reason)
    return entity, everywhere


_TWINNED = (EntityKind.FIELD, EntityKind.LOCAL)


def _why_out_of_reach(entity: Entity, found: Found) -> str:
    name = quoted(entity.name)
    if entity.home and entity.home != found.document.file.path:
        return f"{name} is declared in {basename(entity.home)}; rename it there"
    return f"{name} is not declared by a flow or struct of this workspace"


def _loose_ends(document: FlowDocument, base: int, flow: Flow, field: Entity) -> Iterator[str]:
    """Records match by their fields' names, so a renamed field may matter in unrelated types."""
    foreign = foreign_records(flow)

    def is_ours(record: Type) -> bool:
        home = foreign.get(record, document.file.path)
        return field_entity(Member(record, field.name), home) == field

    for pair in records_passed(flow):
        others = [record for record in pair if not is_ours(record)]
        if len(others) == 1 and record_name(others[0]) and field.name in others[0].fields:
            where, other = document.place(flow.syntax, base), record_name(others[0])
            yield f"the flow at {where} lets {quoted(other)} share this field by its name"
    for each in occurrences_in(document, flow) if any(map(is_ours, _records_of(flow))) else ():
        match each.subject:
            case Member(record, field.name) if each.entity is None and not record.closed:
                where = document.place(each, base)
                yield f"the value at {where} is of unknown type, and may be a {quoted(field.owner)}"


def _records_of(flow: Flow) -> Iterator[Type]:
    """The declared record types that can reach a flow."""
    signatures = filter(None, (call.signature for call in flow.calls))
    pending = [use.type for use in flow.type_uses]
    pending += (port.type for signature in signatures for port in signature.outputs.values())
    seen = set()
    while pending:
        if (type_ := pending.pop()) not in seen:
            seen.add(type_)
            yield type_
            pending += [type_.element, *(field.type for field in type_.fields.values())]


def _edit(found: Found, entity: Entity, name: str) -> Edit:
    occurrence, subject = found.occurrence, found.occurrence.subject
    start, end = found.base + occurrence.start, found.base + occurrence.end
    is_quoted = found.document.text.startswith(b'"', start)
    if isinstance(subject, Symbol) and subject.kind is SymbolKind.HEADER and is_quoted:
        edit = Edit(end, end, f" as {name}")
    elif entity.sort is EntityKind.ACTION:
        edit = Edit(start, end, spelt_action(name))
    else:
        edit = Edit(start, end, string_literal(name) if is_quoted else name)
    if (in_file := found.document.region.host_edit(edit)) is None:
        raise RenameError(f"the string at {found.place} cannot take this change")
    return in_file


def _try_out(
    workspace: Workspace,
    edits: dict[SourceFile, list[Edit]],
    files: Iterable[SourceFile],
    entity: Entity,
    name: str,
) -> None:
    files = list(dict.fromkeys(files))
    before = [(_findings(file), _sharing(file)) for file in files]
    with workspace.trying({file: edited(file.source, edits[file]) for file in edits}):
        for file, (findings, sharing) in zip(files, before, strict=True):
            now = _findings(file)
            if added := _codes(now) - _codes(findings):
                first = next(found for found in now if found.code in added)
                where = Location(file, first.start, first.end)
                raise RenameError(f"that would be a mistake at {where}: {first.message}")
            if _codes(now) != _codes(findings) or _sharing(file) != sharing:
                raise RenameError(
                    f"{quoted(name)} already means something in {basename(file.path)}, "
                    f"and would be confused with {quoted(entity.name)}"
                )


def _findings(file: SourceFile) -> list[Diagnostic]:
    """Every finding, including suppressed ones, which a rename must not add either."""
    return [
        document.region.host_diagnostic(found)
        for document in file.documents()
        for found in document.analysis.findings
    ]


def _codes(findings: list[Diagnostic]) -> Counter[str]:
    return Counter(found.code for found in findings)


def _sharing(file: SourceFile) -> list[int]:
    """For each name of a file, the first name with the same meaning, whatever the spelling."""
    firsts: dict[object, int] = {}
    return [
        firsts.setdefault((document, each.entity), len(firsts))
        for document in file.documents()
        for _, checked in document.declarations
        for each in occurrences_in(document, checked)
    ]

"""Renaming. The edits are tried first, and refused if they would change what anything means."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from os.path import basename
from typing import NamedTuple

from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Edit
from flow_lsp.base.edits import edited
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.discovery.action_sources import Spelling
from flow_lsp.ide.allow_lists import allow_list_edits
from flow_lsp.ide.calls import flows_in
from flow_lsp.ide.expected_types import record_name, records_passed
from flow_lsp.ide.files import Changes, FlowDocument, Location, SourceFile
from flow_lsp.ide.from_python import names_at
from flow_lsp.ide.help import spelt_action
from flow_lsp.ide.navigation import in_document, in_flows, is_hosts_use_of, namesakes, searchable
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
    output_fields,
)
from flow_lsp.ide.python_classes import parsed_python
from flow_lsp.ide.python_names import PythonName, has_python, renaming
from flow_lsp.ide.rename_python import PythonSide, RenameError, belongs_to_python, require_parsed
from flow_lsp.ide.workspace import Workspace
from flow_lsp.language.constants import is_word, string_literal
from flow_lsp.language.types import Type
from flow_lsp.language.words import DISCARD
from flow_lsp.resolve.checked import Flow, Symbol, SymbolKind


class _Target(NamedTuple):
    """What a name stands for, and all its places."""

    entity: Entity
    in_flows: list[Found]
    in_python: list[PythonName]
    python: PythonSide


def renamable(workspace: Workspace, file: SourceFile, offset: int) -> tuple[Location, str] | None:
    """The name at an offset and its text, or None if there is none of ours."""
    if (named := _named_at(workspace, file, offset)) is None:
        return None
    place, entity, document = named
    return place, _target_of(workspace, entity, document).entity.name


def rename(workspace: Workspace, file: SourceFile, offset: int, name: str) -> Changes | None:
    """The edits of a rename. None for a name of the host language, which its own tools rename."""
    if (named := _named_at(workspace, file, offset)) is None:
        if file.cursor(offset):
            raise RenameError("there is no name here")
        return None
    target = _target_of(workspace, *named[1:])
    entity = target.entity
    if name == entity.name:
        return {}
    is_action = entity.kind is EntityKind.ACTION
    if name == DISCARD or not (name.strip() if is_action else is_word(name)):
        raise RenameError(f"{quoted(name)} cannot be a name")
    if is_action and _is_known_action(file, target, name):
        raise RenameError(f"there is already an action named {quoted(name)}")
    target.python.require_free(name)
    changes = _changes(workspace, target, name)
    watched = workspace.files_mentioning(searchable(name)) if is_action else []
    _try_out(workspace, changes, [*changes, *watched], entity, name)
    return changes


def _named_at(
    workspace: Workspace, file: SourceFile, offset: int
) -> tuple[Location, Found | Entity, FlowDocument | None] | None:
    if cursor := file.cursor(offset):
        found = found_at(cursor)
        return found and (found.place, found, found.document)
    names = names_at(workspace, file, offset)
    name = next((e for e in names if e.spelling in (Spelling.STRING, Spelling.KEYWORD)), None)
    return name and (name.place, name.entity, name.document)


def _is_known_action(file: SourceFile, target: _Target, name: str) -> bool:
    documents = {each.document for each in target.in_flows}
    is_a_flow = any(name in each.analysis.program.flows for each in documents)
    return is_a_flow or file.settings.env.action(name) is not None


def _target_of(workspace: Workspace, named: Found | Entity, asker: FlowDocument | None) -> _Target:
    """Find every place of a name. Raises `RenameError` unless all of them can be changed."""
    entity = named.occurrence.entity if isinstance(named, Found) else named
    if entity is None:
        raise RenameError("only the fields of a struct can be renamed")
    if entity.kind is EntityKind.HEADER:
        raise RenameError("hosts know a header by this name")
    if entity.origin:
        what = "a field" if entity.kind is EntityKind.FIELD else "a class"
        raise belongs_to_python(entity.name, what, entity.home)
    if isinstance(named, Found) and entity.kind is EntityKind.LOCAL:
        entities, everywhere = [entity], in_document(named)
    else:
        entities, everywhere = _with_stand_ins(workspace, entity, asker)
    python = PythonSide(workspace, entities)
    declared = {e.occurrence.entity for e in everywhere if e.occurrence.use is Use.DECLARATION}
    # A stand-in need not have every port.
    for each in entities if entity.kind is EntityKind.ACTION else [entity]:
        if each not in declared and not python.declares(each):
            raise RenameError(_why_out_of_reach(each, asker))
    for found in everywhere:
        _require_sole_meaning(found)
    for reason in _hidden_uses(workspace, entity):
        raise RenameError(reason)
    in_python = python.names(lambda name: is_hosts_use_of(name, everywhere))
    return _Target(entity, everywhere, in_python, python)


def _with_stand_ins(
    workspace: Workspace, entity: Entity, asker: FlowDocument | None
) -> tuple[list[Entity], list[Found]]:
    """The entity with the other definitions that may run for its calls, and all their names."""
    homes, known = {entity.home}, 0
    groups = {frozenset(each) for _, each in namesakes(workspace, entity)}
    while known < len(homes):
        known = len(homes)
        homes = homes.union(*(each for each in groups if each & homes))
    entities = [entity, *(replace(entity, home=home) for home in sorted(homes - {entity.home}))]
    everywhere = (found for each in entities for found in in_flows(workspace, each, asker))
    return entities, list({each.place: each for each in everywhere}.values())


def _require_sole_meaning(found: Found) -> None:
    name = found.occurrence
    if not isinstance(name.subject, Member | Symbol):
        return
    twins = [e for e in occurrences_in(found.document, found.checked) if e.start == name.start]
    if sum(isinstance(each.subject, Member) for each in twins) > 1:
        raise RenameError(f"the field at {found.place} belongs to several types")
    if len(twins) > 1 and any(isinstance(each.subject, Member) for each in twins):
        raise RenameError(f"the `let` at {found.place} takes a field by this name")


def _why_out_of_reach(entity: Entity, asker: FlowDocument | None) -> str:
    name = quoted(entity.name)
    if entity.home and not (asker and entity.home == asker.file.path):
        return f"{name} is declared in {basename(entity.home)}; rename it there"
    return f"{name} is not declared by a flow, struct or action of this workspace"


def _hidden_uses(workspace: Workspace, entity: Entity) -> Iterator[str]:
    """A reason for each place that depends on the name without being an occurrence of it."""
    if entity.kind is EntityKind.FIELD:
        for file in workspace.files_mentioning(entity.name, entity.owner):
            for document, base, flow in flows_in(file):
                yield from _shared_fields(document, base, flow, entity)
    elif entity.kind is EntityKind.OUTPUT:
        for file in workspace.files_mentioning(searchable(entity.owner)):
            for document, base, flow in flows_in(file):
                yield from _passed_outputs(document, base, flow, entity)


def _passed_outputs(document: FlowDocument, base: int, flow: Flow, port: Entity) -> Iterator[str]:
    """The places where an action's record of outputs fills another record by this name."""
    fields = output_fields(flow)
    for have, want in records_passed(flow) if fields else ():
        field = have.declared.fields.get(port.name)
        use = fields.get(field) if field else None
        if use and use.action.text == port.owner and port.name in want.fields:
            where = document.place(use, base)
            yield f"the record at {where} gives this output to `{want}` by its name"


def _shared_fields(document: FlowDocument, base: int, flow: Flow, field: Entity) -> Iterator[str]:
    """The places where another record type may share this field, since fields match by name."""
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


def _changes(workspace: Workspace, target: _Target, name: str) -> Changes:
    placed = [(each.document.file, _edit(each, target.entity, name)) for each in target.in_flows]
    for each in target.in_python:
        require_parsed(each.place.file)
        if isinstance(edit := renaming(each, name), str):
            raise RenameError(edit)
        placed.append((each.place.file, edit))
    if target.entity.kind is EntityKind.ACTION:
        placed += allow_list_edits(workspace, target.entity, name)
    # A closed file that holds no flow is read anew for each question, so its path must tell.
    files = {file.path: file for file, _ in placed}
    edits: defaultdict[SourceFile, list[Edit]] = defaultdict(list)
    for file, edit in placed:
        edits[files[file.path]].append(edit)
    return {file: tuple(each) for file, each in edits.items()}


def spelt_at(document: FlowDocument, base: int, at: Span, kind: EntityKind, name: str) -> Edit:
    """The edit of a document that puts a name in the place of another."""
    start, end = base + at.start, base + at.end
    if kind is EntityKind.ACTION:
        return Edit(start, end, spelt_action(name))
    is_quoted = document.text.startswith(b'"', start)
    return Edit(start, end, string_literal(name) if is_quoted else name)


def _edit(found: Found, entity: Entity, name: str) -> Edit:
    subject = found.occurrence.subject
    edit = spelt_at(found.document, found.base, found.occurrence, entity.kind, name)
    if isinstance(subject, Symbol) and subject.kind is SymbolKind.HEADER and edit.text != name:
        edit = Edit(edit.end, edit.end, f" as {name}")
    if (in_file := found.document.region.host_edit(edit)) is None:
        raise RenameError(f"the string at {found.place} cannot take this change")
    return in_file


def _try_out(
    workspace: Workspace,
    edits: Changes,
    files: Iterable[SourceFile],
    entity: Entity,
    name: str,
) -> None:
    files = list(dict.fromkeys(files))
    parsed = [e for e in edits if has_python(e) and not e.derived(parsed_python).unread]
    before = [(_findings(file), _binding_pattern(file)) for file in files]
    with workspace.trying({file: edited(file.source, edits[file]) for file in edits}):
        for file in (each for each in parsed if each.derived(parsed_python).unread):
            raise RenameError(f"the Python of {basename(file.path)} cannot take this change")
        for file, (findings, bindings) in zip(files, before, strict=True):
            now = _findings(file)
            if added := _codes(now) - _codes(findings):
                first = next(found for found in now if found.code in added)
                where = Location(file, first.start, first.end)
                raise RenameError(f"that would be a mistake at {where}: {first.message}")
            if _codes(now) != _codes(findings) or _binding_pattern(file) != bindings:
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


def _binding_pattern(file: SourceFile) -> list[int]:
    """Which names of a file mean the same thing, in a form that a sound rename keeps."""
    firsts: dict[object, int] = {}
    return [
        firsts.setdefault((document, each.entity and each.entity.identity), len(firsts))
        for document in file.documents()
        for _, checked in document.declarations
        for each in occurrences_in(document, checked)
    ]

"""Removes an input that its flow never reads, with what every call gives it."""

from typing import NamedTuple

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.wording import quoted
from flow_lsp.ide.files import Cursor, FlowDocument
from flow_lsp.ide.navigation import in_workspace
from flow_lsp.ide.occurrences import EntityKind, Found, Use, found_at
from flow_lsp.ide.python_names import host_names_like
from flow_lsp.ide.refactorings.safety import has_effects
from flow_lsp.ide.text_edits import item_removal, removal
from flow_lsp.ide.trees import path_to, span_of, statement_in
from flow_lsp.ide.workspace import Workspace
from flow_lsp.resolve.checked import Flow, Symbol


class Removal(NamedTuple):
    title: str
    edits: list[tuple[FlowDocument, list[Edit]]]


def remove_input(workspace: Workspace, cursor: Cursor) -> Removal | None:
    """Remove the input whose declaration holds the cursor. None until indexing has ended."""
    document = cursor.document
    port = document.root and statement_in(path_to(document.root, cursor.offset, cursor.offset))
    name = port.child_by_field_name("name") if port and port.type == "port" else None
    found = found_at(Cursor(document, name.start_byte)) if name else None
    if not (found and workspace.is_indexed) or found.checked.syntax.broken:
        return None
    symbol, entity = found.occurrence.subject, found.occurrence.entity
    if not (isinstance(symbol, Symbol) and isinstance(found.checked, Flow)) or symbol.uses:
        return None
    if symbol.name not in found.checked.inputs:
        return None
    flow = found.checked.name
    if (
        entity
        and entity.kind is EntityKind.INPUT
        and _is_given_an_unnamed_argument(workspace, flow)
    ):
        return None
    if entity and any(each.entity == entity for each in host_names_like(workspace, entity)):
        return None
    edits = []
    for each in in_workspace(workspace, found):
        file = each.document.file
        if workspace.file(file.path) is not file or (edit := _removal_at(each)) is None:
            return None
        edits.append((each.document, [edit]))
    arguments = " and its arguments" * (len(edits) > 1)
    return Removal(f"Remove the unused input {quoted(symbol.name)}{arguments}", edits)


def _is_given_an_unnamed_argument(workspace: Workspace, name: str) -> bool:
    """Whether a stage calls the flow as `name(x)`, which gives an input without naming it."""
    return any(
        use.action.text == name and not (use.names and all(use.names))
        for document in workspace.documents_mentioning(name)
        for _, checked in document.declarations
        if isinstance(checked, Flow)
        for use in checked.action_uses
    )


def _removal_at(found: Found) -> Edit | None:
    """The edit that removes one occurrence, or None if that would lose an effect."""
    document, base, flow = found.document, found.base, found.checked
    assert document.root
    assert isinstance(flow, Flow)
    path = path_to(document.root, base + found.occurrence.start, base + found.occurrence.end)
    kinds = [node.type for node in path[1:4]]
    if found.occurrence.use is Use.DECLARATION:
        return removal(document.text, path[1])
    if kinds[0] == "argument":
        is_lost = has_effects(flow, span_of(path[1], base))
        return None if is_lost else item_removal(document.text, path[1])
    if kinds != ["member", "path", "destinations"]:
        return None
    if path[3].named_child_count > 1:
        return item_removal(document.text, path[2])
    return Edit(path[2].start_byte, path[2].end_byte, "_")

"""The call hierarchy: the flows that run an action, and the actions that a flow runs."""

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from flow_lsp.ide.files import Cursor, Location
from flow_lsp.ide.navigation import declarations_of, in_workspace
from flow_lsp.ide.occurrences import Entity, EntityKind, Found, Use, found_at, occurrences_in
from flow_lsp.ide.outline import ENTRY_FLOW, heading_of
from flow_lsp.ide.workspace import Workspace


class HierarchyItem(Struct, frozen=True):
    """A flow or an action."""

    name: str
    whole: Location
    heading: Location
    anchor: Location
    """A place in Flow that names it, from which its callers and callees are looked up."""


class Link(NamedTuple):
    other: HierarchyItem
    calls: list[Location]


def runnable_at(workspace: Workspace, cursor: Cursor) -> HierarchyItem | None:
    found = _action_at(cursor)
    if found is None:
        return _flow_headed_at(cursor)
    return _runnable(workspace, found)


def callers(workspace: Workspace, cursor: Cursor) -> list[Link]:
    found = _action_at(cursor)
    calls: defaultdict[HierarchyItem, list[Location]] = defaultdict(list)
    for each in in_workspace(workspace, found) if found else ():
        if each.occurrence.use is Use.CALL:
            caller = _flow_around(Cursor(each.document, each.base + each.occurrence.start))
            calls[caller].append(each.place)
    return [Link(*pair) for pair in calls.items()]


def callees(workspace: Workspace, cursor: Cursor) -> list[Link]:
    document = cursor.document
    declaration = document.declaration_at(cursor.offset)
    if declaration is None or _flow_headed_at(cursor) is None:
        return []
    calls: defaultdict[Entity | None, list[Found]] = defaultdict(list)
    for occurrence in occurrences_in(document, declaration[1]):
        if occurrence.use is Use.CALL:
            calls[occurrence.entity].append(Found(document, *declaration, occurrence))
    return [
        Link(_runnable(workspace, group[0]), [each.place for each in group])
        for group in calls.values()
    ]


def _action_at(cursor: Cursor) -> Found | None:
    found = found_at(cursor)
    entity = found.occurrence.entity if found else None
    return found if entity and entity.kind is EntityKind.ACTION else None


def _runnable(workspace: Workspace, found: Found) -> HierarchyItem:
    """The item for an action. If its declaration is unknown, it is located at the call."""
    assert found.occurrence.entity
    declared = next(iter(declarations_of(workspace, found)), found.place)
    cursor = declared.file.cursor(declared.start)
    flow = _flow_headed_at(cursor) if cursor else None
    return flow or HierarchyItem(found.occurrence.entity.name, declared, declared, found.place)


def _flow_headed_at(cursor: Cursor) -> HierarchyItem | None:
    base, flow = cursor.document.flow_at(cursor.offset)
    if flow and cursor.offset - base <= heading_of(flow.syntax).end:
        return _flow_around(cursor)
    return None


def _flow_around(cursor: Cursor) -> HierarchyItem:
    declaration = cursor.document.declaration_at(cursor.offset)
    assert declaration
    base, checked = declaration
    whole = cursor.document.place(checked.syntax, base)
    heading = cursor.document.place(heading_of(checked.syntax), base)
    return HierarchyItem(checked.name or ENTRY_FLOW, whole, heading, heading)

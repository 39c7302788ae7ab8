"""What the server answers in Python's own code. Everything else is left to Python's tools."""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from flow_lsp.discovery.action_sources import Spelling
from flow_lsp.ide.calls import calls_in, home_of
from flow_lsp.ide.files import Location, SourceFile
from flow_lsp.ide.navigation import declared_in_flow, homes_meant, places_of, searchable, uses_of
from flow_lsp.ide.occurrences import Use
from flow_lsp.ide.outline import Category, Entry
from flow_lsp.ide.python_names import (
    PythonName,
    all_sources,
    declarations_around,
    has_python,
    host_names_in,
    model_names_in,
    sources_in,
)
from flow_lsp.ide.workspace import Workspace
from flow_lsp.schema.signature import Signature


class ActionLens(NamedTuple):
    heading: Location
    action: Signature


def names_at(workspace: Workspace, file: SourceFile, offset: int) -> list[PythonName]:
    """The Flow names at an offset of a Python file.

    There may be several, as for a parameter of two registered partials.
    """
    if not has_python(file):
        return []
    declared = (n for each in declarations_around(workspace, file.path) for n in each.names)
    names = chain(host_names_in(workspace, file), declared, model_names_in(workspace, file))
    return [each for each in names if _is_at(each, file, offset)]


def _is_at(name: PythonName, file: SourceFile, offset: int) -> bool:
    place, quotes = name.place, name.spelling is Spelling.STRING
    is_here = place.file.path == file.path and place.start - quotes <= offset <= place.end
    return is_here and not name.spelling.is_omitted


def references(
    workspace: Workspace, file: SourceFile, offset: int, *, with_declaration: bool
) -> list[Location]:
    """The uses of the name in flows and hosts. If there are none, Python's own tools answer."""
    places: list[Location] = []
    for name in names_at(workspace, file, offset):
        uses = uses_of(workspace, name.entity, name.document)
        if with_declaration and uses:
            places += [name.place] if name.use is Use.DECLARATION else _declared(workspace, name)
        places += uses
    return list(dict.fromkeys(places))


def definition(workspace: Workspace, file: SourceFile, offset: int) -> list[Location]:
    """The declaration of the flow or port that a host names at this offset."""
    names = (each for each in host_names_in(workspace, file) if _is_at(each, file, offset))
    return [place for name in names for place in _declared(workspace, name)]


def _declared(workspace: Workspace, name: PythonName) -> list[Location]:
    entity = name.entity
    if in_flow := declared_in_flow(workspace, name.document, entity):
        return in_flow
    action = name.place.file.settings.env.action(entity.owner or entity.name)
    ports = [port for port in action.ports if port.name == entity.name] if action else []
    return places_of(
        workspace, (each.origin for each in (ports if entity.owner else [action]) if each)
    )


def action_lenses(workspace: Workspace, file: SourceFile) -> list[ActionLens]:
    """A lens above each action that the file declares."""
    sources = sources_in(workspace, file) if has_python(file) else []
    actions = {(each.action.name, each.action.origin): each.action for each in sources}
    return [
        ActionLens(place, action)
        for action in actions.values()
        if home_of(action) == file.path
        for place in places_of(workspace, [action.origin])
    ]


def calls_of(workspace: Workspace, name: str, home: str) -> tuple[list[Location], int]:
    """The calls of a Python action, and the number of flows that make them."""
    places: list[Location] = []
    flows: set[tuple[SourceFile, int]] = set()
    for file in workspace.files_mentioning(searchable(name)):
        calls = [each for each in calls_in(file) if each.action == name]
        if calls and (
            home_of(file.settings.env.action(name)) == home
            or home in homes_meant(workspace, file, name)
        ):
            places += (each.place for each in calls)
            flows.update((file, each.flow) for each in calls)
    return places, len(flows)


def declared_actions(workspace: Workspace) -> Iterator[Entry]:
    """The Python actions of the workspace, for the symbol search."""
    file_at = cache(workspace.file)
    for name, origin in dict.fromkeys(
        (e.action.name, e.action.origin) for e in all_sources(workspace)
    ):
        for place in places_of(workspace, [origin], file_at):
            yield Entry(name, Category.ACTION, place, place)

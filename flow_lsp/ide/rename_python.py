"""The edits of Python that go with the renaming of an action or a port."""

import ast
import re
from collections.abc import Callable, Iterator
from os.path import basename

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted
from flow_lsp.discovery.action_sources import Spelling
from flow_lsp.discovery.scopes import Code
from flow_lsp.ide.calls import home_of
from flow_lsp.ide.files import Location, SourceFile
from flow_lsp.ide.occurrences import Entity, EntityKind
from flow_lsp.ide.python_classes import parsed_python
from flow_lsp.ide.python_names import (
    Declaration,
    PythonName,
    declarations_around,
    host_names_like,
    node_place,
)
from flow_lsp.ide.workspace import Workspace

_THEN = "rename it there with Python's tools, and a quick fix then mends every flow"


class RenameError(Exception):
    """A rename is refused. The message says why."""


def belongs_to_python(name: str, what: str, home: str) -> RenameError:
    return RenameError(f"{quoted(name)} is {what} in {basename(home)}; {_THEN}")


class PythonSide:
    """The places in Python of the entities that are renamed together."""

    def __init__(self, workspace: Workspace, entities: list[Entity]) -> None:
        self._workspace, self._entities = workspace, entities
        homes = dict.fromkeys(each.home for each in entities if each.home.endswith(".py"))
        self._all = [each for home in homes for each in declarations_around(workspace, home)]
        self._own = [e for e in self._all if any(name.entity in entities for name in e.names)]
        self._uses = list(host_names_like(workspace, entities[0]))

    def declares(self, entity: Entity) -> bool:
        return any(name.entity == entity for each in self._own for name in each.names)

    def names(self, is_meant: Callable[[PythonName], bool]) -> list[PythonName]:
        """The names to change. Raises `RenameError` if they miss a use, or serve something else."""
        everywhere = [*(name for each in self._all for name in each.names), *self._uses]
        ours = [each for each in everywhere if each.entity in self._entities and is_meant(each)]
        for name in ours:
            kind = name.entity.kind
            if name.spelling is Spelling.IDENTIFIER and kind is not EntityKind.ACTION:
                is_parameter = isinstance(name.node, ast.arg)
                what = "a parameter" if is_parameter else "a field of a `NamedTuple`"
                raise belongs_to_python(name.entity.name, what, name.place.file.path)
        changed = {_key(each): each for each in ours if each.spelling is not Spelling.IDENTIFIER}
        for other in everywhere:
            if _key(other) in changed and other not in ours:
                title = quoted(other.entity.owner or other.entity.name)
                raise RenameError(f"the name at {other.place} also serves {title}")
        for each in self._own:
            self._require_whole(each, everywhere)
        return list(changed.values())

    def require_free(self, new: str) -> None:
        """Refuse a name that another action has, or any other port of this action."""
        if self._entities[0].kind is EntityKind.ACTION:
            if self._own and any(each.source.action.name == new for each in self._all):
                raise RenameError(f"there is already an action named {quoted(new)}")
        elif any(port.name == new for each in self._own for port in each.source.action.ports):
            raise RenameError(f"{quoted(self._entities[0].owner)} already has a port {quoted(new)}")

    def _require_whole(self, declaration: Declaration, everywhere: list[PythonName]) -> None:
        action, written = declaration.source.action, declaration.written
        files = {each.place.file.path: each.place.file for each in declaration.names}
        for file in files.values():
            require_parsed(file)
        if self._is_in_a_catalogue(action.name, home_of(action)):
            raise RenameError(f"{quoted(action.name)} is declared in a catalogue too")
        if self._entities[0].kind is EntityKind.ACTION:
            return
        for handler in written.unread_handlers:
            raise RenameError(f"the handler at {self._place(handler)} cannot be read")
        known = {(each.place.file.path, each.place.start) for each in everywhere}
        for place in self._doubtful(declaration):
            if (place.file.path, place.start) not in known:
                raise RenameError(f"a handler may take the port by the string at {place}")

    def _doubtful(self, declaration: Declaration) -> Iterator[Location]:
        """The strings of the port's name that a handler may use in some hidden way."""
        name, written = re.escape(self._entities[0].name.encode()), declaration.written
        searches = [(each, rb"""["'](%b)["']""" % name) for each in written.computed_keys]
        if declaration.source.schema and not written.has_handler:
            taken = rb"""action(?:\[|\.get_\w+\()\s*["'](%b)["']""" % name
            searches.append((declaration.source.schema, taken))
        for code, pattern in searches:
            if file := self._workspace.file(code.scope.module.path):
                yield from (Location(file, *m.span(1)) for m in re.finditer(pattern, file.source))

    def _place(self, code: Code) -> Location | str:
        file = self._workspace.file(code.scope.module.path)
        return node_place(file, code.node) if file else basename(code.scope.module.path)

    def _is_in_a_catalogue(self, name: str, home: str) -> bool:
        try:
            projects = self._workspace.projects_with(home)
            return any(name in each.actions for p in projects for each in p.catalogues())
        except InputError as error:
            raise RenameError(str(error)) from None


def require_parsed(file: SourceFile) -> None:
    """Refuse a file with a syntax error, since the unparsed part may hold the name."""
    if file.language == "python" and file.derived(parsed_python).unread:
        raise RenameError(f"{basename(file.path)} has a syntax error")


def _key(name: PythonName) -> object:
    """A key that is equal for the names that one edit would change."""
    is_omitted = name.spelling.is_omitted
    return name.place.file.path, name.place.start, name.place.end, is_omitted and name.entity.kind

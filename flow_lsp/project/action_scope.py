"""Which definition an action's name means in one document: the one that its flows would get."""

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.paths import relative_if_inside
from flow_lsp.base.span import Origin
from flow_lsp.base.wording import misspelt, nearest
from flow_lsp.discovery.merging import merged
from flow_lsp.embedded import FLOW, MARKDOWN, language_of
from flow_lsp.language.types import Type
from flow_lsp.project.flow_index import FlowIndex
from flow_lsp.project.nearness import (
    is_conftest,
    is_in_folder_of,
    is_test_file,
    is_test_module,
    nearest_of,
    shared_folders,
)
from flow_lsp.project.python_index import PythonIndex
from flow_lsp.project.string_index import StringIndex
from flow_lsp.schema.environment import Absence
from flow_lsp.schema.signature import Definition, Signature, readable_ones
from flow_lsp.schema.standard import standard_catalogue


class Meaning(Struct, frozen=True):
    """The definitions that a name may mean. With none, it is a standard action or unknown."""

    definitions: list[Definition] = []
    """The candidates, any of which may be the one that runs."""
    conflict: tuple[Origin, ...] = ()
    """Flows of several files that are equally near, so that a run takes none."""
    is_unlisted: bool = False
    may_be_standard: bool = False


class ActionScope:
    """The actions and types of a project as the document at `asker` sees them."""

    def __init__(
        self, root: str, asker: str, python: PythonIndex, flows: FlowIndex, strings: StringIndex
    ) -> None:
        self._root = root
        self._asker = asker
        self._python = python
        self._flows = flows
        self._strings = strings
        self._language = language_of(asker) or FLOW
        self._is_python = self._language == "python"
        self._is_in_program = self._language not in (FLOW, MARKDOWN)
        self._is_test = self._is_test_file(asker)

    def meaning(self, name: str) -> Meaning:
        python, asker = self._python, self._asker
        own = python.own_definitions(name, asker) if self._is_python else []
        # What one test registers for itself is not what the flows of the next one get.
        if own and (not self._is_test or python.is_set_at_import(name, asker)):
            return Meaning(own)
        declared = python.definitions(name, lambda path: path != asker and self._is_visible(path))
        imported = self._imported(name, declared) if self._is_python else []
        if imported and not own:
            return Meaning(imported)
        found = Meaning(imported) if imported else self._by_setting_or_folder(name, declared)
        is_standard = name in standard_catalogue().actions
        others = own or [each for each in declared if self._may_stand_in(each.path)]
        if self._is_in_program and found.definitions and not is_standard:
            others = [*others, *self._strings.own_definitions(name, asker)]
        if others:
            may_be_standard = found.may_be_standard or (is_standard and not found.definitions)
            definitions = [*nearest_of(others, asker), *found.definitions]
            return Meaning(definitions, may_be_standard=may_be_standard)
        return (
            found
            if found.definitions or found.conflict or is_standard
            else self._by_full_search(name)
        )

    def signature(self, name: str, meaning: Meaning) -> Signature | None:
        # A schema that is both declared and registered is one candidate.
        distinct = {
            (each.action.origin, *each.action.inputs, *each.action.outputs): each.action
            for each in meaning.definitions
        }
        if not (actions := list(distinct.values())):
            return None
        if meaning.may_be_standard:
            actions.append(standard_catalogue().actions[name])
        action = merged(actions)
        if any(each.path.endswith(".py") for each in meaning.definitions):
            action = self._python.as_registered(action, self._counts_as_registrar)
        return replace(action, unlisted=True) if meaning.is_unlisted else action

    def action_names(self) -> list[str]:
        """The names that `meaning` finds, and a few standard ones that it leaves alone."""
        declared = [*self._python.action_names(self._asker), *self._flows.action_names(self._asker)]
        declared += self._strings.action_names()
        visible = (name for path, name in declared if self._is_visible(path))
        return list(dict.fromkeys(visible))

    def absence(self, name: str) -> Absence:
        python, asker = self._python, self._asker
        names = list(dict.fromkeys(python.likely_names(asker, self._is_visible)))
        has_actions = python.has_setting or any(map(self._exists, names))
        names += self._flows.likely_names()
        names += (each for _, each in self._strings.action_names())
        guesses = filter(None, (misspelt(name, names), nearest(name, names)))
        similar = tuple(filter(self._exists, guesses))
        return replace(self._absence(name, has_actions=has_actions), similar=similar)

    def host_type(self, tag: str) -> Type | None:
        return self._python.host_type(tag, self._distance)

    def tags(self) -> list[str]:
        return self._python.tags()

    def struct(self, name: str) -> Type | None:
        """A flow in a program's string is loaded without its project, and so gets none."""
        return None if self._is_in_program else self._flows.struct(name, self._asker)

    def conflicting_structs(self, name: str) -> tuple[Origin, ...] | None:
        found = [] if self._is_in_program else self._flows.nearest_structs(name, self._asker)
        return tuple(each.origin for each in found if each.origin) if len(found) > 1 else None

    def struct_names(self) -> list[str]:
        return [] if self._is_in_program else self._flows.struct_names()

    def is_struct_named_elsewhere(self, name: str) -> bool:
        return self._language == FLOW and self._flows.is_named_outside(name, self._asker)

    def model_tags(self, name: str) -> tuple[str, ...]:
        """The import paths of the models of one name, the nearest first."""
        paths = filter(self._is_visible, self._python.model_files().get(name, ()))
        tags = (self._python.model_tag(name, path) for path in sorted(paths, key=self._distance))
        return tuple(filter(None, tags))

    def model_names(self) -> list[str]:
        files = self._python.model_files()
        return sorted(files, key=lambda name: min(map(self._distance, files[name])))

    def _exists(self, name: str) -> bool:
        return bool(self.meaning(name).definitions)

    def _absence(self, name: str, *, has_actions: bool) -> Absence:
        python, asker = self._python, self._asker
        hidden = [*python.plain_definitions(name), *self._flows.definitions(name, asker)]
        hidden += self._strings.definitions(name)
        if self._is_in_program and not self._is_python:
            reason = "the program around the flow may have it, and only Python is searched"
            return Absence(reason, is_declared=bool(hidden))
        gap = python.first_gap(asker, self._is_visible, by_setting=self._follows_setting)
        if hidden:
            reason = f"only {self._shown(hidden[0].path)} declares it, and that is a test"
            is_certain = has_actions and not (gap or self._is_test)
            return Absence(reason, is_certain, may_be_registered=not is_certain, is_declared=True)
        if gap:
            line = f":{gap.origin.line}" if gap.origin.line else ""
            return Absence(
                f"{self._shown(gap.origin.file)}{line} {gap.cause}", may_be_registered=True
            )
        if not has_actions:
            return Absence("the project has no actions in Python, and no catalogue")
        return Absence(is_certain=True)

    def _imported(self, name: str, declared: list[Definition]) -> list[Definition]:
        """What a Python module gets from the registries and the tests that it imports."""
        origins = {each.action.origin for each in declared}
        tests = [each for each in declared if self._is_test_file(each.path)]
        is_disputed = len(origins) > 1 or tests or name in standard_catalogue().actions
        if not declared or not (is_disputed or self._python.has_setting):
            return []
        imported = self._python.in_registries_of(self._asker, name, [d.path for d in declared])
        return imported or readable_ones([each for each in tests if self._imports(each.path)])

    def _by_setting_or_folder(self, name: str, declared: list[Definition]) -> Meaning:
        python, asker = self._python, self._asker
        is_standard = name in standard_catalogue().actions
        declared = [each for each in declared if not self._is_test_file(each.path)]
        if configured := python.configured(name, declared):
            return Meaning(configured)
        if is_standard:
            declared = [each for each in declared if is_in_folder_of(each.path, asker)]
        near = readable_ones(nearest_of(declared, asker))
        is_unlisted = bool(near) and self._follows_setting and python.is_setting_read()
        if near and not is_unlisted and is_in_folder_of(asker, near[0].path):
            return Meaning(near)  # No flow can be nearer.
        flows = [
            each
            for each in self._flows.definitions(name, asker)
            if self._is_visible(each.path)
            and (not is_standard or is_in_folder_of(each.path, asker))
        ]
        if (flows := nearest_of(flows, asker)) and (
            is_unlisted or not near or self._distance(flows[0].path) < self._distance(near[0].path)
        ):
            places = tuple(each.action.origin for each in flows if each.action.origin)
            return Meaning(conflict=places) if len(flows) > 1 else Meaning(flows)
        if is_unlisted and is_standard:
            return Meaning(near, may_be_standard=True)
        return Meaning(near, is_unlisted=is_unlisted)

    def _by_full_search(self, name: str) -> Meaning:
        """Look for a name that no prescan shows, by reading every registration and import."""
        python, asker = self._python, self._asker
        strings = [each for each in self._strings.definitions(name) if self._is_visible(each.path)]
        if found := [each for each in strings if each.path == asker] or nearest_of(strings, asker):
            return Meaning(found)
        if found := python.configured(name, None):
            return Meaning(found)
        registered = python.registered(name, self._is_visible)
        found = readable_ones(nearest_of(registered, asker)) or python.installed(name, asker)
        is_unlisted = bool(found) and self._follows_setting and python.is_setting_read()
        return Meaning(found or python.unparsed(name, self._is_visible), is_unlisted=is_unlisted)

    @property
    def _follows_setting(self) -> bool:
        """Whether only the setting `actions` counts. A program or test may have a registry."""
        return self._python.has_setting and not (self._is_in_program or self._is_test)

    def _is_visible(self, path: str) -> bool:
        if path == self._asker or not self._is_test_file(path) or self._may_stand_in(path):
            return True
        return self._is_test if language_of(path) == FLOW else self._imports(path)

    def _may_stand_in(self, path: str) -> bool:
        """Whether a test may get the file's actions: a `conftest.py`, or a flow's helper module."""
        if not (self._is_test and path.endswith(".py") and self._is_test_file(path)):
            return False
        is_helper = not (self._is_in_program or is_test_module(path))
        return (is_helper or is_conftest(path)) and is_in_folder_of(path, self._asker)

    def _imports(self, test_file: str) -> bool:
        return self._is_python and self._python.imports_test(self._asker, test_file)

    def _counts_as_registrar(self, path: str, gives_handler: bool) -> bool:
        """Whether a file's registration counts.

        Among tests, one that gives a handler always does.
        """
        return (gives_handler and self._is_test) or self._is_visible(path)

    def _distance(self, path: str) -> tuple[bool, bool, int]:
        is_foreign = path != self._asker
        return is_foreign, not self._is_visible(path), -shared_folders(path, self._asker)

    def _is_test_file(self, path: str) -> bool:
        return is_test_file(path, self._root)

    def _shown(self, path: str) -> str:
        return relative_if_inside(path, self._root)

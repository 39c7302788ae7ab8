"""Follows a project's imports and registries. It holds for one state of the project's files."""

from collections.abc import Callable, Container, Sequence
from functools import cached_property

from flow_lsp.base.span import Origin
from flow_lsp.base.wording import quoted
from flow_lsp.discovery.contents import ImportClosure, RegistryContents
from flow_lsp.discovery.registrations import Registration
from flow_lsp.discovery.scan import Scan
from flow_lsp.discovery.wiring import RegistryGap
from flow_lsp.project.configured_registries import ConfiguredRegistry
from flow_lsp.schema.signature import Definition


class Registries:
    def __init__(
        self,
        scan: Scan,
        setting: Sequence[ConfiguredRegistry],
        own_files: Container[str],
        registrars: Callable[[], list[str]],
        is_test: Callable[[str], bool],
    ) -> None:
        self._scan = scan
        self._modules = scan.modules
        self._setting = setting
        self._own_files = own_files
        self._registrars = registrars
        self._is_test = is_test
        self._used_by: dict[str, RegistryContents | None] = {}
        self._tests_of: dict[str, ImportClosure] = {}

    def configured(self, name: str, declared: list[Definition] | None) -> list[Definition]:
        """What the setting's registries have. `declared` is what the project's text shows."""
        for _, contents in reversed(self._configured):
            if contents is None or (declared == [] and not self._imports_installed(contents.entry)):
                continue
            found: list[Registration] = []
            if declared and len({each.action.origin for each in declared}) == 1:
                found = contents.direct(name, list(dict.fromkeys(each.path for each in declared)))
            if found := found or [each for each in contents.registrations if each.name == name]:
                return self._defined_by(found)
        return []

    def gap_of_setting(self) -> RegistryGap | None:
        for registry, contents in self._configured:
            if contents is None:
                cause = f"makes {quoted(registry.reference)} in a way that could not be followed"
                return RegistryGap(Origin(registry.path, 0), cause)
            if contents.gap:
                return contents.gap
        return None

    def in_registries_of(self, path: str, name: str, paths: list[str]) -> list[Definition]:
        """What the registries have that a module imports, fills or hands to a flow."""
        if path not in self._used_by:
            roots = self._scan.wiring(path).used
            self._used_by[path] = RegistryContents(self._scan, path, {*roots}) if roots else None
        contents = self._used_by[path]
        return self._defined_by(contents.linked(name, paths)) if contents else []

    def imports_test(self, path: str, test_file: str) -> bool:
        if path not in self._tests_of:
            self._tests_of[path] = ImportClosure(self._modules, path, self._is_test)
        return test_file in self._tests_of[path]

    @cached_property
    def _configured(self) -> list[tuple[ConfiguredRegistry, RegistryContents | None]]:
        def plug_ins() -> list[str]:
            return [path for path in self._registrars() if not self._is_test(path)]

        found: list[tuple[ConfiguredRegistry, RegistryContents | None]] = []
        for each in self._setting:
            root = self._scan.registry_named(each.path, each.name)
            contents = (
                RegistryContents(self._scan, each.path, {root, None}, plug_ins) if root else None
            )
            found.append((each, contents))
        return found

    def _imports_installed(self, entry: str) -> bool:
        """Whether a registry may have actions that no file of the project shows."""
        return bool(self._modules.installed_imports(entry)) or entry not in self._own_files

    def _defined_by(self, found: list[Registration]) -> list[Definition]:
        """The definitions of registrations. An unreadable schema yields to one in the same file."""
        definitions = []
        for each in self._scan.defined_by(found):
            declared = self._scan.declared(each.path).actions if each.is_opaque else {}
            beside = [
                Definition(each.path, action) for action in declared.get(each.action.name, ())
            ]
            definitions += beside or [each]
        return definitions

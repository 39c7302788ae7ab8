"""What a registry holds once a module has been imported, worked out without importing it."""

import ast
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from flow_lsp.discovery.modules import Modules
from flow_lsp.discovery.registrations import Registration
from flow_lsp.discovery.scan import Scan
from flow_lsp.discovery.wiring import RegistryGap


class ImportClosure:
    """The files that importing one file imports. They are read only as far as a question needs."""

    def __init__(
        self, modules: Modules, entry: str, follows: Callable[[str], bool] = lambda _: True
    ) -> None:
        self._modules = modules
        self._follows = follows
        self._found = {entry: None}
        self._pending = deque([entry])

    def __contains__(self, path: str) -> bool:
        while path not in self._found and self._pending:
            self._read_one()
        return path in self._found

    def __iter__(self) -> Iterator[str]:
        while self._pending:
            self._read_one()
        return iter(self._found)

    def _read_one(self) -> None:
        for path in self._modules.imported_by(self._pending.popleft()):
            if path not in self._found:
                self._found[path] = None
                if self._follows(path):
                    self._pending.append(path)


class RegistryContents:
    """`roots` are registries as `Registry.node`. With None, what cannot be followed is in too."""

    def __init__(
        self,
        scan: Scan,
        entry: str,
        roots: set[ast.AST | None],
        plug_ins: Callable[[], list[str]] = list,
    ) -> None:
        """`plug_ins` gives the files that an import of a computed name may reach."""
        self.entry = entry
        self._scan = scan
        self._roots = roots
        self._plug_ins = plug_ins
        self._imported = ImportClosure(scan.modules, entry)

    def direct(self, name: str, paths: list[str]) -> list[Registration]:
        """The registrations in these files that go straight into a root. Quick to find."""
        found = (each for path in paths for each in self._scan.registrations(path))
        return [
            each
            for each in found
            if each.name == name and each.registry and each.registry in self._roots
            if each.path in self._imported
        ]

    def linked(self, name: str, paths: list[str]) -> list[Registration]:
        """The registrations in these files, and in those to which the roots are passed on."""
        files, registries = self._linked
        files = files | {path: None for path in paths if path in files or path in self._imported}
        found = (each for path in files for each in self._scan.registrations(path))
        return [each for each in found if each.name == name and each.registry in registries]

    @cached_property
    def registrations(self) -> list[Registration]:
        found = (each for path in self._files for each in self._scan.all_registrations(path))
        return [each for each in found if each.registry in self._registries]

    @cached_property
    def gap(self) -> RegistryGap | None:
        gaps = (gap for path in self._files for gap in self._scan.gaps(path))
        return next((gap for gap in gaps if gap.registry in self._registries), None)

    @cached_property
    def _files(self) -> list[str]:
        modules = self._scan.modules
        files = [self.entry, *(path for path in self._imported if modules.prescan(path).registers)]
        if any(modules.imports_by_name(path) for path in self._imported):
            files += self._plug_ins()
        return list(dict.fromkeys(files))

    @cached_property
    def _linked(self) -> tuple[dict[str, None], set[ast.AST | None]]:
        files = {self.entry: None}
        while True:
            registries = self._included(files) - {None}
            wirings = map(self._scan.wiring, files)
            homes = [
                each.homes[node] for each in wirings for node in each.homes if node in registries
            ]
            if files.keys() >= {*homes}:
                return files, registries
            files |= dict.fromkeys(homes)

    @cached_property
    def _registries(self) -> set[ast.AST | None]:
        """A parameter that no call is seen to fill may be given any registry."""
        scan, files = self._scan, self._files
        pairs = [pair for path in files for pair in scan.wiring(path).includes]
        used = {each.registry for path in files for each in scan.registrations(path)}
        unfilled = used.union(whole for whole, _ in pairs).difference(part for _, part in pairs)
        return self._included(files, {each for each in unfilled if isinstance(each, ast.arg)})

    def _included(self, files: Iterable[str], more: Iterable[ast.AST] = ()) -> set[ast.AST | None]:
        """The roots, and each registry whose actions these files pass to them."""
        parts: dict[ast.AST | None, list[ast.AST | None]] = {}
        for path in files:
            for whole, part in self._scan.wiring(path).includes:
                parts.setdefault(whole, []).append(part)
        found = {*self._roots, *more}
        pending = list(found)
        while pending:
            new = set(parts.get(pending.pop(), ())) - found
            found |= new
            pending += new
        return found

"""The files that may declare actions in the installed packages that a project imports."""

from collections.abc import Iterable, Iterator, Set

from flow_lsp.discovery.contents import ImportClosure
from flow_lsp.discovery.modules import Modules


class InstalledActions:
    """Reading every file's imports is slow, so only changed files are read a second time."""

    def __init__(self, modules: Modules, importers: Iterable[str], own_files: Set[str]) -> None:
        self._modules = modules
        self._own_files = own_files
        self._unread = set(importers)
        self._imported: dict[str, list[str]] = {}
        self._declaring: dict[frozenset[str], list[str]] = {}

    def touch(self, importer: str) -> None:
        self._unread.add(importer)

    def read_ahead(self) -> Iterator[float]:
        total = len(self._unread)
        while self._unread:
            path = self._unread.pop()
            self._imported.pop(path, None)
            if files := self._modules.installed_imports(path):
                self._imported[path] = files
            yield 1 - len(self._unread) / max(total, len(self._unread))

    def files(self, more: Iterable[str]) -> list[str]:
        """`more` are further modules whose imports count."""
        for _ in self.read_ahead():
            pass
        others = [self._modules.installed_imports(path) for path in more]
        entries = frozenset[str]().union(*self._imported.values(), *others)
        if entries not in self._declaring:
            reached = {path for entry in entries for path in ImportClosure(self._modules, entry)}
            prescans = {path: self._modules.prescan(path) for path in reached - self._own_files}
            self._declaring[entries] = sorted(
                path for path, each in prescans.items() if each.registers or each.actions
            )
        return self._declaring[entries]

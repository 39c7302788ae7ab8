"""Loading a project's modules, and finding the one that an import means."""

import os
import sys
from collections.abc import Callable, Iterator
from typing import Protocol

from flow_lsp.discovery.parsing import parse
from flow_lsp.discovery.scopes import Module

SCHEMA_LIBRARIES = frozenset({"a11", "flow_lsp"})
_NEVER_OURS = SCHEMA_LIBRARIES | sys.stdlib_module_names | {"pydantic", "typing_extensions"}


class Files(Protocol):
    def stamp(self, path: str) -> object:
        """A value that changes with the file's text, or None if there is no such file."""

    def read(self, path: str) -> tuple[object, bytes]:
        """The file's stamp and its text."""


class Modules:
    """A module or package is known by its stem: its path without `.py` or `/__init__.py`."""

    def __init__(self, root: str, texts: Files, list_files: Callable[[], list[str]]) -> None:
        self._root = root
        self._texts = texts
        self._list_files = list_files
        self._stamps: dict[str, object] = {}
        self._loaded: dict[str, Module] = {}
        self._last_good: dict[str, Module] = {}
        self._bases: dict[tuple[str, str], str | None] = {}
        self._stems_by_name: dict[str, list[str]] | None = None

    def load(self, path: str) -> Module:
        """A module as it is now or, while it has a syntax error, as it last was without one."""
        if path not in self._loaded:
            self._stamps[path], source = self._texts.read(path)
            module = Module(path, parse(source))
            if not module.unread:
                self._last_good[path] = module
            self._loaded[path] = self._last_good.get(path, module)
        return self._loaded[path]

    def loaded(self) -> list[Module]:
        return list(self._loaded.values())

    def at(self, stem: str) -> Module | None:
        path = next(filter(self._is_file, (os.path.join(stem, "__init__.py"), stem + ".py")), None)
        return self.load(path) if path else None

    def exists(self, stem: str) -> bool:
        return self._is_file(stem + ".py") or os.path.isdir(stem)

    def base_of(self, dotted: str, importer: str | None = None) -> str | None:
        """The folder from which an absolute import counts, if the module is the project's."""
        if dotted.partition(".")[0] in _NEVER_OURS:
            return None
        key = dotted, os.path.dirname(importer) if importer else self._root
        if key not in self._bases:
            self._bases[key] = self._search(*key)
        return self._bases[key]

    def forget(self, path: str) -> bool:
        """Drop what is known of a file, and say whether anything was."""
        self._loaded.pop(path, None)
        return self._stamps.pop(path, False) is not False

    def refresh(self) -> bool:
        """Drop what has changed on disk, and say whether anything had."""
        stale = [path for path, stamp in self._stamps.items() if self._texts.stamp(path) != stamp]
        for path in stale:
            self.forget(path)
        self._stems_by_name = None
        before, self._bases = self._bases, {key: self._search(*key) for key in self._bases}
        return bool(stale) or before != self._bases

    def _is_file(self, path: str) -> bool:
        if path not in self._stamps:
            self._stamps[path] = self._texts.stamp(path)
        return self._stamps[path] is not None

    def _search(self, dotted: str, folder: str) -> str | None:
        parts = dotted.split(".")
        for base in self._likely_bases(folder):
            if self.exists(os.path.join(base, *parts)):
                return base
        # In a repository of several distributions, it may be anywhere.
        ending = os.sep + os.path.join(*parts)
        bases = [s.removesuffix(ending) for s in self._stems_named(parts[-1]) if s.endswith(ending)]
        bases = [base for base in bases if not self._is_package(base)]
        return bases[0] if len(bases) == 1 else None

    def _likely_bases(self, folder: str) -> Iterator[str]:
        """The folders above the importer, and last those that only a script would search."""
        lineage = [folder]
        while len(lineage[-1]) > len(self._root):
            lineage.append(os.path.dirname(lineage[-1]))
        if self._is_package(lineage[-1]):
            lineage.append(os.path.dirname(lineage[-1]))
        yield from (base for base in lineage if not self._is_package(base))
        yield os.path.join(self._root, "src")
        yield from filter(self._is_package, lineage)

    def _is_package(self, folder: str) -> bool:
        return self._is_file(os.path.join(folder, "__init__.py"))

    def _stems_named(self, name: str) -> list[str]:
        if self._stems_by_name is None:
            self._stems_by_name = {}
            for path in self._list_files():
                stem = path.removesuffix(".py").removesuffix(os.sep + "__init__")
                self._stems_by_name.setdefault(stem.rpartition(os.sep)[2], []).append(stem)
        return self._stems_by_name.get(name, [])

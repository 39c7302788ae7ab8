"""Loading a project's modules, and finding the one that an import means."""

import os
import sys
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from typing import Protocol

from flow_lsp.discovery.imports import SCHEMA_LIBRARIES, ImportedModule, imports_in
from flow_lsp.discovery.installed import package_folders
from flow_lsp.discovery.parsing import parse
from flow_lsp.discovery.prescan import Prescan, prescan_of
from flow_lsp.discovery.scopes import Module

_NEVER_OURS = SCHEMA_LIBRARIES | sys.stdlib_module_names | {"pydantic", "typing_extensions"}
_IMPORTERS = frozenset(
    {"importlib", "importlib.util", "importlib.metadata", "pkgutil", "pkg_resources", "runpy"}
)
_MAX_PROBED = 30
"""How many modules of an installed package are read to see whether it has to do with actions."""


class Files(Protocol):
    """The project's files. Every look at one must go through this, so that the cache sees it."""

    def stamp(self, path: str) -> object:
        """A value that changes with the file's text, or None if there is no such file."""

    def is_folder(self, path: str) -> bool: ...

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
        self._probed: dict[str, bool] = {}
        self._prescans: dict[str, Prescan] = {}
        self._imports: dict[str, tuple[ImportedModule, ...]] = {}
        self._imported: dict[str, list[str]] = {}
        self._installed_imports: dict[str, list[str]] = {}
        self._package_folders: list[str] | None = None
        self._installed: dict[str, str | None] = {}
        self._folders: tuple[int, set[str]] = 0, set()
        self.referred_to: set[str] = set()
        """The files in which a name of another module has been looked up."""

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
        if (path := self.file_at(stem)) is None:
            return None
        self.referred_to.add(path)
        return self.load(path)

    def file_at(self, stem: str) -> str | None:
        return next(filter(self._is_file, (os.path.join(stem, "__init__.py"), stem + ".py")), None)

    def imports(self, path: str) -> tuple[ImportedModule, ...]:
        if path not in self._imports:
            self._imports[path] = imports_in(self._text(path))
        return self._imports[path]

    def imports_by_name(self, path: str) -> bool:
        """Whether a file may import modules by computed names, as a loader of plug-ins does."""
        return any(each.dotted in _IMPORTERS for each in self.imports(path))

    def prescan(self, path: str) -> Prescan:
        if path not in self._prescans:
            self._prescans[path] = prescan_of(self._text(path)) or Prescan()
        return self._prescans[path]

    def _text(self, path: str) -> bytes:
        stamp, source = self._texts.read(path)
        self._stamps.setdefault(path, stamp)
        return source

    def imported_by(self, path: str) -> list[str]:
        """The files that a file imports, of the project and of installed packages of actions."""
        if path not in self._imported:
            found = self._files_of(ImportedModule("", 1), path, None)  # Its own package.
            for each in self.imports(path):
                base = None if each.level else self._base_for_import(each.dotted, path)
                found += self._files_of(each, path, base)
            self._imported[path] = list(dict.fromkeys(found))
        return self._imported[path]

    def installed_imports(self, path: str) -> list[str]:
        """The files of installed packages of actions that a file imports."""
        if path not in self._installed_imports:
            self._installed_imports[path] = [
                file
                for each in self.imports(path)
                if each.library and each.library not in _NEVER_OURS
                if (base := self.installed_base(each.library)) and base != self._root
                if base == self.base_of(each.dotted, path)
                for file in self._files_of(each, path, base)
            ]
        return self._installed_imports[path]

    def is_installed(self, library: str) -> bool:
        return self.installed_base(library) is not None

    def installed_base(self, library: str) -> str | None:
        """The folder of the project's environment that has this top-level package."""
        if library not in self._installed:
            if self._package_folders is None:
                self._package_folders = package_folders(self._root)
            having = (f for f in self._package_folders if self.exists(os.path.join(f, library)))
            self._installed[library] = next(having, None)
        return self._installed[library]

    def exists(self, stem: str) -> bool:
        return self._is_file(stem + ".py") or self._texts.is_folder(stem)

    def base_of(self, dotted: str, importer: str | None = None) -> str | None:
        """The folder from which an absolute import counts, if the module is one that we read."""
        return None if dotted.partition(".")[0] in _NEVER_OURS else self._base(dotted, importer)

    def _base_for_import(self, dotted: str, importer: str) -> str | None:
        """In the repository of one of the libraries, its modules are the project's own."""
        if dotted.partition(".")[0] in SCHEMA_LIBRARIES:
            return self._base(dotted, importer)
        return self.base_of(dotted, importer)

    def _base(self, dotted: str, importer: str | None) -> str | None:
        key = dotted, os.path.dirname(importer) if importer else self._root
        if key not in self._bases:
            self._bases[key] = self._search(*key)
        return self._bases[key]

    def forget(self, path: str) -> bool:
        """Drop what is known of a file, and say whether anything was."""
        for known in (
            self._loaded,
            self._probed,
            self._prescans,
            self._imports,
            self._imported,
            self._installed_imports,
        ):
            known.pop(path, None)
        return self._stamps.pop(path, False) is not False

    def refresh(self) -> bool:
        """Drop what has changed on disk, and say whether anything had."""
        stale = [path for path, stamp in self._stamps.items() if self._texts.stamp(path) != stamp]
        for path in stale:
            self.forget(path)
        self._stems_by_name, self._package_folders = None, None
        self._imported, self._installed_imports = {}, {}
        installed, self._installed = self._installed, {}
        before, self._bases = self._bases, {key: self._search(*key) for key in self._bases}
        moved = any(self.installed_base(library) != base for library, base in installed.items())
        return bool(stale) or moved or before != self._bases

    def changed_on_disk(self) -> set[str]:
        """The files that differ from what was read, and the packages that have come or gone.

        This changes nothing, so another thread may ask it.
        """
        stamps, folders = self._stamps.copy(), package_folders(self._root)
        changed = {path for path, stamp in stamps.items() if self._texts.stamp(path) != stamp}
        for library, base in self._installed.copy().items():
            stems = (os.path.join(folder, library) for folder in folders)
            stem = next((s for s in stems if os.path.isdir(s) or os.path.isfile(s + ".py")), None)
            if stem != (known := base and os.path.join(base, library)):
                changed.add(stem or known or "")
        return changed

    def depends_on(self, path: str) -> bool:
        """Whether a change at a path may alter what was read. This reads nothing."""
        _, is_installed, below = path.rpartition(f"site-packages{os.sep}")
        package = below.removesuffix(".py").removesuffix(f"{os.sep}__init__")
        is_wanted = package in self._installed or (below.endswith(".pth") and self._installed)
        return path in self._stamps or bool(is_installed and is_wanted)

    def folders(self) -> set[str]:
        """The folders in which `depends_on` can be true. Some may not exist."""
        if self._folders[0] != len(self._stamps):
            paths = list(self._stamps)
            self._folders = len(paths), set(map(os.path.dirname, paths))
        return self._folders[1]

    def _is_file(self, path: str) -> bool:
        if path not in self._stamps:
            self._stamps[path] = self._texts.stamp(path)
        return self._stamps[path] is not None

    def _search(self, dotted: str, folder: str) -> str | None:
        library = dotted.partition(".")[0]
        if base := self._search_project(dotted, folder):
            return base
        if library in SCHEMA_LIBRARIES or (base := self.installed_base(library)) is None:
            return None
        is_inside = os.path.join(folder, "").startswith(os.path.join(base, library, ""))
        return base if is_inside or self._may_declare_actions(dotted, base) else None

    def _may_declare_actions(self, dotted: str, base: str) -> bool:
        """Whether an installed package is worth reading. Most declare no actions."""
        wanted = ImportedModule(dotted)
        files = self._files_of(wanted, "", base)
        for path in islice(files, _MAX_PROBED):  # The list grows on the way.
            if self._uses_actions(path):
                return True
            for each in self.imports(path) if len(files) < _MAX_PROBED else ():
                if len(files) < _MAX_PROBED and each.library in ("", wanted.library):
                    files += [f for f in self._files_of(each, path, base) if f not in files]
        return False

    def _uses_actions(self, path: str) -> bool:
        if path not in self._probed:
            text = self._text(path)
            self._probed[path] = b"registry.action" in text or (
                any(library.encode() in text for library in SCHEMA_LIBRARIES)
                and any(each.library in SCHEMA_LIBRARIES for each in self.imports(path))
            )
        return self._probed[path]

    def _files_of(self, imported: ImportedModule, importer: str, base: str | None) -> list[str]:
        """The files that one import runs: the module's, its packages' and its members'."""
        if imported.level:
            base = importer
            for _ in range(imported.level):
                base = os.path.dirname(base)
        if base is None:
            return []
        stems = list(
            accumulate(filter(None, imported.dotted.split(".")), os.path.join, initial=base)
        )
        if self._texts.is_folder(stems[-1]):
            stems += [
                os.path.join(stems[-1], name) for name in imported.members if name.isidentifier()
            ]
        return list(filter(None, map(self.file_at, stems if imported.level else stems[1:])))

    def _search_project(self, dotted: str, folder: str) -> str | None:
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
        while len(lineage[-1]) > len(self._root) and lineage[-1] not in (
            self._package_folders or ()
        ):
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

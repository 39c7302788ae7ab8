"""The files on disk that a project has or depends on, and their stamps."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from flow_lsp.base.errors import InputError
from flow_lsp.embedded import HOST_SUFFIXES
from flow_lsp.project.config import CONFIG_FILES
from flow_lsp.project.patterns import PathPatterns
from flow_lsp.project.project import Project
from flow_lsp.project.texts import Stamp, stamp_on_disk
from flow_lsp.project.walk import FLOW_SUFFIX, WalkedTree, walk

SOURCE_SUFFIXES = (FLOW_SUFFIX, *HOST_SUFFIXES)
SETTINGS_FILES = (*CONFIG_FILES, ".gitignore")


class WatchedFiles:
    def __init__(self, project: Project, given: Sequence[str]) -> None:
        """`given` are the editor's folders in the project. They count even if it ignores them."""
        self.project = project
        self.scanned = False
        self.folders: frozenset[str] = frozenset()
        """Every folder in which a change can matter, as of the last scan or look."""
        self._link_targets: set[str] = set()
        self._exclude: PathPatterns | None = None
        self._sources: tuple[Path, ...] = ()
        # A folder above a lone file may yet become its project.
        folders = [project.root, *(project.root.parents if project.loose else ())]
        self._named = [folder / name for folder in folders for name in CONFIG_FILES]
        # The settings are read now, so a change of theirs before the scan must not be lost.
        self.stamps: dict[str, Stamp] = {
            path: stamp_on_disk(path) for path in map(str, self._named)
        }
        with suppress(InputError):  # It is reported when a file is checked.
            config = project.config
            self._exclude, self._sources = config.exclude, config.sources or ()
            self._named += config.catalogues
        self._sources += tuple(Path(each) for each in given if Path(each) != project.root)
        self._trees = [WalkedTree(project.root, self._exclude, loose=project.loose)]
        self._trees += (WalkedTree(each, self._exclude, loose=False) for each in self._sources)
        self._single_files = {*map(str, self._named), *map(str, self._sources)}

    def scan(self) -> Iterator[float]:
        """Stamp each file, and yield the fraction that is done."""
        paths = self._paths()
        for done, path in enumerate(paths):
            self.stamps.setdefault(path, stamp_on_disk(path))
            yield done / len(paths)
        self.project.refresh()  # A file may have changed between its reading and its stamp.
        self.scanned = True

    def changes(self) -> set[str]:
        """The files that differ from their stamps. Another thread may ask this."""
        if not self.scanned:
            return set()
        before = self.stamps.copy()
        now = {path: stamp_on_disk(path) for path in self._paths()}
        changed = {path for path in before | now if before.get(path) != now.get(path)}
        modules = self.project.modules
        return changed | (modules.changed_on_disk() if modules else set())

    def may_matter(self, path: str) -> bool:
        """Whether a change at this path can alter a finding. It lists no folder."""
        known = (self.stamps, self.folders, self._link_targets, self._single_files)
        if any(path in each for each in known):
            return True
        if (modules := self.project.modules) and modules.depends_on(path):
            return True
        is_file = path.endswith(SOURCE_SUFFIXES + SETTINGS_FILES)
        is_walked = any(tree.includes(path, is_folder=not is_file) for tree in self._trees)
        is_environment = path == os.path.join(self.project.root, ".venv")
        return is_environment or (is_walked and (is_file or os.path.isdir(path)))

    def folders_to_watch(self) -> frozenset[str]:
        modules = self.project.modules
        return self.folders | modules.folders() if modules else self.folders

    def source_files(self) -> list[str]:
        """The files that can hold a flow. A link to one of them is left out."""
        paths = (p for p, stamp in self.stamps.items() if stamp and p.endswith(SOURCE_SUFFIXES))
        return [p for p in paths if not (os.path.islink(p) and os.path.realpath(p) in self.stamps)]

    def _paths(self) -> list[str]:
        endings, project = SOURCE_SUFFIXES + SETTINGS_FILES, self.project
        folders: list[str] = []
        found = walk(project.root, endings, self._exclude, loose=project.loose, visited=folders)
        for source in self._sources:
            if not source.is_dir():
                found.append(str(source))
            elif str(source) not in folders:
                found += walk(source, endings, self._exclude, visited=folders)
        found += map(str, self._named)
        self._link_targets = set(map(os.path.realpath, filter(os.path.islink, found)))
        for path in (*self._named, *self._sources, *map(Path, self._link_targets)):
            folders.append(str(next(filter(os.path.isdir, path.parents), path)))
        self.folders = frozenset(folders)
        return found

"""Finding the project of a file. One `Projects` serves a whole run or a whole server."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from flow_lsp.base.errors import InputError
from flow_lsp.project.catalogues import CatalogueFile, read_catalogue
from flow_lsp.project.config import Overrides
from flow_lsp.project.lookups import Lookups, Probes
from flow_lsp.project.project import Project
from flow_lsp.project.texts import Stamp, Texts, stamp_on_disk
from flow_lsp.project.walk import FLOW_SUFFIX, PROJECT_MARKERS, walk
from flow_lsp.schema.environment import Environment


class Projects:
    """The projects met so far. They see the disk as it was first read, until `refresh`."""

    def __init__(self, overrides: Overrides | None = None) -> None:
        self._overrides = overrides or Overrides()
        self._texts = Texts()
        self.lookups = Lookups()
        self._records_probes = False
        self._roots: dict[str, str | None] = {}
        self._projects: dict[str, Project] = {}
        self._catalogues: dict[Path, tuple[Stamp, CatalogueFile]] = {}
        self._folders: list[str] = []
        self._neighbours: dict[Project, list[Project]] = {}

    def join(self, folders: Iterable[Path | str]) -> None:
        """Let the projects of these folders look in each other for what they lack."""
        self._folders = list(dict.fromkeys(map(os.path.abspath, folders)))
        self._neighbours.clear()

    def _neighbours_of(self, project: Project) -> list[Project]:
        if project not in self._neighbours:
            given = {folder: self.project_in(folder) for folder in self._folders}
            around = [f for f in given if given[f] is project or project.root.is_relative_to(f)]
            own = {project, *(given[folder] for folder in around)}
            others = [each for each in given.values() if around and each not in own]
            self._neighbours[project] = list(dict.fromkeys(others))
        return self._neighbours[project]

    def project_of(self, file: Path | str) -> Project:
        """The project of a file, which need not exist."""
        return self._project_at(os.path.dirname(os.path.abspath(file)))

    def project_in(self, folder: Path | str) -> Project:
        """The project that a folder belongs to."""
        return self._project_at(os.path.abspath(folder))

    def _project_at(self, folder: str) -> Project:
        marked = self._marked_root(folder)
        root = marked or folder
        if root not in self._projects:
            self._projects[root] = Project(
                Path(root),
                loose=marked is None,
                overrides=self._overrides,
                texts=self._texts,
                lookups=self.lookups,
                read_catalogue=self._catalogue,
                neighbours_of=self._neighbours_of,
            )
            if self._records_probes:
                self._projects[root].python.files.probes = {}
        return self._projects[root]

    def record_probes(self) -> None:
        """From now on, keep what the reader of each project's Python finds on disk."""
        self._records_probes = True
        for project in self._projects.values():
            project.python.files.probes = {}

    def take_probes(self) -> list[tuple[str, Probes]]:
        """The probes made since the last call, by the root of their project."""
        taken = []
        for root, project in self._projects.items():
            if probes := project.python.files.probes:
                taken.append((root, probes))
                project.python.files.probes = {}
        return taken

    def environment_for(self, file: Path | str) -> Environment:
        """A file's environment. Raises `InputError` if its settings or a catalogue are unusable."""
        return self.project_of(file).environment_for(file)

    def files_under(
        self,
        folder: Path | str,
        suffixes: tuple[str, ...] = (FLOW_SUFFIX,),
        problems: list[InputError] | None = None,
        wanted: Callable[[str], bool] | None = None,
    ) -> list[Path]:
        """The files to check in a folder, spelt from it. Each project's `exclude` holds."""
        outer = self.project_in(folder)
        top = os.path.join(os.path.abspath(folder), "")
        return [
            Path(folder, path.removeprefix(top))
            for path in walk(folder, suffixes, outer.config.exclude, problems=problems)
            if wanted is None or wanted(path)
            if (project := self.project_of(path)) is outer or not _excludes(project, path)
        ]

    def is_excluded(self, file: Path | str) -> bool:
        """Whether `exclude` covers a file, in its own project or in that of the working folder.

        Raises `InputError` if their settings are unusable.
        """
        path = os.path.abspath(file)
        projects = self.project_in(os.curdir), self.project_of(path)
        return any(project.config.exclude.covers(path) for project in projects)

    def set_text(self, file: Path | str, source: bytes | None) -> None:
        """Use an editor's text in place of the file's; with None, the file's again."""
        path = os.path.abspath(file)
        if source is None:
            self._texts.unsaved.pop(path, None)
        else:
            self._texts.unsaved[path] = source
        for project in self._projects.values():
            project.touch(path)

    def forget(self, project: Project) -> None:
        """Let go of a project that is no longer needed."""
        self._projects.pop(str(project.root), None)
        self._neighbours.clear()

    def refresh(self) -> bool:
        """Catch up with the disk, reading only what changed. Say whether anything did."""
        before, self._roots = self._roots, {}
        if any(self._marked_root(folder) != root for folder, root in before.items()):
            self._projects.clear()
            self._neighbours.clear()
            return True
        return sum(project.refresh() for project in self._projects.values()) > 0

    def _marked_root(self, folder: str) -> str | None:
        if folder not in self._roots:
            parent = os.path.dirname(folder)
            if any(os.path.exists(os.path.join(folder, marker)) for marker in PROJECT_MARKERS):
                self._roots[folder] = folder
            else:
                self._roots[folder] = None if parent == folder else self._marked_root(parent)
        return self._roots[folder]

    def _catalogue(self, path: Path, root: Path) -> CatalogueFile:
        stamp = stamp_on_disk(str(path))
        if path not in self._catalogues or self._catalogues[path][0] != stamp:
            self._catalogues[path] = stamp, read_catalogue(path, root)
        return self._catalogues[path][1]


def _excludes(project: Project, path: str) -> bool:
    try:
        return not project.loose and project.config.exclude.covers(path)
    except InputError:
        return False  # It is reported when the file is checked.

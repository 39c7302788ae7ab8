"""The open files, the projects around them, and the flows in those projects' other files."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from flow_lsp.base.errors import InputError
from flow_lsp.discovery.prescan import may_run_flows, prescan_of
from flow_lsp.embedded import language_of
from flow_lsp.ide.files import FlowDocument, Settings, SourceFile
from flow_lsp.ide.folders import Folders
from flow_lsp.ide.name_history import NameHistory
from flow_lsp.ide.outline import declared_in
from flow_lsp.ide.watched_files import SOURCE_SUFFIXES, WatchedFiles
from flow_lsp.project.config import Config
from flow_lsp.project.files import read_source
from flow_lsp.project.patterns import PathPatterns
from flow_lsp.project.project import Project
from flow_lsp.project.projects import Projects
from flow_lsp.project.texts import Stamp, stamp_on_disk
from flow_lsp.schema.environment import Environment

INDEX_WAIT_SECONDS = 0.5
"""How long the first check waits for a project to be read, before it goes on without it."""

_MAX_ANALYSED = 200
"""How many closed files keep their analysis."""


class Workspace:
    """`complain` is told once of each unusable configuration or catalogue, in one line."""

    def __init__(self, complain: Callable[[str], None]) -> None:
        self.open_files: dict[str, SourceFile] = {}
        self.history = NameHistory()
        self._complain = complain
        self._complaints: set[str] = set()
        self._projects = Projects()
        self._folders = Folders(self._projects)
        self._nested: set[str] = set()
        """The roots of the projects inside those folders."""
        self._watched: dict[Project, WatchedFiles] = {}
        self._unindexed: dict[Project, Iterator[float]] = {}
        self._waited_for: set[Project] = set()
        self._closed: dict[str, tuple[Stamp, SourceFile | None]] = {}
        self._analysed: dict[SourceFile, None] = {}
        self._bare = Settings(Environment(), Config(PathPatterns(Path(os.sep), [])))
        self._unread_env = Environment(standard=False, provisional=True)

    # What the editor tells

    def add_folder(self, folder: str) -> None:
        if os.path.isabs(folder):
            self._change_folders({*self._folders.paths, folder})
            project = self._projects.project_in(folder)
            if project in self._watched and folder not in self._watched[project].folders:
                del self._watched[project]  # Its scan may leave the folder out.
            self._follow(project)

    def remove_folder(self, folder: str) -> None:
        self._change_folders({*self._folders.paths} - {folder})
        self._drop_unused_projects()

    def _change_folders(self, folders: set[str]) -> None:
        self._folders.change_to(folders)
        self._nested = set(filter(self._folders.contain, self._nested))
        self._follow_nested_projects()

    def open(self, path: str, language: str | None, source: bytes) -> SourceFile:
        file = self.open_files[path] = SourceFile(path, language, source, self._settings_of)
        self.edit(file, source)
        if _declares_actions(file):
            self._follow(self._projects.project_of(path))
        return file

    def edit(self, file: SourceFile, source: bytes) -> None:
        file.set_source(source)
        self._tell_projects(file.path, source)

    def close(self, file: SourceFile) -> None:
        del self.open_files[file.path]
        self._tell_projects(file.path, None)
        self._drop_unused_projects()

    def _tell_projects(self, path: str, source: bytes | None) -> None:
        if os.path.isabs(path):
            self._projects.set_text(path, source)

    @contextmanager
    def trying(self, sources: Mapping[SourceFile, bytes]) -> Iterator[None]:
        """See the workspace as it would be if these files had other texts."""
        before = {file: file.source for file in sources}
        try:
            for file, source in sources.items():
                self.edit(file, source)
            yield
        finally:
            for file, source in before.items():
                file.set_source(source)
                self._tell_projects(file.path, source if file.path in self.open_files else None)

    # Following the disk

    def changed_on_disk(self) -> set[str]:
        """The files that have changed since they were read. Another thread may ask this."""
        return {path for each in list(self._watched.values()) for path in each.changes()}

    def watched_folders(self) -> dict[WatchedFiles, frozenset[str]]:
        """The folders of each project that has been scanned. Another thread may ask this."""
        watched = list(self._watched.values())
        return {each: each.folders_to_watch() for each in watched if each.scanned}

    def may_matter(self, path: str) -> bool:
        return any(each.may_matter(path) for each in self._watched.values())

    def files_changed(self, paths: Iterable[str]) -> None:
        others = [path for path in paths if not self._reread(path)]
        if others:
            self._start_over()

    def _reread(self, path: str) -> bool:
        """Take in a known source file's new text. False if the change is of any other kind."""
        holders = [each for each in self._watched.values() if each.stamps.get(path)]
        if not (holders and path.endswith(SOURCE_SUFFIXES) and (stamp := stamp_on_disk(path))):
            return False
        for watched in holders:
            watched.stamps[path] = stamp
        self._load(path, stamp)
        if path not in self.open_files:
            self._projects.set_text(path, None)
        return True

    def _start_over(self) -> None:
        """Scan every project again. Only the files that have changed are read."""
        self._watched, self._unindexed = {}, {}
        self._waited_for.clear()
        self._nested.clear()
        self._folders.forget_settings()
        self._complaints.clear()
        self._projects.refresh()
        for project in self._used_projects():
            self._follow(project)

    def _used_projects(self) -> set[Project]:
        files = (f for f in self.open_files.values() if _declares_actions(f) or f.regions)
        of_files = (self._projects.project_of(f.path) for f in files if os.path.isabs(f.path))
        return {*map(self._projects.project_in, {*self._folders.paths, *self._nested}), *of_files}

    def _follow_nested_projects(self) -> None:
        """Index the projects inside the editor's folders that hold flows."""
        folders = {os.path.dirname(file.path) for file in self._checked_files()}
        folders.update(
            f for each in self._watched.values() if each.project.loose for f in each.folders
        )
        for folder in filter(self._folders.contain, folders):
            if not (project := self._projects.project_in(folder)).loose:
                self._nested.add(str(project.root))
                self._follow(project)

    def _drop_unused_projects(self) -> None:
        for project in self._watched.keys() - self._used_projects():
            del self._watched[project]
            self._unindexed.pop(project, None)
            self._waited_for.discard(project)
            self._projects.forget(project)
            self._forget_lost_files()

    # Indexing

    @property
    def is_indexed(self) -> bool:
        return not self._unindexed

    def index(self, seconds: float, project: Project | None = None) -> float:
        """Index one project for about this long, and tell the share of it that is done."""
        project = project or next(iter(self._unindexed), None)
        if project is None:
            return 1.0
        deadline = monotonic() + seconds
        for share in self._unindexed[project]:
            if monotonic() > deadline:
                return share
        del self._unindexed[project]
        self._follow_nested_projects()
        self._forget_lost_files()
        return 1.0

    def _follow(self, project: Project) -> None:
        if project not in self._watched:
            given = [f for f in self._folders.paths if self._projects.project_in(f) is project]
            watched = self._watched[project] = WatchedFiles(project, given)
            self._unindexed[project] = self._indexing(watched)

    def _indexing(self, watched: WatchedFiles) -> Iterator[float]:
        # The stamps come first, so that no change after a file's reading goes unseen.
        stages = (watched.scan(), watched.project.read_ahead(), self._loading(watched))
        for number, stage in enumerate(stages):
            try:
                for share in stage:
                    yield (number + share) / len(stages)
            except InputError:
                continue  # It is reported when a file is checked.

    def _loading(self, watched: WatchedFiles) -> Iterator[float]:
        paths = watched.source_files()
        for done, path in enumerate(paths):
            file = self._load(path, watched.stamps[path])
            if file and path not in self.open_files:
                declared_in(file)
            yield done / len(paths)

    def _load(self, path: str, stamp: Stamp) -> SourceFile | None:
        if path not in self._closed or self._closed[path][0] != stamp:
            file = self._read(path)
            is_wanted = file and (file.regions or _may_run_flows(file))
            self._closed[path] = stamp, file if is_wanted else None
        return self._closed[path][1]

    def _read(self, path: str) -> SourceFile | None:
        if not os.path.isabs(path) or stamp_on_disk(path) is None:
            return None
        try:
            # Editors give a byte order mark no column.
            source = read_source(path).removeprefix(BOM_UTF8)
        except InputError:
            return None
        return SourceFile(path, language_of(path), source, self._settings_of)

    def _forget_lost_files(self) -> None:
        if self.is_indexed:
            present = {path for each in self._watched.values() for path in each.stamps}
            self._closed = {path: kept for path, kept in self._closed.items() if path in present}

    # Questions

    def file(self, path: str) -> SourceFile | None:
        """Any file, as the editor or else the disk has it."""
        if path in self.open_files:
            return self.open_files[path]
        stamp, known = self._closed.get(path, (None, None))
        return known if known and stamp == stamp_on_disk(path) else self._read(path)

    def is_saved(self, file: SourceFile) -> bool:
        """Whether the disk has the file's text. Some editors send every line break as LF."""
        saved = self._read(file.path)
        return bool(saved and saved.source.splitlines() == file.source.splitlines())

    def project_at(self, path: str) -> Project:
        return self._projects.project_of(path)

    def root_of(self, file: SourceFile) -> str:
        return str(self._projects.project_of(file.path).root)

    def blank(self, path: str) -> SourceFile:
        return SourceFile(path, None, b"", self._settings_of)

    def flow_files(self) -> list[SourceFile]:
        """Every file that holds a flow, as far as they are indexed."""
        return [file for file in self._known_files() if file.regions]

    def host_files(self) -> list[SourceFile]:
        """The Python files that may run a flow or an action."""
        return [file for file in self._known_files() if file.derived(_may_run_flows)]

    def _known_files(self) -> list[SourceFile]:
        files = {path: file for path, (_, file) in self._closed.items() if file} | self.open_files
        return [files[path] for path in sorted(files)]

    def _checked_files(self) -> Iterator[SourceFile]:
        files = (file for _, file in self._closed.values() if file and file.regions)
        return (file for file in files if self._folders.is_checked(file.path))

    def reported_files(self) -> dict[str, SourceFile]:
        """The closed files that `flow-check` would check if it were given the folders."""
        return {e.path: e for e in self._checked_files() if e.path not in self.open_files}

    def project_of(self, file: SourceFile) -> Project | None:
        return self._projects.project_of(file.path) if os.path.isabs(file.path) else None

    def projects(self) -> list[Project]:
        """The projects that have been indexed."""
        return [each for each in self._watched if each not in self._unindexed]

    def projects_with(self, path: str) -> list[Project]:
        """The indexed projects that hold this file."""
        return [each for each in self.projects() if self._watched[each].stamps.get(path)]

    def files_mentioning(self, *words: str) -> list[SourceFile]:
        wanted = [word.encode() for word in words]
        return [
            file
            for file in self.flow_files()
            if any(word in region.text for region in file.regions for word in wanted)
        ]

    def python_files_with(self, beside: str, text: bytes) -> Iterator[str]:
        """The Python files that hold some text, in the project of the file `beside`."""
        for path in self._projects.project_of(beside).python_files():
            if (file := self.file(path)) and text in file.source:
                yield path

    def documents_mentioning(self, *words: str) -> Iterator[FlowDocument]:
        for file in self.files_mentioning(*words):
            yield from file.documents()

    def _settings_of(self, file: SourceFile) -> Settings:
        if file.path not in self.open_files:
            self._keep_analysis(file)
        if not os.path.isabs(file.path):
            return self._bare
        project, config = self._projects.project_of(file.path), self._bare.config
        if file.path in self.open_files:
            self._follow(project)
        try:
            config = project.config
            env = project.environment_for(file.path)
        except InputError as error:
            if str(error) not in self._complaints:
                self._complaints.add(str(error))
                self._complain(str(error))
            return Settings(self._unread_env, config)
        can_answer = all(map(self._can_answer, [project, *project.neighbours()]))
        return Settings(env if can_answer else self._unread_env, config)

    def _can_answer(self, project: Project) -> bool:
        """Whether the project is indexed far enough to answer without holding up typing."""
        if project not in self._waited_for:
            self._waited_for.add(project)
            deadline = monotonic() + INDEX_WAIT_SECONDS
            while project in self._unindexed and not project.is_read and monotonic() < deadline:
                self.index(0, project)
        return project.is_read or project not in self._unindexed

    def _keep_analysis(self, file: SourceFile) -> None:
        self._analysed[file] = self._analysed.pop(file, None)
        if len(self._analysed) > _MAX_ANALYSED:
            oldest = next(iter(self._analysed))
            del self._analysed[oldest]
            oldest.release()


def _may_run_flows(file: SourceFile) -> bool:
    return file.language == "python" and may_run_flows(file.source)


def _declares_actions(file: SourceFile) -> bool:
    prescan = file.language == "python" and os.path.isabs(file.path) and prescan_of(file.source)
    return bool(prescan and (prescan.actions or prescan.tags))

"""One project: its configuration, its files, and the environment of each document."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from flow_lsp.base.errors import InputError
from flow_lsp.discovery.prescan import Prescan
from flow_lsp.embedded import PROGRAM_SUFFIXES
from flow_lsp.project.action_scope import ActionScope
from flow_lsp.project.catalogues import CatalogueFile
from flow_lsp.project.config import CONFIG_FILES, Config, Overrides, load_config
from flow_lsp.project.configured_registries import ConfiguredRegistry, configured_registries
from flow_lsp.project.file_memo import FileMemo
from flow_lsp.project.flow_index import FlowIndex
from flow_lsp.project.flow_summaries import FlowSummaries
from flow_lsp.project.lookups import Lookups, Topic
from flow_lsp.project.neighbours import JoinedScope, Neighbour
from flow_lsp.project.python_index import PythonIndex
from flow_lsp.project.scope_view import ScopeView
from flow_lsp.project.string_index import StringIndex
from flow_lsp.project.texts import Stamp, Texts, stamp_on_disk
from flow_lsp.project.walk import FLOW_SUFFIX, PYTHON_SUFFIX, walk
from flow_lsp.schema.catalogue import Catalogue, combined
from flow_lsp.schema.environment import CatalogueSource, Environment

if TYPE_CHECKING:
    from flow_lsp.discovery.modules import Modules

CatalogueReader = Callable[[Path, Path], CatalogueFile]
"""Reads the catalogue at a path for the project in a folder."""


class CachedEnvironment(Struct):
    """A document's environment, and the revision of the project at which it was last valid."""

    env: Environment
    view: ScopeView
    revision: int
    neighbour_revisions: "list[tuple[Project, int]]"


class Project:
    """Get one from `Projects`. What is wrong with its settings is raised when they are used."""

    def __init__(
        self,
        root: Path,
        *,
        loose: bool,
        overrides: Overrides,
        texts: Texts,
        lookups: Lookups,
        read_catalogue: CatalogueReader,
        neighbours_of: "Callable[[Project], list[Project]]",
    ) -> None:
        self.root = root
        self.loose = loose
        """Whether `root` is just the folder of a lone file, with no marker of a project."""
        self.overrides = overrides
        self._lookups = lookups
        self._texts = texts
        self._read_catalogue = read_catalogue
        self._neighbours_of = neighbours_of
        self._revision = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._revision += 1
        self._config: Config | None = None
        self._files: list[str] | None = None
        self._registries: list[ConfiguredRegistry] | None = None
        self._catalogues: list[CatalogueFile] | None = None
        self._watched: dict[str, Stamp] = {}
        self._environments: dict[tuple[str, int], CachedEnvironment] = {}
        """By file, and by the number of callers through which its summaries are wanted."""
        root, texts = str(self.root), self._texts
        note = partial(self._lookups.note, root)
        self._flows = FlowIndex(root, texts, self.flow_files, note)
        self._python = PythonIndex(root, texts, self.python_files, self.registries, note)
        self._strings = StringIndex(texts, self.program_files, note)
        self.summaries = FlowSummaries(self._flows, self._environment, self._lookups)
        self._indexes = (self._python, self._flows, self._strings)

    @property
    def config(self) -> Config:
        if self._config is None:
            self._watch(*(self.root / name for name in CONFIG_FILES))
            self._config = load_config(self.root, self.overrides)
        return self._config

    @property
    def import_folders(self) -> list[str]:
        """Where the modules of the setting `actions` are looked for, before installed ones."""
        sources = (source for source in self.config.sources or () if source.is_dir())
        outside = (source for source in sources if not (source / "__init__.py").is_file())
        return list(dict.fromkeys(map(str, (self.root, self.root / "src", *outside))))

    def registries(self) -> list[ConfiguredRegistry]:
        """The registries that the setting `actions` names.

        Raises `InputError` for a missing one.
        """
        if self._registries is None:
            self._registries = configured_registries(
                self.config.actions, str(self.root), self.import_folders
            )
        return self._registries

    def settings(self) -> object:
        """All that a check depends on, apart from lookups.

        Raises `InputError` if it is unusable.
        """
        config = msgspec.to_builtins(self.config, enc_hook=repr, order="deterministic")
        catalogues = [each.identity for each in self.catalogues()]
        return self.root, self.loose, config, self.registries(), catalogues

    def answer(self, topic: Topic, names: tuple[str, ...]) -> object:
        """A value that differs whenever the result of a lookup may."""
        if topic == "python":
            return self._python.answer()
        return self._strings.answer() if topic == "strings" else self._flows.answer(topic, names)

    def use_memos(self, prescans: FileMemo[Prescan | None], may_hold_flows: FileMemo[bool]) -> None:
        """Let the indexes skip the files that an earlier run has read."""
        self._python.memo, self._strings.memo = prescans, may_hold_flows

    def scope_of(self, path: Path | str) -> ActionScope:
        """Tells which definitions each name of an action means in a document."""
        asker = os.path.abspath(path)
        return ActionScope(str(self.root), asker, self._python, self._flows, self._strings)

    def neighbours(self) -> "list[Project]":
        """The projects of the other folders that were given together with this one's."""
        return self._neighbours_of(self)

    def _usable_neighbours(self) -> list[Neighbour]:
        usable = []
        for each in self.neighbours():
            with suppress(InputError):  # It is reported when a file of theirs is checked.
                each.registries()
                scope = each.scope_of(each.root / f"<neighbour>{FLOW_SUFFIX}")
                usable.append(Neighbour(scope, combined(*each.catalogues())))
        return usable

    def _neighbour_revisions(self) -> "list[tuple[Project, int]]":
        return [(each, each._revision) for each in self.neighbours()]

    def flow_files(self) -> list[str]:
        return self._listed(FLOW_SUFFIX)

    def python_files(self) -> list[str]:
        return self._listed(PYTHON_SUFFIX)

    def program_files(self) -> list[str]:
        """The files whose strings may be flows."""
        return walk(self.root, PROGRAM_SUFFIXES, self.config.exclude, loose=self.loose)

    def environment_for(self, path: Path | str) -> Environment:
        """A document's environment. It is the same object until one of its lookups changes."""
        return self._environment(os.path.abspath(path), 0)

    def _environment(self, path: str, depth: int) -> Environment:
        cached = self._environments.get((path, depth))
        if cached is None or not self._is_current(cached):
            self.registries()
            view = ScopeView(
                JoinedScope(str(self.root), path, self._indexes, self._usable_neighbours),
                partial(self.summaries.added_to, depth=depth + 1),
            )
            # Of two catalogues with one action, the later wins.
            sources = [*map(_source, reversed(self.catalogues())), _source(view)]
            env = Environment(
                sources,
                closed=self.config.is_closed,
                absence=view.absences.get,
                structs=view.structs,
                models=view.models,
            )
            cached = CachedEnvironment(env, view, self._revision, self._neighbour_revisions())
            self._environments[path, depth] = cached
        return cached.env

    @property
    def python(self) -> PythonIndex:
        return self._python

    @property
    def modules(self) -> "Modules | None":
        """The Python that has been read, which includes ignored and installed files."""
        return self._python.modules

    @property
    def is_read(self) -> bool:
        """Whether `read_ahead` has read every file, though it may still have some to parse."""
        return all(index.is_read for index in self._indexes)

    def read_ahead(self) -> Iterator[float]:
        """Prepare for any question in small steps, and tell the share that is done."""
        stages = [index.read_ahead for index in self._indexes]
        stages += [index.parse_ahead for index in self._indexes]
        for number, stage in enumerate(stages):
            yield from ((number + share) / len(stages) for share in stage())

    def touch(self, path: str) -> None:
        """Note that one file's text has changed. This reads nothing."""
        if sum(index.touch(path) for index in self._indexes):
            own = self._environments.get((path, 0))
            self._revision += 1
            # A flow file's own text reaches its environment only by way of another flow file.
            is_alone = own and path.endswith(FLOW_SUFFIX) and not own.view.uses_flow_files
            if own and is_alone and own.revision == self._revision - 1:
                own.revision = self._revision

    def refresh(self) -> bool:
        """Catch up with the disk, and say whether an environment or a setting may differ."""
        if any(stamp_on_disk(path) != stamp for path, stamp in self._watched.items()):
            self._start_afresh()
            return True
        self._files = None
        if self._registries and not all(os.path.isfile(each.path) for each in self._registries):
            self._start_afresh()
            return True
        changes = [index.refresh() for index in self._indexes]
        self._revision += any(changes)
        return any(changes)

    def _watch(self, *paths: Path) -> None:
        for path in map(str, paths):
            if path not in self._watched:
                self._watched[path] = stamp_on_disk(path)

    def catalogues(self) -> list[CatalogueFile]:
        if self._catalogues is None:
            paths = self.config.catalogues
            self._watch(*paths)
            self._catalogues = [self._read_catalogue(path, self.root) for path in paths]
        return self._catalogues

    def _is_current(self, cached: CachedEnvironment) -> bool:
        now = self._revision, self._neighbour_revisions()
        if now != (cached.revision, cached.neighbour_revisions) and not cached.view.is_current():
            return False
        cached.revision, cached.neighbour_revisions = now
        return True

    def _listed(self, suffix: str) -> list[str]:
        if self._files is None:
            self._files = self._find_files()
        return [path for path in self._files if path.endswith(suffix)]

    def _find_files(self) -> list[str]:
        config, both = self.config, (FLOW_SUFFIX, PYTHON_SUFFIX)
        suffixes = both if config.sources is None else (FLOW_SUFFIX,)
        found = walk(self.root, suffixes, config.exclude, loose=self.loose)
        for source in config.sources or ():
            found += walk(source, both, config.exclude) if source.is_dir() else [str(source)]
        return list(dict.fromkeys(found))


def _source(catalogue: Catalogue) -> CatalogueSource:
    return lambda: catalogue

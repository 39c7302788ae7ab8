"""The cache of `flow-check`: each file's findings, with the evidence that they rest on.

Findings are reused if our code, the settings, the file's text and the answer to each of its
lookups are the same. A lookup that found nothing is evidence like any other.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.base.errors import InputError
from flow_lsp.base.version import VERSION
from flow_lsp.discovery.prescan import Prescan
from flow_lsp.project.cache_folder import CacheFolder
from flow_lsp.project.file_memo import DiskStamp, FileMemo
from flow_lsp.project.lookups import CHANGED, Lookup, Probes, digest, result_of
from flow_lsp.project.project import Project
from flow_lsp.project.projects import Projects
from flow_lsp.rules.parts import Spread

_CHECKER_PACKAGES = (
    *("base", "language", "syntax", "schema", "resolve", "rules"),
    *("discovery", "embedded", "project", "cli"),
)


class Evidence(Struct):
    """What one check read besides its file. A worker process sends it with the findings."""

    answers: dict[Lookup, bytes] = {}
    probes: list[tuple[str, Probes]] = []
    """The probes that this process has made since it last sent any, by the project's root."""

    def add(self, other: "Evidence") -> None:
        _merge(self.answers, other.answers)
        self.probes += other.probes


class _Entry(Struct, array_like=True, gc=False):
    text: bytes
    answers: dict[Lookup, bytes]
    findings: list[Diagnostic]


class _Stored(Struct):
    code: bytes = b""
    settings: bytes = b""
    entries: dict[str, _Entry] = {}
    probes: Probes = {}
    """The probes on which every entry that looked at Python depends."""
    digests: dict[str, tuple[DiskStamp, bytes]] = {}
    prescans: dict[str, tuple[DiskStamp, Prescan | None]] = {}
    may_hold_flows: dict[str, tuple[DiskStamp, bool]] = {}
    holds_flows: dict[str, tuple[DiskStamp, bool]] = {}


class Cache:
    """Serves one run, with `Projects` that have read nothing yet."""

    def __init__(self, projects: Projects, folder: Path | None) -> None:
        """Without a `folder`, each project's cache is in the project."""
        self._projects = projects
        self._given = CacheFolder(folder) if folder else None
        self._folders: dict[Path, CacheFolder] = {}
        self._caches: dict[Project, ProjectCache | None] = {}
        self._answers: dict[Lookup, bytes] = {}
        self._probes: dict[str, Probes] = {}
        projects.record_probes()

    def of(self, project: Project) -> "ProjectCache | None":
        if project not in self._caches:
            folder = self._given or self._default_folder(project)
            self._caches[project] = ProjectCache(project, folder, self._answer) if folder else None
        return self._caches[project]

    @contextmanager
    def recording(self, spread: Spread) -> Iterator[tuple[Evidence, Spread]]:
        """The evidence of the check in the block, which must share work through this `Spread`."""
        evidence = Evidence()

        def so_far() -> Evidence:
            answers = {lookup: self._answer(lookup) for lookup in tuple(lookups)}
            return Evidence(answers, self._projects.take_probes())

        def recorded(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
            for result, more in spread(lambda item: (work(item), so_far()), items):
                evidence.add(more)
                yield result

        with self._projects.lookups.recording() as lookups:
            yield evidence, recorded
            evidence.add(so_far())

    def take_probes(self, evidence: Evidence) -> None:
        """Keep a check's probes even if its findings are not kept: later checks depend on them."""
        for root, probes in evidence.probes:
            _merge(self._probes.setdefault(root, {}), probes)

    def save(self) -> None:
        for project, cache in self._caches.items():
            if cache:
                roots = (str(each.root) for each in (project, *project.neighbours()))
                cache.save(self._probes.get(root, {}) for root in roots)
        for folder in filter(None, (self._given, *self._folders.values())):
            folder.trim()

    def _default_folder(self, project: Project) -> CacheFolder | None:
        """Files of no project share the cache of the working folder, if they are inside it."""
        try:
            root = Path.cwd() if project.loose else project.root
        except FileNotFoundError:
            return None
        if not project.root.is_relative_to(root):
            return None
        if root not in self._folders:
            self._folders[root] = CacheFolder.inside(root)
        return self._folders[root]

    def _answer(self, lookup: Lookup) -> bytes:
        if lookup not in self._answers:
            root, topic, names = lookup
            self._answers[lookup] = _digest_of(self._projects.project_in(root).answer(topic, names))
        return self._answers[lookup]


class ProjectCache:
    """One file of the cache, for one project with one set of flags."""

    def __init__(
        self, project: Project, folder: CacheFolder, answer: Callable[[Lookup], bytes]
    ) -> None:
        self._project = project
        self._folder = folder
        self._answer = answer
        self._key = ascii((project.root, project.overrides)).encode()
        self._stored = stored = _decoded(folder.read(self._key))
        self._digests = FileMemo(stored.digests)
        code = _digest_of(_versions(self._digest_at))
        if stored.code != code:
            self._stored = stored = _Stored(code, digests=stored.digests)
        self.holds_flows = FileMemo(stored.holds_flows)
        prescans, may_hold_flows = FileMemo(stored.prescans), FileMemo(stored.may_hold_flows)
        project.use_memos(prescans, may_hold_flows)
        self._memos = self._digests, self.holds_flows, prescans, may_hold_flows
        self._unasked = set(stored.entries)
        self._has_changed = False

    def has(self, path: str) -> bool:
        """Whether there is an entry for the file, which `findings` requires."""
        return self._is_usable and path in self._stored.entries

    def findings(self, path: str, source: bytes) -> list[Diagnostic] | None:
        """The stored findings, or None if the file or one of its lookups has changed."""
        self._unasked.discard(path)
        entry = self._stored.entries[path]
        if entry.text != digest(source):
            return None
        for lookup, answer in entry.answers.items():
            if self._answer(lookup) != answer:
                return None
        return entry.findings

    def keep(self, path: str, source: bytes, findings: list[Diagnostic], read: Evidence) -> None:
        if self._is_usable:
            self._stored.entries[path] = _Entry(digest(source), read.answers, findings)
            self._has_changed = True

    def save(self, probes: Iterable[Probes]) -> None:
        if not (self._has_changed or any(memo.has_changed for memo in self._memos)):
            return
        stored = self._stored
        for each in probes:
            _merge(stored.probes, each)
        for memo in self._memos:
            memo.drop_missing_files()
        for path in self._unasked:
            if not os.path.exists(path):
                stored.entries.pop(path, None)
        with suppress(UnicodeEncodeError, OverflowError):  # A path or a time that has no encoding.
            self._folder.write(self._key, msgspec.msgpack.encode(stored))

    @cached_property
    def _is_usable(self) -> bool:
        """Whether the settings can be read. The first use drops the entries that are outdated."""
        stored, project = self._stored, self._project
        try:
            settings = [project.settings()]
        except InputError:
            return False
        for neighbour in project.neighbours():
            with suppress(InputError):  # It is not asked then.
                settings.append(neighbour.settings())
        if stored.settings != (key := _digest_of(settings)):
            stored.settings, stored.entries, stored.probes = key, {}, {}
        if any(result_of(probe, self._digest_at) != was for probe, was in stored.probes.items()):
            kept = (each for each in stored.entries.items() if not _rests_on_python(each[1]))
            stored.entries, stored.probes = dict(kept), {}
        return True

    def _digest_at(self, path: str) -> bytes:
        return self._digests.get(path, digest)[1]


def _decoded(content: bytes | None) -> _Stored:
    try:
        return msgspec.msgpack.decode(content, type=_Stored) if content else _Stored()
    except (ValueError, RecursionError):  # Another version of ours wrote it.
        return _Stored()


def _rests_on_python(entry: _Entry) -> bool:
    return any(topic == "python" for _, topic, _ in entry.answers)


def _versions(digest_at: Callable[[str], bytes]) -> object:
    """The versions of our code, Python and the libraries.

    Ours is a digest of the files, since revisions share a version number.
    """
    home = os.path.dirname(os.path.dirname(__file__))
    files = (_files_in(os.path.join(home, package)) for package in _CHECKER_PACKAGES)
    code = [digest_at(path) for paths in files for path in sorted(paths)]
    libraries = (entry.name for entry in _entries(os.path.dirname(msgspec.__path__[0])))
    return VERSION, sys.version, code, sorted(n for n in libraries if n.endswith(".dist-info"))


def _files_in(folder: str) -> Iterator[str]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry.path
        elif entry.name != "__pycache__":
            yield from _files_in(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _digest_of(value: object) -> bytes:
    """`value` must have a `repr` that says all, in a fixed order."""
    return digest(ascii(value).encode())


def _merge(known: dict[Any, bytes], more: dict[Any, bytes]) -> None:
    for key, result in more.items():
        if known.setdefault(key, result) != result:
            known[key] = CHANGED

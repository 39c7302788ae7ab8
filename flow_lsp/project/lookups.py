"""Records what a check reads besides its own file, so that the cache can tell if it still holds."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Literal

from flow_lsp.project.texts import Stamp, Texts, stamp_on_disk

Topic = Literal[
    "flow",
    "struct",
    "flow names",
    "struct names",
    "word",
    "source",
    "all sources",
    "python",
    "strings",
]
Lookup = tuple[str, Topic, tuple[str, ...]]
"""A question to an index: the root of its project, the topic, and the names that it is about."""
Note = Callable[[Topic, tuple[str, ...]], object]

Probe = tuple[Literal["text", "file", "folder"], str]
"""One look by `discovery` at a path: at its text, or at whether a file or folder is there."""
Probes = dict[Probe, bytes]

_YES, _NO = b"y", b"n"
CHANGED = b"changed"
"""The result of a probe that gave two results in one run. It matches no later result."""


def digest(data: bytes) -> bytes:
    return sha256(data).digest()[:16]


def no_note(topic: Topic, names: tuple[str, ...]) -> None:
    """The `Note` of an index whose lookups are not recorded."""


class Lookups:
    """Records lookups. Code that caches a result must `add` its lookups again on each reuse."""

    def __init__(self) -> None:
        self._noted: set[Lookup] | None = None

    def note(self, root: str, topic: Topic, names: tuple[str, ...]) -> None:
        if self._noted is not None:
            self._noted.add((root, topic, names))

    def add(self, lookups: set[Lookup]) -> None:
        if self._noted is not None:
            self._noted |= lookups

    @contextmanager
    def collected(self) -> Iterator[set[Lookup]]:
        """The lookups of the block. It stays empty in a block that is not inside `recording`."""
        outer, inner = self._noted, set[Lookup]()
        self._noted = None if outer is None else inner
        try:
            yield inner
        finally:
            self._noted = outer

    @contextmanager
    def recording(self) -> Iterator[set[Lookup]]:
        self._noted = set()
        try:
            yield self._noted
        finally:
            self._noted = None


class ProbedTexts:
    """The files as the reader of Python sees them.

    It shares its work between all the flows of a project, so its probes count for all of them.
    """

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self.probes: Probes | None = None
        """The result of each probe. They are recorded only after this is set to a dictionary."""

    def stamp(self, path: str) -> Stamp:
        stamp = self._texts.stamp(path)
        self._found(("file", path), _NO if stamp is None else _YES)
        return stamp

    def read(self, path: str) -> tuple[Stamp, bytes]:
        stamp, source = self._texts.read(path)
        if self.probes is not None:
            self._found(("file", path), _NO if stamp is None else _YES)
            self._found(("text", path), digest(source))
        return stamp, source

    def is_folder(self, path: str) -> bool:
        found = self._texts.is_folder(path)
        self._found(("folder", path), _YES if found else _NO)
        return found

    def _found(self, probe: Probe, result: bytes) -> None:
        if self.probes is not None and self.probes.setdefault(probe, result) != result:
            self.probes[probe] = CHANGED


def result_of(probe: Probe, digest_of: Callable[[str], bytes]) -> bytes:
    """What a probe would find now."""
    kind, path = probe
    if kind == "text":
        return digest_of(path)
    is_there = os.path.isdir(path) if kind == "folder" else stamp_on_disk(path) is not None
    return _YES if is_there else _NO

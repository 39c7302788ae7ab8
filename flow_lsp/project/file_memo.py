"""Keeps what was worked out from a file's text, so that an unchanged file need not be read."""

import os
from collections.abc import Callable
from time import time_ns
from typing import Generic, TypeVar

from flow_lsp.project.texts import Stamp, Texts, stamp_on_disk

_Value = TypeVar("_Value")
DiskStamp = tuple[int, int, int, int]

SETTLED_NANOSECONDS = 2 * 10**9
"""How old a file must be for its stamp to be trusted, since file systems round times."""
_HAS_CHANGE_TIMES = os.name == "posix"
"""Elsewhere a stamp misses an edit that keeps the size and sets the modification time back."""


class FileMemo(Generic[_Value]):
    def __init__(self, kept: dict[str, tuple[DiskStamp, _Value]]) -> None:
        """`kept` is changed in place."""
        self._kept = kept
        self._unused = set(kept)
        self.has_changed = False

    def get(self, path: str, derive: Callable[[bytes], _Value]) -> tuple[Stamp, _Value]:
        """The file's stamp, and what `derive` gives for its text."""
        self._unused.discard(path)
        if (known := self._kept.get(path)) and known[0] == stamp_on_disk(path):
            return known
        settled = time_ns() - SETTLED_NANOSECONDS
        stamp, source = Texts().read(path)
        value = derive(source)
        self._kept.pop(path, None)
        if _HAS_CHANGE_TIMES and isinstance(stamp, tuple):
            size, modified, changed, inode = stamp
            if size == len(source) and changed < settled:  # A read that failed gives no text.
                self._kept[path] = (size, modified, changed, inode), value
                self.has_changed = True
        return stamp, value

    def drop_missing_files(self) -> None:
        for path in self._unused:
            if not os.path.exists(path):
                self._kept.pop(path, None)

"""Interpreter settings for work on a whole tree. Each is put back when the work ends."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from flow_lsp.base.limits import MAX_NESTING

_FRAMES_PER_LEVEL = 24
_NEEDED_LIMIT = 1000 + MAX_NESTING * _FRAMES_PER_LEVEL


class _DeepRecursion:
    """Raises the recursion limit. All threads share it, so the last one to leave restores it."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._users = 0
        self._host_limit = 0

    def __enter__(self) -> None:
        with self._lock:
            limit = sys.getrecursionlimit()
            if not self._users or limit != _NEEDED_LIMIT:
                self._host_limit = limit
            self._users += 1
            if limit < _NEEDED_LIMIT:
                sys.setrecursionlimit(_NEEDED_LIMIT)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            # Any other limit was set by the host in the meantime, and stays.
            if not self._users and sys.getrecursionlimit() == _NEEDED_LIMIT:
                sys.setrecursionlimit(self._host_limit)


deep_recursion = _DeepRecursion()
"""Within `with deep_recursion:`, a recursive walk can reach the deepest nesting of a document."""


@contextmanager
def bulk_work() -> Iterator[None]:
    """Pause the cycle collector, which would triple the time, and allow the deepest nesting."""
    # Only a thread that found the collector on turns it off, so no overlap can leave it off.
    if pauses := gc.isenabled():
        gc.disable()
    try:
        with deep_recursion:
            yield
    finally:
        if pauses:
            gc.enable()

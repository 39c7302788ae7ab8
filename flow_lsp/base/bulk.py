"""Interpreter settings for work that builds or walks a whole tree."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from flow_lsp.base.limits import MAX_NESTING

_FRAMES_PER_LEVEL = 24


@contextmanager
def bulk_work() -> Iterator[None]:
    """Pause the cycle collector, which would triple the time, and allow the deepest nesting."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + MAX_NESTING * _FRAMES_PER_LEVEL))
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

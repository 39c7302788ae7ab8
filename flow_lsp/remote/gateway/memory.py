"""Gives memory back to the system after a crowd has left."""

import ctypes
import gc
import sys

_CROWD = 10


class MemoryTrimmer:
    def __init__(self) -> None:
        self._most = 0

    def note(self, count: int) -> None:
        self._most = max(self._most, count)

    def release_if_ebbed(self, count: int) -> None:
        """An idle process allocates nothing, so neither the collector nor glibc would act."""
        if self._most >= _CROWD and count <= self._most // _CROWD:
            self._most = count
            gc.collect()
            if sys.platform == "linux" and (
                trim := getattr(ctypes.CDLL(None), "malloc_trim", None)
            ):
                trim(0)

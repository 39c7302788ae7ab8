"""Gives memory back to the system after a peak in the number of sessions."""

import ctypes
import gc
import sys

_PEAK_RATIO = 10


class MemoryTrimmer:
    def __init__(self) -> None:
        self._peak = 0

    def note(self, count: int) -> None:
        self._peak = max(self._peak, count)

    def trim_if_idle(self, count: int) -> None:
        """An idle process allocates nothing, so neither the collector nor glibc would act."""
        if self._peak >= _PEAK_RATIO and count <= self._peak // _PEAK_RATIO:
            self._peak = count
            gc.collect()
            if sys.platform == "linux" and (
                trim := getattr(ctypes.CDLL(None), "malloc_trim", None)
            ):
                trim(0)

"""Fails a stage that buffers more bytes than a limit allows."""

from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.failures import Site
from flow_lsp.runtime.streams.batches import Batch, memory_of_batch, size_of_batch

_ENTRY_BYTES = 64
"""What a stage adds to each value that it holds, such as its key or its place in a set."""


def _held(batch: Batch) -> int:
    return memory_of_batch(batch) + _ENTRY_BYTES * len(batch)


class SizeCounter:
    __slots__ = ("_limits", "_measure", "_name", "_site", "size")

    def __init__(self, frame: Frame, site: Site, limit_name: str) -> None:
        self._limits = frame.instance.run.limits
        self._site = site
        self._name = limit_name
        self._measure = _held if limit_name == "max_buffered_bytes" else size_of_batch
        self.size = 0

    def add(self, batch: Batch) -> None:
        self.size += self._measure(batch)
        if self.size > getattr(self._limits, self._name):
            what = "this stage would hold more"
            raise self._limits.exceeded(self._name, what).through(self._site)

    def remove(self, batch: Batch) -> None:
        self.size -= self._measure(batch)

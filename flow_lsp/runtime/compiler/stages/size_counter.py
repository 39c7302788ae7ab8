"""Fails a stage that buffers more bytes than a limit allows."""

from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.failures import Site
from flow_lsp.runtime.streams.batches import Batch, size_of_batch


class SizeCounter:
    __slots__ = ("_limits", "_name", "_site", "size")

    def __init__(self, frame: Frame, site: Site, limit_name: str) -> None:
        self._limits = frame.instance.run.limits
        self._site = site
        self._name = limit_name
        self.size = 0

    def add(self, batch: Batch) -> None:
        self.size += size_of_batch(batch)
        if self.size > getattr(self._limits, self._name):
            what = "this stage would hold more"
            raise self._limits.exceeded(self._name, what).through(self._site)

    def remove(self, batch: Batch) -> None:
        self.size -= size_of_batch(batch)

"""What has passed through a port or node, kept without being one of its readers."""

from collections import deque

from flow_lsp.language.constants import Value
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.streams.taps import TrailingTap

KEPT_VALUES = 100


class History(TrailingTap):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._count = 0
        self._values: deque[Value] = deque(maxlen=KEPT_VALUES)
        self.resume()

    def take(self, batch: Batch) -> None:
        self._count += len(batch)
        self._values += batch

    @property
    def count(self) -> int:
        return self._count + len(self.last_batch)

    @property
    def last_values(self) -> list[Value]:
        return [*self._values, *self.last_batch][-KEPT_VALUES:]

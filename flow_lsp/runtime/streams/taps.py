"""Taps see what is written to a channel. They are not readers, so no writer waits for them."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.streams.channel import Channel


class Tap:
    """Calls `on_batch` with each batch at once. For that, it keeps the batch from growing."""

    __slots__ = ("_on_batch", "_passed", "channel")

    def __init__(self, channel: Channel, on_batch: Callable[[Batch], None]) -> None:
        self.channel, self._on_batch = channel, on_batch
        self._passed = channel.first or channel.last
        self.resume()

    def resume(self) -> None:
        self.channel.seal()
        while segment := self._passed.next:
            self._passed = segment
            self._on_batch(segment.batch)
        if not self.channel.ended:
            self.channel.waiters[self] = None

    def close(self) -> None:
        self.channel.waiters.pop(self, None)


class TrailingTap(ABC):
    """Lets the last batch grow, and takes it only when another follows. `resume` starts it."""

    __slots__ = ("_segment", "channel")

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._segment = channel.first or channel.last

    @abstractmethod
    def take(self, batch: Batch) -> None: ...

    @property
    def last_batch(self) -> Batch:
        """The batch that has not been taken yet. It may be empty."""
        return self._segment.batch

    def resume(self) -> None:
        while self._segment.next:
            self.take(self._segment.batch)
            self._segment = self._segment.next
        if not self.channel.ended:
            self.channel.waiters[self] = None

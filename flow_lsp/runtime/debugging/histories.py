"""What has passed through a port or node, kept without being one of its readers."""

from collections import deque

from flow_lsp.language.constants import Value
from flow_lsp.runtime.streams.channel import Channel

KEPT_VALUES = 100


class History:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._segment = channel.first or channel.last
        """The last one seen. Its batch may still grow, so it is not counted yet."""
        self._count = 0
        self._values: deque[Value] = deque(maxlen=KEPT_VALUES)
        self.resume()

    def resume(self) -> None:
        """The channel calls it with each new batch."""
        while self._segment.next:
            self._count += len(self._segment.batch)
            self._values += self._segment.batch
            self._segment = self._segment.next
        if not self.channel.ended:
            self.channel.waiters[self] = None

    @property
    def count(self) -> int:
        return self._count + len(self._segment.batch)

    @property
    def last_values(self) -> list[Value]:
        return [*self._values, *self._segment.batch][-KEPT_VALUES:]

"""Bounds what the streams of a run keep: writers wait for readers, and the rest has a limit."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from flow_lsp.base.wording import quoted
from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.scheduling.signals import Party, Signal
from flow_lsp.runtime.streams.channel import Channel

_STRIDE_BYTES = 64 * 2**10
_WINDOW_STRIDES = 4


class Backlog(Signal):
    """What one channel keeps. As a signal, it changes when a reader catches up or leaves."""

    __slots__ = ("buffers", "channel", "kept", "window")

    def __init__(self, channel: Channel, buffers: Buffers) -> None:
        super().__init__()
        self.channel = channel
        self.buffers = buffers
        self.kept = 0
        """As last measured."""
        self.window = buffers.stride * _WINDOW_STRIDES
        """How far a writer may be ahead of a reader that has started."""

    def measure(self) -> None:
        channel = self.channel
        lags = (cursor.lag for cursor in channel.cursors)
        kept = channel.written if channel.first else max(lags, default=0)
        self.buffers.kept += kept - self.kept
        self.kept = kept

    def review(self) -> None:
        """A reader has left."""
        self.wake()
        if not self.channel.cursors and not self.channel.first:
            self.measure()
            self.buffers.backlogs.pop(self, None)

    def widen(self) -> None:
        self.window = 2 * max(self.window, self.kept)
        self.wake()

    def causes(self) -> Iterable[Party]:
        return [c.reader for c in self.channel.cursors if c.reader and c.lag > self.window]


class Buffers:
    """The backlogs of one run. A channel has none until it has carried a stride of bytes."""

    def __init__(self, limits: Limits, on_wait: Callable[[], None]) -> None:
        self.limits = limits
        self.on_wait = on_wait
        """Is told that a handler has begun to wait on a channel."""
        self.stride = int(min(_STRIDE_BYTES, limits.max_buffered_bytes // 16))
        self.backlogs: dict[Backlog, None] = {}
        self.kept = 0

    def is_full(self, channel: Channel) -> bool:
        backlog = channel.backlog = channel.backlog or Backlog(channel, self)
        backlog.measure()
        if backlog.kept:
            self.backlogs[backlog] = None
        if self.kept > self.limits.max_buffered_bytes:
            self._check_total()
        if backlog.causes():
            return True
        channel.checkpoint = channel.written + self.stride
        return False

    def _check_total(self) -> None:
        for backlog in self.backlogs:
            backlog.measure()
        if self.kept > self.limits.max_buffered_bytes:
            title = quoted(max(self.backlogs, key=lambda each: each.kept).channel.title)
            what = f"what is kept of {title} for a reader that has not had it is more"
            raise self.limits.exceeded("max_buffered_bytes", what)

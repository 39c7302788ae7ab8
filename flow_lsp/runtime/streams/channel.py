"""A port or node: one log of batches, which forgets what every reader has passed.

Memory is bounded for each run: writers wait for slow readers, and the rest counts against a limit.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Protocol

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.scheduling.signals import Blocker, Signal
from flow_lsp.runtime.streams.batches import (
    BATCH_LENGTH,
    Batch,
    Computed,
    memory_of_batch,
    size_of_batch,
)
from flow_lsp.runtime.values.memory import NUMBER_BYTES, memory_of

_STRIDE_BYTES = 64 * 2**10
_WINDOW_STRIDES = 4
_MAX_SIZE_PER_BYTE = 64
_SEGMENT_BYTES = 144
"""A segment with its list, which is most of what a batch of one small value takes."""

HOST = "host"
"""The holder that stands for a handler or a caller."""
ANYONE = "anyone"
"""The holder of a node that others may attach to at any time."""


class Segment:
    """A link of the log. Nothing points back, so what no cursor can reach is freed."""

    __slots__ = ("batch", "next", "start")

    def __init__(self, batch: Batch, start: int) -> None:
        self.batch = batch
        self.start = start
        """The bytes written before this segment."""
        self.next: Segment | None = None


class Inspector(Protocol):
    """Looks at what is written to a channel, and may end it with a failure. See `checks.py`."""

    def let_in(self, channel: Channel, batch: Batch) -> Batch | None:
        """The values to write in the batch's place, or None."""

    def let_end(self, channel: Channel) -> None: ...


class Channel(Signal):
    """A stream's log. As a signal, it changes with each write and when it ends."""

    __slots__ = (
        "_filling",
        "_incomplete",
        "backlog",
        "buffers",
        "checkpoint",
        "cursors",
        "cut_from",
        "derived_from",
        "ended",
        "failure",
        "first",
        "had_readers",
        "holders",
        "inspector",
        "is_absent",
        "is_checked",
        "is_fed_from_outside",
        "is_read_from_outside",
        "last",
        "on_unread",
        "title",
        "writers",
        "written",
    )

    def __init__(self, title: str, buffers: Buffers | None, holders: set[object]) -> None:
        self.waiters = {}
        self.title = title
        self.buffers = buffers
        self.holders = holders
        """Readers yet to start, for whom every value is kept. See `compiler/bindings.py`."""
        self.had_readers = bool(holders)
        """Whether anything was to read it when it was made, though that may have finished."""
        self.on_unread: Callable[[], None] | None = None
        """Called when its last reader has finished."""
        self.derived_from: Iterable[Channel] = ()
        """For the output of a handler, that handler's inputs."""
        self.cut_from: Iterable[Channel] = ()
        """Sources that were open when its writer ended. See `compiler/early_readers.py`."""
        self._incomplete = ""
        self.is_absent = False
        """Whether a value that was meant for it is missing. See `compiler/absence.py`."""
        self.last = Segment([], 0)
        self.first = self.last if holders else None
        self.cursors: dict[Cursor, None] = {}
        self.written = 0
        self.checkpoint = buffers.stride if buffers else 0
        """A writer that gets past this many bytes asks `is_full`."""
        self.backlog: Backlog | None = None
        self.ended = False
        self.failure: FlowFailure | None = None
        self.writers: Callable[[], Iterable[Blocker]] | None = None
        self.is_fed_from_outside = self.is_read_from_outside = self.is_checked = False
        self.inspector: Inspector | None = None
        self._filling: Batch | None = None

    def append(self, value: Value) -> bool:
        """Write one value, and tell whether the checkpoint has been passed."""
        filling = self._filling
        if filling is None or len(filling) >= BATCH_LENGTH:
            filling = [value]
            passed = self.extend(filling)
            self._filling = None if self.inspector else filling
            return passed
        # No reader has had this batch yet, so all that wait for it have been woken.
        filling.append(value)
        if type(value) is int:
            size = NUMBER_BYTES
        else:
            size, buffers = memory_of(value), self.buffers
            if buffers and size > buffers.surely_small:
                buffers.checked_memory([value], self.title)
        self.written = written = self.written + size
        return written > self.checkpoint

    def extend(self, batch: Batch) -> bool:
        """Write a batch, and tell whether the checkpoint has been passed."""
        if self.inspector:
            if (admitted := self.inspector.let_in(self, batch)) is None:
                return False
            batch = admitted
        if self.ended:
            raise self.refusal()
        if len(batch) == 1 and type(batch[0]) is int:
            size = NUMBER_BYTES
        elif self.buffers:
            size = self.buffers.checked_memory(batch, self.title)
        else:
            size = memory_of_batch(batch)
        self.link(batch[:] if type(batch) is Computed else batch)
        self.written = written = self.written + size + _SEGMENT_BYTES
        return written > self.checkpoint

    def link(self, batch: Batch) -> None:
        """Write a batch that counts against no limit."""
        self.last.next = self.last = Segment(batch, self.written)
        self._filling = None
        if self.waiters:
            self.wake()

    def seal(self) -> None:
        """Put later values in a new batch, which wakes the waiters."""
        self._filling = None

    def is_full(self) -> bool:
        """Whether the writer has to wait for `backlog`. It fails if the run keeps too much."""
        return self.buffers is not None and not self.ended and self.buffers.is_full(self)

    def refusal(self) -> FlowFailure:
        closed = f"{quoted(self.title)} is closed, so it cannot be written"
        return self.failure or failed(StatusCode.FAILED_PRECONDITION, closed)

    def end(self, failure: FlowFailure | None = None) -> None:
        if self.inspector and not (failure or self.ended):
            self.inspector.let_end(self)
        if not self.ended:
            self.ended, self.failure = True, failure
            self._filling = self.writers = self.inspector = None
            if self.waiters:
                self.wake()
            if self.backlog:
                self.backlog.wake()

    @property
    def is_empty(self) -> bool:
        return not self.last.batch and not self.last.start

    def mark_incomplete(self, reason: str) -> None:
        """Say that values may be missing, though the channel ends well. Do so before it ends."""
        self._incomplete = self._incomplete or reason

    def incomplete(self) -> str:
        """Why values may be missing, such as "`get` failed with NOT_FOUND", or the empty text."""
        for source in self.derived_from:
            self._incomplete = self._incomplete or source._incomplete
        return self._incomplete

    def release(self, holder: object) -> None:
        """Stop keeping values for a reader that has started, or never will."""
        self.holders.discard(holder)
        if not self.holders:
            self.first = None
            if self.backlog:
                self.backlog.review()
            if self.on_unread and not self.cursors:
                self.on_unread()

    def all_values(self) -> list[Value]:
        """The values of an ended channel that still has a holder. Raises if it was aborted."""
        if self.failure:
            raise self.failure
        values: list[Value] = []
        segment = self.first
        while segment:
            values += segment.batch
            segment = segment.next
        return values

    def causes(self) -> Iterable[Blocker]:
        return self.writers() if self.writers else ()


class Cursor:
    """One reader's position in a channel, starting from the first value."""

    __slots__ = ("channel", "passed", "reader")

    def __init__(self, channel: Channel, reader: Blocker | None) -> None:
        self.channel = channel
        self.passed = channel.first or channel.last
        self.reader = reader
        """The fiber or task that reads. With None, writers never wait for this cursor."""
        channel.cursors[self] = None

    @property
    def lag(self) -> int:
        """The bytes that the cursor has yet to read."""
        following = self.passed.next
        return self.channel.written - following.start if following else 0

    def take(self) -> Batch | None:
        """The next batch, or None if there is none yet."""
        segment = self.passed.next
        if segment is None:
            return None
        self.passed, channel = segment, self.channel
        if segment.next is None:
            channel._filling = None
        # Waking thousands of writers for each value, only to wait again, would be quadratic.
        if (backlog := channel.backlog) and self.lag <= backlog.window:
            backlog.wake()
        return segment.batch

    def close(self) -> None:
        channel = self.channel
        channel.cursors.pop(self, None)
        self.passed = _NOWHERE
        if channel.backlog:
            channel.backlog.review()
        if channel.on_unread and not (channel.holders or channel.cursors):
            channel.on_unread()


_NOWHERE = Segment([], 0)


class Backlog(Signal):
    """What one channel keeps. As a signal, it changes when a reader catches up or leaves."""

    __slots__ = ("buffers", "channel", "kept", "window")

    def __init__(self, channel: Channel, buffers: Buffers) -> None:
        super().__init__()
        self.channel = channel
        self.buffers = buffers
        self.kept = 0
        """In bytes, as last measured."""
        self.window = buffers.stride * _WINDOW_STRIDES
        """How far a writer may be ahead of a reader that has started."""

    def measure(self) -> None:
        channel = self.channel
        lags = (cursor.lag for cursor in channel.cursors)
        kept = channel.written if channel.first else max(lags, default=0)
        self.buffers.kept += kept - self.kept
        self.kept = kept

    def review(self) -> None:
        """Wake the writers after a reader has left, and stop counting if it was the last."""
        self.wake()
        if not self.channel.cursors and not self.channel.first:
            self.measure()
            self.buffers.backlogs.pop(self, None)

    def widen(self) -> None:
        self.window = 2 * max(self.window, self.kept)
        self.wake()

    def causes(self) -> Iterable[Blocker]:
        return [c.reader for c in self.channel.cursors if c.reader and c.lag > self.window]


class Buffers:
    """The backlogs of one run. A channel has none until it has carried `stride` bytes."""

    def __init__(self, limits: Limits, on_wait: Callable[[], None]) -> None:
        self.limits = limits
        self.on_wait = on_wait
        """Called when a handler begins to wait on a channel."""
        self.stride = int(min(_STRIDE_BYTES, limits.max_buffered_bytes // 16))
        self.surely_small = limits.max_value_bytes / _MAX_SIZE_PER_BYTE
        """A value that takes no more memory than this is within `max_value_bytes`."""
        self.backlogs: dict[Backlog, None] = {}
        self.kept = 0

    def checked_memory(self, batch: Batch, title: str) -> int:
        """The memory of a batch that is written to `title`. It fails if a value is too large."""
        memory, limits = memory_of_batch(batch), self.limits
        if (
            memory > self.surely_small
            and size_of_batch(batch) // len(batch) > limits.max_value_bytes
        ):
            what = f"a value written to {quoted(title)} is larger"
            raise limits.exceeded("max_value_bytes", what)
        return memory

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

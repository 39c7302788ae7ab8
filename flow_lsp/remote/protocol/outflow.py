"""A channel on its way to a peer: encoded, cut into pieces, and sent as far as credit goes."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Protocol

from flow_lsp.base.status import Status, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.remote.protocol.frames import VALUE_COST, WINDOW_BYTES, Data, End, Failure
from flow_lsp.remote.protocol.wire import Wire
from flow_lsp.runtime.api.transport import (
    Batch,
    Blocker,
    Channel,
    Cursor,
    Signal,
    Typed,
    like,
    size_of_batch,
)
from flow_lsp.runtime.api.values import size_of
from flow_lsp.runtime.failures import FlowFailure, as_failure

_NOTHING = memoryview(b"")
_LARGE_BYTES = 16 * 2**10


class OutflowOwner(Protocol):
    """The call that a sent stream belongs to."""

    is_caller: bool
    failure: FlowFailure | None
    moved_at: float

    @property
    def link(self) -> Wire: ...
    def add_outflow(self, outflow: Outflow) -> None: ...
    def remove_outflow(self, number: int) -> None: ...
    def causes(self) -> Iterable[Blocker]: ...
    def sent_failure(self, status: Status) -> Failure: ...
    def note_output(self, values: list[Value]) -> None: ...
    def fail(self, failure: FlowFailure) -> None: ...
    def stream_ended(self) -> None: ...


class _DrainingCursor(Cursor):
    """Keeps its position when an ending action closes it, so that `tee` can send the rest."""

    __slots__ = ()

    def close(self) -> None:
        passed = self.passed
        super().close()
        self.passed = passed


class Outflow(Signal):
    """Reads the channel as any other reader does, so a slow peer holds the writers back."""

    def __init__(
        self, owner: OutflowOwner, number: int, channel: Channel, *, is_output: bool = False
    ) -> None:
        super().__init__()
        self._is_output = is_output
        self.owner, self.number = owner, number
        self._link, self._channel = owner.link, channel
        self._cursor: Cursor | None = _DrainingCursor(channel, self)
        self._taken: deque[tuple[Batch, int]] = deque()
        self._rest, self._media = _NOTHING, ""
        self._credit, self._cost = WINDOW_BYTES, 0
        self._is_finishing = self._is_closed = False
        channel.is_read_from_outside = True
        owner.add_outflow(self)
        self.resume()

    def resume(self) -> None:
        if not self._is_closed:
            self._link.schedule(self)

    def causes(self) -> Iterable[Blocker]:
        return self.owner.causes() if self.owner.is_caller else ()

    def grant(self, count: int) -> None:
        self._credit += count
        self.resume()

    def mute(self) -> None:
        """Nobody reads the values, so only the ending is sent."""
        self._drop_values()
        self.resume()

    def finish(self) -> None:
        """Send what has been written, and then stop even if the channel is open."""
        self._is_finishing = True
        self.resume()

    def next_frame(self) -> Data | End | None:
        """After giving None, the stream schedules itself again when it has something to send."""
        if not self._rest and self._has_values():
            if self._credit <= 0:
                return None
            values = self._gather()
            if self._is_output:
                self.owner.note_output(values)
            self._cost = VALUE_COST * len(values)
            try:
                self._rest = memoryview(self._link.codec.encode(values))
            except StatusException as error:
                self.owner.fail(as_failure(error))
                return self._last(End(self.number, self.owner.sent_failure(error.status)))
            if len(self._rest) > _LARGE_BYTES * len(values) and (backlog := self._channel.backlog):
                # A writer of large values must get ahead by whole pieces, or each is sent short.
                backlog.window = max(backlog.window, 2 * self._link.piece_bytes)
        if self._rest:
            return self._piece() if self._credit > 0 else None
        channel = self._channel
        if channel.ended:
            return self._last(self._ending())
        if self._is_finishing:
            return self._last(End(self.number, open=True))
        channel.waiters[self] = None
        return None

    def _has_values(self) -> bool:
        return bool(self._taken or (self._cursor and self._cursor.passed.next))

    def _gather(self) -> list[Value]:
        """The values that are ready and of one media type, up to about a piece of them."""
        values: list[Value] = []
        taken, room = self._taken, self._link.piece_bytes
        while taken or self._take():
            batch, size = taken[0]
            media = batch.media_type if type(batch) is Typed else ""
            if values and (size > room or media != self._media):
                break
            values += taken.popleft()[0]
            self._media, room = media, room - size - VALUE_COST * len(batch)
        return values

    def _take(self) -> bool:
        if batch := self._cursor and self._cursor.take():
            size = size_of_batch(batch)
            if size <= self._link.piece_bytes or len(batch) == 1:
                self._taken.append((batch, size))
            else:
                self._taken.extend(_singly(batch))
        return bool(batch)

    def _piece(self) -> Data:
        size = int(min(self._link.piece_bytes, self._link.allowance))
        piece, self._rest = self._rest[:size], self._rest[size:] or _NOTHING
        self._credit -= len(piece) + (0 if self._rest else self._cost)
        if self._rest or self._has_values() or self._channel.ended or self._is_finishing:
            self.resume()
        else:
            self._channel.waiters[self] = None
        return Data(self.number, piece, bool(self._rest), self._media)

    def _ending(self) -> End:
        failure = self._channel.failure
        if failure is None:
            reason, is_absent = str(self._channel.incomplete()), self._channel.is_absent
            return End(self.number, incomplete=reason, absent=is_absent)
        if self._is_output and failure is self.owner.failure:
            # The caller ends its own ports, without a failure if the call is under `try`.
            return End(self.number, open=True)
        return End(self.number, self.owner.sent_failure(failure.status))

    def _last(self, end: End) -> End:
        self.close()
        self.owner.stream_ended()
        return end

    def _drop_values(self) -> None:
        if self._cursor:
            self._cursor.close()
        self._cursor, self._rest = None, _NOTHING
        self._taken.clear()

    def close(self) -> None:
        self._drop_values()
        self._channel.waiters.pop(self, None)
        self._is_closed = True
        self._link.unschedule(self)
        self.owner.remove_outflow(self.number)


def _singly(batch: Batch) -> Iterator[tuple[Batch, int]]:
    return ((like(batch, [value]), size_of(value)) for value in batch)

"""A stream from a peer, written to a channel. Credit goes back while its readers keep up."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from typing import Protocol

from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.remote.protocol.frames import (
    VALUE_COST,
    WINDOW_BYTES,
    Credit,
    Data,
    End,
    Mute,
    ProtocolError,
)
from flow_lsp.remote.protocol.wire import Wire
from flow_lsp.runtime.api.actions import Limits
from flow_lsp.runtime.api.transport import Batch, Blocker, Channel, Signal, Typed, in_batches
from flow_lsp.runtime.failures import FlowFailure, as_failure

_MIN_GRANT = WINDOW_BYTES // 2
_ENCODING_ROOM = 2
"""A value that is within its limit may be this many times as long when encoded."""
_LOOK_AGAIN_SECONDS = 0.1


class InflowOwner(Protocol):
    """The call that a received stream belongs to."""

    limits: Limits
    moved_at: float

    @property
    def link(self) -> Wire: ...
    def add_inflow(self, inflow: Inflow) -> None: ...
    def remove_inflow(self, number: int) -> None: ...
    def causes(self) -> Iterable[Blocker]: ...
    def fail(self, failure: FlowFailure) -> None: ...
    def stream_ended(self) -> None: ...


class Inflow(Signal):
    def __init__(self, owner: InflowOwner, number: int, channel: Channel) -> None:
        super().__init__()
        self.owner, self.number, self.channel = owner, number, channel
        self._link = owner.link
        self._pieces = bytearray()
        self._owed = 0
        self._is_muted = self._is_unbounded = False
        self._held: asyncio.Handle | None = None
        owner.add_inflow(self)

    def causes(self) -> Iterable[Blocker]:
        return self.owner.causes()

    def set_as_writer(self) -> None:
        """Tell the stall detector that the channel's readers wait for the peer."""
        self.channel.writers = lambda: (self,)

    @property
    def is_unread(self) -> bool:
        return not self.channel.holders and not self.channel.cursors

    def take(self, frame: Data) -> None:
        if self._is_muted:
            return
        if self._owed >= WINDOW_BYTES:
            raise ProtocolError(f"stream {self.number} was sent more than its credit")
        self._owed += len(frame.data)
        try:
            if (whole := self._joined(frame)) is not None:
                self._deliver(self._link.codec.decode(whole), frame.media)
        except StatusException as error:
            self.refuse(as_failure(error))
        else:
            if self.is_unread:
                self.mute()  # At once, so that a slow source on the peer can end.
            self._settle()

    def _joined(self, frame: Data) -> bytearray | memoryview | None:
        if not frame.more and not self._pieces:
            return frame.data
        link, limits = self._link, self.owner.limits
        self._pieces += frame.data
        link.partial_bytes += len(frame.data)
        if len(self._pieces) > _ENCODING_ROOM * limits.max_value_bytes + WINDOW_BYTES:
            what = f"a value sent to {quoted(self.channel.title)} is larger"
            raise limits.exceeded("max_value_bytes", what)
        if link.partial_bytes > limits.max_buffered_bytes + WINDOW_BYTES:
            raise limits.exceeded("max_buffered_bytes", "the values on their way are more")
        return None if frame.more else self._take_pieces()

    def _take_pieces(self) -> bytearray:
        pieces, self._pieces = self._pieces, bytearray()
        self._link.partial_bytes -= len(pieces)
        return pieces

    def _deliver(self, values: list[Value], media: str) -> None:
        self._owed += VALUE_COST * len(values)
        for batch in in_batches(values):
            self.write(Typed(batch, media) if media else batch)

    def write(self, batch: Batch) -> None:
        if self.channel.extend(batch):
            self.channel.is_full()

    def _settle(self) -> None:
        """Return the used credit to the sender, or else wait for the slowest reader."""
        if self._held or self._owed < _MIN_GRANT or self._is_muted:
            return
        channel = self.channel
        try:
            is_full = channel.is_full()
        except StatusException as error:
            self.refuse(as_failure(error))
            return
        if self.is_unread:
            self.mute()
        elif is_full and not self._is_unbounded and channel.backlog and channel.buffers:
            channel.backlog.waiters[self] = None
            channel.buffers.on_wait()
            self._held = self._link.loop.call_later(_LOOK_AGAIN_SECONDS, self._look_again)
        else:
            self._link.post(Credit(self.number, self._owed))
            self._owed = 0

    @property
    def is_held(self) -> bool:
        return self._held is not None

    def resume(self) -> None:
        if self._held:
            self._held.cancel()
            self._held = self._link.loop.call_soon(self._look_again)

    def _look_again(self) -> None:
        self._stop_waiting()
        self._settle()

    def _stop_waiting(self) -> None:
        if self._held:
            self._held.cancel()
        self._held = None
        if self.channel.backlog:
            self.channel.backlog.waiters.pop(self, None)

    def drain(self) -> None:
        """Stop holding credit back. The remote writer has ended, and its `end` must get through."""
        self._is_unbounded = True
        self._look_again()

    def mute(self) -> None:
        if not self._is_muted:
            self._is_muted = True
            self._take_pieces()
            self._link.post(Mute(self.number))

    def refuse(self, failure: FlowFailure) -> None:
        self.mute()
        self.owner.fail(failure)
        self.abort(failure)

    def end(self, frame: End) -> None:
        if self._pieces and not frame.failure:
            raise ProtocolError(f"stream {self.number} ended in the middle of a value")
        if not frame.open:
            sent = frame.failure
            self.channel.mark_incomplete(frame.incomplete)
            self.channel.is_absent |= frame.absent
            self.write_ending(self._link.codec.received_failure(sent) if sent else None)
        self.close()
        self.owner.stream_ended()

    def note_absence(self) -> None:
        raise ProtocolError("`absent` cannot be sent for a stream that is not an attached node")

    def write_ending(self, failure: FlowFailure | None) -> None:
        self.channel.end(failure)

    def abort(self, failure: FlowFailure) -> None:
        """Stop receiving. The channel stays open, since the failing action ends its own ports."""
        self._is_muted = True
        self.close()
        self.owner.stream_ended()

    def close(self) -> None:
        self._stop_waiting()
        self._take_pieces()
        self.owner.remove_inflow(self.number)

"""Calls in both directions over one ordered transport of messages, such as a WebSocket."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from contextvars import Context
from itertools import count
from weakref import WeakSet

from flow_lsp.base.status import Status
from flow_lsp.language.constants import Value
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.codec import Codec
from flow_lsp.remote.protocol.directory import NO_ACTIONS, directory_in
from flow_lsp.remote.protocol.frames import Frame, ProtocolError
from flow_lsp.remote.protocol.inflow import Inflow
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.protocol.outflow import Outflow
from flow_lsp.remote.protocol.published import Published
from flow_lsp.remote.protocol.wire import Wire
from flow_lsp.runtime.api.actions import Limits, NodeMap
from flow_lsp.runtime.api.transport import Blocker, Signal
from flow_lsp.runtime.failures import FlowFailure

_QUIET_SECONDS = 0.05

open_links: WeakSet[Link] = WeakSet()
"""The open links of the whole process."""


class Link(Wire):
    """Routes each received frame to its call or stream. The transport calls `receive`."""

    def __init__(
        self,
        serve: Callable[[Link, frames.Start], object],
        codec: Codec,
        limits: PeerLimits,
        *,
        is_opener: bool,
        node_map: NodeMap | None = None,
        piece_bytes: int = frames.PIECE_BYTES,
    ) -> None:
        super().__init__(codec, piece_bytes)
        self.limits = limits
        self.node_map = node_map or NodeMap()
        self.directory = NO_ACTIONS
        self.has_hello = False
        self.calls: dict[int, CallStreams] = {}
        self.inflows: dict[int, Inflow] = {}
        self.outflows: dict[int, Outflow] = {}
        self.own = CallStreams(self, 0, Limits())
        """Holds the streams that belong to no call."""
        self.published = Published(limits)
        self.running = 0
        """How many of the peer's calls are running here."""
        self.busy_at = self.loop.time()
        self.closed = asyncio.Event()
        self._serve = serve
        self._parity = int(is_opener)
        self._numbers = count(2 - self._parity, 2)
        self._reassembler = frames.Reassembler()
        self._heartbeat: asyncio.TimerHandle | None = None
        self._silent_heartbeats = 0
        self._grace_until = 0.0
        open_links.add(self)

    def new_number(self) -> int:
        """Number a call or a stream. The side that opened the link uses the odd numbers."""
        return next(self._numbers)

    def check_new(self, *numbers: int) -> None:
        taken = (self.calls, self.inflows, self.outflows)
        for number in numbers:
            if not number or number % 2 == self._parity or any(number in each for each in taken):
                raise ProtocolError(f"the number {number} is not one that the peer may choose")
        if len(set(numbers)) < len(numbers):
            raise ProtocolError("two streams have one number")

    def has_room_for(self, streams: int) -> bool:
        return len(self.inflows) + len(self.outflows) + streams <= self.limits.max_streams

    def remember(self, call: CallStreams) -> None:
        self.calls[call.number] = call
        if self._heartbeat is None:
            self._silent_heartbeats = 0
            self._schedule_heartbeat()

    def forget(self, call: CallStreams) -> None:
        self.calls.pop(call.number, None)
        self.busy_at = self.loop.time()
        self.own.wake()

    # Receiving

    def receive(self, message: bytes | memoryview) -> None:
        """Raises `ProtocolError`, after which the transport has to close the link."""
        self._silent_heartbeats = 0
        for frame in self._reassembler.frames_in(message):
            if self.loss:
                return
            self._take(frame)

    def _take(self, frame: Frame) -> None:
        """A frame for a call or a stream that has just ended here is not a mistake."""
        match frame:
            case frames.Hello():
                self.directory, self.has_hello = directory_in(frame), True
                self.own.wake()
            case frames.Close():
                self.close(frame.reason[:1000], tell=False)
            case _ if not self.has_hello:
                raise ProtocolError("the first frame must be `hello`")
            case frames.Data():
                if inflow := self.inflows.get(frame.stream):
                    inflow.owner.moved_at = self.busy_at = self.loop.time()
                    inflow.take(frame)
            case frames.End():
                if inflow := self.inflows.get(frame.stream):
                    inflow.end(frame)
            case frames.Credit(stream=0):
                seconds = min(frame.bytes, frames.MAX_GRACE_SECONDS)
                self._grace_until = self.loop.time() + seconds
            case frames.Credit():
                if outflow := self.outflows.get(frame.stream):
                    outflow.owner.moved_at = self.loop.time()
                    outflow.grant(frame.bytes)
            case frames.Mute():
                if outflow := self.outflows.get(frame.stream):
                    outflow.mute()
            case frames.Start():
                self.check_new(frame.call, *frame.inputs.values(), *frame.outputs.values())
                self._serve(self, frame)
            case frames.Publish(call=0):
                self.own.accept_published(frame, self.node_map)
            case frames.Part():
                raise ProtocolError("a `part` holds another")
            case frames.Absent():
                if inflow := self.inflows.get(frame.stream):
                    inflow.note_absence()
            case _:
                if call := self.calls.get(frame.call):
                    call.take(frame)

    # Heartbeats and closing

    def _schedule_heartbeat(self) -> None:
        self._heartbeat = self.loop.call_later(
            frames.BEAT_SECONDS, self._on_heartbeat, context=Context()
        )

    def _on_heartbeat(self) -> None:
        """Silence is counted in heartbeats, so a pause of this process is not blamed on a peer."""
        self._heartbeat = None
        if not self.calls:
            return
        self._silent_heartbeats += self.loop.time() > self._grace_until
        if self._silent_heartbeats * frames.BEAT_SECONDS > self.limits.silence_seconds:
            self.close(f"the peer sent nothing for {self.limits.silence_seconds:g}s")
            return
        self.send_heartbeat()
        self._schedule_heartbeat()

    def close(self, reason: str, *, tell: bool = True) -> None:
        """Fail the calls that this side made, and cancel those that the peer made."""
        if self.loss:
            return
        super().close(reason, tell=tell)
        open_links.discard(self)
        assert self.loss
        if self._heartbeat:
            self._heartbeat.cancel()
        for call in (*self.calls.values(), self.own):
            call.abort(self.loss)
        self.closed.set()


class CallStreams(Signal):
    """The streams of one call, on either side of a link."""

    is_caller = False

    def __init__(self, link: Link, number: int, limits: Limits) -> None:
        super().__init__()
        self.link, self.number, self.limits = link, number, limits
        self.inflows: dict[int, Inflow] = {}
        self.outflows: dict[int, Outflow] = {}
        self.failure: FlowFailure | None = None
        self.moved_at = 0.0
        """When values or credit last came."""

    def add_inflow(self, inflow: Inflow) -> None:
        self.inflows[inflow.number] = self.link.inflows[inflow.number] = inflow

    def add_outflow(self, outflow: Outflow) -> None:
        self.outflows[outflow.number] = self.link.outflows[outflow.number] = outflow

    def remove_inflow(self, number: int) -> None:
        self.inflows.pop(number, None)
        self.link.inflows.pop(number, None)

    def remove_outflow(self, number: int) -> None:
        self.outflows.pop(number, None)
        self.link.outflows.pop(number, None)

    def accept_published(self, frame: frames.Publish, node_map: NodeMap) -> None:
        self.link.check_new(frame.stream)
        if not frame.node:
            raise ProtocolError("a node's id is empty")
        if self.link.has_room_for(1):
            self.link.published.accept(self, frame, node_map)
        else:
            self.link.post(frames.Mute(frame.stream))

    def causes(self) -> Iterable[Blocker]:
        """When nothing moves, the other side may be waiting for credit that is held back here.

        The run then sees whether a reader that holds it back is itself waiting for this call,
        and makes room if so, as it does for a handler of its own.
        """
        if self.link.loop.time() - self.moved_at < _QUIET_SECONDS:
            return ()
        held = (inflow.channel.backlog for inflow in self.inflows.values() if inflow.is_held)
        return list(filter(None, held))

    def take(self, frame: Frame) -> None:
        """Handle a frame that names this call."""
        raise ProtocolError(f"`{type(frame).__name__.lower()}` cannot be sent in this direction")

    def sent_failure(self, status: Status) -> frames.Failure:
        return self.link.codec.sent_failure(status)

    def note_output(self, values: list[Value]) -> None:
        """Called with the values that are about to be sent on one of the call's outputs."""

    def stream_ended(self) -> None:
        self.wake()

    def fail(self, failure: FlowFailure) -> None:
        """Called when one of the call's streams has failed on this side."""

    def abort(self, failure: FlowFailure) -> None:
        """Close every stream of the call, without waiting for its end."""
        self.link.forget(self)
        for outflow in list(self.outflows.values()):
            outflow.close()
        for inflow in list(self.inflows.values()):
            inflow.abort(failure)
        self.wake()

"""Calls in both directions over one ordered carrier of messages, such as a WebSocket."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import Context
from itertools import count

from msgspec import Raw

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.call_streams import CallStreams
from flow_lsp.remote.protocol.codec import Codec
from flow_lsp.remote.protocol.directory import NO_ACTIONS, directory_in
from flow_lsp.remote.protocol.frames import Frame, ProtocolError
from flow_lsp.remote.protocol.inflow import Inflow
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.protocol.outflow import Outflow
from flow_lsp.remote.protocol.published import Published
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.streams.node_map import NodeMap

_MOST_UNSENT_BYTES = 4 * frames.MAX_FRAME_BYTES
_FRAME_BYTES = 64
"""Roughly what a frame takes beside its data."""


class Link:
    """Its carrier gives it each message with `receive`, and runs `send_all` in a task."""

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
        self.loop = asyncio.get_running_loop()
        self.codec, self.limits, self.piece_bytes = codec, limits, piece_bytes
        self.node_map = node_map or NodeMap()
        self.directory = NO_ACTIONS
        self.has_hello = False
        self.calls: dict[int, CallStreams] = {}
        self.inflows: dict[int, Inflow] = {}
        self.outflows: dict[int, Outflow] = {}
        self.own = CallStreams(self, 0, Limits())
        self.published = Published(limits)
        self.running = self.joining_bytes = 0
        """The peer's calls that are at work here, and the pieces of values that are not whole."""
        self.busy_at = self.loop.time()
        self.loss: FlowFailure | None = None
        self.closed = asyncio.Event()
        self.reason = ""
        """Why it was closed."""
        self._serve = serve
        self._parity = int(is_opener)
        self._numbers = count(2 - self._parity, 2)
        self._reassembler = frames.Reassembler()
        self._posted: deque[Raw] = deque()
        self._posted_bytes = 0
        self._offered: dict[Outflow, None] = {}
        self._has_work = asyncio.Event()
        self._beat: asyncio.TimerHandle | None = None
        self._silent_beats, self._owes_beat = 0, False

    def new_number(self) -> int:
        """For a call or a stream. Those of the side that opened the link are odd."""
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
        if self._beat is None:
            self._silent_beats = 0
            self._await_beat()

    def forget(self, call: CallStreams) -> None:
        self.calls.pop(call.number, None)
        self.busy_at = self.loop.time()
        self.own.wake()

    # Receiving

    def receive(self, message: bytes | memoryview) -> None:
        """Raises `ProtocolError`, after which the carrier has to close the link."""
        self._silent_beats = 0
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
                self.published.accept(self.own, frame, self.node_map)
            case frames.Part():
                raise ProtocolError("a `part` holds another")
            case frames.Absent():
                if inflow := self.inflows.get(frame.stream):
                    inflow.owner.take(frame)
            case _:
                if call := self.calls.get(frame.call):
                    call.take(frame)

    # Sending

    def post(self, frame: Frame) -> None:
        """Queue a frame that needs no credit. It goes ahead of the streams' values."""
        if self.loss:
            return
        try:
            parts = list(frames.in_parts(frame, self.piece_bytes))
        except ValueError as error:
            message = f"a `{type(frame).__name__.lower()}` frame cannot be sent: {error}"
            raise failure(StatusCode.INVALID_ARGUMENT, message) from None
        self._posted += parts
        self._posted_bytes += sum(map(len, parts))
        self._has_work.set()
        if self._posted_bytes > _MOST_UNSENT_BYTES:
            self.close("the peer does not take what is sent to it")

    @property
    def is_backed_up(self) -> bool:
        return self._posted_bytes > frames.MAX_FRAME_BYTES

    def offer(self, outflow: Outflow) -> None:
        self._offered[outflow] = None
        self._has_work.set()

    def withdraw(self, outflow: Outflow) -> None:
        self._offered.pop(outflow, None)
        self.outflows.pop(outflow.number, None)

    async def send_all(self, send: Callable[[bytes], Awaitable[object]]) -> None:
        """Until the link is closed, and has said so."""
        while self._posted or not self.loss:
            await self._has_work.wait()
            if (message := self._next_message()) or self._owes_beat:
                self._owes_beat = False
                await send(frames.encode_message(message))
            if not (self._posted or self._offered):
                self._has_work.clear()
            else:
                await asyncio.sleep(0)

    def _next_message(self) -> list[Frame | Raw]:
        """It has less than two pieces. Streams take turns, a piece at a time."""
        message: list[Frame | Raw] = []
        room = self.piece_bytes // 2
        while room > 0 and (self._posted or self._offered):
            if self._posted:
                message.append(posted := self._posted.popleft())
                room -= len(posted)
                self._posted_bytes -= len(posted)
                continue
            del self._offered[outflow := next(iter(self._offered))]
            frame = outflow.next_frame()
            if isinstance(frame, frames.Data):
                message.append(frame)
                room -= _FRAME_BYTES + len(frame.data) + len(frame.media)
            elif frame and frame.failure:
                self._post_anyway(frame)
            elif frame:
                message.append(frame)
                room -= _FRAME_BYTES
        return message

    def _post_anyway(self, frame: Frame) -> None:
        """For one that is known to be within the limits."""
        for part in frames.in_parts(frame, self.piece_bytes):
            self._posted.append(part)
            self._posted_bytes += len(part)
        self._has_work.set()

    # Watching and ending

    def _await_beat(self) -> None:
        self._beat = self.loop.call_later(frames.BEAT_SECONDS, self._on_beat, context=Context())

    def _on_beat(self) -> None:
        """Silence is counted in beats, so that a pause of this process is not blamed on a peer."""
        self._beat = None
        if not self.calls:
            return
        self._silent_beats += 1
        if self._silent_beats * frames.BEAT_SECONDS > self.limits.silence_seconds:
            self.close(f"the peer sent nothing for {self.limits.silence_seconds:g}s")
            return
        self._owes_beat = True
        self._has_work.set()
        self._await_beat()

    def close(self, reason: str, *, tell: bool = True) -> None:
        """Fail the calls that were made over it, and cancel those that came over it."""
        if self.loss:
            return
        self.reason = reason
        self.loss = failed(StatusCode.UNAVAILABLE, f"the connection to the peer ended: {reason}")
        if self._beat:
            self._beat.cancel()
        self._has_work.set()
        if tell:
            self._post_anyway(frames.Close(reason))
        for call in (*self.calls.values(), self.own):
            call.break_off(self.loss)
        self._offered.clear()
        self.closed.set()

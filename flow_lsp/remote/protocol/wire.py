"""The sending half of a link: it packs queued frames and the streams' values into messages."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from math import inf
from typing import Protocol

from msgspec import Raw

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.codec import Codec
from flow_lsp.remote.protocol.frames import Frame
from flow_lsp.runtime.failures import FlowFailure, failed

_MAX_UNSENT_BYTES = 4 * frames.MAX_FRAME_BYTES
_FRAME_BYTES = 64
"""Roughly what a frame takes beside its data."""


class FrameSource(Protocol):
    def next_frame(self) -> frames.Data | frames.End | None: ...


class Wire:
    """All that a stream needs of its link. The transport runs `send_all` in a task."""

    def __init__(self, codec: Codec, piece_bytes: int) -> None:
        self.loop = asyncio.get_running_loop()
        self.codec, self.piece_bytes = codec, piece_bytes
        self.allowance = inf
        """The bytes of values that the transport takes now. It sends a beat when it adds more."""
        self.send_now: Callable[[bytes], None] | None = None
        """Writes a message to the socket without the event loop's help."""
        self.partial_bytes = 0
        """The size of the received pieces of values that are not whole yet."""
        self.loss: FlowFailure | None = None
        self.reason = ""
        """Why the link was closed."""
        self._posted: deque[Raw] = deque()
        self._posted_bytes = 0
        self._ready: dict[FrameSource, None] = {}
        self._has_work = asyncio.Event()
        self._owes_heartbeat = False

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
        if self._posted_bytes > _MAX_UNSENT_BYTES:
            self.close("the peer does not take what is sent to it")

    @property
    def is_backed_up(self) -> bool:
        return self._posted_bytes > frames.MAX_FRAME_BYTES

    def schedule(self, outflow: FrameSource) -> None:
        self._ready[outflow] = None
        self._has_work.set()

    def unschedule(self, outflow: FrameSource) -> None:
        self._ready.pop(outflow, None)

    def send_heartbeat(self) -> None:
        """Send a message soon, even an empty one."""
        self._owes_heartbeat = True
        self._has_work.set()

    async def send_all(self, send: Callable[[bytes], Awaitable[object]]) -> None:
        """Send messages until the link is closed and its `close` frame has gone."""
        while self._posted or not self.loss:
            await self._has_work.wait()
            if (message := self._next_message()) or self._owes_heartbeat:
                self._owes_heartbeat = False
                await send(frames.encode(message))
            if not (self._has_frames or self._owes_heartbeat):
                self._has_work.clear()
            else:
                await asyncio.sleep(0)

    @property
    def _has_frames(self) -> bool:
        return bool(self._posted or (self._ready and self.allowance > 0))

    def _next_message(self) -> list[Frame | Raw]:
        """A message is shorter than two pieces. Streams take turns, a piece at a time."""
        message: list[Frame | Raw] = []
        room = self.piece_bytes // 2
        while room > 0 and self._has_frames:
            if self._posted:
                message.append(posted := self._posted.popleft())
                room -= len(posted)
                self._posted_bytes -= len(posted)
                continue
            del self._ready[outflow := next(iter(self._ready))]
            frame = outflow.next_frame()
            if isinstance(frame, frames.Data):
                message.append(frame)
                self.allowance -= len(frame.data)
                room -= _FRAME_BYTES + len(frame.data) + len(frame.media)
            elif frame and frame.failure:
                self._post_unchecked(frame)
            elif frame:
                message.append(frame)
                room -= _FRAME_BYTES
        return message

    def _post_unchecked(self, frame: Frame) -> None:
        """Queue a frame that is known to be within the limits."""
        for part in frames.in_parts(frame, self.piece_bytes):
            self._posted.append(part)
            self._posted_bytes += len(part)
        self._has_work.set()

    def close(self, reason: str, *, tell: bool = True) -> None:
        self.reason = reason
        self.loss = failed(StatusCode.UNAVAILABLE, f"the connection to the peer ended: {reason}")
        self._ready.clear()
        self._has_work.set()
        if tell:
            self._post_unchecked(frames.Close(reason))

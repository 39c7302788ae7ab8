"""A WebSocket as the transport of a link."""

import asyncio
from contextlib import suppress
from typing import Any

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed
from websockets.frames import DATA_OPCODES, CloseCode, Frame, Opcode
from websockets.protocol import State

from flow_lsp.remote import logs
from flow_lsp.remote.protocol.frames import MAX_MESSAGE_BYTES, ProtocolError
from flow_lsp.remote.protocol.link import Link

PROTOCOL_HEADER = "Flow-Protocol"
_CLOSE_SECONDS = 1
_LONGEST_REASON = 120
SETTINGS: dict[str, Any] = {
    "compression": None,
    "max_size": MAX_MESSAGE_BYTES,
    # Pings keep proxies from dropping an idle connection. The link detects a silent peer.
    "ping_interval": 30,
    "ping_timeout": None,
    "close_timeout": _CLOSE_SECONDS,
}

# glibc returns freed memory to the system once there is twice the largest block that it has seen
# freed. Until it has seen one like this, each large message would fault its pages in again.
bytes(4 * MAX_MESSAGE_BYTES)


class WebSocketTransport(Connection):
    """Hands each message to its link at once. `recv` would cost a copy and a task switch."""

    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)
        self._link: Link | None = None
        self._early: list[Frame] = []
        self._fragments = bytearray()
        self._code = CloseCode.NORMAL_CLOSURE

    def process_event(self, event: Any) -> None:
        if event.opcode not in DATA_OPCODES:
            super().process_event(event)
        elif self._link is None:
            self._early.append(event)
        elif not self._link.loss:
            self._take(event, self._link)

    def _take(self, frame: Frame, link: Link) -> None:
        try:
            if frame.opcode is Opcode.TEXT:
                raise ProtocolError("malformed frame: a message must be binary")
            message = frame.data
            if self._fragments or not frame.fin:
                self._fragments += message
                if not frame.fin:
                    return
                message, self._fragments = self._fragments, bytearray()
            link.receive(memoryview(message))
        except ProtocolError as error:
            self._code = CloseCode.PROTOCOL_ERROR
            link.close(str(error))
        except Exception:
            self._fail(link)

    def _fail(self, link: Link) -> None:
        logs.logger.exception("a session failed")
        self._code = CloseCode.INTERNAL_ERROR
        link.close("an internal error")

    async def carry(self, link: Link) -> None:
        """Run until the socket or the link is closed, and then close the other."""
        self._link, link.send_now = link, self._send_now
        while self._early:
            self.process_event(self._early.pop(0))
        watching = asyncio.create_task(self._close_when_lost(link))
        sending = asyncio.create_task(self._send_all(link))
        try:
            await link.closed.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await sending
                    reason = link.reason.encode(errors="replace")[:_LONGEST_REASON]
                    await self.close(self._code, reason.decode(errors="ignore"))
        finally:
            link.close("the session was closed")
            self.transport.abort()
            watching.cancel()
            sending.cancel()
            await asyncio.wait([watching, sending])

    def _send_now(self, message: bytes) -> None:
        if self.state is State.OPEN:
            self.protocol.send_binary(message)
            self.send_data()

    async def _send_all(self, link: Link) -> None:
        try:
            await link.send_all(self.send)
        except ConnectionClosed:
            pass
        except Exception:
            self._fail(link)

    async def _close_when_lost(self, link: Link) -> None:
        await self.wait_closed()
        closings = filter(None, (self.protocol.close_rcvd, self.protocol.close_sent))
        link.close(
            next((each.reason for each in closings if each.reason), "it was lost"), tell=False
        )

"""A WebSocket as the carrier of a link."""

import asyncio
from contextlib import suppress
from typing import Any

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from flow_lsp.remote import logs
from flow_lsp.remote.frames import MAX_MESSAGE_BYTES, ProtocolError
from flow_lsp.remote.link import Link

PROTOCOL_HEADER = "Flow-Protocol"
_CLOSE_SECONDS = 1
_LONGEST_REASON = 120
SETTINGS: dict[str, Any] = {
    "compression": None,
    "max_size": MAX_MESSAGE_BYTES,
    "max_queue": 4,
    # Pings keep proxies from dropping an idle connection. It is the link that judges silence.
    "ping_interval": 30,
    "ping_timeout": None,
    "close_timeout": _CLOSE_SECONDS,
}


async def carry(socket: Connection, link: Link) -> None:
    """Until either is closed. Then both are."""
    receiving = asyncio.create_task(_receive_all(socket, link))
    sending = asyncio.create_task(_send_all(socket, link))
    try:
        await link.closed.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await sending
                code = receiving.result() if receiving.done() else CloseCode.NORMAL_CLOSURE
                reason = link.reason.encode(errors="replace")[:_LONGEST_REASON]
                await socket.close(code, reason.decode(errors="ignore"))
    finally:
        link.close("the session was closed")
        socket.transport.abort()
        receiving.cancel()
        sending.cancel()
        await asyncio.wait([receiving, sending])


async def _send_all(socket: Connection, link: Link) -> None:
    try:
        await link.send_all(socket.send)
    except ConnectionClosed:
        pass  # What has been received is read first, and may give the reason.
    except Exception:
        logs.logger.exception("a session failed")
        link.close("an internal error")


async def _receive_all(socket: Connection, link: Link) -> CloseCode:
    try:
        while True:
            if isinstance(message := await socket.recv(), str):
                raise ProtocolError("malformed frame: a message must be binary")
            link.receive(message)
    except ProtocolError as error:
        link.close(str(error))
        return CloseCode.PROTOCOL_ERROR
    except ConnectionClosed as closed:
        said = next(
            (each.reason for each in (closed.rcvd, closed.sent) if each and each.reason), ""
        )
        link.close(said or "it was lost", tell=False)
    except Exception:
        logs.logger.exception("a session failed")
        link.close("an internal error")
        return CloseCode.INTERNAL_ERROR
    return CloseCode.NORMAL_CLOSURE

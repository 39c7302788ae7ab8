"""A SOCKS5 proxy on loopback, through which a browser's every connection meets the guard.

Intercepting requests in the browser would miss redirects and WebSockets, and the browser would
look a name up again after we had.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from flow_lsp.actions.descriptors import CHUNK_BYTES
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.web.addresses import allowed_addresses
from flow_lsp.base.status import StatusException

_NO_AUTHENTICATION = b"\5\0"
_CONNECT_BY_NAME = b"\5\1\0\3"
"""The only request that Chromium sends, even for a numeric address."""
_GRANTED = b"\5\0\0\1" + bytes(6)
_DENIED = b"\5\2\0\1" + bytes(6)

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    def __init__(self, permissions: Permissions) -> None:
        self.refusals: dict[str, StatusException] = {}
        """By host: why it could not be looked up or was not allowed."""
        self._permissions = permissions
        self._tunnels: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Run the proxy for the length of the block, and yield its URL."""
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        try:
            yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            server.close()
            for tunnel in self._tunnels:
                tunnel.cancel()
            await asyncio.gather(*self._tunnels, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tunnel = asyncio.create_task(self._tunnel(reader, writer))
        self._tunnels.add(tunnel)
        tunnel.add_done_callback(self._tunnels.discard)
        tunnel.add_done_callback(lambda _: writer.close())

    async def _tunnel(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(_NO_AUTHENTICATION)
            if await reader.readexactly(4) != _CONNECT_BY_NAME:
                return
            host = await reader.readexactly((await reader.readexactly(1))[0])
            far = await self._connect(
                host.decode("latin-1"), int.from_bytes(await reader.readexactly(2))
            )
            writer.write(_GRANTED if far else _DENIED)
            if far:
                with closing(far[1]):
                    await asyncio.gather(_pump(reader, far[1]), _pump(far[0], writer))

    async def _connect(self, host: str, port: int) -> _Streams | None:
        try:
            addresses = await allowed_addresses(self._permissions, host, port)
        except StatusException as refusal:
            self.refusals[host] = refusal
            return None
        for address in addresses:
            with suppress(OSError):
                return await asyncio.open_connection(address, port)
        return None


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()

"""Opens a WebSocket server, for the gateway and for the page."""

import ssl
from collections.abc import Awaitable, Callable
from typing import Any

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.http11 import Request

from flow_lsp.remote.safety import address_of, refusing_to_listen


async def listen(
    handler: Callable[[ServerConnection], Awaitable[None]],
    scheme: str,
    host: str,
    port: int,
    tls: ssl.SSLContext | None,
    **settings: Any,
) -> tuple[Server, str]:
    """Gives the server and its address. `scheme` is `ws` or `http`."""
    with refusing_to_listen(host, port):
        server = await serve(handler, host, port, ssl=tls, **settings)
    return server, address_of(scheme, host, next(iter(server.sockets)).getsockname()[1], tls)


def header_of(request: Request, name: str) -> str | None:
    return ", ".join(request.headers.get_all(name)) or None

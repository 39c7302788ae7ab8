"""Opens a WebSocket server, for the gateway and for the page."""

import os
import ssl
from collections.abc import Awaitable, Callable
from typing import Any

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.http11 import Request

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import quoted


async def listen(
    handler: Callable[[ServerConnection], Awaitable[None]],
    scheme: str,
    host: str,
    port: int,
    tls: ssl.SSLContext | None,
    **settings: Any,
) -> tuple[Server, str]:
    """Gives the server and its address. `scheme` is `ws` or `http`."""
    try:
        server = await serve(handler, host, port, ssl=tls, **settings)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise InputError(f"cannot listen on {host}:{port}: {why}") from None
    except UnicodeError:
        message = f"cannot listen on {quoted(host)}: it cannot be the name of a host"
        raise InputError(message) from None
    bound = next(iter(server.sockets)).getsockname()[1]
    return server, f"{scheme}{'s' * bool(tls)}://{f'[{host}]' if ':' in host else host}:{bound}"


def header_of(request: Request, name: str) -> str | None:
    return ", ".join(request.headers.get_all(name)) or None

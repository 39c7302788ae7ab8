"""Runs the application under uvicorn, for `flow serve`."""

import asyncio
import signal
import socket
import ssl
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from flow_lsp.http.application import FlowApp
from flow_lsp.remote.safety import address_of, refusing_to_listen

_CLOSE_SECONDS = 1


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command takes the signals, so that it can let runs end first."""
        yield


@asynccontextmanager
async def listening(
    app: FlowApp,
    host: str,
    port: int,
    tls: ssl.SSLContext | None,
    allowed_origins: Collection[str],
) -> AsyncIterator[str]:
    """Serve the application for the block, and give its address."""
    with refusing_to_listen(host, port):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = socket.create_server((host, port), family=family, backlog=2048)
    config = uvicorn.Config(
        _for_origins(app, allowed_origins),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_CLOSE_SECONDS,
    )
    config.load()
    config.ssl = tls
    server = _Server(config)
    async with app.lifespan():
        serving = asyncio.create_task(server.serve([bound]))
        try:
            yield address_of("http", host, bound.getsockname()[1], tls)
        finally:
            server.handle_exit(signal.SIGTERM, None)  # sse-starlette ends its streams at this call.
            await serving


def _for_origins(app: FlowApp, origins: Collection[str]) -> ASGIApp:
    if not origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=[origin.lower().rstrip("/") for origin in origins],
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["Location", "Retry-After"],
    )

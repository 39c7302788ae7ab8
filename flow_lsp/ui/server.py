"""The page's server: one HTML file without data, and a WebSocket that needs the token."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from http import HTTPStatus

import msgspec
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.typing import Subprotocol

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.remote.listening import header_of, listen
from flow_lsp.remote.safety import Token, foreign_host, foreign_request
from flow_lsp.ui import requests
from flow_lsp.ui.application import Application
from flow_lsp.ui.pages import live_page

PROTOCOL = Subprotocol("flow.page.v1")
MAX_MESSAGE_BYTES = 8 * 2**20
MAX_OPEN_REQUESTS = 64
"""Per connection. Further requests are not read until one is answered."""

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_logger = logging.getLogger("flow_lsp.ui")
# At its lowest level the library logs headers, and so the token.
_socket_logger = logging.getLogger("flow_lsp.ui.socket")
_socket_logger.setLevel(logging.CRITICAL)


@asynccontextmanager
async def listening(
    application: Application,
    token: Token,
    host: str,
    port: int,
    tls: ssl.SSLContext | None = None,
    allowed_origins: Collection[str] = (),
) -> AsyncIterator[str]:
    """Gives the address. Leaving stops the runs that are under way."""
    server, address = await listen(
        partial(_serve_socket, application),
        "http",
        host,
        port,
        tls,
        process_request=RequestGuard(token, host, allowed_origins),
        select_subprotocol=_protocol_among,
        max_size=MAX_MESSAGE_BYTES,
        compression=None,
        server_header=None,
        close_timeout=1,
        logger=_socket_logger,
    )
    try:
        await application.open()
        yield address
    finally:
        server.close()
        await application.close()
        # A browser opens spare connections that never send a request, so the wait is bounded.
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), 1)


def _protocol_among(_: ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    return PROTOCOL if PROTOCOL in offered else None


class RequestGuard:
    """Checks each HTTP request, and answers all but an authorized one for the socket."""

    def __init__(self, token: Token, host: str, allowed_origins: Collection[str]) -> None:
        self._token = token
        self._host = host
        self._allowed_origins = allowed_origins
        self._page = live_page()

    def __call__(self, connection: ServerConnection, request: Request) -> Response | None:
        header = partial(header_of, request)

        def answer(status: HTTPStatus, text: str, media_type: str = "text/plain") -> Response:
            response = connection.respond(status, text)
            del response.headers["Content-Type"]
            response.headers.update(_HEADERS | {"Content-Type": f"{media_type}; charset=utf-8"})
            return response

        path, host, origins = request.path.partition("?")[0], header("Host"), self._allowed_origins
        is_allowed = any(each.lower().rstrip("/").endswith(f"://{host}") for each in origins)
        if foreign_host(self._host, host) and not is_allowed:
            return answer(HTTPStatus.FORBIDDEN, "this server does not go by that name\n")
        if refusal := foreign_request(self._host, host, header("Origin"), origins):
            return answer(HTTPStatus.FORBIDDEN, f"{refusal}\n")
        if path == "/":
            return answer(HTTPStatus.OK, self._page, "text/html")
        if path not in ("/socket", "/token"):
            return answer(HTTPStatus.NOT_FOUND, "there is only the page, at /\n")
        # A page cannot set a header on a socket, so it offers the token as a protocol, in hex.
        offered = (header("Sec-WebSocket-Protocol") or "").rpartition(",")[2].strip()
        if not (self._token.authorizes(header("Authorization")) or self._is_token(offered)):
            return answer(HTTPStatus.UNAUTHORIZED, "the token is missing or wrong\n")
        return None if path == "/socket" else answer(HTTPStatus.OK, "the token is right\n")

    def _is_token(self, in_hex: str) -> bool:
        try:
            return self._token.matches(bytes.fromhex(in_hex).decode())
        except ValueError:
            return False


async def _serve_socket(application: Application, connection: ServerConnection) -> None:
    room = asyncio.Semaphore(MAX_OPEN_REQUESTS)
    tasks: set[asyncio.Task[None]] = set()

    async def reply(message: str | bytes) -> None:
        try:
            with suppress(ConnectionClosed):
                await connection.send(await _answer(application, message), text=True)
        finally:
            room.release()

    try:
        with suppress(ConnectionClosed):
            async for message in connection:
                await room.acquire()
                tasks.add(task := asyncio.create_task(reply(message)))
                task.add_done_callback(tasks.discard)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _answer(application: Application, message: str | bytes) -> bytes:
    number = None
    try:
        number = msgspec.json.decode(message, type=requests.Numbered).id
        result = await application.answer(requests.decode(message))
        return msgspec.json.encode({"id": number, "result": result})
    except (msgspec.DecodeError, RecursionError) as error:
        problem = f"the request cannot be read: {error}"
    except StatusException as error:
        problem = error.status.message
    except InputError as error:
        problem = str(error)
    except Exception:
        _logger.exception("a request of the page failed")
        problem = "the server failed; its log says why"
    return msgspec.json.encode({"id": number, "error": problem.encode(errors="replace").decode()})

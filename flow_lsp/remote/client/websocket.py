"""A session with a gateway, over a WebSocket."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from urllib.parse import urlsplit

from msgspec.structs import replace
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.remote.client.session import Session
from flow_lsp.remote.protocol import calling, frames, websocket
from flow_lsp.remote.protocol.directory import Directory, compact
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.protocol.link import Link
from flow_lsp.remote.protocol.service import Service
from flow_lsp.remote.protocol.serving import IncomingCall, publish
from flow_lsp.remote.safety import TOKEN_VARIABLE, is_loopback, redacted_url
from flow_lsp.runtime.api.actions import Action, ActionRegistry, RunOptions
from flow_lsp.runtime.api.transport import Channel, changed
from flow_lsp.runtime.failures import Source

_CALLED_BACK = ContextVar("called_back", default=0)
"""The gateway's callback that this task serves. A draining gateway still admits its calls."""
_A11_PATH = "/a11"
_STRANGER_SECONDS = 2
"""How long to wait for `hello` from a server without our header. A11's gateway sends none."""


class IsA11(Exception):
    """The address is that of an A11 gateway, which is at `url`."""

    def __init__(self, url: str) -> None:
        self.url = url


class GatewaySession(Session):
    def __init__(self, registry: ActionRegistry, limits: PeerLimits) -> None:
        super().__init__(registry)
        self.service = service = _Callbacks(registry, self)
        self.link = Link(
            service.serve, service.new_codec(), limits, is_opener=True, node_map=self.node_map
        )

    @property
    def _directory(self) -> Directory:
        return self.link.directory

    async def perform(self, action: Action, /) -> None:
        await calling.perform(self.link, action, parent=_CALLED_BACK.get())

    async def _perform_source(self, source: Source, action: Action) -> None:
        await calling.perform(self.link, action, source)

    async def _until_lost(self) -> str:
        await self.link.closed.wait()
        return self.link.reason

    def publish(self, node_id: str, channel: Channel) -> None:
        publish(self.link.own, node_id, channel)


class _Callbacks(Service):
    """A gateway can start an action here only for a call of ours, and as a part of that call."""

    def __init__(self, registry: ActionRegistry, session: Session) -> None:
        super().__init__(registry)
        self._session = session

    def serve(self, link: Link, start: frames.Start) -> None:
        if isinstance(parent := link.calls.get(start.parent), calling.OutgoingCall):
            context = parent.context.copy()
            context.run(_CALLED_BACK.set, start.call)
            context.run(super().serve, link, start)
        else:
            gone = failure(StatusCode.FAILED_PRECONDITION, "the call that this is for has ended")
            IncomingCall(link, start, self.note_end).refuse(start, gone.status)

    def options_for(self, call: IncomingCall, start: frames.Start) -> RunOptions:
        parent = call.link.calls[start.parent]
        assert isinstance(parent, calling.OutgoingCall)
        # A run that starts inside another has that one's guards and trace already.
        return replace(parent.run.options, guards=(), trace=None, peer=self._session)


@asynccontextmanager
async def session_at(
    url: str, registry: ActionRegistry, token: str, tls: ssl.SSLContext | None, limits: PeerLimits
) -> AsyncIterator[GatewaySession]:
    socket = await _opened(url, token, tls, limits.silence_seconds)
    session = GatewaySession(registry, limits)
    link = session.link
    carrying = asyncio.create_task(socket.carry(link))
    try:
        await _hear_hello(socket, link, url)
        link.post(frames.Hello(frames.VERSION, compact(session.service.catalogue)))
        yield session
        with suppress(TimeoutError):
            async with asyncio.timeout(limits.silence_seconds):
                while link.own.outflows:  # What `tee` has yet to send.
                    await changed(link.own)
    finally:
        link.close("the session was closed", tell=link.has_hello)
        await carrying


class _Connection(ClientConnection, websocket.WebSocketTransport):
    pass


class _Direct(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Follow no redirect, which would send the token to another address."""
        return exc


async def _opened(url: str, token: str, tls: ssl.SSLContext | None, seconds: float) -> _Connection:
    parts, settings = urlsplit(url), websocket.SETTINGS.copy()
    if tls:
        if parts.scheme != "wss":
            raise invalid("with `tls`, the address of a gateway starts with `wss://`")
        settings["ssl"] = tls
    try:
        socket = await _Direct(
            url,
            create_connection=_Connection,
            additional_headers={"Authorization": f"Bearer {token}"} if token else {},
            proxy=None if is_loopback(parts.hostname or "") else True,
            open_timeout=seconds,
            **settings,
        )
    except InvalidStatus as error:
        if error.response.headers.get("Server") == "a11" and not parts.path.strip("/"):
            raise IsA11(parts._replace(path=_A11_PATH).geturl()) from None
        raise _refusal(url, error.response.status_code, error.response.body, token) from None
    except InvalidURI:
        raise invalid("the address of a gateway is written as `ws://HOST:PORT`") from None
    except (OSError, EOFError, WebSocketException) as error:
        why = getattr(error, "strerror", None) or str(error) or "it did not answer in time"
        if parts.scheme == "wss" and isinstance(error, ConnectionResetError):
            why = "it closed the connection; does it serve TLS?"
        raise failure(
            StatusCode.UNAVAILABLE, f"{redacted_url(url)} cannot be reached: {why}"
        ) from None
    assert isinstance(socket, _Connection)
    return socket


def _refusal(url: str, http_status: int, body: bytes | bytearray, token: str) -> StatusException:
    if http_status == 401:
        wrong = "refused the token" if token else "wants a token"
        message = f"{redacted_url(url)} {wrong}; set `{TOKEN_VARIABLE}` to the gateway's"
        return failure(StatusCode.UNAUTHENTICATED, message)
    codes = {403: StatusCode.PERMISSION_DENIED, 429: StatusCode.RESOURCE_EXHAUSTED}
    said = " ".join(body[:200].decode(errors="replace").split())
    message = f"{redacted_url(url)} refused the session with HTTP {http_status}: {said}"
    return failure(codes.get(http_status, StatusCode.UNAVAILABLE), message)


async def _hear_hello(socket: ClientConnection, link: Link, url: str) -> None:
    is_ours = socket.response is not None and websocket.PROTOCOL_HEADER in socket.response.headers
    if not is_ours and urlsplit(url).path == _A11_PATH:
        raise IsA11(url)
    try:
        async with asyncio.timeout(link.limits.silence_seconds if is_ours else _STRANGER_SECONDS):
            while not link.has_hello and not link.loss:
                await changed(link.own)
    except TimeoutError:
        if not is_ours:
            raise IsA11(url) from None
        link.close("it did not say hello")
    if link.loss:
        raise failure(StatusCode.UNAVAILABLE, f"{redacted_url(url)} gave no session: {link.reason}")

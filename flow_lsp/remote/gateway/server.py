"""Serves actions, flows and sources that clients send, over WebSocket."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from itertools import count
from urllib.parse import parse_qs

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from flow_lsp.actions.sessions import session_context
from flow_lsp.base.version import VERSION
from flow_lsp.llm.flow_tools import register_flow_tools
from flow_lsp.loader.sent_sources import SentSource
from flow_lsp.remote import logs, safety
from flow_lsp.remote.gateway.memory import MemoryTrimmer
from flow_lsp.remote.gateway.routing import CallRouter
from flow_lsp.remote.listening import header_of, listen
from flow_lsp.remote.protocol import frames, websocket
from flow_lsp.remote.protocol.directory import compact
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.protocol.link import Link
from flow_lsp.remote.protocol.service import Host
from flow_lsp.remote.protocol.serving import IncomingCall
from flow_lsp.runtime.api.actions import ActionRegistry, ActionSchema, Handler, RunOptions
from flow_lsp.runtime.api.transport import PeerHandler, RemotePeer
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.standard import FLOW_TOOLS

_HEALTH_ROUTES = ("/health", "/healthz")
_MISSING = frozenset({"flow.name.unknown-action", "flow.name.unknown-port"})
_HELLO_SECONDS = 10
_REVIEW_SECONDS = 0.25


class _Connection(ServerConnection, websocket.WebSocketTransport):
    pass


class Gateway(Host):
    """`upstream` is a peer, such as a group of workers, whose actions the gateway also serves."""

    def __init__(
        self,
        registry: ActionRegistry,
        token: safety.Token,
        options: RunOptions | None = None,
        limits: PeerLimits | None = None,
        *,
        upstream: RemotePeer | None = None,
        asks_callers: bool = False,
    ) -> None:
        self._own = _with_flow_tools(registry)
        super().__init__(self._own, options or RunOptions(), asks_callers=asks_callers)
        self._token, self._limits, self._upstream = token, limits or PeerLimits(), upstream
        self._upstream_catalogue: Catalogue | None = None
        self._passed_on = Catalogue()
        self._hello = frames.Hello(frames.VERSION, compact(self.catalogue))
        self._numbers = count(1)
        self._trimmer = MemoryTrimmer()
        self._follow_upstream()

    def _follow_upstream(self) -> None:
        """Serve the upstream's current actions, except those that the gateway's flags withhold."""
        upstream = self._upstream
        whole = upstream.catalogue if upstream else None
        if upstream is None or whole is None or whole is self._upstream_catalogue:
            return
        self._upstream_catalogue = whole
        registry, passed_on = self._own.copy(), []
        for name, entry in whole.actions.items():
            if name not in registry.withheld and (schema := upstream.describe(name)):
                passed_on.append(entry)
                is_known = registry.is_registered(name)
                if not (is_known and registry.get_handler(name)):
                    confirm = is_known and registry.get_schema(name).confirm
                    registry.register(name, schema, PeerHandler(upstream), confirm=confirm)
        self._passed_on = Catalogue(tuple(passed_on), tuple(whole.types.values()))
        self.offer(registry)
        types = (*self.catalogue.types.values(), *whole.types.values())
        self.catalogue = Catalogue(tuple(self.catalogue.actions.values()), types)
        self._hello = frames.Hello(frames.VERSION, compact(self.catalogue))
        for link in self.links:
            link.post(self._hello)

    def find(self, call: IncomingCall, start: frames.Start) -> tuple[ActionSchema, Handler]:
        if start.source is None:
            return super().find(call, start)
        sent = SentSource(start.source, self.catalogue, self.peer_of(call).catalogue)
        sent.require_no_errors(_MISSING)
        call.source, handler = sent.source, sent.handler(start.name)
        return handler.schema, handler

    def peer_of(self, call: IncomingCall) -> CallRouter:
        return CallRouter(call, self._upstream, self._passed_on)

    @asynccontextmanager
    async def listening(
        self,
        host: str = safety.LOOPBACK,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
        origins: Collection[str] = (),
    ) -> AsyncIterator[str]:
        """Gives the address. Leaving the block ends every session; to drain, `finish_calls`."""

        def screen(socket: ServerConnection, request: Request) -> Response | None:
            return self._screened(socket, request, host, origins)

        server, address = await listen(
            self._serve_session,
            "ws",
            host,
            port,
            tls,
            process_request=screen,
            process_response=_mark_as_ours,
            server_header=f"flow-lsp/{VERSION}",
            backlog=1024,
            create_connection=_Connection,
            **websocket.SETTINGS,
        )
        reviewing = asyncio.create_task(self._review_sessions())
        try:
            yield address
        finally:
            reviewing.cancel()
            await self.finish_calls(0)
            server.close(close_connections=False)
            await server.wait_closed()

    def _screened(
        self, socket: ServerConnection, request: Request, host: str, origins: Collection[str]
    ) -> Response | None:
        header = partial(header_of, request)

        def refuse(status: HTTPStatus, reason: str) -> Response:
            logs.event("refused", "warning", client=_address_of(socket), reason=reason)
            return socket.respond(status, f"{reason}\n")

        route, _, query = request.path.partition("?")
        if foreign := safety.foreign_request(host, header("Host"), header("Origin"), origins):
            return refuse(HTTPStatus.FORBIDDEN, foreign)
        if route in _HEALTH_ROUTES:
            return self._health(socket)
        # A browser cannot set a header on a WebSocket, so the query may carry the token.
        in_query = parse_qs(query).get("token", [None])[0]
        if not (self._token.authorizes(header("Authorization")) or self._token.matches(in_query)):
            response = refuse(HTTPStatus.UNAUTHORIZED, "the token is missing or wrong")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if self.is_draining:
            return refuse(HTTPStatus.SERVICE_UNAVAILABLE, "the gateway is shutting down")
        if len(self.links) >= self._limits.max_sessions:
            return refuse(HTTPStatus.TOO_MANY_REQUESTS, self._too_many_sessions)
        return None

    @property
    def _too_many_sessions(self) -> str:
        return f"there are as many sessions as `max_sessions`, {self._limits.max_sessions:,}"

    def _health(self, socket: ServerConnection) -> Response:
        state = {
            "status": "draining" if self.is_draining else "ok",
            "sessions": len(self.links),
            "runs": sum(link.running for link in self.links),
        }
        status = HTTPStatus.SERVICE_UNAVAILABLE if self.is_draining else HTTPStatus.OK
        response = socket.respond(status, json.dumps(state) + "\n")
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "application/json"
        return response

    async def _serve_session(self, socket: ServerConnection) -> None:
        assert isinstance(socket, _Connection)
        async with session_context() as context:

            def serve(link: Link, start: frames.Start) -> None:
                context.run(self.serve, link, start)

            await self._carry(socket, Link(serve, self.new_codec(), self._limits, is_opener=False))

    async def _carry(self, socket: _Connection, link: Link) -> None:
        if len(self.links) >= self._limits.max_sessions:  # Others were let in at the same moment.
            link.close(self._too_many_sessions)
        session = self.links[link] = str(next(self._numbers))
        self._trimmer.note(len(self.links))
        logs.event("session opened", session=session, client=_address_of(socket))
        try:
            link.post(self._hello)
            await socket.carry(link)
        finally:
            del self.links[link]
            logs.event("session closed", session=session, reason=link.reason)

    async def _review_sessions(self) -> None:
        idle_seconds, loop = self._limits.idle_seconds, asyncio.get_running_loop()
        while True:
            await asyncio.sleep(_REVIEW_SECONDS)
            self._follow_upstream()
            self._trimmer.trim_if_idle(len(self.links))
            for link in self.links:
                idle = 0 if link.calls else loop.time() - link.busy_at
                if idle > idle_seconds:
                    link.close(f"the session was idle for `idle_seconds`, {idle_seconds:g}")
                elif idle > _HELLO_SECONDS and not link.has_hello:
                    link.close("the client did not say hello")


def _with_flow_tools(registry: ActionRegistry) -> ActionRegistry:
    register_flow_tools(whole := ActionRegistry())
    whole.update(registry)
    for name in FLOW_TOOLS:
        whole.withheld.pop(name, None)
    return whole


def _mark_as_ours(_socket: ServerConnection, _request: Request, response: Response) -> None:
    response.headers[websocket.PROTOCOL_HEADER] = str(frames.VERSION)


def _address_of(socket: ServerConnection) -> str:
    return str(socket.remote_address[0]) if socket.remote_address else ""

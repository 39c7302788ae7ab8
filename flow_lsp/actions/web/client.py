"""The connections that HTTP actions share. Every one is made through the address guard."""

import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any, Literal

import h11
import httpcore
import httpx
from msgspec import Struct

from flow_lsp.actions.errors import attempt
from flow_lsp.actions.paths import confined
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.tasks import PerLoop
from flow_lsp.actions.web.addresses import allowed_addresses

HttpVersion = Literal["auto", "1.1", "2"]

_MOST_IDLE = 20
_MOST_POOLS = 64
_IDLE_SECONDS = 30
_SECONDS_PER_ADDRESS = 5
"""How long an address gets to answer while the host has others to try."""


class Tls(Struct, frozen=True, forbid_unknown_fields=True):
    verify_peer: bool = True
    ca_file: str = ""
    certificate_file: str = ""
    key_file: str = ""


class Route(Struct, frozen=True):
    """What two requests must have in common to share a connection."""

    permissions: Permissions
    version: HttpVersion
    tls: Tls


class Transport(httpx.AsyncHTTPTransport):
    """httpx takes no network backend, so this replaces the pool that it makes."""

    def __init__(self, route: Route) -> None:
        context = _tls_context(route.permissions, route.tls)
        super().__init__(verify=context)
        self._pool = httpcore.AsyncConnectionPool(
            context,
            max_connections=None,
            max_keepalive_connections=_MOST_IDLE,
            keepalive_expiry=_IDLE_SECONDS,
            http1=route.version != "2",
            http2=route.version == "2",
            network_backend=_GuardedNetwork(route.permissions),
        )


class _GuardedNetwork(httpcore.AnyIOBackend):
    def __init__(self, permissions: Permissions) -> None:
        self._permissions = permissions

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        *others, last = await allowed_addresses(self._permissions, host, port)
        for address in others:
            try:
                return await super().connect_tcp(address, port, _SECONDS_PER_ADDRESS)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return await super().connect_tcp(last, port, timeout)


def _tls_context(permissions: Permissions, tls: Tls) -> ssl.SSLContext:
    authorities, certificate, key = (
        confined(permissions, path) if path else None
        for path in (tls.ca_file, tls.certificate_file, tls.key_file)
    )
    with attempt("read the files of `options.tls`"):
        if authorities and tls.verify_peer:
            context = ssl.create_default_context(cafile=authorities)
        else:
            context = httpx.create_ssl_context(tls.verify_peer)
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # Else it asks the terminal.
    return context


@asynccontextmanager
async def _shared_transports() -> AsyncIterator[dict[Route, Transport]]:
    transports: dict[Route, Transport] = {}
    try:
        yield transports
    finally:
        for transport in transports.values():
            await transport.aclose()


_transports = PerLoop(_shared_transports)


@asynccontextmanager
async def client_for(route: Route, *, reuse: bool) -> AsyncIterator[httpx.AsyncClient]:
    """A client for one call, so that no cookie passes to another. Proxies are never used."""
    shared = await _transports.get()
    if reuse and route not in shared and len(shared) < _MOST_POOLS:
        shared[route] = Transport(route)
    is_shared = reuse and route in shared
    transport = shared[route] if is_shared else Transport(route)
    try:
        yield httpx.AsyncClient(transport=transport, timeout=None, trust_env=False)
    finally:
        if not is_shared:
            await transport.aclose()


def watch_trailers(response: httpx.Response) -> httpx.Headers:
    """Headers that fill in once an HTTP/1.1 body has been read.

    httpcore drops the event that carries them, so this listens to the connection's parser.
    """
    stream: Any = response.stream
    parser = stream._stream._httpcore_stream._stream._connection._h11_state
    trailers = httpx.Headers()

    def next_event() -> object:
        event = h11.Connection.next_event(parser)
        if isinstance(event, h11.EndOfMessage):
            del parser.next_event
            trailers.update(list(event.headers))
        return event

    parser.next_event = next_event
    return trailers

"""The connections that HTTP actions share. Every one is made through the address guard."""

import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import h11
import httpcore2
import httpx2
from msgspec import Struct

from flow_lsp.actions.errors import os_errors
from flow_lsp.actions.options import HttpVersion, Tls
from flow_lsp.actions.paths import confined
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.tasks import LoopLocal
from flow_lsp.actions.web.addresses import allowed_addresses

_MAX_IDLE = 20
_MAX_POOLS = 64
_IDLE_SECONDS = 30
_SECONDS_PER_ADDRESS = 5
"""How long an address gets to answer while the host has others to try."""


class PoolKey(Struct, frozen=True):
    """What two requests must have in common to share a connection."""

    permissions: Permissions
    version: HttpVersion
    tls: Tls


class Transport(httpx2.AsyncHTTPTransport):
    """httpx2 takes no network backend, so this replaces the pool that it makes."""

    def __init__(self, pool_key: PoolKey) -> None:
        context = _tls_context(pool_key.permissions, pool_key.tls)
        super().__init__(verify=context)
        self._pool = httpcore2.AsyncConnectionPool(
            context,
            max_connections=None,
            max_keepalive_connections=_MAX_IDLE,
            keepalive_expiry=_IDLE_SECONDS,
            http1=pool_key.version != "2",
            http2=pool_key.version == "2",
            network_backend=_GuardedNetwork(pool_key.permissions),
        )


class _GuardedNetwork(httpcore2.AnyIOBackend):
    def __init__(self, permissions: Permissions) -> None:
        self._permissions = permissions

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        *others, last = await allowed_addresses(self._permissions, host, port)
        for address in others:
            try:
                return await super().connect_tcp(address, port, _SECONDS_PER_ADDRESS)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await super().connect_tcp(last, port, timeout)


def _tls_context(permissions: Permissions, tls: Tls) -> ssl.SSLContext:
    authorities, certificate, key = (
        confined(permissions, path) if path else None
        for path in (tls.ca_file, tls.certificate_file, tls.key_file)
    )
    with os_errors("read the files of `options.tls`"):
        if authorities and tls.verify_peer:
            context = ssl.create_default_context(cafile=authorities)
        else:
            context = httpx2.create_ssl_context(tls.verify_peer)
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # Else OpenSSL prompts.
    return context


async def _close_all(transports: dict[PoolKey, Transport]) -> None:
    for transport in transports.values():
        await transport.aclose()


_transports = LoopLocal[dict[PoolKey, Transport]](dict, _close_all)


@asynccontextmanager
async def client_for(pool_key: PoolKey, *, reuse: bool) -> AsyncIterator[httpx2.AsyncClient]:
    """A client for one call, so that no cookie passes to another. Proxies are never used."""
    shared = await _transports.get()
    if reuse and pool_key not in shared and len(shared) < _MAX_POOLS:
        shared[pool_key] = Transport(pool_key)
    is_shared = reuse and pool_key in shared
    transport = shared[pool_key] if is_shared else Transport(pool_key)
    try:
        yield httpx2.AsyncClient(transport=transport, timeout=None, trust_env=False)
    finally:
        if not is_shared:
            await transport.aclose()


def require_whole_body(response: httpx2.Response) -> None:
    """Fail if a compressed body ended early. httpx2 notices that for gzip and zstd alone."""
    decoder = response._get_content_decoder()
    for child in getattr(decoder, "children", [decoder]) if response.num_bytes_downloaded else ():
        state: Any = getattr(child, "decompressor", None)
        is_whole = (
            state.is_finished() if hasattr(state, "is_finished") else getattr(state, "eof", True)
        )
        if not is_whole:
            raise httpx2.DecodingError("the compressed data is incomplete")


def watch_trailers(response: httpx2.Response) -> httpx2.Headers:
    """Headers that fill in once an HTTP/1.1 body has been read.

    httpcore2 drops the event that carries them, so this listens to the connection's parser.
    """
    stream: Any = response.stream
    parser = stream._stream._httpcore_stream._stream._connection._h11_state
    trailers = httpx2.Headers()

    def next_event() -> object:
        event = h11.Connection.next_event(parser)
        if isinstance(event, h11.EndOfMessage):
            del parser.next_event
            trailers.update(list(event.headers))
        return event

    parser.next_event = next_event
    return trailers

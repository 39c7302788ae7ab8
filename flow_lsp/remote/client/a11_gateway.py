"""A session with a gateway of A11's, through that package's own client."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import a11
from a11.client import GatewayConnection, discovery
from a11.client.connection import websocket_client_options
from msgspec.structs import replace

from flow_lsp.a11_bridge.bridge import drive, pause_at_exit
from flow_lsp.a11_bridge.registry import as_a11s
from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.language.types import NUMBER
from flow_lsp.remote.client.session import Session
from flow_lsp.remote.protocol.directory import Directory
from flow_lsp.remote.protocol.frames import BEAT_SECONDS
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.safety import redacted_url
from flow_lsp.runtime.api.actions import Action, ActionRegistry, Limits
from flow_lsp.schema.live import catalogue_with_types, signature_of
from flow_lsp.schema.port_types import named_type
from flow_lsp.schema.signature import PortSignature, Signature

_MAX_WAITING_MESSAGES = 1024


class A11Session(Session):
    def __init__(
        self, registry: ActionRegistry, connection: Any, schemas: dict[str, Any], limits: PeerLimits
    ) -> None:
        super().__init__(registry)
        self._connection, self._schemas, self._limits = connection, schemas, limits
        self._known = Directory(catalogue_with_types(map(_signature, schemas.values())))

    @property
    def _directory(self) -> Directory:
        return self._known

    async def perform(self, action: Action, /) -> None:
        if (name := action.schema.name) not in self._schemas:
            raise self.not_found(name)
        theirs = self._connection.action(name, self._schemas[name])
        work = asyncio.create_task(drive(action, theirs, theirs.call))
        watch = asyncio.create_task(self._until_lost())
        try:
            await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
            if work.done() and not (work.exception() and self._is_closed):
                return work.result()
            why = watch.result() if watch.done() else "it was closed"
            raise failure(StatusCode.UNAVAILABLE, f"the connection to the peer ended: {why}")
        finally:
            for task in (work, watch):
                task.cancel()
            await asyncio.gather(work, watch, return_exceptions=True)

    @property
    def _is_closed(self) -> bool:
        return bool(self._connection.session.is_closed())

    async def _until_lost(self) -> str:
        timeout = a11.Duration.seconds(self._limits.silence_seconds)
        try:
            while not self._is_closed:
                await asyncio.sleep(BEAT_SECONDS)
                await self._connection.probe(timeout=timeout)
        except (a11.status.StatusException, TimeoutError) as error:
            return str(error) or "it did not answer"
        return "it was closed"


def _signature(schema: Any) -> Signature:
    """A11 describes an integer as a number, so such a port may be either."""

    def loosened(port: PortSignature) -> PortSignature:
        return replace(port, type=named_type(port.media_type)) if port.type is NUMBER else port

    return signature_of(schema).with_ports(loosened).with_sorted_ports()


@asynccontextmanager
async def a11_session_at(
    url: str, registry: ActionRegistry, limits: PeerLimits
) -> AsyncIterator[A11Session]:
    timeout, described = a11.Duration.seconds(limits.silence_seconds), a11.ActionRegistry()
    try:
        connection = await opened(url, as_a11s(registry), timeout)
    except a11.status.StatusException as error:
        raise _unreachable(url, error.status.message) from None
    try:
        try:
            entries = await discovery.fetch_schemas(connection, runnable_only=True, timeout=timeout)
        except (a11.status.StatusException, TimeoutError):
            raise _unreachable(url, "it is neither a `flow gateway` nor A11's") from None
        names = discovery.install_schemas(described, entries)
        yield A11Session(registry, connection, {n: described.get_schema(n) for n in names}, limits)
    finally:
        with suppress(a11.status.StatusException, TimeoutError):
            await asyncio.wait_for(connection.aclose(), limits.silence_seconds)


async def opened(url: str, registry: Any, timeout: Any) -> Any:
    """A11 has no credit, and by default ends a connection once 100 messages wait to be read."""
    pause_at_exit()
    buffers = a11.WireStreamOptions()
    buffers.max_buffered_incoming_messages = _MAX_WAITING_MESSAGES
    buffers.max_buffered_incoming_bytes = Limits().max_buffered_bytes
    handshake = websocket_client_options(a11.now() + timeout)
    stream = await asyncio.to_thread(a11.WebSocketWireStream.connect, url, buffers, handshake)
    session = a11.Session(action_registry=registry)
    await session.add_stream(stream)
    return GatewayConnection(session, stream, url=url)


def _unreachable(url: str, why: str) -> StatusException:
    return failure(StatusCode.UNAVAILABLE, f"{redacted_url(url)} cannot be reached: {why}")

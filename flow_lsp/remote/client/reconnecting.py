"""A peer that reconnects when its connection is lost, for commands that keep running."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from flow_lsp.base.status import StatusException
from flow_lsp.remote.client.session import Session, until_lost
from flow_lsp.runtime.api.actions import Action, ActionSchema, NodeMap
from flow_lsp.runtime.api.transport import Channel, RemotePeer
from flow_lsp.schema.catalogue import Catalogue

_AGAIN_SECONDS = 0.5


class ReconnectingPeer(RemotePeer):
    """Calls fail while there is no session, and no call is ever retried."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.node_map = NodeMap()

    @property
    def catalogue(self) -> Catalogue:
        return self.session.catalogue

    def describe(self, name: str, /) -> ActionSchema | None:
        return self.session.describe(name)

    def not_found(self, name: str) -> StatusException:
        return self.session.not_found(name)

    async def perform(self, action: Action, /) -> None:
        await self.session.perform(action)

    def publish(self, node_id: str, channel: Channel) -> None:
        self.session.publish(node_id, channel)


@asynccontextmanager
async def reconnecting(
    connect: Callable[[], AbstractAsyncContextManager[Session]],
) -> AsyncIterator[ReconnectingPeer]:
    """The first connection has to succeed."""

    async def follow(peer: ReconnectingPeer) -> None:
        await until_lost(peer.session)
        while True:
            try:
                async with connect() as peer.session:
                    await until_lost(peer.session)
            except StatusException:
                pass
            await asyncio.sleep(_AGAIN_SECONDS)

    async with connect() as first:
        following = asyncio.create_task(follow(peer := ReconnectingPeer(first)))
        try:
            yield peer
        finally:
            following.cancel()
            await asyncio.wait([following])

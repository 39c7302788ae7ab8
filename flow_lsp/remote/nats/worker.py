"""Serves a registry's actions to the queue group of each, as a NATS service."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

from nats import errors, micro
from nats.aio.msg import Msg
from nats.micro.request import Request
from nats.micro.service import Service

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import quoted
from flow_lsp.remote.nats.broker import Broker, word_for
from flow_lsp.remote.nats.pool import ADDRESS_KEY, CATALOGUE_KEY
from flow_lsp.remote.nats.transport import NatsTransport, number_of
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.directory import compact
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.protocol.link import Link
from flow_lsp.remote.protocol.service import Host
from flow_lsp.remote.protocol.serving import IncomingCall
from flow_lsp.runtime.api.actions import ActionRegistry, RunOptions
from flow_lsp.runtime.api.transport import Run, Waiting
from flow_lsp.schema.live import catalogue_with_types

_GRACE_SECONDS = 0.25
"""A worker that has left its group still takes, for this long, the calls that it offered to run."""
_ENDPOINT_BYTES = 400
"""The size of a discovery answer for the service, and for each endpoint beside its schema."""


class Worker(Host):
    """With a `concurrency`, calls beyond it wait their turn."""

    def __init__(
        self,
        broker: Broker,
        registry: ActionRegistry,
        options: RunOptions | None = None,
        limits: PeerLimits | None = None,
        *,
        concurrency: int | None = None,
        asks_callers: bool = False,
    ) -> None:
        super().__init__(registry, options or RunOptions(), asks_callers=asks_callers)
        self._broker, self._limits = broker, limits or PeerLimits()
        self._inbox = broker.new_inbox()
        self._transports: dict[str, NatsTransport] = {}
        self._services: list[Service] = []
        self._slots = asyncio.Semaphore(concurrency) if concurrency else None

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Leaving the block ends every call; to drain, `finish_calls`."""
        broker = self._broker
        await broker.listen(f"{self._inbox}.*", self._take)
        broker.on_loss.append(self._lose_broker)
        broker.on_return.append(self._announce)
        reviewing = asyncio.create_task(self._close_abandoned_links())
        try:
            for endpoints in self._endpoints_by_service():
                await self._add_service(endpoints)
            await broker.client.flush()
            await self._announce()
            yield
        finally:
            reviewing.cancel()
            await self.finish_calls(0)
            await asyncio.gather(*(transport.sending for transport in self._transports.values()))

    def _endpoints_by_service(self) -> Iterator[dict[str, str]]:
        """A service describes itself in one message, so many actions make several services."""
        most = self._broker.client.max_payload - _ENDPOINT_BYTES
        endpoints, used = dict[str, str](), 0
        for name, entry in self.catalogue.actions.items():
            described = compact(catalogue_with_types([entry])).decode()
            if (size := len(json.dumps(described)) + _ENDPOINT_BYTES) > most:
                message = f"the schema of {quoted(name)} is larger than the server's `max_payload`"
                raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
            if used + size > most:
                yield endpoints
                endpoints, used = {}, 0
            endpoints[name], used = described, used + size
        yield endpoints

    async def _add_service(self, endpoints: dict[str, str]) -> None:
        broker = self._broker
        service = await micro.add_service(
            broker.client,
            name=broker.service,
            version=f"{frames.VERSION}.0.0",
            queue_group=broker.service,
            metadata={ADDRESS_KEY: self._inbox},
        )
        self._services.append(service)
        for name, described in endpoints.items():
            await service.add_endpoint(
                name=word_for(name),
                subject=broker.subject_of(name),
                handler=self._offer,
                metadata={CATALOGUE_KEY: described},
            )

    async def _announce(self) -> None:
        await self._broker.send(self._broker.joined)

    async def _offer(self, request: Request) -> None:
        await request.respond(self._inbox.encode())

    async def _take(self, message: Msg) -> None:
        token = message.subject.rpartition(".")[2]
        if token not in self._transports and number_of(message) == 0 and message.reply:
            codec, size = self.new_codec(), self._broker.piece_bytes
            link = Link(self.serve, codec, self._limits, is_opener=False, piece_bytes=size)
            transport = self._transports[token] = NatsTransport(
                self._broker, link, message.subject, message.reply
            )
            self.links[link] = token
            transport.sending.add_done_callback(
                lambda _: (self._transports.pop(token), self.links.pop(link))
            )
        if token in self._transports:
            self._transports[token].take(message)

    def _lose_broker(self) -> None:
        for transport in self._transports.values():
            transport.lose_broker()

    async def _close_abandoned_links(self) -> None:
        """A caller closes its link when the call is over, but a caller that crashed cannot."""
        while True:
            await asyncio.sleep(self._limits.silence_seconds)
            for link in self.links:
                if (
                    not link.calls
                    and link.loop.time() - link.busy_at > self._limits.silence_seconds
                ):
                    link.close("the call has ended", tell=False)

    def admit(self, call: IncomingCall, start: frames.Start) -> None:
        super().admit(call, start)
        if len(self.links) > (most := self._limits.max_runs):
            message = f"the worker has more calls than `max_runs`, which is {most:,}"
            raise failure(StatusCode.RESOURCE_EXHAUSTED, message)

    def schedule(self, run: Run, work: Waiting[None]) -> Waiting[None]:
        if self._slots is None:
            return super().schedule(run, work)
        return super().schedule(run, _in_a_slot(self._slots, run, work))

    async def finish_calls(self, seconds: float) -> None:
        services, self._services = self._services, []
        with suppress(errors.Error):
            for service in services if self._broker.client.is_connected else ():
                await service.stop()
        if services and seconds:
            await asyncio.sleep(_GRACE_SECONDS)
        await super().finish_calls(seconds)


def _in_a_slot(slots: asyncio.Semaphore, run: Run, work: Waiting[None]) -> Waiting[None]:
    taken: list[bool] = []

    async def take(_: None) -> None:
        taken.append(await slots.acquire())

    try:
        yield from run.run_in_task(take, None, run.activation)
        yield from work
    finally:
        if taken:
            slots.release()

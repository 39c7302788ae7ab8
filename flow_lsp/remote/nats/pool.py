"""The workers of one group, as a peer."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

import msgspec
from msgspec import Struct
from nats.aio.msg import Msg

from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.base.wording import quoted
from flow_lsp.remote.client.session import Session
from flow_lsp.remote.nats.balance import LoadBalancer
from flow_lsp.remote.nats.broker import Broker, is_no_responders
from flow_lsp.remote.nats.transport import NatsTransport
from flow_lsp.remote.protocol import calling, frames
from flow_lsp.remote.protocol.directory import NO_ACTIONS, Directory, compact, read_directory
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.protocol.link import Link
from flow_lsp.remote.protocol.service import Service
from flow_lsp.remote.protocol.serving import IncomingCall
from flow_lsp.runtime.api.actions import Action, ActionRegistry, ActionSchema
from flow_lsp.schema.catalogue import combined

ADDRESS_KEY = "flow.address"
"""In the metadata of a service: the inbox of its worker."""
CATALOGUE_KEY = "flow.catalogue"
"""In the metadata of an endpoint: a catalogue with its one action."""

_FIRST_ANSWER_SECONDS = 2
_LAST_ANSWER_SECONDS = 0.2
_ASK_AGAIN_SECONDS = 0.25
_NOBODY_SECONDS = 1.5
"""Workers come back from a restarted broker within this, so a call waits as long for one."""


class _Endpoint(Struct):
    metadata: dict[str, str] | None = None


class _Info(Struct):
    metadata: dict[str, str] | None = None
    endpoints: list[_Endpoint] | None = None


class Pool(Session):
    """An action stays known when its workers have gone, so that calling it is `UNAVAILABLE`."""

    def __init__(self, broker: Broker, registry: ActionRegistry, limits: PeerLimits) -> None:
        super().__init__(registry)
        self._broker, self._limits = broker, limits
        self._types = Service(registry)
        self._known = NO_ACTIONS
        self._inbox = broker.new_inbox()
        self._numbers = count(1)
        self._transports: dict[str, NatsTransport] = {}
        self._offers: dict[str, asyncio.Queue[str]] = {}
        """For each call that seeks a worker, the addresses that answered. Empty means no worker."""
        self._balance = LoadBalancer()
        self._answered = asyncio.Event()
        self._has_no_workers = False

    @property
    def _directory(self) -> Directory:
        return self._known

    def describe(self, name: str, /) -> ActionSchema | None:
        """Until a worker has answered, the caller's own schema stands in, so `try` can cover it."""
        if not self.catalogue.actions and self._registry.is_registered(name):
            return self._registry.get_schema(name)
        return super().describe(name)

    def not_found(self, name: str) -> StatusException:
        if self.catalogue.actions and name not in self.catalogue.actions:
            return failure(StatusCode.NOT_FOUND, f"no worker has an action {quoted(name)}")
        message = f"no worker that has {quoted(name)} is running{self._broker.denial}"
        return failure(StatusCode.UNAVAILABLE, message)

    async def open(self) -> None:
        broker = self._broker
        await broker.listen(f"{self._inbox}.*", self._take)
        await broker.listen(broker.joined, self._request_info)
        broker.on_loss.append(self._lose_broker)
        broker.on_return.append(self._request_info)
        await self.discover()

    async def close(self) -> None:
        transports = list(self._transports.values())
        for transport in transports:
            transport.link.close("the session was closed")
        await asyncio.gather(*(transport.sending for transport in transports))

    def _lose_broker(self) -> None:
        for transport in self._transports.values():
            transport.lose_broker()

    # Discovery

    async def _request_info(self, _message: Msg | None = None) -> None:
        self._balance.forget_the_idle()
        await self._broker.send(f"$SRV.INFO.{self._broker.service}", reply=f"{self._inbox}.info")

    async def discover(self) -> None:
        """Nothing tells how many workers there are, so this waits until answers stop coming."""
        self._answered.clear()
        self._has_no_workers, timeout = False, float(_FIRST_ANSWER_SECONDS)
        await self._request_info()
        with suppress(TimeoutError):
            async with asyncio.timeout(2 * _FIRST_ANSWER_SECONDS):
                while not self._has_no_workers:
                    await asyncio.wait_for(self._answered.wait(), timeout)
                    self._answered.clear()
                    timeout = _LAST_ANSWER_SECONDS

    async def list_actions(self) -> dict[str, ActionSchema]:
        await self.discover()
        return await super().list_actions()

    def _learn(self, answer: bytes) -> None:
        parts = [self._known.catalogue]
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError, frames.ProtocolError):
            service = msgspec.json.decode(answer, type=_Info)
            address = (service.metadata or {}).get(ADDRESS_KEY, "")
            for endpoint in service.endpoints or ():
                if described := (endpoint.metadata or {}).get(CATALOGUE_KEY):
                    found = read_directory(described.encode()).catalogue
                    parts.append(found)
                    for name in found.actions:
                        self._balance.note_worker(name, address)
        if compact(whole := combined(*parts)) != compact(parts[0]):
            self._known = Directory(whole)

    # Calls

    async def _take(self, message: Msg) -> None:
        token = message.subject.rpartition(".")[2]
        if transport := self._transports.get(token):
            transport.take(message)
        elif offers := self._offers.get(token):
            offers.put_nowait(
                "" if is_no_responders(message) else message.data.decode(errors="replace")
            )
        elif token == "info":
            self._has_no_workers = is_no_responders(message)
            self._learn(message.data)
            self._answered.set()

    async def perform(self, action: Action, /) -> None:
        worker = await self._find_worker(action.schema.name)
        token, broker = f"c{next(self._numbers)}", self._broker
        codec = self._types.new_codec()
        link = Link(
            self._refuse, codec, self._limits, is_opener=True, piece_bytes=broker.piece_bytes
        )
        own = f"{self._inbox}.{token}"
        transport = self._transports[token] = NatsTransport(
            broker, link, own, f"{worker}.{own.replace('.', '-')}"
        )
        transport.sending.add_done_callback(lambda _: self._transports.pop(token))
        link.has_hello = True
        link.post(frames.Hello(frames.VERSION))
        try:
            await calling.perform(link, action)
        finally:
            link.close("the call has ended")
            self._balance.release(worker)

    def _refuse(self, link: Link, start: frames.Start) -> None:
        refusal = failure(StatusCode.NOT_FOUND, "a worker's caller offers no actions")
        IncomingCall(link, start, self._types.note_end).refuse(start, refusal.status)

    async def _find_worker(self, name: str) -> str:
        """Asking for a worker starts nothing, so it is repeated to avoid a frozen or busy one."""
        token = f"a{next(self._numbers)}"
        offers = self._offers[token] = asyncio.Queue()
        try:
            async with asyncio.timeout(self._limits.silence_seconds):
                worker = await self._best_offer(name, f"{self._inbox}.{token}", offers)
        except TimeoutError:
            is_up = self._broker.client.is_connected
            why = "no worker answered" if is_up else f"{self._broker.address} cannot be reached"
            message = f"{quoted(name)} cannot start: {why}{self._broker.denial}"
            raise failure(StatusCode.UNAVAILABLE, message) from None
        finally:
            del self._offers[token]
        self._balance.take(name, worker)
        return worker

    async def _best_offer(self, name: str, reply: str, offers: asyncio.Queue[str]) -> str:
        loop, balance = asyncio.get_running_loop(), self._balance
        began, asks, best = loop.time(), 0, None
        while True:
            asks += 1
            await self._broker.send(self._broker.subject_of(name), reply=reply)
            seconds = balance.seconds_to_wait(best) if best else _ASK_AGAIN_SECONDS
            try:
                async with asyncio.timeout(seconds):
                    answer = await offers.get()
            except TimeoutError:
                answer = None
            if answer:
                balance.note_offer(name, answer, loop.time())
            if best := balance.best(name, since=began):
                if not (answer and balance.is_worth_asking_again(name, best, asks)):
                    return best
            elif answer == "":
                if loop.time() - began > _NOBODY_SECONDS:
                    raise self.not_found(name)
                await asyncio.sleep(_ASK_AGAIN_SECONDS)


@asynccontextmanager
async def broker_at(url: str, tls: ssl.SSLContext | None) -> AsyncIterator[Broker]:
    broker = Broker(url)
    await broker.open(tls)
    try:
        yield broker
    finally:
        await broker.close()


@asynccontextmanager
async def pool_on(
    broker: Broker, registry: ActionRegistry, limits: PeerLimits
) -> AsyncIterator[Pool]:
    pool = Pool(broker, registry, limits)
    try:
        await pool.open()
        yield pool
    finally:
        await pool.close()

"""A store at a NATS address. Its connection has a thread, so a busy event loop loses no lease."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from flow_lsp.base.status import StatusCode, StatusException
from flow_lsp.remote.nats.broker import Broker
from flow_lsp.remote.nats.store.runs import HeldRun, Runs
from flow_lsp.remote.nats.store.streams import JetStream
from flow_lsp.runtime.api.durable import Due, StoreFailure, Watchers

_Result = TypeVar("_Result")

_LEASE_SECONDS = 15
_PING_SECONDS = 1
"""After four without an answer the client moves to another server, well within a lease."""


class JetStreamStorage:
    """`lease_seconds` counts only for a new store, which keeps it."""

    def __init__(self, address: str, lease_seconds: float = _LEASE_SECONDS) -> None:
        Broker(address)  # It refuses a bad address now.
        self._address, self._lease_seconds = address, lease_seconds
        self._connection: _Connection | None = None
        self._starting = threading.Lock()
        self.watchers = Watchers()
        self.watching = self.watchers.watching

    def _connected(self) -> "_Connection":
        with self._starting:
            self._connection = self._connection or _Connection(self._address, self._lease_seconds)
            return self._connection

    async def _do(self, work: Callable[[Runs], Awaitable[_Result]]) -> _Result:
        connection = self._connected()
        return await _result_of(connection.start(connection.with_runs(work)))

    async def acquire(self, run_id: str) -> "_Lease | None":
        def give_back(done: Future[HeldRun | None]) -> None:
            if not (done.cancelled() or done.exception()) and (unwanted := done.result()):
                connection.start(unwanted.release())

        connection = self._connected()
        taking = connection.start(connection.with_runs(lambda runs: runs.acquire(run_id)))
        try:
            held = await _result_of(taking)
        except asyncio.CancelledError:
            taking.add_done_callback(give_back)
            raise
        return _Lease(connection, held, lambda: self.watchers.tell(run_id)) if held else None

    async def is_held(self, run_id: str) -> bool:
        return await self._do(lambda runs: runs.is_held(run_id))

    async def record(self, run_id: str) -> bytes | None:
        return await self._do(lambda runs: runs.record(run_id))

    async def records(self, made_before: int | None = None) -> list[bytes]:
        return await self._do(lambda runs: runs.journals.records(made_before))

    async def queue(self) -> list[str]:
        return await self._do(lambda runs: runs.queue.due())

    async def blocks(self, run_id: str, start: int) -> list[bytes]:
        return await self._do(lambda runs: runs.blocks(run_id, start))

    async def decide(self, run_id: str, number: int, decision: bytes) -> bool:
        is_first = await self._do(lambda runs: runs.decide(run_id, number, decision))
        self.watchers.tell(run_id)
        return is_first

    async def decisions(self, run_id: str) -> dict[int, bytes]:
        return await self._do(lambda runs: runs.decisions(run_id))

    async def retention(self) -> float | None:
        return await self._do(lambda runs: runs.retention())

    async def set_retention(self, seconds: float | None) -> None:
        await self._do(lambda runs: runs.set_retention(seconds))

    async def close(self) -> None:
        with self._starting:
            connection, self._connection = self._connection, None
        if connection:
            await asyncio.to_thread(connection.close)


class _Lease:
    def __init__(self, connection: "_Connection", held: HeldRun, tell: Callable[[], None]) -> None:
        self._start, self._held, self._tell = connection.start, held, tell

    async def append(
        self, position: int, block: bytes, record: bytes | None, due: Due | None
    ) -> None:
        await _result_of(self._start(self._held.append(position, block, record, due)))
        self._tell()

    async def confirm(self) -> None:
        while not self._held.is_certain:
            await _result_of(self._start(self._held.confirm()))

    async def delete(self) -> None:
        await _result_of(self._start(self._held.delete()))

    async def release(self, *, is_last: bool = False) -> None:
        with suppress(StoreFailure):  # Closing the store has released it.
            await _result_of(self._start(self._held.release()))


class _Connection:
    """An event loop in a thread. It connects on first use, and again after a failure."""

    def __init__(self, address: str, lease_seconds: float) -> None:
        self._address, self._lease_seconds = address, lease_seconds
        self._loop = asyncio.SelectorEventLoop()
        self._closing = asyncio.Event()
        self._is_closed = False
        self._opening: asyncio.Task[Runs] | None = None
        self._open: tuple[Broker, Runs, asyncio.Task[None]] | None = None
        self._thread = threading.Thread(target=self._serve, name="flow-store", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            runner.run(self._disconnect())

    def start(self, work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        if self._is_closed:
            work.close()
            raise _closed()
        # A copy of a handler's context would count as its background work.
        return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, self._loop)

    async def with_runs(self, work: Callable[[Runs], Awaitable[_Result]]) -> _Result:
        if self._open and not self._open[0].client.is_closed:
            return await work(self._open[1])
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._connect())
        return await work(await self._opening)

    async def _connect(self) -> Runs:
        await self._disconnect()
        broker = Broker(self._address, ping_seconds=_PING_SECONDS)
        try:
            await broker.open(None)
        except StatusException as error:
            raise StoreFailure(error.status.code, error.status.message) from None
        try:
            runs = await Runs.open(JetStream(broker), self._lease_seconds)
        except BaseException:
            await broker.close()
            raise
        self._open = broker, runs, asyncio.create_task(runs.holders.keep_beating())
        return runs

    async def _disconnect(self) -> None:
        if self._open:
            (broker, runs, beating), self._open = self._open, None
            await asyncio.gather(*(held.release() for held in runs.held.values()))
            beating.cancel()
            await broker.close()

    def close(self) -> None:
        self._is_closed = True
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()


async def _result_of(work: Future[_Result]) -> _Result:
    """The work goes on if its caller is cancelled, so that no write is left half done."""
    waiting = asyncio.wrap_future(work)
    waiting.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([waiting])
    if waiting.cancelled():
        raise _closed()
    return waiting.result()


def _closed() -> StoreFailure:
    return StoreFailure(StatusCode.UNAVAILABLE, "the store was closed")

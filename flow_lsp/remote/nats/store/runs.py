"""The operations of a store over one connection, and the leases that it has."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace
from nats.aio.msg import Msg

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.remote.nats.store.holders import Claim, Holders
from flow_lsp.remote.nats.store.journals import Decisions, Head, Journals, key_of
from flow_lsp.remote.nats.store.queue import Queue
from flow_lsp.remote.nats.store.streams import JetStream, Stream
from flow_lsp.runtime.api.durable import Due, StoreFailure

_RETENTION = "retention"
_POLL_SECONDS = 0.25
_RELEASE_SECONDS = 10
_DECISIONS_SECONDS = 3
"""How often a holder reads its run's decisions unprompted, in case a prompt was lost."""


class Runs:
    def __init__(self, runs: Stream, notices: Stream, beats: Stream) -> None:
        self._stream = runs
        self.journals, self.holders = Journals(runs), Holders(beats)
        self.queue = Queue(notices, self.journals, self.holders)
        self.held: dict[str, HeldRun] = {}
        self._decided = f"{runs.server.broker.service}.store.decided"
        """A subject without a stream, which prompts a holder to read a run's decisions."""

    @classmethod
    async def open(cls, server: JetStream, lease_seconds: float) -> "Runs":
        await server.require()
        # A full stream must refuse new messages, and never drop old ones.
        runs = await server.stream("runs", discard="new")
        notices = await server.stream("queue", max_msgs_per_subject=1)
        age = int(lease_seconds * 10**9)
        beats = await server.stream("leases", max_msgs_per_subject=1, max_age=age)
        opened = cls(runs, notices, beats)
        await opened.holders.answer_pings()
        await server.broker.listen(opened._decided, opened._take_prompt)
        return opened

    async def _take_prompt(self, prompt: Msg) -> None:
        self._expect_decision(prompt.data.decode(errors="replace"))

    def _expect_decision(self, run_id: str) -> None:
        if held := self.held.get(run_id):
            held.prompts += 1

    async def acquire(self, run_id: str) -> "HeldRun | None":
        """It waits for the lease of a process that does not answer to expire."""
        key, holders = key_of(run_id), self.holders
        deadline = asyncio.get_running_loop().time() + 2 * holders.seconds
        while True:
            head = await self.journals.head(key)
            if head.claim and await holders.stands(head.claim, {}):
                is_late = asyncio.get_running_loop().time() > deadline
                if is_late or await holders.is_defended(head.claim):
                    return None
                await asyncio.sleep(_POLL_SECONDS)
            elif held := await self._take(run_id, head):
                self.held[run_id] = held
                return held

    async def _take(self, run_id: str, head: Head) -> "HeldRun | None":
        claim = self.holders.new_claim()
        try:
            await self.holders.renew()
            lapses = self.holders.lapses
            taken = await self.journals.write(key_of(run_id), replace(head, claim=claim))
        except BaseException:
            self.holders.end(claim, may_be_stored=True)
            raise
        if taken is None:
            self.holders.end(claim, may_be_stored=False)
            return None
        return HeldRun(self, run_id, claim, taken, lapses)

    async def is_held(self, run_id: str) -> bool:
        return await self.holders.stands((await self._head(run_id)).claim, {})

    async def _head(self, run_id: str) -> Head:
        """A holder knows it better than a leader that is behind."""
        if held := self.held.get(run_id):
            return held.head
        head = await self.journals.head(key_of(run_id))
        self.queue.note(run_id, head)
        return head

    @contextmanager
    def _reading(self, run_id: str) -> Iterator[str]:
        """After an outage a run stays as if killed, and must not be stored as failed."""
        try:
            yield key_of(run_id)
        except StoreFailure as error:
            if error.status.code is not StatusCode.DATA_LOSS and (held := self.held.get(run_id)):
                held.lose(error)
            raise

    async def record(self, run_id: str) -> bytes | None:
        with self._reading(run_id) as key:
            return await self.journals.record(key, await self._head(run_id))

    async def blocks(self, run_id: str, start: int) -> list[bytes]:
        with self._reading(run_id) as key:
            return await self.journals.blocks(key, await self._head(run_id), start)

    async def decisions(self, run_id: str) -> dict[int, bytes]:
        with self._reading(run_id) as key:
            if held := self.held.get(run_id):
                return dict((await held.decisions()).by_number)
            return (await self.journals.decisions(key, (await self._head(run_id)).origin)).by_number

    async def decide(self, run_id: str, number: int, decision: bytes) -> bool:
        is_first = await self._decide(run_id, number, decision)
        self._expect_decision(run_id)
        await self._stream.server.broker.send(self._decided, run_id.encode())
        return is_first

    async def _decide(self, run_id: str, number: int, decision: bytes) -> bool:
        key, known = key_of(run_id), None
        origin = (await self._head(run_id)).origin
        while origin:
            known = await self.journals.decisions(key, origin, known)
            if number in known.by_number:
                break
            await self.queue.announce(run_id)
            if await self.journals.decide(key, origin, known, number, decision):
                return True
            if (await self.journals.head(key)).origin != origin:
                break  # It was deleted.
        return False

    async def retention(self) -> float | None:
        message = await self._stream.last(_RETENTION)
        return msgspec.json.decode(message.data, type=float | None) if message else None

    async def set_retention(self, seconds: float | None) -> None:
        if seconds != await self.retention():
            await self._stream.add(_RETENTION, msgspec.json.encode(seconds))


class HeldRun:
    def __init__(self, runs: Runs, run_id: str, claim: Claim, head: Head, lapses: int) -> None:
        self._runs, self._id, self._key, self._claim = runs, run_id, key_of(run_id), claim
        self._journals, self._holders = runs.journals, runs.holders
        self.head = head
        self._lapses = lapses
        """Those of its process before the last write that showed it to be the holder."""
        self._decisions = None if head.origin else Decisions()
        self.prompts = 0
        self._last_reading = (0, 0.0)
        """Of the decisions: how many prompts had come before it, and its time."""
        self._is_announced = False
        self._lost: StoreFailure | None = None
        self._writing = asyncio.Lock()

    @property
    def is_certain(self) -> bool:
        """Whether nobody can have taken the run. Any thread may ask."""
        holders = self._holders
        return holders.is_trusted and holders.lapses == self._lapses and not self._lost

    async def confirm(self) -> None:
        async with self._writing:
            while not self.is_certain:
                with self._or_lost():
                    await self._holders.renew()
                    lapses = self._holders.lapses
                    await self._write(self.head)
                    self._lapses = lapses

    async def append(
        self, position: int, block: bytes, record: bytes | None, due: Due | None
    ) -> None:
        async with self._writing:
            with self._or_lost():
                if position != self.head.length:
                    raise self._taken()
                due = self.head.due if record is None else due
                if due is not None and not self._is_announced:
                    await self._runs.queue.announce(self._id)
                    self._is_announced = True
                await self._write(replace(self.head, length=position + 1, due=due), block, record)

    async def delete(self) -> None:
        async with self._writing:
            with self._or_lost():
                origin = self.head.origin
                await self._write(Head(self._claim, seq=self.head.seq))
                self._decisions = Decisions()
                await self._journals.purge(self._key, self.head.seq, origin)

    async def decisions(self) -> Decisions:
        journals, origin = self._journals, self.head.origin
        reading, (prompts, read_at) = (self.prompts, time.monotonic()), self._last_reading
        if self._decisions is None:
            found = await journals.settled_decisions(self._key, origin, Decisions())
        elif prompts == self.prompts and time.monotonic() - read_at < _DECISIONS_SECONDS:
            return self._decisions
        else:
            found = await journals.decisions(self._key, origin, self._decisions)
        if self._decisions is None or found.seq > self._decisions.seq:
            self._decisions = found
        self._last_reading = reading
        return self._decisions

    async def release(self) -> None:
        """If the store does not answer, this process's beats tell that the run is free."""
        with suppress(StoreFailure, TimeoutError):
            async with asyncio.timeout(_RELEASE_SECONDS), self._writing:
                if not self._lost:
                    known = self._decisions or Decisions()
                    await self._runs.queue.free(self._id, self.head, known)
                    self.lose(self._taken(), may_be_stored=False)
        self.lose(self._taken())

    async def _write(
        self, head: Head, block: bytes | None = None, record: bytes | None = None
    ) -> None:
        if (written := await self._journals.write(self._key, head, block, record)) is None:
            raise self._taken()
        self.head = written

    def _taken(self) -> StoreFailure:
        message = f"another process has taken the run {quoted(self._id)} over"
        return StoreFailure(StatusCode.ABORTED, message)

    @contextmanager
    def _or_lost(self) -> Iterator[None]:
        """A write that has failed may still arrive, so no other can follow it."""
        if self._lost:
            raise self._lost
        try:
            yield
        except StoreFailure as error:
            self.lose(error)
            raise

    def lose(self, why: StoreFailure, *, may_be_stored: bool = True) -> None:
        if self._lost is None:
            self._lost = why
            self._holders.end(self._claim, may_be_stored=may_be_stored)
            if self._runs.held.get(self._id) is self:
                del self._runs.held[self._id]

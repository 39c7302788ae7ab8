"""The messages of runs: their journals, with records and leases, and their decisions.

A run's journal is one subject, and each of its messages is added only after the one that its
writer knows as the last. Taking the run is such a message too, so it ends the last holder's writes.
"""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from hashlib import sha256
from secrets import token_bytes
from typing import TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from flow_lsp.base.status import StatusCode
from flow_lsp.remote.nats.store.holders import Claim
from flow_lsp.remote.nats.store.streams import READS_AT_ONCE, Message, NotKept, Stream
from flow_lsp.runtime.api.durable import Due

_Stored = TypeVar("_Stored")

_INDEX = "index"
_MAX_PIECE_BYTES = 2**17
_PAGE_BYTES, _PAGE_BLOCKS = 2**18, 64
_MAX_BOOKMARKS = 4096

_encode = msgspec.msgpack.Encoder().encode


class _Piece(Struct, array_like=True):
    """The end of some bytes. What does not fit in a message is in earlier ones."""

    data: bytes
    previous: int = 0


class Head(Struct, array_like=True, frozen=True):
    """The state of a run, which each message of its journal repeats."""

    claim: Claim | None = None
    origin: int = 0
    """Its message in the index, or 0 if it does not exist. An id that is used again has another."""
    length: int = 0
    """In blocks."""
    record_at: int = 0
    """The message with its record. A message cannot know its own number, so there it is 0."""
    due: Due | None = None
    seq: int = 0
    """Of the message that this was read from, or written as."""


class _Commit(Struct, array_like=True):
    head: Head
    block: _Piece | None = None
    record: _Piece | None = None
    nonce: bytes = field(default_factory=lambda: token_bytes(8))

    def head_at(self, seq: int) -> Head:
        return replace(self.head, seq=seq, record_at=seq if self.record else self.head.record_at)


class _Decided(Struct, array_like=True):
    """Without a decision, it only proves that its writer had read all those before it."""

    number: int = 0
    decision: _Piece | None = None
    previous: int = 0
    """The message of the decision before it."""
    nonce: bytes = field(default_factory=lambda: token_bytes(8))


class Decisions(Struct, frozen=True):
    """A run's decisions, up to the message `seq`."""

    by_number: dict[int, bytes] = {}
    seq: int = 0
    latest: int = 0
    """The message of the last decision."""


def key_of(run_id: str) -> str:
    """An id as one token of a subject."""
    return sha256(run_id.encode()).hexdigest()[:32]


class Journals:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._piece_bytes = min(_MAX_PIECE_BYTES, stream.server.broker.piece_bytes)
        self._bookmarks: OrderedDict[tuple[int, int], int] = OrderedDict()
        """By origin and position: the message after which a reader goes on."""

    def _decoded(self, message: Message, kind: type[_Stored]) -> _Stored:
        try:
            return msgspec.msgpack.decode(message.data, type=kind)
        except msgspec.DecodeError as error:
            raise self._damaged(f"{message.seq} is damaged: {error}") from None

    def _damaged(self, problem: str) -> Exception:
        return self._stream.server.failure(StatusCode.DATA_LOSS, f"its message {problem}")

    async def _at(self, subject: str, seq: int, kind: type[_Stored]) -> _Stored:
        if (message := await self._stream.known(subject, seq - 1)).seq != seq:
            raise self._damaged(f"{seq} is gone")
        return self._decoded(message, kind)

    async def _split(self, key: str, data: bytes) -> _Piece:
        previous, size = 0, self._piece_bytes
        *starts, last = range(0, len(data) or 1, size)
        for start in starts:
            piece = _Piece(data[start : start + size], previous)
            previous = await self._stream.add(f"{key}.pieces", _encode(piece))
        return _Piece(data[last:], previous)

    async def _joined(self, key: str, piece: _Piece) -> bytes:
        parts = [piece.data]
        while piece.previous:
            piece = await self._at(f"{key}.pieces", piece.previous, _Piece)
            parts.append(piece.data)
        return b"".join(reversed(parts))

    # The journal

    async def head(self, key: str) -> Head:
        message = await self._stream.last(f"{key}.journal")
        return self._decoded(message, _Commit).head_at(message.seq) if message else Head()

    async def write(
        self, key: str, head: Head, block: bytes | None = None, record: bytes | None = None
    ) -> Head | None:
        """None if another has written since the message `head.seq`."""
        if record is not None and not head.origin:
            head = replace(head, origin=await self._stream.add(_INDEX, key.encode()))
        commit = _Commit(
            replace(head, seq=0, record_at=head.record_at if record is None else 0),
            None if block is None else await self._split(key, block),
            None if record is None else await self._split(key, record),
        )
        seq = await self._stream.add_after(f"{key}.journal", head.seq, _encode(commit))
        return None if seq is None else commit.head_at(seq)

    async def record(self, key: str, head: Head) -> bytes | None:
        if not head.origin:
            return None
        try:
            commit = await self._at(f"{key}.journal", head.record_at, _Commit)
            return await self._joined(key, commit.record or _Piece(b""))
        except NotKept:
            if (await self.head(key)).origin == head.origin:
                raise
            return None

    async def blocks(self, key: str, head: Head, start: int) -> list[bytes]:
        if start >= head.length:
            return []
        page: list[bytes] = []
        size, after = 0, self._bookmarks.get((head.origin, start))
        position, after = (0, head.origin) if after is None else (start, after)
        while position < min(head.length, start + _PAGE_BLOCKS) and size < _PAGE_BYTES:
            message = await self._stream.known(f"{key}.journal", after)
            commit, after = self._decoded(message, _Commit), message.seq
            if commit.block is None:
                continue
            if (commit.head.origin, commit.head.length) != (head.origin, position := position + 1):
                raise self._damaged(f"before {after} is gone")
            if position > start:
                page.append(await self._joined(key, commit.block))
                size += len(page[-1])
        self._bookmarks[head.origin, position] = after
        self._bookmarks.move_to_end((head.origin, position))
        if len(self._bookmarks) > _MAX_BOOKMARKS:
            self._bookmarks.popitem(last=False)
        return page

    async def records(self, made_before: int | None) -> list[bytes]:
        async def read(entry: Message) -> bytes | None:
            head = await self.head(key := entry.data.decode())
            return await self.record(key, head) if head.origin == entry.seq else None

        found: list[bytes] = []
        async for entries in self._index(made_before):
            found += filter(None, await asyncio.gather(*map(read, entries)))
        return found

    async def _index(self, made_before: int | None) -> AsyncIterator[list[Message]]:
        batch: list[Message] = []
        async for entry in self._stream.walk(_INDEX):
            if made_before is not None and entry.time.timestamp() * 10**9 > made_before:
                break
            batch.append(entry)
            if len(batch) == READS_AT_ONCE:
                yield batch
                batch = []
        yield batch

    async def purge(self, key: str, before: int, origin: int = 0) -> None:
        """One purge with a wildcard would make the server look at the subjects of every run."""
        for part in ("journal", "pieces", *[f"decisions.{origin}"] * bool(origin)):
            await self._stream.purge(f"{key}.{part}", before)
        if origin:
            await self._stream.delete(origin)

    # Decisions

    async def decisions(self, key: str, origin: int, known: Decisions | None = None) -> Decisions:
        """It reads only those that are not `known`."""
        subject, known = f"{key}.decisions.{origin}", known or Decisions()
        message = await self._stream.last(subject) if origin else None
        if message is None or message.seq <= known.seq:
            return known
        entry, found = self._decoded(message, _Decided), dict(known.by_number)
        latest = message.seq if entry.decision else entry.previous
        while True:
            if entry.decision:
                found[entry.number] = await self._joined(key, entry.decision)
            if entry.previous <= known.latest:
                return Decisions(found, message.seq, latest)
            entry = await self._at(subject, entry.previous, _Decided)

    async def decide(
        self, key: str, origin: int, known: Decisions, number: int, decision: bytes
    ) -> bool:
        """False if there is more than is `known`."""
        piece = await self._split(key, decision)
        entry = _encode(_Decided(number, piece, known.latest))
        return bool(await self._stream.add_after(f"{key}.decisions.{origin}", known.seq, entry))

    async def settled_decisions(self, key: str, origin: int, known: Decisions) -> Decisions:
        """All of them, even if a leader that was replaced answers a read.

        Whoever is about to decide now has to start again.
        """
        while origin:
            known = await self.decisions(key, origin, known)
            entry = _encode(_Decided(previous=known.latest))
            if seq := await self._stream.add_after(f"{key}.decisions.{origin}", known.seq, entry):
                return replace(known, seq=seq)
        return known

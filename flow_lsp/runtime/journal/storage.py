"""What a store needs of a database. It keeps bytes, and knows nothing of their meaning.

A run has a record, a journal and decisions. The journal is a list of blocks, each of which is the
entries of one commit. Every method reports trouble as a `StoreFailure`.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol, runtime_checkable

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.runtime.journal.entries import Due, Entry, decode_block


class StoreFailure(StatusException):
    """A failure of the store itself, rather than of the request."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(Status(code, message))


class Lease(Protocol):
    """The right to write one run.

    Once another process has taken the run over, every write fails.
    """

    async def append(
        self, position: int, block: bytes, record: bytes | None, due: Due | None
    ) -> None:
        """Add the block that has this position, from 0, and replace or make the run's record.

        Both are durable on return. If a crash can part them, the block is written first.
        With a record, `due` says when the run is in the queue.
        """

    async def confirm(self) -> None:
        """Fail if another process may have taken the run over.

        This is called before each handler.
        """

    async def delete(self) -> None: ...

    async def release(self, *, is_last: bool = False) -> None:
        """With `is_last`, the run will never be written again."""


@runtime_checkable
class Storage(Protocol):
    async def acquire(self, run_id: str) -> Lease | None:
        """None if another process holds the run. The run need not exist yet."""

    async def is_held(self, run_id: str) -> bool: ...

    async def record(self, run_id: str) -> bytes | None: ...

    async def records(self, made_before: int | None = None) -> list[bytes]:
        """The records of all runs.

        Those made after `made_before`, in nanoseconds, may be left out.
        """

    async def queue(self) -> list[str]:
        """The ids of the runs that are due, from the oldest. Some may be held, or taken by now."""

    def watching(self, run_id: str) -> AbstractContextManager[asyncio.Event]:
        """An event that is set when the run is written or decided. It may miss other processes."""

    async def blocks(self, run_id: str, start: int) -> list[bytes]:
        """Some blocks in order, from this position. The list is empty only at the end."""

    async def decide(self, run_id: str, number: int, decision: bytes) -> bool:
        """Needs no lease. The first decision under a number stays, and a later one gives False."""

    async def decisions(self, run_id: str) -> dict[int, bytes]: ...

    async def retention(self) -> float | None:
        """The seconds for which a run is kept once it has succeeded or was cancelled."""

    async def set_retention(self, seconds: float | None) -> None: ...

    async def close(self) -> None: ...


class Watchers:
    """The events of a storage's `watching`, by run."""

    def __init__(self) -> None:
        self._by_run: dict[str, dict[asyncio.Event, asyncio.AbstractEventLoop]] = {}

    @contextmanager
    def watching(self, run_id: str) -> Iterator[asyncio.Event]:
        events, event = self._by_run.setdefault(run_id, {}), asyncio.Event()
        events[event] = asyncio.get_running_loop()
        try:
            yield event
        finally:
            del events[event]
            if not events:
                del self._by_run[run_id]

    def tell(self, run_id: str) -> None:
        for event, loop in list(self._by_run.get(run_id, {}).items()):
            loop.call_soon_threadsafe(event.set)


class Reader:
    """Reads a journal in order. Each iteration goes on from the last, as far as is written."""

    def __init__(self, storage: Storage, run_id: str) -> None:
        self._storage, self._run_id = storage, run_id
        self.blocks = 0
        self.entries = 0

    async def __aiter__(self) -> AsyncIterator[tuple[int, Entry]]:
        while blocks := await self._storage.blocks(self._run_id, self.blocks):
            for block in blocks:
                try:
                    entries = decode_block(block)
                except ValueError as error:
                    message = f"the journal of the run {self._run_id!r} is damaged: {error}"
                    raise StoreFailure(StatusCode.DATA_LOSS, message) from None
                self.blocks += 1
                for entry in entries:
                    self.entries += 1
                    yield self.entries - 1, entry

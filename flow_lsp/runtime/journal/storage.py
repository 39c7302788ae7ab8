"""What a store needs of a database. It keeps bytes, and knows nothing of their meaning.

A run has a record, a journal and decisions. The journal is a list of blocks, each of which is the
entries of one commit. Every method reports trouble as a `StatusException`.
"""

from collections.abc import AsyncIterator
from typing import Protocol, runtime_checkable

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.runtime.journal.entries import Entry, decode_block


class Lease(Protocol):
    """The right to write one run. Once another has taken the run over, every write fails."""

    async def append(self, position: int, block: bytes, record: bytes | None) -> None:
        """Add the block that has this position, from 0, and replace or make the run's record.

        Both are durable on return. If a crash can part them, the block is written first.
        """

    async def delete(self) -> None: ...

    async def release(self, *, is_last: bool = False) -> None:
        """With `is_last`, the run will never be written again."""


@runtime_checkable
class Storage(Protocol):
    async def acquire(self, run_id: str) -> Lease | None:
        """None if another has the run. The run need not exist yet."""

    async def is_held(self, run_id: str) -> bool: ...

    async def record(self, run_id: str) -> bytes | None: ...

    async def records(self) -> list[bytes]: ...

    async def blocks(self, run_id: str, start: int) -> list[bytes]:
        """Some blocks in order, from this position. The list is empty only at the end."""

    async def decide(self, run_id: str, number: int, decision: bytes) -> bool:
        """Needs no lease. The first decision under a number stays, and a later one gives False."""

    async def decisions(self, run_id: str) -> dict[int, bytes]: ...

    async def retention(self) -> float | None:
        """The seconds for which a run is kept once it has succeeded or was cancelled."""

    async def set_retention(self, seconds: float | None) -> None: ...

    async def close(self) -> None: ...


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
                    raise failure(StatusCode.DATA_LOSS, message) from None
                self.blocks += 1
                for entry in entries:
                    self.entries += 1
                    yield self.entries - 1, entry

"""Writes one run's journal, with all the entries that are ready in one commit."""

import asyncio
from contextlib import suppress
from inspect import isawaitable
from typing import TypeVar

from flow_lsp.base.status import StatusException
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.journal.entries import Entry, Record, encode
from flow_lsp.runtime.journal.storage import Lease, Reader
from flow_lsp.runtime.journal.stored_values import StoredValues
from flow_lsp.runtime.journal.summary import JournalSummary
from flow_lsp.runtime.scheduling.handler_tasks import Callback
from flow_lsp.runtime.values.times import now

_Item = TypeVar("_Item")

_LAZY_SECONDS = 0.02
"""How long an entry from `note` waits to share a commit, before it is written alone."""


class Log:
    """The writer of a journal, shared by a run and its nested runs.

    Without a lease it writes nothing.
    """

    def __init__(
        self,
        run: BaseRun,
        record: Record,
        summary: JournalSummary,
        lease: Lease | None = None,
        read: Reader | None = None,
        values: StoredValues | None = None,
    ) -> None:
        self.run, self.record, self.summary = run, record, summary
        self.values = values or StoredValues(record.seed, run.activation.headers, lambda: run.types)
        self.streaming: set[object] = set()
        """The calls that have passed values on and have not ended."""
        self.keys_in_doubt: set[str] = set()
        """The idempotency keys of the `once` calls that started in an earlier attempt."""
        self.failure: FlowFailure | None = None
        """Why the run has to stop, whatever its flow does."""
        self.has_record_changed = False
        self._lease = lease
        self._blocks, self._entries = (read.blocks, read.entries) if read else (0, 0)
        self._pending: list[Entry] = []
        self._writing = asyncio.Lock()
        self._broken: FlowFailure | None = None
        self._lazy: asyncio.Task[None] | None = None
        run.handler_wrappers = (*run.handler_wrappers, self._fenced)

    def add(self, entry: Entry) -> int:
        """Returns the entry's number.

        Nothing may depend on the entry until `commit` has returned.
        """
        self._pending.append(entry)
        self._entries += 1
        return self._entries - 1

    def note(self, entry: Entry) -> None:
        """Add an entry that nothing waits for."""
        self.add(entry)
        self._schedule_commit()

    def note_record(self) -> None:
        """Have the changed `record` written soon."""
        self.has_record_changed = True
        self._schedule_commit()

    def _schedule_commit(self) -> None:
        if self._lazy is None and self._lease:
            self._lazy = asyncio.create_task(self._commit_soon())

    async def _commit_soon(self) -> None:
        await asyncio.sleep(_LAZY_SECONDS)
        self._lazy = None
        with suppress(FlowFailure):
            await self.commit()

    async def commit_shielded(self) -> None:
        """Commit, and finish the write even if the calling task is cancelled."""
        writing = asyncio.ensure_future(self.commit())
        writing.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(writing)

    async def commit(self) -> None:
        """Write the pending entries.

        After one failure all commits fail, so the journal has no gap.
        """
        async with self._writing:
            if self._broken:
                raise self._broken
            if not (self._lease and (self._pending or self.has_record_changed)):
                return
            block, record = encode(self._pending), None
            if self.has_record_changed:
                self.record.updated = now().nanoseconds
                record = encode(self.record)
            self._pending, self.has_record_changed = [], False
            self._blocks += 1
            try:
                await self._lease.append(self._blocks - 1, block, record, self.record.due)
            except StatusException as error:
                raise self._break(error) from None

    async def confirm_lease(self) -> None:
        if self._broken:
            raise self._broken
        try:
            if self._lease:
                await self._lease.confirm()
        except StatusException as error:
            raise self._break(error) from None

    def _fenced(self, handler: Callback[_Item], activation: BaseActivation) -> Callback[_Item]:
        """Confirm the lease before a handler starts, since another process may have the run."""

        async def start(action: _Item) -> None:
            await self.confirm_lease()
            if isawaitable(result := handler(action)):
                await result

        return start

    def _break(self, error: StatusException) -> FlowFailure:
        self._broken = self._broken or FlowFailure(error.status, fatal=True)
        self.stop(self._broken)
        return self._broken

    def stop(self, failure: FlowFailure) -> None:
        self.failure = self.failure or failure
        self.run.stop(failure)

    def close(self) -> None:
        self._lease = None
        if self._lazy:
            self._lazy.cancel()

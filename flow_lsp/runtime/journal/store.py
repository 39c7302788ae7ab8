"""`Store`: the durable runs of a database, and what can be done to them without running them."""

from __future__ import annotations

import asyncio
import os
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Any

from msgspec import UNSET, UnsetType, json

from flow_lsp.base.plugins import storage_openers
from flow_lsp.base.status import Status, StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.inputs import checked_outputs
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.entries import CANCELLATION, Record, encode
from flow_lsp.runtime.journal.pending_approvals import cancelled_by
from flow_lsp.runtime.journal.storage import Lease, Reader, Storage, StoreFailure
from flow_lsp.runtime.journal.stored_runs import (
    StoredApproval,
    StoredDecision,
    StoredEvent,
    StoredRun,
)
from flow_lsp.runtime.journal.stored_values import StoredValues
from flow_lsp.runtime.limits import Timeout, seconds_of
from flow_lsp.runtime.values.sizes import size_of
from flow_lsp.runtime.values.times import now
from flow_lsp.schema.json_schema.reader import read_type

_LONGEST_ID = 200
_POLL_SECONDS = 0.05
_FOLLOW_SECONDS = 0.5
_PRUNE_SECONDS = 3600
_CANCEL_SECONDS = 2
_ENDED = ("succeeded", "failed", "cancelled")


def check_run_id(run_id: object) -> None:
    if not (isinstance(run_id, str) and 0 < len(run_id) <= _LONGEST_ID and run_id.isprintable()):
        raise invalid(f"a run's id is 1 to {_LONGEST_ID} printable characters, not {run_id!r}")


def is_address(store: str) -> bool:
    """Also one that was mistyped, or made a `Path`, so that no file is named after a credential."""
    return "://" in store or store.startswith(("nats:", "tls:"))


def _storage_at(address: str) -> Storage:
    for opener in storage_openers:
        if isinstance(storage := opener(address), Storage):
            return storage
    # The address is not repeated, since it may hold a credential.
    raise invalid("a store is a file, or an address that is written as `nats://HOST:PORT`")


def held_elsewhere(run_id: str) -> StatusException:
    return failure(StatusCode.ABORTED, f"another process has the run {quoted(run_id)} now")


def read_record(data: bytes) -> Record:
    try:
        return entries.decode_record(data)
    except ValueError as error:
        raise StoreFailure(StatusCode.DATA_LOSS, f"a run's record is damaged: {error}") from None


class Store:
    """Keeps durable runs in a SQLite file, or at a `nats://` address. It is made on first use.

    `retention` is kept in the store: how long a run is kept once it has succeeded or was
    cancelled. None keeps it for ever, as a new store does.
    """

    def __init__(
        self, path: str | os.PathLike[str] | Storage, *, retention: Timeout | UnsetType = UNSET
    ) -> None:
        if isinstance(path, str | os.PathLike) and is_address(os.fspath(path)):
            path = _storage_at(os.fspath(path))
        elif isinstance(path, str | os.PathLike):
            from flow_lsp.runtime.journal.sqlite import SqliteStorage

            path = SqliteStorage(path)
        elif not isinstance(path, Storage):
            raise invalid(f"a store needs the path of its file or a NATS address, not {path!r}")
        self.storage: Storage = path
        if retention is not UNSET and not seconds_of(retention) > 0:
            raise invalid("`retention` must be longer than 0")
        self._retention = retention
        self._pruned_at: int | None = None

    async def prune(self) -> None:
        """Store the retention, and delete the runs that are past it, at most once an hour."""
        moment = now().nanoseconds
        if self._pruned_at is not None and moment - self._pruned_at < _PRUNE_SECONDS * 10**9:
            return
        self._pruned_at = moment
        if (given := self._retention) is not UNSET:
            await self.storage.set_retention(None if given is None else seconds_of(given))
            self._retention = UNSET
        if (seconds := await self.storage.retention()) is None:
            return
        oldest = moment - int(seconds * 10**9)
        for record in map(read_record, await self.storage.records(oldest)):
            if record.updated < oldest and record.state in ("succeeded", "cancelled"):
                with suppress(StatusException):  # Another process has it, or has deleted it.
                    await self.delete(record.id)

    async def close(self) -> None:
        await self.storage.close()

    # Reading

    async def runs(self, *, owner: str | None = None) -> list[StoredRun]:
        """From the oldest to the newest."""
        records = sorted(map(read_record, await self.storage.records()), key=lambda r: r.created)
        return [await self._described(each) for each in records if owner in (None, each.owner)]

    async def get(self, run_id: str) -> StoredRun:
        return await self._described(await self._record(run_id))

    async def inputs(
        self, run_id: str, headers: Mapping[str, bytes] | None = None
    ) -> dict[str, Any]:
        """In the form that `invoke` takes. Secrets are stars, unless `headers` are given."""
        is_stream = (await self._record(run_id)).inputs
        return {
            name: values if is_stream[name] else (values or [None])[-1]
            for name, values in (await input_values(self, run_id, headers)).items()
        }

    async def launch(self, run_id: str, headers: Mapping[str, bytes]) -> dict[str, Any]:
        """What the host noted in `RunOptions.launch`."""
        record = await self._record(run_id)
        values = StoredValues(record.seed, headers)
        return values.decode(record.launch)[0] if record.launch else {}

    async def outputs(self, run_id: str, *, max_bytes: float = inf) -> dict[str, Value]:
        """What the run has written so far, in the form that `invoke` gives."""
        record, size = await self._record(run_id), 0
        found: dict[str, list[Value]] = defaultdict(list)
        async for name, batch in final_outputs(self.storage, record, StoredValues(record.seed)):
            if max_bytes < inf and (size := size + size_of(batch)) > max_bytes:
                raise failure(StatusCode.OUT_OF_RANGE, f"the outputs are over {max_bytes:,} bytes")
            found[name] += batch
        return {
            name: found[name] if is_stream else (found[name] or [None])[-1]
            for name, is_stream in record.outputs.items()
        }

    async def follow(
        self, run_id: str, after: int = 0
    ) -> AsyncGenerator[StoredEvent | StoredRun, None]:
        """The outputs after this event number, in order, and the run each time that it changes.

        The first `StoredRun` comes after the outputs so far. One that has ended is the last item.
        """
        reader, last = Reader(self.storage, run_id), None
        with self.storage.watching(run_id) as changed:
            while True:
                changed.clear()
                record = await self._record(run_id)
                async for event in _events(reader, StoredValues(record.seed), after):
                    yield event
                if (run := await self._described(record)) != last:
                    yield (last := run)
                if record.state in _ENDED:
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _FOLLOW_SECONDS)

    async def _acquire(self, run_id: str) -> Lease:
        if (lease := await self.storage.acquire(run_id)) is None:
            raise held_elsewhere(run_id)
        return lease

    async def _record(self, run_id: str) -> Record:
        check_run_id(run_id)
        if (data := await self.storage.record(run_id)) is None:
            raise failure(StatusCode.NOT_FOUND, f"the store has no run {quoted(run_id)}")
        return read_record(data)

    async def _described(self, record: Record) -> StoredRun:
        values = StoredValues(record.seed)
        stored = sorted((await self.storage.decisions(record.id)).items())
        decided = {number: entries.decode_decision(data) for number, data in stored}
        approvals = [
            StoredApproval(
                r.number, r.step, r.action, values.decode(r.arguments)[0], r.in_doubt, _time(r.at)
            )
            for r in record.requests
            if r.number not in decided
        ]
        decisions = [
            StoredDecision(n, d.verdict, d.by, d.reason, _time(d.at)) for n, d in decided.items()
        ]
        status = Status() if record.state == "succeeded" else None
        is_active = record.state == "running" and await self.storage.is_held(record.id)
        times_out = record.times_out if record.state == "waiting" else None
        is_due = record.due is not None and record.due.is_met(len(decided), now().nanoseconds)
        return StoredRun(
            record.id,
            record.flow,
            record.owner,
            record.state,
            is_active,
            values.failure(record.failure).status if record.failure else status,
            approvals,
            decisions,
            _time(record.created),
            _time(record.updated),
            record.submission is not None,
            is_due and not is_active,
            record.submission.credentials if record.submission else [],
            None if times_out is None else _time(times_out),
        )

    # Deciding

    async def approve(
        self, run_id: str, approval: int | None = None, *, by: str = "", reason: str = ""
    ) -> int:
        """Let a call start, or start again. Gives the approval's number, as the next two do."""
        request = await self._request(await self._record(run_id), approval)
        return await self._decide(run_id, request.number, "approved", by, reason)

    async def deny(
        self, run_id: str, approval: int | None = None, *, by: str = "", reason: str = ""
    ) -> int:
        """Fail a call with `PERMISSION_DENIED`."""
        request = await self._request(await self._record(run_id), approval)
        return await self._decide(run_id, request.number, "denied", by, reason)

    async def settle(
        self,
        run_id: str,
        outputs: Mapping[str, Value],
        approval: int | None = None,
        *,
        by: str = "",
        reason: str = "",
    ) -> int:
        """Record a call that is in doubt as done, with these outputs. A stream takes a list."""
        record = await self._record(run_id)
        request = await self._request(record, approval)
        if not request.in_doubt:
            message = f"{quoted(request.step)} has not started, so approve it or deny it"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        written = {}
        for name, given in outputs.items():
            if name not in request.outputs:
                known = listed(request.outputs) or "none"
                raise invalid(
                    f"{quoted(request.action)} has no output {quoted(name)}; it has {known}"
                )
            is_several = request.outputs[name].is_stream and isinstance(given, list)
            written[name] = given if is_several else [given]
        # The run checks them again, with the host's classes. A slip is refused before it is stored.
        types = {name: read_type(json.decode(request.outputs[name].schema)) for name in written}
        checked_outputs(request.action, types, written, {})
        data = StoredValues(record.seed, {}).encode([written])
        return await self._decide(run_id, request.number, "settled", by, reason, data)

    async def _request(self, record: Record, number: int | None) -> entries.Request:
        run, decided = f"the run {quoted(record.id)}", await self.storage.decisions(record.id)
        waiting = {each.number: each for each in record.requests if each.number not in decided}
        numbers = ", ".join(map(str, waiting))
        if record.state in _ENDED or CANCELLATION in decided:
            problem = f"{run} has ended, so nothing of it can be decided"
        elif number is not None and number in waiting:
            return waiting[number]
        elif number is None and len(waiting) == 1:
            return next(iter(waiting.values()))
        elif number and number in decided:
            problem = f"approval {number} of {run} has been decided"
        elif number is not None:
            raise failure(StatusCode.NOT_FOUND, f"no approval {number} waits in {run}")
        elif waiting:
            raise invalid(f"{run} waits for the approvals {numbers}; say which one you mean")
        elif record.state == "running" and not await self.storage.is_held(record.id):
            problem = f"{run} was interrupted; resume it, and it asks about any call in doubt"
        else:
            problem = f"{run} waits for no approval"
        raise failure(StatusCode.FAILED_PRECONDITION, problem)

    async def _decide(
        self, run_id: str, number: int, verdict: Any, by: str, reason: str, outputs: bytes = b""
    ) -> int:
        decision = entries.Decision(verdict, _text(by), _text(reason), now().nanoseconds, outputs)
        if not await self.storage.decide(run_id, number, encode(decision)) and number:
            message = f"approval {number} of the run {quoted(run_id)} has been decided"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        return number

    async def cancel(self, run_id: str, *, by: str = "", reason: str = "") -> None:
        """End a run for good. A process that has it stops it within a second."""
        if (await self._record(run_id)).state == "succeeded":
            message = f"the run {quoted(run_id)} has succeeded, so it cannot be cancelled"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        await self._decide(run_id, CANCELLATION, "cancelled", by, reason)
        # A process that has the run may store it as waiting before it sees the decision.
        deadline = time.monotonic() + _CANCEL_SECONDS
        while (lease := await self.storage.acquire(run_id)) is None:
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(_POLL_SECONDS)
        try:
            record = await self._record(run_id)
            if record.state not in ("succeeded", "cancelled"):
                decision = entries.decode_decision((await self.storage.decisions(run_id))[0])
                ending = failed(StatusCode.CANCELLED, cancelled_by(decision))
                record.failure = StoredValues(record.seed).stored_failure(ending)
                record.state, record.requests, record.updated = "cancelled", [], decision.at
                await _rewrite(self.storage, lease, record)
        finally:
            await lease.release(is_last=True)

    async def requeue(self, run_id: str) -> None:
        """Put a submitted run that has failed back in the queue, to be mended."""
        if (await self.get(run_id)).is_queued:
            return
        lease = await self._acquire(run_id)
        try:
            record = await self._record(run_id)
            if not (record.submission and record.state == "failed"):
                state = f"is `{record.state}`" if record.submission else "was not submitted"
                message = f"the run {quoted(run_id)} {state}, so it cannot be queued again"
                raise failure(StatusCode.FAILED_PRECONDITION, message)
            record.state, record.failure, record.updated = "running", None, now().nanoseconds
            await _rewrite(self.storage, lease, record)
        finally:
            await lease.release()

    async def delete(self, run_id: str) -> None:
        """Forget a run. Its id is then free, and a run under it starts from the beginning."""
        await self._record(run_id)
        lease = await self._acquire(run_id)
        try:
            await lease.delete()
        finally:
            await lease.release(is_last=True)


class QueueView(Store):
    """A store as a supervisor runs it: a run starts only if it is still in the queue.

    Another supervisor may have ended it meanwhile, and starting a run that has failed mends it.
    """

    def __init__(self, store: Store) -> None:
        super().__init__(store.storage)
        self._store = store

    async def prune(self) -> None:
        await self._store.prune()

    async def _acquire(self, run_id: str) -> Lease:
        lease = await super()._acquire(run_id)
        try:
            data = await self.storage.record(run_id)
            if data is None or read_record(data).due is None:
                raise failure(StatusCode.ABORTED, f"the run {quoted(run_id)} has left the queue")
        except BaseException:
            await lease.release()
            raise
        return lease


async def fail_unstarted(
    store: Store, run: StoredRun, status: Status, headers: Mapping[str, bytes]
) -> None:
    """End a run that could not be taken from the queue, unless it has changed since it was read."""
    if lease := await store.storage.acquire(run.id):
        try:
            record = await store._record(run.id)
            if _time(record.updated) == run.updated_at and record.state not in _ENDED:
                values = StoredValues(record.seed, headers)
                record.failure = values.stored_failure(FlowFailure(status))
                record.state, record.requests, record.updated = "failed", [], now().nanoseconds
                await _rewrite(store.storage, lease, record)
        finally:
            await lease.release()


async def _rewrite(storage: Storage, lease: Lease, record: Record) -> None:
    length = 0
    while blocks := await storage.blocks(record.id, length):
        length += len(blocks)
    await lease.append(length, encode([]), encode(record), record.due)


async def _events(reader: Reader, values: StoredValues, after: int) -> AsyncIterator[StoredEvent]:
    async for _, entry in reader:
        if isinstance(entry, entries.Retracted) and entry.event > after:
            yield StoredEvent(entry.event, entry.port, keep=entry.keep)
        elif isinstance(entry, entries.Output) and entry.event + entry.count > after + 1:
            for number, value in enumerate(values.decode(entry.data), entry.event):
                if number > after:
                    yield StoredEvent(number, entry.port, value)


async def input_values(
    store: Store, run_id: str, headers: Mapping[str, bytes] | None
) -> dict[str, list[Value]]:
    record = await store._record(run_id)
    [block, *_] = await store.storage.blocks(run_id, 0)
    begun = entries.decode_block(block)[0]
    assert isinstance(begun, entries.Begun)
    inputs: dict[str, list[Value]] = StoredValues(record.seed, headers).decode(begun.inputs)[0]
    return inputs


async def submitted_headers(store: Store, run_id: str) -> dict[str, bytes]:
    """Those that a run was submitted with, apart from its credentials."""
    record = await store._record(run_id)
    values, submission = StoredValues(record.seed, {}), record.submission
    return values.decode(submission.headers)[0] if submission else {}


async def shown_outputs(store: Store, run_id: str) -> AsyncIterator[tuple[str, list[Value]]]:
    """As `Store.outputs`, in batches and in the order in which they were written."""
    record = await store._record(run_id)
    async for batch in final_outputs(store.storage, record, StoredValues(record.seed)):
        yield batch


async def final_outputs(
    storage: Storage, record: Record, values: StoredValues
) -> AsyncIterator[tuple[str, list[Value]]]:
    """Batches of the outputs, less the values that were retracted."""
    retractions = [
        entry
        async for _, entry in Reader(storage, record.id)
        if isinstance(entry, entries.Retracted)
    ]
    counts: Counter[str] = Counter()
    async for _, entry in Reader(storage, record.id):
        if isinstance(entry, entries.Output):
            later = (r.keep for r in retractions if r.port == entry.port and r.event > entry.event)
            room = min(later, default=counts[entry.port] + entry.count) - counts[entry.port]
            if room > 0 and (batch := values.decode(entry.data, needs_secrets=False)[:room]):
                counts[entry.port] += len(batch)
                yield entry.port, batch


def _time(nanoseconds: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=nanoseconds // 1000)


def _text(given: str) -> str:
    return str(given).encode(errors="replace").decode()

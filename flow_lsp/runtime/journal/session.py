"""One process's turn at a durable run: it takes the run, replays it, goes on and stores its end."""

import asyncio
from collections.abc import AsyncIterable, Callable, Coroutine, Mapping
from copy import copy
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import counted, quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.costs import Budget
from flow_lsp.runtime.execution.events import CallReset, Logged
from flow_lsp.runtime.execution.journaling import ExternalSignal
from flow_lsp.runtime.failures import FlowFailure, RunWaiting, as_failure
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.beginning import digest_of, first_entry, new_record, require_same_run
from flow_lsp.runtime.journal.call_paths import CallId, title_of
from flow_lsp.runtime.journal.calls import Call, has_effect
from flow_lsp.runtime.journal.digests import Match
from flow_lsp.runtime.journal.entries import CANCELLATION, Entry, Record
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.narration import Narrator
from flow_lsp.runtime.journal.outputs import OutputRecorder
from flow_lsp.runtime.journal.pending_approvals import PendingApprovals, cancelled_by
from flow_lsp.runtime.journal.storage import Lease, Reader
from flow_lsp.runtime.journal.store import Store, final_outputs, read_record
from flow_lsp.runtime.journal.stored_values import LenientValues, StoredValues
from flow_lsp.runtime.journal.summary import JournalSummary
from flow_lsp.runtime.journal.timeline import Timeline
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.values.times import now

DryRunFactory: TypeAlias = Callable[[], tuple[BaseRun, Waiting[None]]]
"""Makes a second run of the same flow and inputs, without listeners, and that run's work."""

_MAX_DRY_RUNS = 8
_counted_in: WeakKeyDictionary[Budget, set[str]] = WeakKeyDictionary()
"""For each budget, the seeds of the runs that it has counted, so that none is added twice."""


class LenientStore(Store):
    """A store that the user did not ask for. Its runs must work as they would without a journal.

    Only a run that can be durable and may ask for an approval is stored. One that is resumed
    tells its listeners of all that it had done, so that its trace and its cost are whole.
    """


class _RunTimeline(Timeline):
    def __init__(
        self,
        log: Log,
        approvals: PendingApprovals,
        history: AsyncIterable[tuple[int, Entry]] | None,
    ) -> None:
        super().__init__(log.run, log, approvals, history, log.record.began)
        self._outputs = OutputRecorder(log)
        if history is None:
            self._outputs.go_live()

    def on_other_entry(self, entry: Entry) -> None:
        if isinstance(entry, entries.Output | entries.Retracted):
            self._outputs.replay(entry)

    def on_replayed(self) -> bool:
        self._outputs.go_live()
        return True

    def on_waiting(self) -> None:
        self.approvals.is_closed = True
        record = self.log.record
        record.decided, record.times_out = len(self.approvals.decisions), self.first_timeout()
        approvals = counted(len(record.requests), "approval")
        message = f"the run {quoted(record.id)} is stored, and waits for {approvals}"
        self.log.stop(RunWaiting(record.id, message))


class _DryRun(Timeline):
    """A replay that only finds out whether every call gets the same inputs as before."""

    has_passed = False

    def must_meet(self, entry: entries.Step) -> bool:
        return has_effect(entry) or isinstance(entry, entries.Started)

    def accepts(self, call: Call, entry: entries.Started) -> bool:
        return call.inputs.match(entry.inputs) is Match.SAME

    def on_replayed(self) -> bool:
        self.has_passed = True
        self.run.cancel()
        return False


class Session:
    def __init__(
        self,
        run: BaseRun,
        store: Store,
        run_id: str,
        inputs: Mapping[str, list[Value]],
        new_dry_run: DryRunFactory,
        owner: str,
        launch: Mapping[str, Value],
        setup: Callable[[StoredValues], entries.Setup],
    ) -> None:
        self._setup, self._is_lenient = setup, isinstance(store, LenientStore)
        self._run, self._store, self._storage, self._id = run, store, store.storage, run_id
        self._inputs = inputs
        self._new_dry_run, self._owner, self._launch = new_dry_run, owner, dict(launch)
        self._lease: Lease | None = None
        self._timeline: Timeline | None = None
        self._watching: asyncio.Task[None] | None = None
        self._is_final = False

    def around(self, work: Waiting[None]) -> Waiting[None]:
        outcome: FlowFailure | None = None
        try:
            yield from self._wait_for(self._open())
            if self._timeline:
                yield from self._timeline.around(work)
        except Exception as error:
            outcome = as_failure(error)
        try:
            yield from self._wait_for(self._close(outcome), is_interruptible=False)
        except FlowFailure as problem:
            # A run that could not be stored must not be reported as waiting.
            outcome = problem if outcome is None or isinstance(outcome, RunWaiting) else outcome
        if outcome:
            raise outcome

    def _wait_for(
        self, work: Coroutine[Any, Any, None], *, is_interruptible: bool = True
    ) -> Waiting[None]:
        """Wait for a coroutine.

        It always runs to its end, so that no write or lease is left half done.
        """
        scheduler, signal, interruption = self._run.scheduler, ExternalSignal(), None
        task = scheduler.loop.create_task(work)
        task.add_done_callback(lambda _: signal.wake())
        while not task.done():
            try:
                yield scheduler.park(signal)
            except FlowFailure as error:
                interruption = error
        if not task.cancelled() and (problem := task.exception()):
            raise as_failure(problem)
        if interruption and is_interruptible:
            raise interruption

    # Opening

    async def _open(self) -> None:
        await self._store.prune()
        self._lease = await self._store._acquire(self._id)
        if (stored := await self._storage.record(self._id)) is None:
            await self._begin()
            return
        record = read_record(stored)
        self._is_final = record.is_final
        self._require_same_run(record)
        if record.state == "succeeded":
            await self._give_stored_outputs(record)
        elif data := (await self._storage.decisions(self._id)).get(CANCELLATION):
            raise failure(StatusCode.CANCELLED, cancelled_by(entries.decode_decision(data)))
        else:
            await self._resume(record)

    async def _begin(self) -> None:
        record = new_record(self._id, self._run.activation.schema, self._owner)
        log = Log(self._run, record, JournalSummary({}), self._lease, None, self._values(record))
        log.add(first_entry(record, log.values, self._inputs))
        await self._start(log, None)

    def _values(self, record: Record) -> StoredValues:
        kind = LenientValues if self._is_lenient else StoredValues
        return kind(record.seed, self._run.activation.headers, lambda: self._run.types)

    def _require_same_run(self, record: Record) -> None:
        activation, values = self._run.activation, self._values(record)
        has_same_inputs = record.inputs_digest == digest_of(values, self._inputs)
        require_same_run(record, activation.schema.name, self._owner, has_same_inputs)

    async def _give_stored_outputs(self, record: Record) -> None:
        run, values = self._run, self._values(record)
        values.expect_outputs(run.activation.schema)
        self._count_spending(record, (await self._summarize(record))[0])
        async for name, batch in final_outputs(self._storage, record, values):
            if channel := run.activation.outputs.get(name):
                channel.extend(batch)
                while channel.written > channel.checkpoint and channel.is_full():
                    await asyncio.sleep(0.001)
                    if run.is_cancelled:
                        return

    async def _summarize(self, record: Record) -> tuple[JournalSummary, Reader]:
        summary = JournalSummary(dict(record.voided))
        async for number, entry in (reader := Reader(self._storage, self._id)):
            summary.add(number, entry)
        return summary, reader

    async def _resume(self, record: Record) -> None:
        record.voided |= dict.fromkeys(record.causes, now().nanoseconds)
        record.state, record.failure, record.causes = "running", None, []
        if record.submission and record.started is None:
            record.started = now().nanoseconds
        record.outputs = {n: not p.unary for n, p in self._run.activation.schema.outputs.items()}
        summary, reader = await self._summarize(record)
        log = Log(self._run, record, summary, self._lease, reader, self._values(record))
        for (scope, path), since in (await self._unused_streams(record, summary)).items():
            reset = entries.Reset(scope, path, since)
            summary.add(log.add(reset), reset)
            self._tell_of_reset(title_of(scope, path))
        await self._start(log, Reader(self._storage, self._id))

    def _tell_of_reset(self, title: str) -> None:
        self._run.emit(CallReset(title))
        message = f"{quoted(title)} starts afresh, so what it had streamed no longer counts"
        self._run.log(Logged("warning", message, self._run.activation.schema.name, None))

    async def _start(self, log: Log, history: Reader | None) -> None:
        if self._launch:
            log.record.launch = log.values.encode([self._launch])
        if (setup := self._setup(log.values)) != log.summary.setup:
            log.add(setup)
        log.has_record_changed = True
        await log.commit()
        approvals = PendingApprovals(log, self._storage)
        if history:
            await approvals.refresh()
        self._count_spending(log.record, log.summary)
        log.record.requests = []
        self._watching = asyncio.create_task(approvals.watch())
        self._timeline = _RunTimeline(log, approvals, history)
        if history and self._is_lenient:
            self._timeline.narrator = Narrator(log, approvals, log.summary.unfinished)

    def _count_spending(self, record: Record, summary: JournalSummary) -> None:
        for budget in self._run.budgets:
            if record.seed not in (seeds := _counted_in.setdefault(budget, set())):
                seeds.add(record.seed)
                budget.spent += summary.usage

    async def _unused_streams(self, record: Record, summary: JournalSummary) -> dict[CallId, int]:
        """For each interrupted call, the entry from which its streamed values can be discarded."""
        unused: dict[CallId, int] = {}
        maybe_unused: dict[CallId, int] = {}
        for call, streamed in summary.streamed.items():
            scope, path = call
            # A nested run's values went only to its handler, which starts again too.
            if streamed.first > summary.last_use or (scope and not path):
                unused[call] = streamed.first
                continue
            if streamed.last > summary.last_use:
                unused[call] = summary.last_use + 1
            if not scope:
                maybe_unused[call] = streamed.first
        if maybe_unused and await self._passes_dry_run(record, summary, unused | maybe_unused):
            return unused | maybe_unused
        for call in list(maybe_unused)[:_MAX_DRY_RUNS] if len(maybe_unused) > 1 else ():
            trial = unused | {call: maybe_unused[call]}
            if await self._passes_dry_run(record, summary, trial):
                unused = trial
        return unused

    async def _passes_dry_run(
        self, record: Record, summary: JournalSummary, resets: dict[CallId, int]
    ) -> bool:
        summary = copy(summary)
        summary.resets = {call: ranges.copy() for call, ranges in summary.resets.items()}
        for call, since in resets.items():
            summary.resets.setdefault(call, []).append(range(since, 2**62))
        run, work = self._new_dry_run()
        log = Log(run, record, summary)
        history = Reader(self._storage, self._id)
        dry_run = _DryRun(run, log, PendingApprovals(log, self._storage), history, record.began)
        run.start(work)
        await run.over()
        return dry_run.has_passed

    # Closing

    async def _close(self, outcome: FlowFailure | None) -> None:
        try:
            if self._timeline:
                await self._store_end(self._timeline, outcome)
        finally:
            if self._watching:
                self._watching.cancel()
            if self._timeline:
                self._timeline.log.close()
            if self._lease:
                await self._lease.release(is_last=self._is_final)

    async def _store_end(self, timeline: Timeline, outcome: FlowFailure | None) -> None:
        log, record = timeline.log, timeline.log.record
        if self._is_lenient and not timeline.is_live and (log.failure or self._run.is_cancelled):
            return  # The replay failed or was cancelled, so the stored state stays.
        outcome = outcome or self._run.activation.output_failure()
        if CANCELLATION in timeline.approvals.decisions and outcome:
            record.state = "cancelled"
        elif isinstance(outcome, RunWaiting):
            record.state = "waiting"
        elif outcome is None:
            record.state = "succeeded"
        elif not self._run.is_cancelled:  # A run that its host has left stays `running`.
            record.state = "failed"
            record.causes = [] if log.failure else timeline.causes_of_failure
        if record.state in ("failed", "cancelled") and outcome:
            record.failure = log.values.stored_failure(outcome)
        if record.state not in ("waiting", "running"):
            record.requests = []
        log.has_record_changed = True
        await log.commit()
        self._is_final = record.is_final

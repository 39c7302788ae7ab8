"""Gives a run the entries of its journal: first those that it had, and then new ones.

A flow is a function of what reaches it from outside: outputs of calls, timers and the time. Each
of those is an entry, and a run takes one entry at a time, and goes as far as it can with it. So a
replay makes the same decisions as the first run did, and they need no record of their own. No
handler starts before the replay has ended and has met every call that had ended.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import suppress

from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun, current_run
from flow_lsp.runtime.execution.events import ModelUsed
from flow_lsp.runtime.execution.journaling import Performer, nested_label
from flow_lsp.runtime.failures import FlowFailure, as_failure
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.call_paths import Scope, approval_path, has_attempt
from flow_lsp.runtime.journal.calls import Call, History
from flow_lsp.runtime.journal.downtime import extend_timeouts
from flow_lsp.runtime.journal.entries import Entry
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.narration import note_charged, note_closed, note_opened
from flow_lsp.runtime.journal.pending_approvals import PendingApprovals
from flow_lsp.runtime.journal.replay import Replayer
from flow_lsp.runtime.journal.timers import JournalTimer
from flow_lsp.runtime.scheduling.fibers import Timer, Waiting
from flow_lsp.runtime.scheduling.handler_tasks import current_handler_task
from flow_lsp.runtime.scheduling.signals import Signal
from flow_lsp.runtime.values.times import flow_clock, now

_GATHERING_TURNS = 3


class Timeline(Replayer):
    """A durable run's `Journal`. It replays `history`, and then records what happens next.

    As a signal, it changes when the last of its entries is on disk.
    """

    new_call: type[Call] = Call

    def __init__(
        self,
        run: BaseRun,
        log: Log,
        approvals: PendingApprovals,
        history: AsyncIterable[tuple[int, Entry]] | None,
        clock: int,
        scope: Scope = (),
        owner: Call | None = None,
    ) -> None:
        super().__init__(run, log, clock, scope, self.enqueue)
        self.approvals = approvals
        self.is_live = history is None
        self.causes_of_failure: list[int] = []
        self._history, self._owner = history, owner
        self._by_activation: dict[BaseActivation, Call] = {}
        self._queue: dict[int, Call | JournalTimer | entries.Step | None] = {}
        self._committed = Signal()
        self._committing: Signal | None = None
        self._has_news = asyncio.Event()
        self._is_busy = True
        run.journal, run.activation.path = self, ""

    # What the run asks of it

    def now(self) -> int:
        return self._clock

    def elapsed(self) -> float | None:
        return self.narrator.elapsed(is_live=self.is_live) if self.narrator else None

    def around(self, work: Waiting[None]) -> Waiting[None]:
        scheduler = self.run.scheduler
        scheduler.current.owned[self] = None
        # Handlers inherit this variable, and a run that one starts may not be durable.
        flow_clock.set(lambda: self._clock if current_run.get() is self.run else now().nanoseconds)
        driver = scheduler.loop.create_task(self._drive())
        driver.add_done_callback(lambda _: self.wake())
        failure = None
        try:
            yield from work
        except Exception as error:
            failure = as_failure(error)
            self._has_failed, self.causes_of_failure = True, self._causes.of(failure)
        self._has_ended = self._is_busy = True
        self._has_news.set()
        while not driver.done():
            with suppress(FlowFailure):
                yield scheduler.park(self)
        if self._owner:
            note_closed(self.log, self.scope, failure)
        if failure and self._owner:
            self._owner.causes_inside.append((failure, self.causes_of_failure))
        if failure := self.log.failure or failure:
            raise failure

    def perform(self, activation: BaseActivation, performer: Performer | None) -> Waiting[None]:
        path = str(activation.path) if performer else approval_path(str(activation.path))
        call = self._calls[path] = self.new_call(self, activation, path, performer)
        self._by_activation[activation] = call
        if performer:
            activation.idempotency_key = self.log.values.idempotency_key(self.scope, path)
            call.approval.is_in_doubt = activation.idempotency_key in self.log.keys_in_doubt
        if path in self._left_over:
            self._give_left_over(call)
        try:
            yield from call.perform()
        finally:
            self._close(call)

    def _close(self, call: Call) -> None:
        path = call.path
        if self.narrator:
            self.narrator.forget(path)
        del self._calls[path], self._by_activation[call.activation]
        if call.handler_side:
            del self._by_activation[call.handler_side]
        if has_attempt(path) or self.scope:
            call.note_doubts()
        if not call.has_ended:
            self._abandoned[path] = None
            if len(self._abandoned) > self.run.limits.max_live_steps:
                self._abandoned.popitem(last=False)
            if call in self.log.streaming and self.is_live:
                self.enqueue(entries.Abandoned(self.scope, path))
        self.log.streaming.discard(call)
        self.starts.forget(call)

    def admitting(self, work: Waiting[None]) -> Waiting[None]:
        fiber = self.run.scheduler.current
        self._admitting[fiber] = None
        try:
            yield from work
        finally:
            del self._admitting[fiber]

    def obtain_approval(self, activation: BaseActivation) -> Waiting[None]:
        call = self._by_activation.get(activation)
        return call.obtain_approval() if call else self.perform(activation, None)

    def call_of(self, activation: BaseActivation) -> Call | None:
        return self._by_activation.get(activation)

    def register(self, handler_side: BaseActivation, call: Call) -> None:
        self._by_activation[handler_side] = call

    def timer(
        self, path: str, seconds: float, then: Callable[[], None] | None, *, is_timeout: bool
    ) -> Timer:
        start = now().nanoseconds if self.is_live and is_timeout else self._clock
        timer = self._timers.add(path, seconds, then, is_timeout, start, self._position)
        if self.is_live:
            timer.arm()
        return timer

    def charge(self, used: ModelUsed) -> None:
        owner = task.owner if (task := current_handler_task()) else None
        call = self._by_activation.get(owner) if isinstance(owner, BaseActivation) else None
        note_charged(self.log, self.scope, call.path if call else "", used)

    def nest(self, run: BaseRun, caller: BaseActivation) -> None:
        if (call := self._by_activation.get(caller)) is None:
            return
        label = nested_label.get() or run.activation.schema.name
        count = call.labels[label] = call.labels.get(label, 0) + 1
        label += f" #{count}" if count > 1 else ""
        history = call.nested.pop(label, None)
        scope = (*self.scope, call.path, label)
        source = _one_by_one(history) if history else None
        if not history:
            note_opened(self.log, scope, run.activation)
        Timeline(run, self.log, self.approvals, source, call.began_at, scope, call)

    @property
    def may_change(self) -> bool:
        if self._is_busy or self._queue:
            return True
        return self._timers.any_can_fire(with_timeouts=not self.waits_for_approval())

    def waits_for_approval(self) -> bool:
        return any(
            call.approval.is_waiting
            or any(
                run.is_waiting for run in (call.handler_side.nested if call.handler_side else ())
            )
            for call in self._calls.values()
        )

    def first_timeout(self) -> int | None:
        """When the earliest timeout is due, in this run or in one that a handler has started."""
        moments: list[int | None] = [*self._timers.timeouts()]
        for call in self._calls.values():
            for run in call.handler_side.nested if call.handler_side else ():
                if isinstance(run, BaseRun) and isinstance(run.journal, Timeline):
                    moments.append(run.journal.first_timeout())
        return min(filter(None, moments), default=None)

    # The timeline of the outermost run overrides these two.

    def on_waiting(self) -> None:
        if self._owner and (outer := self._owner.activation.run):
            outer.buffers.on_wait()

    def on_replayed(self) -> bool:
        """Called when the replay has ended. Returns whether the run is to go live."""
        return True

    # Recording

    async def _drive(self) -> None:
        try:
            await self._settle()
            if self._history is not None:
                await self._replay(self._history)
                if self._has_failed or not self.on_replayed():
                    return
                self._go_live()
            await self._record()
        except Exception as error:
            self.log.stop(failure := as_failure(error))
            self.run.stop(failure)  # It may be a nested run.

    def _go_live(self) -> None:
        self.is_live = True
        extend_timeouts(self._timers.by_due_time(), self._calls, self.approvals.decisions)
        for timer in self._timers.by_due_time():
            timer.arm()
        for call in list(self._calls.values()):
            call.wake()
            if call.runs_in_replay:
                self.enqueue(call)

    def enqueue(self, source: Call | JournalTimer | entries.Step | None) -> None:
        """Queue an entry, or a call or timer that has one, for the next commit.

        None only commits.
        """
        self._queue[id(source)] = source
        self._has_news.set()

    def wait_for_commit(self) -> Waiting[None]:
        """Wait until what is queued now is on disk, and the run has taken it."""
        committed = self._committed
        while committed is self._committed or committed is self._committing:
            yield self.run.scheduler.park(committed)

    async def _record(self) -> None:
        while True:
            await self._settle()
            if not (self._queue or self._has_ended):
                self._is_busy = False
                self._has_news.clear()
                self.run.buffers.on_wait()
                await self._has_news.wait()
                self._is_busy = True
            await self._gather()
            is_last, batch = self._has_ended, self._collect()
            self._committing, self._committed = self._committed, Signal()
            if batch:
                await self.log.commit()
            if is_last:
                return
            for number, entry in batch:
                await self._settle()
                if self._has_ended:
                    break
                if isinstance(entry, entries.Fired):
                    await self._fire(number, entry, None)
                elif isinstance(entry, entries.Progress) and (call := self._calls.get(entry.path)):
                    await self._apply(number, entry, call)
            committed, self._committing = self._committing, None
            committed.wake()

    async def _gather(self) -> None:
        """Let handlers that are about to end do so, since a commit costs far more than a turn."""
        for _ in range(_GATHERING_TURNS):
            await asyncio.sleep(0)
        await self._settle()

    def _collect(self) -> list[tuple[int, entries.Step]]:
        sources, self._queue = self._queue.values(), {}
        at, batch = max(now().nanoseconds, self._clock), []
        for source in (*self.starts.take(), *sources):
            entry: Entry | entries.Step | None
            if isinstance(source, Call):
                entry = source.collect(at)
            elif self._has_ended:
                continue  # Calls that the run's end cancels are not recorded, and start again.
            elif isinstance(source, JournalTimer):
                fired = entries.Fired(self.scope, source.path, at, self._position)
                entry = fired if source.is_open else None
            else:
                entry = source
            if entry:
                batch.append((number := self.log.add(entry), entry))  # type: ignore[arg-type]
                if isinstance(source, Call) and source.failing_entries:
                    source.failing_entries.append(number)
        return batch

    def close(self) -> None:
        """Called when the fiber of `around`, which owns the timeline, ends."""
        self._history = None


async def _one_by_one(history: History) -> AsyncIterator[tuple[int, Entry]]:
    for each in history:
        yield each  # type: ignore[misc]

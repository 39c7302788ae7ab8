"""Gives a run the entries of its journal: first those that it had, and then new ones.

A flow is a function of what reaches it from outside: outputs of calls, timers and the time. Each
of those is an entry, and a run takes one entry at a time, and goes as far as it can with it. So a
replay makes the same decisions as the first run did, and they need no record of their own. No
handler starts before the replay has ended and has met every call that had ended.
"""

from __future__ import annotations

import asyncio
from collections import OrderedDict, defaultdict, deque
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import suppress
from time import perf_counter

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun, current_run
from flow_lsp.runtime.execution.events import ModelUsed
from flow_lsp.runtime.execution.journaling import Outside, Performer, nested_label
from flow_lsp.runtime.failures import FlowFailure, as_failure, failed
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.calls import Call, History, has_effect
from flow_lsp.runtime.journal.causes import Causes
from flow_lsp.runtime.journal.digests import Match
from flow_lsp.runtime.journal.downtime import call_timed_by, extend_timeouts
from flow_lsp.runtime.journal.entries import Entry, Scope
from flow_lsp.runtime.journal.log import Log, title_of
from flow_lsp.runtime.journal.narration import Narrator, note_charged, note_closed, note_opened
from flow_lsp.runtime.journal.pending_approvals import PendingApprovals
from flow_lsp.runtime.journal.starts import Starts
from flow_lsp.runtime.journal.timers import JournalTimer, Timers
from flow_lsp.runtime.scheduling.fibers import TURN_SECONDS, Fiber, Timer, Waiting
from flow_lsp.runtime.scheduling.handler_tasks import HandlerTask, current_handler_task
from flow_lsp.runtime.scheduling.signals import Signal, awaited_by_task, changed
from flow_lsp.runtime.values.times import flow_clock, now

_STEPS_PER_TURN = 256
"""A busy fiber lets others go on after this many steps, since a replay has another speed."""
_MOST_SET_ASIDE = 100_000
_GONE = "has run, and the flow no longer gets to it"
_GATHERING_TURNS = 3
_POLL_SECONDS = 0.001
_PATIENCE_SECONDS = 0.05


class Timeline(Outside):
    """As a signal, it changes when the last of its entries is on disk."""

    new_call: type[Call] = Call
    narrator: Narrator | None = None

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
        super().__init__()
        self.run, self.log, self.approvals, self.scope = run, log, approvals, scope
        self.is_live = history is None
        self.causes_of_failure: list[int] = []
        self._history, self._clock, self._owner = history, clock, owner
        self._position = 0
        """The number of the last entry that the run has taken."""
        self._calls: dict[str, Call] = {}
        self._by_activation: dict[BaseActivation, Call] = {}
        self._timers = Timers(run.scheduler, self.enqueue)
        self._abandoned: OrderedDict[str, None] = OrderedDict()
        """Calls that the flow has cancelled. Entries of theirs may have been on their way."""
        self._set_aside: dict[str, deque[tuple[int, entries.Step]]] = defaultdict(deque)
        """Entries whose calls are not ready for them yet, as after an edit."""
        self._set_aside_count = 0
        self._left_over: dict[str, deque[tuple[int, entries.Step]]] = {}
        """Those that the replay has ended without."""
        self._admitting: dict[Fiber, None] = {}
        self._causes = Causes()
        self.starts = Starts(log, self._calls, lambda: self.enqueue(None))
        self._queue: dict[int, Call | JournalTimer | entries.Step | None] = {}
        self._committed = Signal()
        self._committing: Signal | None = None
        self._has_news = asyncio.Event()
        self._is_busy = True
        self._has_ended = self._has_failed = False
        self._steps_left = _STEPS_PER_TURN
        self._turn_ends = 0.0
        run.journal, run.activation.path = self, ""
        run.scheduler.should_pause = self._should_pause  # type: ignore[method-assign]

    # What the run asks of it

    def now(self) -> int:
        return self._clock

    def elapsed(self) -> float | None:
        return self.narrator.elapsed(is_live=self.is_live) if self.narrator else None

    def around(self, work: Waiting[None]) -> Waiting[None]:
        scheduler = self.run.scheduler
        scheduler.current.owned[self] = None
        # A handler's context has this too, and may start a run that is no part of this one.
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
        path = f"{activation.path}{'' if performer else '?'}"
        call = self._calls[path] = self.new_call(self, activation, path, performer)
        self._by_activation[activation] = call
        if performer:
            activation.idempotency_key = self.log.values.idempotency_key(self.scope, path)
            call.approval.is_in_doubt = activation.idempotency_key in self.log.doubtful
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
        if "~" in path or self.scope:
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
        """When it is due, in this run or in one that a handler has started."""
        moments: list[int | None] = [*self._timers.timeouts()]
        for call in self._calls.values():
            for run in call.handler_side.nested if call.handler_side else ():
                if isinstance(run, BaseRun) and isinstance(run.journal, Timeline):
                    moments.append(run.journal.first_timeout())
        return min(filter(None, moments), default=None)

    # The timeline of the run itself overrides these.

    def on_waiting(self) -> None:
        if self._owner and (outer := self._owner.activation.run):
            outer.buffers.on_wait()

    def on_other_entry(self, entry: Entry) -> None:
        """A replay has met an entry that is about no call or timer."""

    def on_replayed(self) -> bool:
        """Whether to go on."""
        return True

    def mismatch(self, title: str, problem: str) -> FlowFailure:
        advice = "Nothing was repeated, and the run can go on once that is undone"
        message = f"the run cannot go on: {quoted(title)} {problem}. {advice}"
        return failed(StatusCode.FAILED_PRECONDITION, message, fatal=True)

    def match(self, call: Call, recorded: entries.Inputs) -> Match:
        return call.inputs.match(recorded)

    # Taking entries

    def _should_pause(self) -> bool:
        self._steps_left -= 1
        if self._steps_left > 0:
            return False
        self._steps_left = _STEPS_PER_TURN
        self.run.scheduler.current.resume()
        return True

    async def _settle(self) -> None:
        """Let the flow go as far as it can."""
        scheduler = self.run.scheduler
        while True:
            if scheduler.ready:
                scheduler.context.run(scheduler.take_turns)
            if perf_counter() > self._turn_ends:
                await asyncio.sleep(0)
                self._turn_ends = perf_counter() + TURN_SECONDS
            if not scheduler.ready:
                if not any(map(_is_in_a_guard, self._admitting)):
                    break
                await asyncio.sleep(_POLL_SECONDS)
        self._steps_left = _STEPS_PER_TURN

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

    async def _replay(self, history: AsyncIterable[tuple[int, Entry]]) -> None:
        summary = self.log.summary
        async for number, entry in history:
            if self._has_failed:
                return
            if self.narrator and number not in summary.voided:
                self.narrator.tell(entry, self._calls)
            if not isinstance(entry, entries.Step):
                self.on_other_entry(entry)
            elif isinstance(entry, entries.Reset | entries.Abandoned):
                continue
            elif not (isinstance(entry, entries.Progress) and summary.is_reset(number, entry)):
                self.starts.replay(entry, is_abandoned=entry.path in self._abandoned)
                await self._offer(number, entry)
        # The handler that started this run may still be writing its inputs.
        inputs = self.run.activation.inputs.values()
        while self._set_aside and not self._has_ended and not all(each.ended for each in inputs):
            await asyncio.sleep(_POLL_SECONDS)
            await self._settle()
            await self._take_set_aside()
        if not self._has_failed:
            self._require_nothing_aside()

    async def _offer(self, number: int, entry: entries.Step) -> None:
        depth = len(self.scope)
        path = entry.scope[depth] if len(entry.scope) > depth else entry.path
        if isinstance(entry, entries.Fired) and len(entry.scope) == depth:
            await self._take(number, entry)
        elif path in self._abandoned:
            return
        elif path in self._set_aside or not await self._take(number, entry):
            self._set_aside[path].append((number, entry))
            self._set_aside_count += 1
            if self._set_aside_count > _MOST_SET_ASIDE:
                raise self.mismatch(title_of(self.scope, next(iter(self._set_aside))), _GONE)
            return
        if self._set_aside:
            await self._take_set_aside()

    async def _take_set_aside(self) -> None:
        has_taken = True
        while has_taken:
            has_taken = False
            for path in [path for path in self._calls if path in self._set_aside]:
                waiting = self._set_aside[path]
                while waiting and await self._take(*waiting[0]):
                    waiting.popleft()
                    self._set_aside_count -= 1
                    has_taken = True
                if not waiting:
                    del self._set_aside[path]

    def _require_nothing_aside(self) -> None:
        voided = self.log.summary.voided
        for path, waiting in self._set_aside.items():
            number, last = waiting[-1]
            is_own = len(last.scope) == len(self.scope)
            if is_own and (number in voided or self._is_mended_attempt(last)):
                continue  # The call that failed the run may be taken out of the flow.
            if any(self.must_meet(entry) for _, entry in waiting):
                if call := self._calls.get(path):
                    raise call.stopped("has run, and now waits for other inputs")
                raise self.mismatch(title_of(self.scope, path), _GONE)
        for path, waiting in self._set_aside.items():
            self.log.note(entries.Reset(self.scope, path, waiting[0][0]))
            for number, entry in waiting:
                if len(entry.scope) == len(self.scope) and self._is_mended_attempt(entry):
                    self.log.record.voided.setdefault(number, now().nanoseconds)
                    self.log.note()
        self._left_over, self._set_aside = self._set_aside, defaultdict(deque)
        for path in [path for path in self._calls if path in self._left_over]:
            self._give_left_over(self._calls[path])

    def _is_mended_attempt(self, entry: entries.Step) -> bool:
        """The failed attempts at a call do not hold a mended flow to their inputs."""
        has_failed = isinstance(entry, entries.Progress) and entry.end and entry.end.failure
        return bool(has_failed and "~" in entry.path and self.log.summary.voided)

    def _give_left_over(self, call: Call) -> None:
        """A call that an edit has delayed is still in doubt, and still has its nested calls."""
        depth = len(self.scope)
        for number, entry in self._left_over.pop(call.path):
            if len(entry.scope) > depth:
                call.nested[entry.scope[depth + 1]].append((number, entry))
            elif isinstance(entry, entries.Started | entries.Remembered):
                call.note(entry)

    def must_meet(self, entry: entries.Step) -> bool:
        return has_effect(entry)

    def accepts(self, call: Call, entry: entries.Started) -> bool:
        return True

    async def _take(self, number: int, entry: entries.Step) -> bool:
        """Returns False if the entry's call is not ready for it."""
        depth, voided_at = len(self.scope), self.log.summary.voided.get(number)
        if len(entry.scope) > depth:
            if owner := self._calls.get(entry.scope[depth]):
                owner.nested[entry.scope[depth + 1]].append((number, entry))
            return owner is not None
        if isinstance(entry, entries.Fired):
            await self._fire(number, entry, voided_at)
            return True
        if (call := self._calls.get(entry.path)) is None:
            return entry.path in self._abandoned
        if isinstance(entry, entries.Started) and not self.accepts(call, entry):
            return False
        if isinstance(entry, entries.Started | entries.Asked | entries.Remembered):
            call.note(entry)
        elif voided_at is not None:
            call.approval.asked = None
        elif isinstance(entry, entries.Progress):
            is_checked = entry.end and not self._is_mended_attempt(entry)
            match = self.match(call, entry.end.inputs) if entry.end and is_checked else Match.SAME
            if match is Match.OTHER and entry.path.endswith("?") and self.log.summary.voided:
                return True  # The approval was for the arguments of a call that is being mended.
            if match is Match.OTHER:
                raise call.stopped("has ended, and would now get other inputs")
            if match is Match.NOT_YET:
                return False
            while call.is_still_working and not call.is_closed:
                await asyncio.sleep(_POLL_SECONDS)
            await self._apply(number, entry, call)
            await self._wait_for_readers(call)
        return True

    async def _apply(self, number: int, entry: entries.Progress, call: Call) -> None:
        self._advance(number, entry.at)
        call.apply(entry)
        self._causes.note_progress(number, call)
        await self._settle()

    def _advance(self, number: int, at: int) -> None:
        self._position, self._clock = number, max(self._clock, at)

    async def _wait_for_readers(self, call: Call) -> None:
        while not call.is_closed and (backlog := call.full_backlog()):
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await changed(backlog)
            except TimeoutError:
                backlog.widen()  # Its reader may be waiting for a later entry.
            await self._settle()

    async def _fire(self, number: int, entry: entries.Fired, voided_at: int | None) -> None:
        if (timer := self._timers.find(entry.path, entry.after)) is None:
            return
        if voided_at is not None:
            timer.restart(voided_at)
            if call := call_timed_by(timer, self._calls):
                call.approval.asked = None
            return
        self._advance(number, entry.at)
        self._causes.note_timer(number, timer)
        timer.fire()
        await self._settle()

    # Going on

    def _go_live(self) -> None:
        self.is_live = True
        extend_timeouts(self._timers.by_due_time(), self._calls, self.approvals.decisions)
        for timer in self._timers.by_due_time():
            timer.arm()
        for call in list(self._calls.values()):
            call.wake()
            if call.runs_again:
                self.enqueue(call)

    def enqueue(self, source: Call | JournalTimer | entries.Step | None) -> None:
        """None only asks for a commit."""
        self._queue[id(source)] = source
        self._has_news.set()

    def wait_for_commit(self) -> Waiting[None]:
        """Until what is queued now is on disk, and the run has taken it."""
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
                continue  # What the end of a run cancels is not decided, and starts again.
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
        self._history = None


async def _one_by_one(history: History) -> AsyncIterator[tuple[int, Entry]]:
    for each in history:
        yield each  # type: ignore[misc]


def _is_in_a_guard(fiber: Fiber) -> bool:
    tasks = (each for each in fiber.awaited if isinstance(each, HandlerTask))
    return any(each.task not in awaited_by_task for each in tasks)

"""Hands a journal's entries to the calls and timers of a run, one entry at a time.

After an edit of the flow, an entry may come before its call is ready. Such an entry is deferred,
and offered again after each later one. A replay fails if it ends with a deferred entry whose call
has had an effect, since the edited flow would then repeat that effect or forget it.
"""

from __future__ import annotations

import asyncio
from collections import OrderedDict, defaultdict, deque
from collections.abc import AsyncIterable, Callable
from time import perf_counter

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.journaling import ExternalSignal
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.call_paths import Scope, has_attempt, is_approval, title_of
from flow_lsp.runtime.journal.calls import Call, has_effect
from flow_lsp.runtime.journal.causes import Causes
from flow_lsp.runtime.journal.digests import Match
from flow_lsp.runtime.journal.downtime import call_timed_by
from flow_lsp.runtime.journal.entries import Entry
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.narration import Narrator
from flow_lsp.runtime.journal.starts import Starts
from flow_lsp.runtime.journal.timers import JournalTimer, Timers
from flow_lsp.runtime.scheduling.fibers import TURN_SECONDS, Fiber
from flow_lsp.runtime.scheduling.handler_tasks import HandlerTask
from flow_lsp.runtime.scheduling.signals import awaited_by_task, changed
from flow_lsp.runtime.values.times import now

_STEPS_PER_TURN = 256
"""A busy fiber yields after a count of steps, not after a time, since a replay is faster."""
_MAX_DEFERRED = 100_000
_GONE = "has run, and the flow no longer gets to it"
_POLL_SECONDS = 0.001
_READER_WAIT_SECONDS = 0.05

_EntriesByPath = dict[str, deque[tuple[int, entries.Step]]]


class Replayer(ExternalSignal):
    """The part of a `Timeline` that applies entries. `enqueue` asks for a new entry or a commit."""

    narrator: Narrator | None = None

    def __init__(
        self,
        run: BaseRun,
        log: Log,
        clock: int,
        scope: Scope,
        enqueue: Callable[[JournalTimer | None], None],
    ) -> None:
        super().__init__()
        self.run, self.log, self.scope = run, log, scope
        self._clock = clock
        """The time of the last entry that the run has taken."""
        self._position = 0
        """The number of that entry."""
        self._calls: dict[str, Call] = {}
        self._timers = Timers(run.scheduler, enqueue)
        self.starts = Starts(log, self._calls, lambda: enqueue(None))
        self._abandoned: OrderedDict[str, None] = OrderedDict()
        """The paths of calls that the flow has cancelled. Their late entries are ignored."""
        self._deferred: _EntriesByPath = defaultdict(deque)
        self._deferred_count = 0
        self._left_over: _EntriesByPath = {}
        """The entries that were still deferred when the replay ended."""
        self._admitting: dict[Fiber, None] = {}
        """The fibers that are passing the gate."""
        self._causes = Causes()
        self._has_ended = self._has_failed = False
        self._steps_left = _STEPS_PER_TURN
        self._turn_ends = 0.0
        run.scheduler.should_pause = self._should_pause  # type: ignore[method-assign]

    # A dry run and a playback judge entries differently, and override these.

    def on_other_entry(self, entry: Entry) -> None:
        """Called for each replayed entry that is about no call or timer."""

    def mismatch(self, title: str, problem: str) -> FlowFailure:
        advice = "Nothing was repeated, and the run can go on once that is undone"
        message = f"the run cannot go on: {quoted(title)} {problem}. {advice}"
        return failed(StatusCode.FAILED_PRECONDITION, message, fatal=True)

    def match(self, call: Call, recorded: entries.Inputs) -> Match:
        return call.inputs.match(recorded)

    def must_meet(self, entry: entries.Step) -> bool:
        """Whether the replay fails if no call takes the entry."""
        return has_effect(entry)

    def accepts(self, call: Call, entry: entries.Started) -> bool:
        """Whether the call is the one whose start the entry records."""
        return True

    # Running the flow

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

    # Replaying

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
        while self._deferred and not self._has_ended and not all(each.ended for each in inputs):
            await asyncio.sleep(_POLL_SECONDS)
            await self._settle()
            await self._take_deferred()
        if not self._has_failed:
            self._finish_replay()

    async def _offer(self, number: int, entry: entries.Step) -> None:
        depth = len(self.scope)
        path = entry.scope[depth] if len(entry.scope) > depth else entry.path
        if isinstance(entry, entries.Fired) and len(entry.scope) == depth:
            await self._take(number, entry)
        elif path in self._abandoned:
            return
        elif path in self._deferred or not await self._take(number, entry):
            self._deferred[path].append((number, entry))
            self._deferred_count += 1
            if self._deferred_count > _MAX_DEFERRED:
                raise self.mismatch(title_of(self.scope, next(iter(self._deferred))), _GONE)
            return
        if self._deferred:
            await self._take_deferred()

    async def _take_deferred(self) -> None:
        has_taken = True
        while has_taken:
            has_taken = False
            for path in [path for path in self._calls if path in self._deferred]:
                waiting = self._deferred[path]
                while waiting and await self._take(*waiting[0]):
                    waiting.popleft()
                    self._deferred_count -= 1
                    has_taken = True
                if not waiting:
                    del self._deferred[path]

    def _finish_replay(self) -> None:
        """Fail if a deferred entry had to be taken. The calls of the others start afresh."""
        voided = self.log.summary.voided
        for path, waiting in self._deferred.items():
            number, last = waiting[-1]
            is_own = len(last.scope) == len(self.scope)
            if is_own and (number in voided or self._is_mended_attempt(last)):
                continue  # The call that failed the run may be taken out of the flow.
            if any(self.must_meet(entry) for _, entry in waiting):
                if call := self._calls.get(path):
                    raise call.mismatch("has run, and now waits for other inputs")
                raise self.mismatch(title_of(self.scope, path), _GONE)
        for path, waiting in self._deferred.items():
            self.log.note(entries.Reset(self.scope, path, waiting[0][0]))
            for number, entry in waiting:
                if len(entry.scope) == len(self.scope) and self._is_mended_attempt(entry):
                    self.log.record.voided.setdefault(number, now().nanoseconds)
                    self.log.note_record()
        self._left_over, self._deferred = self._deferred, defaultdict(deque)
        for path in [path for path in self._calls if path in self._left_over]:
            self._give_left_over(self._calls[path])

    def _is_mended_attempt(self, entry: entries.Step) -> bool:
        """Whether this is a failed attempt of a resumed failed run. Its inputs may differ now."""
        has_failed = isinstance(entry, entries.Progress) and entry.end and entry.end.failure
        return bool(has_failed and has_attempt(entry.path) and self.log.summary.voided)

    def _give_left_over(self, call: Call) -> None:
        """Give a call the entries that the replay ended without, since an edit delayed it."""
        depth = len(self.scope)
        for number, entry in self._left_over.pop(call.path):
            if len(entry.scope) > depth:
                call.nested[entry.scope[depth + 1]].append((number, entry))
            elif isinstance(entry, entries.Started | entries.Remembered):
                call.note(entry)

    async def _take(self, number: int, entry: entries.Step) -> bool:
        """Apply an entry. Returns False if its call is not ready for it."""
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
            if match is Match.OTHER and is_approval(entry.path) and self.log.summary.voided:
                return True  # The approval was for the arguments of a call that is being mended.
            if match is Match.OTHER:
                raise call.mismatch("has ended, and would now get other inputs")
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
                async with asyncio.timeout(_READER_WAIT_SECONDS):
                    await changed(backlog)
            except TimeoutError:
                backlog.widen()  # The slow reader may be waiting for a later entry.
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


def _is_in_a_guard(fiber: Fiber) -> bool:
    tasks = (each for each in fiber.awaited if isinstance(each, HandlerTask))
    return any(each.task not in awaited_by_task for each in tasks)

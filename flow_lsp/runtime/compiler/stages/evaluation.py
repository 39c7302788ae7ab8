"""Evaluates a stage's expression for each value, with its reads, `try` and `parallel`."""

from collections import deque
from collections.abc import Callable, Generator
from typing import TypeAlias

from msgspec import UNSET

from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.stages import Takes
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import count_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.expressions import ACCUMULATOR, Expression
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.reading import singly
from flow_lsp.runtime.compiler.terms import Function, SlotNeeded, Slots, current, null_failure
from flow_lsp.runtime.compiler.writing import Destination
from flow_lsp.runtime.execution.events import ValueDropped
from flow_lsp.runtime.failures import FlowFailure, located
from flow_lsp.runtime.scheduling.fibers import Fiber, Waiting
from flow_lsp.runtime.streams.batches import Batch, Stream, like
from flow_lsp.runtime.values.copies import snapshot

Stage: TypeAlias = Callable[[Frame, Stream], Stream]
Results: TypeAlias = Generator[tuple[Batch, Batch] | None, None, None]
"""Like a stream, but gives values together with a result for each."""

SLOTS = "slots"
"""With an accumulator, a frame's key for the slots that hold it. Only a debugged run has it."""
_RESULTS_HELD_PER_WORKER = 4
"""How far `parallel` runs ahead of a slow value whose result has to come first."""


class Evaluation:
    def __init__(self, cx: Context, stage: graph.Stage) -> None:
        self._expression = expression = Expression(cx, stage, stage.accumulator)
        expression.add_reads(stage.reads)
        self.site = expression.site
        self._source = cx.flow.text_of(stage.upstream)
        self.function: Function = current
        """The stage's expression, or `it`. A stage may wrap it in work that `try` also covers."""
        if stage.row and stage.row.takes is Takes.FORMAT:
            self.function = expression.terms.compile(graph.ListOf(0, 0, stage.terms))
        elif stage.terms:
            self.function = expression.terms.compile(stage.terms[0])
        seed = stage.accumulator.initial if stage.accumulator else None
        self.seed: Value = seed.value if seed else UNSET
        self._tried, self._unordered = stage.tried, stage.unordered
        self._into = Destination(cx, stage.into) if stage.into else None
        self._one_by_one = expression.reads_again or bool(expression.per_value)
        # Only an action can wait, so nothing else gains from `parallel`.
        self._width = stage.parallel if expression.per_value else None
        hooks = cx.hooks
        self._start_attempt = hooks.attempt(cx, stage, self._attempt) if hooks else self._attempt
        self._on_failure = hooks.refusal(cx, stage) if hooks else None
        self._shown_accumulator = stage.accumulator if hooks else None

    def then(self, convert: Callable[[Value], Value]) -> "Evaluation":
        inner = self.function
        if inner is current:
            self.function = lambda it, slots: convert(it)
        else:
            self.function = lambda it, slots: convert(inner(it, slots))
        return self

    def refusing_null(self, reason: str) -> "Evaluation":
        """For a stage without an expression. What is null is named by the stage before."""

        def check(it: Value, _slots: Slots) -> Value:
            if it is None:
                raise null_failure(f"a value of {quoted(self._source)}", reason)
            return it

        self.function = check
        return self

    def accumulating(self, combine: Callable[[Value, Value], Value] | None = None) -> "Evaluation":
        """Make each result the accumulator, after combining it with the one before."""
        inner = self.function

        def accumulate(it: Value, slots: Slots) -> Value:
            result = inner(it, slots)
            result = slots[ACCUMULATOR] = combine(slots[ACCUMULATOR], result) if combine else result
            return result

        self.function = accumulate
        return self

    def results(self, frame: Frame, upstream: Stream) -> Results:
        slots = self._expression.new_slots()
        slots[ACCUMULATOR] = snapshot(self.seed)
        if self._shown_accumulator:
            frame[self._shown_accumulator, SLOTS] = slots
        if (width := count_of(self._width, frame)) > 1:
            return self._in_parallel(frame, singly(upstream), slots, width)
        return self._in_order(frame, singly(upstream) if self._one_by_one else upstream, slots)

    def _in_order(self, frame: Frame, upstream: Stream, slots: Slots) -> Results:
        expression, function = self._expression, self.function
        must_read, is_slot_needed = bool(expression.reads), False
        for batch in upstream:
            if batch is None:
                yield None
            while batch:
                results: Batch = []
                failure, is_slow, is_slot_needed = None, is_slot_needed, False
                try:
                    if must_read:
                        yield from expression.read(frame, slots)
                        must_read = expression.reads_again
                    if expression.per_value or is_slow:
                        results += [(yield from expression.apply(function, frame, batch[0], slots))]
                    elif function is current:
                        results = batch
                    else:
                        for value in batch:
                            results.append(function(value, slots))
                except StatusException as error:
                    failure = located(error, self.site)
                except SlotNeeded:
                    is_slot_needed = True  # An arm reads a name for the first time.
                if (done := len(results)) == len(batch):
                    yield batch, results
                    break
                if results:
                    yield like(batch, batch[:done]), results
                if failure:
                    yield from self.drop(frame, failure, batch[done])
                batch = like(batch, batch[done + bool(failure) :])

    def _in_parallel(self, frame: Frame, upstream: Stream, slots: Slots, width: int) -> Results:
        scheduler = frame.scheduler
        group = scheduler.group()
        group.wake_at = width
        started: deque[Fiber] = deque()
        source: Stream | None = self._with_reads(frame, upstream, slots)
        ending: StatusException | None = None
        try:
            while source or started:
                if group.failure:
                    raise group.failure
                if done := self._next_done(started):
                    batch, result, failure = done.result
                    if failure:
                        yield from self.drop(frame, failure, batch[0])
                    else:
                        yield batch, [result]
                    continue
                has_room = len(started) < width * _RESULTS_HELD_PER_WORKER
                if source and has_room and len(group.members) < width:
                    try:
                        job = next(source)
                    except (StopIteration, StatusException) as stop:
                        source, ending = None, stop if isinstance(stop, StatusException) else None
                        continue
                    if job:
                        started.append(group.spawn(self._start_attempt(frame, *job), self.site))
                        continue
                yield scheduler.park(group)
        finally:
            group.close()
        if ending:
            raise ending

    def _with_reads(self, frame: Frame, upstream: Stream, slots: Slots) -> Stream:
        """Pairs of a value and its own slots. Reads are made here, so that they are in order."""
        for batch in upstream:
            if batch is None:
                yield None
                continue
            try:
                yield from self._expression.read(frame, slots)
            except StatusException as error:
                yield from self.drop(frame, located(error, self.site), batch[0])
            else:
                yield [batch, slots.copy()]

    def _next_done(self, started: deque[Fiber]) -> Fiber | None:
        for fiber in started:
            if fiber.done:
                started.remove(fiber)
                return fiber
            if not self._unordered:
                break
        return None

    def _attempt(
        self, frame: Frame, batch: Batch, slots: Slots
    ) -> Waiting[tuple[Batch, Value, FlowFailure | None]]:
        try:
            result = yield from self._expression.apply(self.function, frame, batch[0], slots)
        except StatusException as error:
            return batch, None, located(error, self.site)
        return batch, result, None

    def drop(self, frame: Frame, failure: FlowFailure, value: Value) -> Waiting[None]:
        """Go on without a value whose expression failed, if the stage is under `try`."""
        if self._on_failure:
            yield from self._on_failure(frame, failure, value)
        if failure.fatal or not self._tried:
            if origin := failure.origin:
                origin.note_it(self.site, value)
            raise failure
        if self._into:
            yield from self._into.write(frame, [failure.status.to_record() | {"value": value}])
        else:
            message = f"a value was dropped: {failure.status}"
            frame.instance.run.log(ValueDropped("warning", message, self.site.flow, self.site))

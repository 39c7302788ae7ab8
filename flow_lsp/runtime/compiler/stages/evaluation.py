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
from flow_lsp.runtime.compiler.direct_calls import as_fiber
from flow_lsp.runtime.compiler.expressions import ACCUMULATOR, Expression
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.reading import singly
from flow_lsp.runtime.compiler.terms import Function, SlotNeeded, Slots, current, null_failure
from flow_lsp.runtime.compiler.writing import Destination
from flow_lsp.runtime.execution.events import ValueDropped
from flow_lsp.runtime.failures import FlowFailure, located
from flow_lsp.runtime.scheduling.fibers import Fiber, Group, Waiting
from flow_lsp.runtime.streams.batches import Batch, Stream, Typed, like
from flow_lsp.runtime.values.copies import snapshot

Stage: TypeAlias = Callable[[Frame, Stream], Stream]
Results: TypeAlias = Generator[tuple[Batch, Batch] | None, None, None]
"""Like a stream, but gives values together with a result for each."""
_Outcome: TypeAlias = tuple[Batch, Value, FlowFailure | None]
"""One value of a parallel stage, with its result or its failure."""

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
        """Fail on a null value, in a stage that has no expression.

        The message names the upstream.
        """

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
            return self._in_parallel(frame, upstream, slots, width)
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
        scheduler, most_held = frame.scheduler, width * _RESULTS_HELD_PER_WORKER
        group = scheduler.group()
        group.wake_at = width
        start = self._starter(frame, group)
        started: deque[Fiber] = deque()
        source: Stream | None = self._with_reads(frame, upstream, slots)
        ending: StatusException | None = None
        try:
            while source or started:
                if group.failure:
                    raise group.failure
                done = self._take_done(started)
                # The next values start before these go on, so that two such stages overlap.
                has_failed = any(failure for _, _, failure in done)
                room = (
                    0 if has_failed else min(width - len(group.members), most_held - len(started))
                )
                while source and room:
                    try:
                        job = next(source)
                    except (StopIteration, StatusException) as stop:
                        source, ending = None, stop if isinstance(stop, StatusException) else None
                        break
                    if not job:
                        break
                    batch, own_slots = job
                    started.append(start(batch, own_slots))
                    room -= 1
                if done:
                    yield from self._results_of(frame, done)
                elif source or started:
                    yield scheduler.park(group)
        finally:
            group.close()
        if ending:
            raise ending

    def _starter(self, frame: Frame, group: Group) -> Callable[[Batch, Slots], Fiber]:
        """Starts the work on one value, as a fiber whose result is an `_Outcome`."""

        def spawn(batch: Batch, slots: Slots) -> Fiber:
            return group.spawn(self._start_attempt(frame, batch, slots), self.site)

        only = self._expression.as_one_use(self.function)
        if only is None or not only[0].is_direct(frame):
            return spawn
        use, arguments = only

        def call_directly(batch: Batch, slots: Slots) -> Fiber:
            try:
                call = use.start_directly(frame, arguments(batch[0], slots))
            except StatusException:
                call = None  # A fiber fails in the same way, and reports that in its order.
            return as_fiber(call, batch, group, self.site) if call else spawn(batch, slots)

        return call_directly

    def _with_reads(self, frame: Frame, upstream: Stream, slots: Slots) -> Stream:
        """Pairs of a value and its own slots. Reads are made here, so that they are in order."""
        expression = self._expression
        for batch in upstream:
            if batch is None:
                yield None
                continue
            for value in batch:
                try:
                    if expression.reads:
                        yield from expression.read(frame, slots)
                except StatusException as error:
                    yield from self.drop(frame, located(error, self.site), value)
                else:
                    yield [like(batch, [value]), slots.copy()]

    def _take_done(self, started: deque[Fiber]) -> list[_Outcome]:
        done: list[_Outcome] = []
        if self._unordered:
            for fiber in [fiber for fiber in started if fiber.done]:
                started.remove(fiber)
                done.append(fiber.result)
        while started and started[0].done:
            done.append(started.popleft().result)
        return done

    def _results_of(self, frame: Frame, done: list[_Outcome]) -> Results:
        """Neighbours go on as one batch, unless one has failed or has a media type of its own."""
        values: Batch = []
        results: Batch = []
        for batch, result, failure in done:
            if values and (failure or type(batch) is not type(values) or type(batch) is Typed):
                yield values, results
                values, results = [], []
            if failure:
                yield from self.drop(frame, failure, batch[0])
            elif values:
                values.append(batch[0])
                results.append(result)
            else:
                values, results = batch, [result]
        if values:
            yield values, results

    def _attempt(self, frame: Frame, batch: Batch, slots: Slots) -> Waiting[_Outcome]:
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

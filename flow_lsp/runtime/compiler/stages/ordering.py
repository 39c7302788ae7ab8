"""Stages that choose values by their position or rank, or put them in another order."""

from collections import deque
from collections.abc import Iterable
from itertools import groupby, repeat

from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import count_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.reading import after_the_first
from flow_lsp.runtime.compiler.stages.evaluation import Evaluation, Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.compiler.stages.size_counter import SizeCounter
from flow_lsp.runtime.compiler.terms import current
from flow_lsp.runtime.failures import located
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.batches import (
    Batch,
    Computed,
    Stream,
    in_batches,
    like,
    memory_of_batch,
)
from flow_lsp.runtime.values.kinds import NATIVE_NUMBERS
from flow_lsp.runtime.values.ordering import contenders, sort_key, sorted_positions

_ORDERED_TOGETHER_BYTES = 2**19
"""How much `min` and `max` hold before they forget the values that cannot win."""
_Entry = tuple[Value, Value, Batch]
"""The result of a stage's expression, the value that gave it, and the batch of that value."""


@implements("first")
def first(cx: Context, stage: graph.Stage) -> Stage:
    def run(frame: Frame, upstream: Stream) -> Stream:
        left = count_of(stage.amount, frame)
        for batch in upstream if left > 0 else ():
            if batch and len(batch) >= left:
                upstream.close()
                yield like(batch, batch[:left])
                return
            left -= len(batch or ())
            yield batch

    return run


@implements("drop")
def drop(cx: Context, stage: graph.Stage) -> Stage:
    return lambda frame, upstream: after_the_first(count_of(stage.amount, frame), upstream)


@implements("last")
def last(cx: Context, stage: graph.Stage) -> Stage:
    site = cx.site(stage)

    def run(frame: Frame, upstream: Stream) -> Stream:
        amount = max(count_of(stage.amount, frame), 0)
        held: deque[Batch] = deque()
        count, counter = 0, SizeCounter(frame, site, "max_buffered_bytes")
        for batch in upstream:
            if batch is None:
                yield None
                continue
            held.append(batch)
            count += len(batch)
            while held and count - len(held[0]) >= amount:
                count -= len(held[0])
                counter.remove(held.popleft())
            counter.add(batch)
        yield from after_the_first(count - amount, (batch for batch in held))

    return run


@implements("then")
def then(cx: Context, *stages: graph.Stage) -> Stage:
    operands = [cx.stream(stage.operand) for stage in stages if stage.operand]

    def run(frame: Frame, upstream: Stream) -> Stream:
        yield from upstream
        for operand in operands:
            yield from operand(frame)

    return run


@implements("sort")
def sort(cx: Context, stage: graph.Stage) -> Stage:
    evaluation, descending = Evaluation(cx, stage).then(sort_key), stage.descending

    def run(frame: Frame, upstream: Stream) -> Stream:
        entries: list[tuple[Value, Batch]] = []
        keys: list[Value] = []
        counter = SizeCounter(frame, evaluation.site, "max_buffered_bytes")
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
                continue
            counter.add(pair[0])
            entries += zip(pair[0], repeat(pair[0]))
            keys += pair[1]
        order, refusals = sorted_positions(keys, descending=descending)
        for position, refusal in refusals:
            failure = located(refusal, evaluation.site)
            yield from evaluation.drop(frame, failure, entries[position][0])
        for batch in _rebatched([entries[position] for position in order]):
            yield batch
            if frame.scheduler.should_pause():
                yield None

    return run


@implements("min")
def min_(cx: Context, stage: graph.Stage) -> Stage:
    return _extreme(Evaluation(cx, stage), descending=False)


@implements("max")
def max_(cx: Context, stage: graph.Stage) -> Stage:
    return _extreme(Evaluation(cx, stage), descending=True)


def _extreme(evaluation: Evaluation, *, descending: bool) -> Stage:
    """Values are ordered in groups, since only a later number shows that a text is a bad one."""
    selects = evaluation.function is current

    def reduced(frame: Frame, held: list[_Entry]) -> Waiting[list[_Entry]]:
        positions, refusals = contenders([entry[0] for entry in held], descending=descending)
        for position, refusal in refusals:
            yield from evaluation.drop(frame, located(refusal, evaluation.site), held[position][1])
        return [held[position] for position in positions]

    def run(frame: Frame, upstream: Stream) -> Stream:
        held: list[_Entry] = []
        size = 0
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
                continue
            values, results = pair
            if len(results) > 1 and NATIVE_NUMBERS.issuperset(map(type, results)):
                best = contenders(results, descending=descending)[0][0]
                values, results = [values[best]], [results[best]]  # No later value reorders these.
            held += zip(results, values, repeat(like(pair[0], [])))
            size += memory_of_batch(values) + memory_of_batch(results)
            if size > _ORDERED_TOGETHER_BYTES:
                held, size = (yield from reduced(frame, held)), 0
        for result, _, batch in (yield from reduced(frame, held))[:1]:
            yield like(batch, [result]) if selects else Computed([result])

    return run


def _rebatched(entries: list[tuple[Value, Batch]]) -> Iterable[Batch]:
    """Each value is paired with the batch that it came in, and keeps that one's media type."""
    for _, alike in groupby(entries, lambda e: getattr(e[1], "media_type", type(e[1]))):
        for some in in_batches(alike):
            yield like(some[0][1], [value for value, _ in some])

"""Stages that emit one value when their input ends."""

from collections.abc import Callable
from functools import partial

from msgspec import UNSET

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.stages.each import string_of
from flow_lsp.runtime.compiler.stages.evaluation import Evaluation, Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.compiler.stages.size_counter import SizeCounter
from flow_lsp.runtime.failures import located
from flow_lsp.runtime.streams.batches import Computed, Stream
from flow_lsp.runtime.values import functions, operators
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.copies import snapshot


@implements("collect")
def collect(cx: Context, stage: graph.Stage) -> Stage:
    return _gathering(Evaluation(cx, stage), lambda values: values)


@implements("join")
def join(cx: Context, stage: graph.Stage) -> Stage:
    joined = partial(functions.join, separator=string_of(stage))
    evaluation = Evaluation(cx, stage).refusing_null(functions.JOIN_NEEDS_VALUES)
    return _gathering(evaluation.then(text), joined)


def _gathering(evaluation: Evaluation, finish: Callable[[list[Value]], Value]) -> Stage:
    def run(frame: Frame, upstream: Stream) -> Stream:
        results: list[Value] = []
        counter = SizeCounter(frame, evaluation.site, "max_value_bytes")
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
            else:
                counter.add(pair[1])
                results += pair[1]
        try:
            gathered = finish(results)
        except StatusException as error:
            raise located(error, evaluation.site) from None
        yield Computed([gathered])

    return run


@implements("count")
def count(cx: Context, stage: graph.Stage) -> Stage:
    return _reducing(Evaluation(cx, stage), lambda _last, amount: amount)


@implements("fold")
def fold(cx: Context, stage: graph.Stage) -> Stage:
    return _reducing(Evaluation(cx, stage).accumulating())


@implements("sum")
def sum_(cx: Context, stage: graph.Stage) -> Stage:
    evaluation, add = Evaluation(cx, stage), operators.add
    evaluation.seed = 0
    return _reducing(
        evaluation.accumulating(lambda total, term: total if term is None else add(total, term))
    )


@implements("avg")
def avg(cx: Context, stage: graph.Stage) -> Stage:
    def counted(so_far: Value, term: Value) -> Value:
        return so_far if term is None else (operators.add(so_far[0], term), so_far[1] + 1)

    def mean(last: Value, _amount: int) -> Value:
        return operators.average(*last) if last[1] else UNSET

    evaluation = Evaluation(cx, stage)
    evaluation.seed = 0, 0
    return _reducing(evaluation.accumulating(counted), mean)


def _reducing(
    evaluation: Evaluation, finish: Callable[[Value, int], Value] = lambda last, _: last
) -> Stage:
    """`finish` gets the last result and the number of results, and gives `UNSET` for nothing."""

    def run(frame: Frame, upstream: Stream) -> Stream:
        last, amount = snapshot(evaluation.seed), 0
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
            else:
                last, amount = pair[1][-1], amount + len(pair[1])
        if (result := finish(last, amount)) is not UNSET:
            yield Computed([result])

    return run

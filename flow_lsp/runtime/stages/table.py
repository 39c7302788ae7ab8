"""The implementation of each stage of the language."""

from collections.abc import Callable
from itertools import groupby

from flow_lsp.resolve import graph
from flow_lsp.runtime.plan.context import Context
from flow_lsp.runtime.plan.frames import Frame
from flow_lsp.runtime.stages import each, grouping, ordering, reducers, timing
from flow_lsp.runtime.stages.evaluation import Stage
from flow_lsp.runtime.streams.batches import Stream

IMPLEMENTATIONS: dict[str, Callable[[Context, graph.Stage], Stage]] = {
    "map": each.map_,
    "where": each.where,
    "scan": each.scan,
    "match": each.match,
    "strformat": each.strformat,
    "text": each.text,
    "json": each.json,
    "truncate": each.truncate,
    "flatten": each.flatten,
    "chunk": each.chunk,
    "mime": each.mime,
    "packb": each.packb,
    "log": each.log,
    "logf": each.logf,
    "first": ordering.first,
    "last": ordering.last,
    "drop": ordering.drop,
    "then": ordering.then,
    "distinct": ordering.distinct,
    "sort": ordering.sort,
    "batch": grouping.batch,
    "window": grouping.window,
    "group": grouping.group,
    "pace": timing.pace,
    "timeout": timing.timeout,
    "collect": reducers.collect,
    "count": reducers.count,
    "join": reducers.join,
    "sum": reducers.sum_,
    "avg": reducers.avg,
    "min": reducers.min_,
    "max": reducers.max_,
    "fold": reducers.fold,
}


def compile_stages(cx: Context, stages: list[graph.Stage]) -> list[Stage]:
    compiled: list[Stage] = []
    for are_thens, neighbours in groupby(stages, lambda s: bool(s.operand and not s.into)):
        if are_thens:
            # As one stage, so that a value does not pass through every later `then`.
            compiled.append(ordering.then(cx, *neighbours))
        else:
            compiled += (_compile_stage(cx, stage) for stage in neighbours)
    return compiled


def _compile_stage(cx: Context, stage: graph.Stage) -> Stage:
    assert stage.row is not None
    run, into = IMPLEMENTATIONS[stage.row.name](cx, stage), stage.into
    if into is None or cx.rereading:
        return run

    def as_writer(frame: Frame, upstream: Stream) -> Stream:
        place = frame[into.channel]
        try:
            yield from run(frame, upstream)
        finally:
            place.release(into)

    return as_writer

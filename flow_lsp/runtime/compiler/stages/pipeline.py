"""Compiles the stages of a pipeline."""

from itertools import groupby

from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import compile_amounts
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame
from flow_lsp.runtime.compiler.observing import StageProbe
from flow_lsp.runtime.compiler.stages import each, grouping, keyed, ordering, reducers, timing  # noqa: F401
from flow_lsp.runtime.compiler.stages.evaluation import Stage
from flow_lsp.runtime.compiler.stages.register import IMPLEMENTATIONS
from flow_lsp.runtime.streams.batches import Stream


def compile_stages(cx: Context, stages: list[graph.Stage]) -> list[tuple[Stage, StageProbe]]:
    compiled: list[tuple[Stage, StageProbe]] = []
    for are_thens, neighbours in groupby(stages, lambda s: bool(s.operand and not s.into)):
        if are_thens and not cx.hooks:
            # As one stage, so that a value does not pass through every later `then`.
            thens = list(neighbours)
            compiled.append((ordering.then(cx, *thens), StageProbe(cx, thens[-1])))
        else:
            compiled += ((_compile_stage(cx, each), StageProbe(cx, each)) for each in neighbours)
    return compiled


def _compile_stage(cx: Context, stage: graph.Stage) -> Stage:
    assert stage.row is not None
    run, into = IMPLEMENTATIONS[stage.row.name](cx, stage), stage.into
    if evaluate := compile_amounts(cx, stage.amounts):
        run = _after(evaluate, run)
    if cx.hooks:
        run = cx.hooks.stage(cx, stage, run)
    if into is None or cx.rereading:
        return run

    def as_writer(frame: Frame, upstream: Stream) -> Stream:
        binding = frame[into.channel]
        try:
            yield from run(frame, upstream)
        finally:
            binding.release(into)

    return as_writer


def _after(evaluate_amounts: CompiledStep, stage: Stage) -> Stage:
    def run(frame: Frame, upstream: Stream) -> Stream:
        yield from evaluate_amounts(frame)
        yield from stage(frame, upstream)

    return run

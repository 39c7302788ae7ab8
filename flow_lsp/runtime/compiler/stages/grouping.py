"""Stages that emit lists of neighbouring values."""

from collections import deque

from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.stages.each import refusing_count
from flow_lsp.runtime.compiler.stages.evaluation import Evaluation, Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.compiler.stages.size_counter import SizeCounter
from flow_lsp.runtime.streams.batches import BATCH_LENGTH, Computed, Stream
from flow_lsp.runtime.values.conversions import truth


@implements("batch")
def batch(cx: Context, stage: graph.Stage) -> Stage:
    size, site = max(stage.amount, 1), cx.site(stage)

    def run(frame: Frame, upstream: Stream) -> Stream:
        held: list[Value] = []
        counter = SizeCounter(frame, site, "max_value_bytes")
        for values in upstream:
            if values is None:
                yield None
                continue
            held += values
            if len(held) < size:
                counter.add(values)
                continue
            whole = len(held) - len(held) % size
            yield Computed(held[start : start + size] for start in range(0, whole, size))
            held, counter.size = held[whole:], 0
        if held:
            yield Computed([held])

    return run


@implements("window")
def window(cx: Context, stage: graph.Stage) -> Stage:
    size, site = stage.amount, cx.site(stage)
    if size < 1:
        return refusing_count(cx, stage)
    most_at_once = max(1, BATCH_LENGTH**2 // size)

    def run(frame: Frame, upstream: Stream) -> Stream:
        held: deque[Value] = deque(maxlen=size)
        counter = SizeCounter(frame, site, "max_value_bytes")
        for values in upstream:
            if values is None:
                yield None
                continue
            if len(held) + len(values) < size:
                counter.add(values)
            windows = Computed()
            for value in values:
                held.append(value)
                if len(held) == size:
                    windows.append(list(held))
                if len(windows) == most_at_once:
                    yield windows
                    windows = Computed()
            if windows:
                yield windows

    return run


@implements("group")
def group(cx: Context, stage: graph.Stage) -> Stage:
    evaluation = Evaluation(cx, stage).then(truth)

    def run(frame: Frame, upstream: Stream) -> Stream:
        held: list[Value] = []
        counter = SizeCounter(frame, evaluation.site, "max_value_bytes")
        for pair in evaluation.results(frame, upstream):
            if pair is None:
                yield None
                continue
            groups = Computed()
            for value, ends_group in zip(*pair, strict=True):
                held.append(value)
                if ends_group:
                    groups.append(held)
                    held, counter.size = [], 0
            if groups:
                yield groups
            else:
                counter.add(pair[0])
        if held:
            yield Computed([held])

    return run

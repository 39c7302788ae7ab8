"""Stages that emit lists of neighbouring values."""

from collections import deque
from math import inf

from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import count_of, duration_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.paths import clock_of, new_label, start_timer
from flow_lsp.runtime.compiler.stages.each import refusing_count
from flow_lsp.runtime.compiler.stages.evaluation import Evaluation, Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.compiler.stages.size_counter import SizeCounter
from flow_lsp.runtime.limits import seconds_of
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.batches import BATCH_LENGTH, Computed, Stream
from flow_lsp.runtime.values.conversions import truth


@implements("batch")
def batch(cx: Context, stage: graph.Stage) -> Stage:
    site, label = cx.site(stage), new_label(cx, "(batch)") if stage.within else ""

    def run(frame: Frame, upstream: Stream) -> Stream:
        size, clock = max(count_of(stage.amount, frame), 1), clock_of(frame)
        longest = seconds_of(duration_of(stage.within, frame)) if stage.within else inf
        held: list[Value] = []
        counter, due = SizeCounter(frame, site, "max_value_bytes"), inf
        for values in upstream:
            is_due = due != inf and clock() >= due
            if values is None and not is_due:
                is_due = yield from _wait_until(frame, label, due)
            if is_due:
                yield Computed([held])
                held, counter.size, due = [], 0, inf
            if values is None:
                continue
            is_first = not held
            held += values
            if whole := len(held) - len(held) % size:
                full = Computed(held[start : start + size] for start in range(0, whole, size))
                held, counter.size = held[whole:], 0
            else:
                counter.add(values)
            if stage.within and (is_first or whole):
                due = clock() + longest if held else inf
            if whole:
                yield full
        if held:
            yield Computed([held])

    return run


def _wait_until(frame: Frame, label: str, due: float) -> Waiting[bool]:
    """Wait for the stream, but no longer than this. Gives whether the time has come."""
    if due == inf:
        yield None
        return False
    with start_timer(frame, label, due - clock_of(frame)()) as timer:
        yield frame.scheduler.park(timer)
    return timer.has_fired


@implements("window")
def window(cx: Context, stage: graph.Stage) -> Stage:
    if stage.constant_count is not None and stage.constant_count < 1:
        return refusing_count(cx, stage)
    site = cx.site(stage)

    def run(frame: Frame, upstream: Stream) -> Stream:
        size = count_of(stage.amount, frame)
        most_at_once = max(1, BATCH_LENGTH**2 // size)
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

"""Stages that look at the clock."""

from flow_lsp.base.status import StatusCode
from flow_lsp.language.readings import duration_text
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import duration_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.paths import clock_of, new_label, start_timer
from flow_lsp.runtime.compiler.reading import singly
from flow_lsp.runtime.compiler.stages.evaluation import Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.failures import failed
from flow_lsp.runtime.limits import seconds_of
from flow_lsp.runtime.streams.batches import Stream


@implements("pace")
def pace(cx: Context, stage: graph.Stage) -> Stage:
    label = new_label(cx, "(pace)")

    def run(frame: Frame, upstream: Stream) -> Stream:
        gap = seconds_of(duration_of(stage.amount, frame))
        scheduler, clock = frame.scheduler, clock_of(frame)
        due = clock()
        for batch in singly(upstream):
            if batch:
                if (early := due - clock()) > 0:
                    with start_timer(frame, label, early) as timer:
                        while not timer.has_fired:
                            yield scheduler.park(timer)
                due = clock() + gap
            yield batch

    return run


@implements("timeout")
def timeout(cx: Context, stage: graph.Stage) -> Stage:
    site, label = cx.site(stage), new_label(cx, "(timeout)")

    def run(frame: Frame, upstream: Stream) -> Stream:
        scheduler, longest = frame.scheduler, duration_of(stage.amount, frame)
        seconds = seconds_of(longest)
        for batch in upstream:
            if batch is None:
                with start_timer(frame, label, seconds, is_timeout=True) as timer:
                    while batch is None:
                        if timer.has_fired:
                            message = f"the next value took longer than {duration_text(longest)}"
                            raise failed(StatusCode.DEADLINE_EXCEEDED, message).through(site)
                        yield scheduler.park(timer)
                        batch = next(upstream, [])
            if batch:
                yield batch

    return run

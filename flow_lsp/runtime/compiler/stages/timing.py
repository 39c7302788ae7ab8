"""Stages that look at the clock."""

from flow_lsp.base.status import StatusCode
from flow_lsp.language.readings import duration_text
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import duration_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.reading import singly
from flow_lsp.runtime.compiler.stages.evaluation import Stage
from flow_lsp.runtime.compiler.stages.register import implements
from flow_lsp.runtime.failures import failed
from flow_lsp.runtime.limits import seconds_of
from flow_lsp.runtime.scheduling.fibers import Timer
from flow_lsp.runtime.streams.batches import Stream


@implements("pace")
def pace(cx: Context, stage: graph.Stage) -> Stage:
    def run(frame: Frame, upstream: Stream) -> Stream:
        gap = seconds_of(duration_of(stage.amount, frame))
        scheduler, clock = frame.scheduler, frame.scheduler.clock
        due = clock()
        for batch in singly(upstream):
            if batch:
                if (early := due - clock()) > 0:
                    with Timer(scheduler, early) as timer:
                        while not timer.has_fired:
                            yield scheduler.park(timer)
                due = clock() + gap
            yield batch

    return run


@implements("timeout")
def timeout(cx: Context, stage: graph.Stage) -> Stage:
    site = cx.site(stage)

    def run(frame: Frame, upstream: Stream) -> Stream:
        scheduler, longest = frame.scheduler, duration_of(stage.amount, frame)
        seconds = seconds_of(longest)
        for batch in upstream:
            if batch is None:
                with Timer(scheduler, seconds) as timer:
                    while batch is None:
                        if timer.has_fired:
                            message = f"the next value took longer than {duration_text(longest)}"
                            raise failed(StatusCode.DEADLINE_EXCEEDED, message).through(site)
                        yield scheduler.park(timer)
                        batch = next(upstream, [])
            if batch:
                yield batch

    return run

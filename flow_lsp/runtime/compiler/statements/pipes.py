"""Pipes, and the statements that only have an effect: `log`, `fail`, `abort` and `cancel`."""

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.absence import is_absent, origins_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.expressions import compile_value
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame
from flow_lsp.runtime.compiler.observing import report_failure
from flow_lsp.runtime.compiler.statements.calls import is_delayed, started
from flow_lsp.runtime.compiler.writing import Destination
from flow_lsp.runtime.execution.events import Logged
from flow_lsp.runtime.failures import Cancellation, FlowFailure, covered, located
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.values.formatting import compile_log_format
from flow_lsp.runtime.values.statuses import status_of


def pipe(cx: Context, step: graph.Pipe) -> CompiledStep:
    source, site = cx.stream(step.source), cx.site(step)
    destinations = [Destination(cx, write) for write in step.writes]
    call = step.argument_of if step.argument_of and is_delayed(step.argument_of) else None
    origins = list(origins_of(step.source))

    def execute(frame: Frame) -> Waiting[Status | None]:
        if call and not (yield from started(frame, call)):
            return None
        is_empty = True
        try:
            for batch in source(frame):
                if batch is None:
                    yield None
                    continue
                is_empty = False
                for destination in destinations:
                    yield from destination.write(frame, batch)
        except StatusException as error:
            if not step.tried:
                raise
            status = covered(error)
            if frame.instance.run.watchers:
                report_failure(frame, frame.step_number(step), located(error, site), site)
            return status
        if is_empty and any(is_absent(origin, frame) for origin in origins):
            for write in step.writes:
                if channel := frame[write.channel].channel:
                    channel.is_absent = True
        return None

    return execute


def is_ready_argument(step: graph.Step) -> bool:
    """Whether a step only gives a call a constant or a loop's variable, and so never waits."""
    if not isinstance(step, graph.Pipe) or step.argument_of is None or is_delayed(step.argument_of):
        return False
    source = step.source
    if isinstance(source, graph.StreamRef):
        return isinstance(source.target, graph.Variable)
    return isinstance(source, graph.Computed) and isinstance(source.term, graph.Constant)


def log(cx: Context, step: graph.Log) -> CompiledStep:
    values, site = compile_value(cx, step.values), cx.site(step)
    fill = compile_log_format(step.format.value) if step.format else None

    def execute(frame: Frame) -> Waiting[None]:
        logged = yield from values(frame)
        value = fill(*logged) if fill else logged[0]
        frame.instance.run.log(Logged(step.level or "info", value, site.flow, site))

    return execute


def ending(cx: Context, step: graph.Ending) -> CompiledStep:
    operands, site, target = compile_value(cx, step.operands), cx.site(step), step.target
    default_message = (
        f"{quoted(target.title)} was aborted" if target else "the flow failed with `fail`"
    )

    def execute(frame: Frame) -> Waiting[None]:
        status = status_of((yield from operands(frame)), default_message)
        if target:
            status = Status(status.code or StatusCode.INTERNAL, status.message)
            channel = yield from frame[target].attached()
            channel.end(FlowFailure(status).through(site))
        elif not status.is_ok():
            raise FlowFailure(status)

    return execute


def cancel(cx: Context, step: graph.Cancel) -> CompiledStep:
    call, site = step.call, cx.site(step)
    assert call is not None

    def execute(frame: Frame) -> Waiting[None]:
        yield from ()
        message = f"{quoted(call.title)} was cancelled on line {site.line}"
        frame[call].interrupt(Cancellation(Status(StatusCode.CANCELLED, message)))

    return execute

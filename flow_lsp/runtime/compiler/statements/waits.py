"""`after`, `wait` and `drain`."""

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.language.readings import duration_text
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.amounts import compile_amounts, duration_of
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame
from flow_lsp.runtime.compiler.names import finished, has_finished, status_of, subject_in
from flow_lsp.runtime.compiler.paths import new_label, start_timer
from flow_lsp.runtime.failures import failed
from flow_lsp.runtime.limits import seconds_of
from flow_lsp.runtime.scheduling.fibers import Fiber, Waiting
from flow_lsp.runtime.streams.channel import Channel


def all_of(frame: Frame, subjects: list[graph.Awaited] | tuple[()]) -> Waiting[Status | None]:
    """Wait for each subject, and return the first failure that a `try` caught."""
    first_bad = None
    for awaited in subjects:
        status = _outcome(awaited, (yield from finished(frame, awaited.subject)))
        if first_bad is None and not status.is_ok():
            first_bad = status
    return first_bad


def _first_of(frame: Frame, step: graph.Wait) -> Waiting[Status]:
    subjects = []
    for awaited in step.subjects:
        subjects.append((yield from subject_in(frame, awaited.subject)))
    while True:
        for position, subject in enumerate(subjects):
            if has_finished(subject):
                frame[step, "winner"] = position
                return _outcome(step.subjects[position], subject)
        for subject in subjects:
            frame.scheduler.park(subject)
        yield None


def _outcome(awaited: graph.Awaited, ended: Fiber | Channel) -> Status:
    """An aborted channel fails whoever waits for it, unless it is the port of a `try` call."""
    call = awaited.subject.call if isinstance(awaited.subject, graph.Channel) else None
    if isinstance(ended, Channel) and ended.failure and not (call and call.tried):
        raise ended.failure.with_traceback(None)
    return status_of(ended)


def wait(cx: Context, step: graph.Wait) -> CompiledStep:
    subjects = [awaited.subject for awaited in step.subjects]
    nodes = [s for s in subjects if isinstance(s, graph.Channel) and s.role is graph.Role.NODE]

    def execute(frame: Frame) -> Waiting[Status | None]:
        for node in nodes:
            if step.drains:
                yield from frame[node].attached()
            frame[node].drain(even_attached=step.drains)
        return (yield from _first_of(frame, step) if step.first else all_of(frame, step.subjects))

    if step.timeout is None:
        return execute
    label = new_label(cx, "(wait)")
    evaluate_timeout = compile_amounts(cx, step.amounts)

    def execute_in_time(frame: Frame) -> Waiting[Status | None]:
        if evaluate_timeout:
            yield from evaluate_timeout(frame)
        scheduler, waiting, longest = (
            frame.scheduler,
            execute(frame),
            duration_of(step.timeout, frame),
        )
        timer = start_timer(frame, label, seconds_of(longest), is_timeout=True)
        while True:
            try:
                next(waiting)
            except StopIteration as stop:
                status: Status | None = stop.value
                return status
            if timer.has_fired:
                message = f"the wait took longer than {duration_text(longest)}"
                raise failed(StatusCode.DEADLINE_EXCEEDED, message)
            yield scheduler.park(timer)

    return execute_in_time

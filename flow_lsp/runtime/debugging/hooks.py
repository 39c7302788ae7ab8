"""The code that is compiled into a debugged flow, around its bodies, steps, stages and names."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from msgspec import UNSET

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame, StreamFactory
from flow_lsp.runtime.compiler.reading import singly
from flow_lsp.runtime.compiler.stages.evaluation import Stage
from flow_lsp.runtime.compiler.statements.bodies import channels_of
from flow_lsp.runtime.debugging.debugger import Debugger
from flow_lsp.runtime.debugging.histories import History
from flow_lsp.runtime.debugging.names import HISTORY
from flow_lsp.runtime.debugging.points import Part, Point, Visit, span_of
from flow_lsp.runtime.debugging.threads import Thread
from flow_lsp.runtime.execution.events import Event, ValuesPassed
from flow_lsp.runtime.execution.watchers import Watcher
from flow_lsp.runtime.failures import FlowFailure, as_failure
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.batches import Batch, Stream


class DebugHooks(Watcher):
    def __init__(self, debugger: Debugger) -> None:
        self.after_turn: list[Callable[[], None]] = []
        self.running: Thread | None = None
        """The thread whose turn it is."""
        self._debugger = debugger
        self._points: dict[Part, Point] = {}
        self._handler_failure: FlowFailure | None = None

    # As a listener

    def __call__(self, event: Event) -> None:
        stepping, thread = self._debugger.stepping, self.running
        if stepping and thread and isinstance(event, ValuesPassed) and thread.statement:
            step, frame = thread.statement.point.part, thread.statement.frame
            writes = step.writes if isinstance(step, graph.Pipe) else []
            channels = [frame[write.channel].channel for write in writes]
            if writes and event.destination == writes[-1].channel.title:
                read = (each for each in channels if each and not each.is_read_from_outside)
                stepping.wrote(thread, (channel.last.batch for channel in read))

    def reword(self, failure: FlowFailure) -> FlowFailure:
        self._handler_failure = failure
        if not failure.sites:
            self._debugger.forget_reported(failure.status)
        return failure

    # As the compiler's hooks

    def body(self, cx: Context, body: graph.Body, run: CompiledStep) -> CompiledStep:
        points, channels = [self._point(cx, step) for step in body.steps], channels_of(cx, body)
        inputs = cx.flow.inputs if body.owner is None else {}

        def hooked(frame: Frame) -> Waiting[None]:
            thread = self._thread(frame)
            # An input that nothing reads forgets its values as the body starts.
            for name, channel in frame.instance.activation.inputs.items():
                if name in inputs:
                    frame[inputs[name], HISTORY] = History(channel)
            self.after_turn.append(partial(_keep_histories, frame, channels))
            thread.bodies.append(entry := (points, frame))
            try:
                yield from run(frame)
            except StatusException:
                yield from self._leave(thread, body, frame)
                raise
            finally:
                thread.bodies = [each for each in thread.bodies if each is not entry]
            yield from self._leave(thread, body, frame)

        return hooked

    def step(self, cx: Context, step: graph.Step, execute: CompiledStep) -> CompiledStep:
        point, debugger = self._point(cx, step), self._debugger
        is_tried = getattr(step, "tried", False)

        def hooked(frame: Frame) -> Waiting[Any]:
            thread = self._thread(frame)
            visit = thread.statement = Visit(point, frame)
            yield from debugger.reach(thread, visit)
            try:
                status = yield from execute(frame)
            except StatusException as error:
                thread.stage = None
                yield from debugger.fail(thread, visit, as_failure(error))
                raise
            if is_tried and status and not status.is_ok():
                raised = self._handler_failure
                failure = raised if raised and raised.status is status else FlowFailure(status)
                yield from debugger.fail(thread, visit, failure)
            return status

        return hooked

    def condition(self, cx: Context, step: graph.Until, evaluate: CompiledStep) -> CompiledStep:
        point = self._point(cx, step)

        def hooked(frame: Frame) -> Waiting[Value]:
            try:
                return (yield from evaluate(frame))
            except StatusException as error:
                visit = Visit(point, frame)
                yield from self._debugger.fail(self._thread(frame), visit, as_failure(error))
                raise

        return hooked

    def let(self, cx: Context, root: graph.Root, source: StreamFactory) -> StreamFactory:
        point, debugger = self._point(cx, root), self._debugger
        length = 1 + max(name.position for name in root.names if isinstance(name, graph.LetValue))

        def hooked(frame: Frame) -> Stream:
            thread = self._thread(frame)
            visit = thread.statement = Visit(point, frame)
            yield from debugger.reach(thread, visit)
            values = frame[root, HISTORY] = list[Value]()
            try:
                for batch in source(frame):
                    values += (batch or [])[: length - len(values)]
                    yield batch
            except StatusException as error:
                yield from debugger.fail(thread, visit, as_failure(error))
                raise
            values += [None] * (length - len(values))

        return hooked

    def stage(self, cx: Context, stage: graph.Stage, run: Stage) -> Stage:
        point, debugger = self._point(cx, stage), self._debugger

        def hooked(frame: Frame, upstream: Stream) -> Stream:
            opener = self._thread(frame)
            outer = opener.stage if opener.stage and opener.stage.frame is not frame else None
            visit, is_from_upstream = Visit(point, frame), False

            def one_by_one() -> Stream:
                nonlocal visit, is_from_upstream
                try:
                    for batch in singly(upstream):
                        if batch:
                            thread = self._thread(frame)
                            visit = thread.stage = Visit(point, frame, batch[0])
                            yield from debugger.reach(thread, visit)
                        yield batch
                        if batch:
                            visit, self._thread(frame).stage = Visit(point, frame), outer
                except StatusException:
                    is_from_upstream = True
                    raise
                finally:
                    upstream.close()

            try:
                with closing(run(frame, one_by_one())) as results:
                    for batch in results:
                        if batch:
                            self._thread(frame).stage = outer
                        yield batch
            except StatusException as error:
                if not (is_from_upstream or stage.operand):
                    yield from debugger.fail(self._thread(frame), visit, as_failure(error))
                raise
            finally:
                opener.stage = outer

        return hooked

    def attempt(
        self, cx: Context, stage: graph.Stage, attempt: Callable[..., Waiting[Any]]
    ) -> Callable[..., Waiting[Any]]:
        point = self._point(cx, stage)

        def hooked(frame: Frame, batch: Batch, slots: list[Value]) -> Waiting[Any]:
            thread = self._thread(frame)
            visit = thread.stage = Visit(point, frame, batch[0])
            outcome = yield from attempt(frame, batch, slots)
            _, result, failure = outcome
            if stepping := self._debugger.stepping:
                stepping.worked_on(visit, UNSET if failure else result)
            if failure:
                yield from self._debugger.fail(thread, visit, failure)
            return outcome

        return hooked

    def refusal(
        self, cx: Context, stage: graph.Stage
    ) -> Callable[[Frame, FlowFailure, Value], Waiting[None]]:
        point, debugger = self._point(cx, stage), self._debugger
        return lambda frame, failure, value: debugger.fail(
            self._thread(frame), Visit(point, frame, value), failure
        )

    def source(self, mention: graph.StreamRef, source: StreamFactory) -> StreamFactory:
        if not isinstance(mention.target, graph.Channel):
            return source
        step = mention.root.step
        is_whole_source = isinstance(step, graph.Pipe) and step.source is mention

        def hooked(frame: Frame) -> Stream:
            for batch in source(frame):
                if batch and self._debugger.stop:
                    yield from self._debugger.wait_out_stop(frame.scheduler.current)
                if batch and self._debugger.stepping:
                    yield from self._follow(frame, mention, batch, batch[0], stops=is_whole_source)
                yield batch

        return hooked

    def read(self, mention: graph.StreamRef, read: CompiledStep) -> CompiledStep:
        def hooked(frame: Frame) -> Waiting[Value]:
            value = yield from read(frame)
            if self._debugger.stepping:
                yield from self._follow(frame, mention, None, UNSET, stops=True)
            return value

        return hooked if isinstance(mention.target, graph.Channel) else read

    def _follow(
        self, frame: Frame, name: graph.StreamRef, batch: Batch | None, it: Value, *, stops: bool
    ) -> Waiting[None]:
        """If a step follows this value, move the step to this reader.

        With `stops`, the step ends here.
        """
        debugger, thread = self._debugger, self._thread(frame)
        stack, stepping = thread.stack(), debugger.stepping
        channel = frame[name.target].channel
        if stepping and stack and stepping.follows(thread, stack[0], channel, batch) and stops:
            visit = stack[0] if it is UNSET else Visit(stack[0].point, stack[0].frame, it)
            yield from debugger.hold(debugger.stop_in(thread, "step", visit))

    def _leave(self, thread: Thread, body: graph.Body, frame: Frame) -> Waiting[None]:
        """When the flow that the user is stepping through ends, stop in its caller."""
        stepping = self._debugger.stepping
        is_stepped = body.owner is None and stepping and stepping.instance is frame.instance
        if is_stepped and thread.stack():
            yield from self._debugger.hold(self._debugger.stop_in(thread, "step"))

    def _thread(self, frame: Frame) -> Thread:
        return self._debugger.threads.current(frame.scheduler)

    def _point(self, cx: Context, part: Part) -> Point:
        if part not in self._points:
            self._points[part] = Point(cx.flow, part, cx.site(span_of(part)))
        return self._points[part]


def _keep_histories(frame: Frame, channels: list[graph.Channel]) -> None:
    for declared in channels:
        binding = frame.get(declared)
        if binding and binding.channel and (declared, HISTORY) not in frame:
            frame[declared, HISTORY] = History(binding.channel)

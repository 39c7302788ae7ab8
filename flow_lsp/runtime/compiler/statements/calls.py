"""`run` and `call`."""

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.runtime.actions.action import Activation
from flow_lsp.runtime.compiler.amounts import compile_amounts, duration_of
from flow_lsp.runtime.compiler.attempts import Attempts, set_timeout
from flow_lsp.runtime.compiler.bindings import input_conversion
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.expressions import compile_value
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.observing import report_failure
from flow_lsp.runtime.compiler.paths import new_label, path_of
from flow_lsp.runtime.compiler.starting import activate
from flow_lsp.runtime.execution.call_inputs import CallInputCheck
from flow_lsp.runtime.failures import Cancellation, FlowFailure, as_failure, cancelled
from flow_lsp.runtime.scheduling.fibers import Fiber, Waiting
from flow_lsp.runtime.streams.checks import apply_check
from flow_lsp.runtime.streams.node import ScratchNodeMap
from flow_lsp.runtime.values.conversions import text, utf8


def is_delayed(call: graph.CallStep) -> bool:
    """Whether the call may start later than its body, so that its arguments have to wait."""
    return bool(call.after or call.headers or call.id)


def started(frame: Frame, call: graph.CallStep) -> Waiting[bool]:
    """Wait for the call to start. Returns False if it was cancelled first."""
    fiber: Fiber = frame[call]
    while (call, "started") not in frame and not fiber.done:
        yield frame.scheduler.park(fiber)
    return (call, "started") in frame


def _tee(activation: Activation) -> None:
    peer = activation.run.peer if activation.run else None
    if peer and not isinstance(activation.node_map, ScratchNodeMap):
        schema = activation.schema
        for name in (*schema.inputs, *schema.outputs):
            channel = activation.port(name, is_input=name in schema.inputs)
            peer.publish(f"{activation.id}#{name}", channel)


class CallPlan:
    def __init__(self, cx: Context, step: graph.CallStep) -> None:
        self._step = step
        self._site = cx.site(step)
        self._label = new_label(cx, step.title)
        self._key = step.action.text, step.remote
        self._forwarded = [glob.text.lower() for glob in step.forwarded]
        self._headers = [(name.text.lower(), compile_value(cx, v)) for name, v in step.headers]
        self._id = compile_value(cx, step.id) if step.id else None
        self._is_delayed = is_delayed(step)
        self._evaluate_amounts = compile_amounts(cx, step.amounts)
        self._checked = [
            (declared, declared.port, convert)
            for declared in step.inputs.values()
            if declared.port and (convert := input_conversion(declared))
        ]
        self._unwritten = [
            port
            for port in step.inputs.values()
            if all(w.how is not graph.Writing.PIPE for w in port.writes)
        ]

    def __call__(self, frame: Frame) -> Waiting[Status | None]:
        step, activation = self._step, self._activate(frame)
        is_covered = False
        try:
            if self._is_delayed:
                yield from self._prepare(frame, activation)
            is_covered = True
            if self._evaluate_amounts:
                yield from self._evaluate_amounts(frame)
            if step.tee and not step.remote:
                _tee(activation)
            for port in self._unwritten:
                frame[port].release(step)
            for declared, signature, convert in self._checked:
                check = CallInputCheck(activation, signature, convert)
                apply_check(frame[declared].channel, check, frame.scheduler.current.interrupt)
            if step.retry:
                yield from Attempts(frame, activation, step.title, step).perform()
            else:
                if step.timeout is not None:
                    set_timeout(activation, step.title, duration_of(step.timeout, frame))
                yield from activation.perform()
            activation.finish(None)
            return None
        except StatusException as error:
            failure = as_failure(error)
            is_covered = is_covered or isinstance(error, Cancellation)
            return self._fail(frame, activation, failure, is_covered)
        finally:
            if not activation.done:
                activation.finish(cancelled(quoted(step.title)))

    def cancel_unstarted(self, frame: Frame, cancellation: Cancellation) -> Status:
        """End a call that was cancelled while it waited for its `after`."""
        return self._fail(frame, self._activate(frame), cancellation, True)

    def _activate(self, frame: Frame) -> Activation:
        step, instance = self._step, frame.instance
        link, node_map = instance.links[self._key], instance.node_map(step.node_map)
        activation = activate(instance, link, self._site, node_map, self._forwarded)
        for name, port in step.inputs.items():
            activation.inputs[name] = frame[port].channel
        for name, port in step.outputs.items():
            activation.outputs[name] = frame[port].channel
        if instance.run.listeners:
            activation.step = frame.get((step, "number"))
        if instance.run.journal:
            activation.path = path_of(frame, self._label)
        return activation

    def _prepare(self, frame: Frame, activation: Activation) -> Waiting[None]:
        for name, value in self._headers:
            activation.headers[name] = utf8((yield from value(frame)))
        if self._id and (chosen := text((yield from self._id(frame)))):
            activation.reserve_id(chosen)
        frame[self._step, "started"] = True
        frame.scheduler.current.wake()

    def _fail(
        self, frame: Frame, activation: Activation, failure: FlowFailure, is_covered: bool
    ) -> Status:
        failure = failure.through(self._site)
        is_tolerated = is_covered and self._step.tried and not failure.fatal
        reason = f"{quoted(self._step.title)} failed with {failure.status.code.name}"
        for channel in activation.outputs.values():
            channel.mark_incomplete(reason)
        activation.finish(failure, tolerated=is_tolerated)
        if not is_tolerated:
            raise failure
        if frame.instance.run.watchers and failure.status.code is not StatusCode.CANCELLED:
            report_failure(frame, activation.step, failure, self._site)
        return failure.status

"""A body: its ports and nodes are made, then all its steps start at once."""

from collections.abc import Callable
from typing import Any

from flow_lsp.base.status import Status, StatusException
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.bindings import BindingPlan, ChannelBinding
from flow_lsp.runtime.compiler.completeness import compile_lookup, mark_destinations
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.early_readers import channels_read, keep_open_sources
from flow_lsp.runtime.compiler.expressions import compile_value
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame
from flow_lsp.runtime.compiler.lets import Let, LetPlan
from flow_lsp.runtime.compiler.observing import ObservedLet, reporting_failure
from flow_lsp.runtime.compiler.statements import calls, control, pipes, waits
from flow_lsp.runtime.failures import Cancellation, as_failure, cancelled, located
from flow_lsp.runtime.scheduling.fibers import Group, Waiting

_STEPS: dict[type, tuple[str, Callable[[Context, Any], CompiledStep]]] = {
    graph.Pipe: ("pipe", pipes.pipe),
    graph.Log: ("log", pipes.log),
    graph.Ending: ("fail", pipes.ending),
    graph.Cancel: ("cancel", pipes.cancel),
    graph.CallStep: ("run", calls.CallPlan),
    graph.Wait: ("wait", waits.wait),
    graph.Block: ("block", control.block),
    graph.Branch: ("if", control.branch),
    graph.ForLoop: ("for", control.for_loop),
    graph.RepeatLoop: ("repeat", control.repeat_loop),
    graph.Carry: ("carry", control.carry),
    graph.Until: ("until", control.until),
}
"""The name of each kind of step in events, and its compiler."""
_OTHER_WORDS = {"call": "remote", "abort": "aborts", "drain": "drains"}


class _StepPlan:
    def __init__(self, cx: Context, step: graph.Step) -> None:
        kind, compile_step = _STEPS[type(step)]
        self.key = self._step = step
        self.site = cx.site(step)
        self._kind = next((w for w, flag in _OTHER_WORDS.items() if getattr(step, flag, 0)), kind)
        named = step.action if isinstance(step, graph.CallStep) else step.name
        self._name = named.text if named else ""
        outer, cx.statement = cx.statement, step
        self._bare = execute = compile_step(cx, step)
        self._execute = cx.hooks.step(cx, step, execute) if cx.hooks else execute
        cx.statement = outer
        self._references = cx.at_end[step]
        self._destinations = cx.destinations.get(step)
        self._incomplete = compile_lookup(cx.roots[step] if self._destinations else ())
        self._sources = channels_read(cx.roots[step] if self._destinations else ())

    def run(self, frame: Frame) -> Waiting[Status | None]:
        """Run the step. Returns the failure that its `try` caught, if any."""
        step, run, status = self._step, frame.instance.run, None
        try:
            if step.after:
                status = yield from self._wait_for_after(frame)
            if status is None:
                status = yield from self._reported(frame) if run.listeners else self._execute(frame)
        except StatusException as error:
            failure = located(error, self.site)
        else:
            if destinations := self._destinations:
                if reason := self._incomplete(frame) if status is None else self._covered(status):
                    mark_destinations(frame, destinations, reason)
                elif run.running_programs is not None:
                    keep_open_sources(frame, self._sources, destinations)
            for key, token in self._references:
                frame[key].release(token)
            return status
        raise failure

    def _wait_for_after(self, frame: Frame) -> Waiting[Status | None]:
        try:
            yield from waits.all_of(frame, self._step.after)
        except Cancellation as cancellation:
            assert isinstance(self._bare, calls.CallPlan)
            return self._bare.cancel_unstarted(frame, cancellation)
        return None

    def _covered(self, status: Status) -> str:
        return f"the `try` on line {self.site.line} failed with {status.code.name}"

    def _reported(self, frame: Frame) -> Waiting[Status | None]:
        run, step = frame.instance.run, self._step
        parent = frame.step_number(step.body.owner)
        number = frame[step, "number"] = run.step_started(parent, self._kind, self._name, self.site)
        return run.reported(
            number, reporting_failure(frame, number, self.site, self._execute(frame))
        )


class _AttachPlan:
    """`node(E)` is no step of the language, but its id has to be worked out like one."""

    def __init__(self, cx: Context, node: graph.Channel) -> None:
        assert node.attach is not None
        self.key = node.attach
        self.site = cx.site(node.attach)
        self._node = node
        self._id = compile_value(cx, node.attach)
        roots = dict.fromkeys(read.root for read in node.attach.reads)
        self._references = [reference for root in roots for reference in cx.at_end[root]]

    def run(self, frame: Frame) -> Waiting[None]:
        try:
            frame[self._node].attach((yield from self._id(frame)))
        except StatusException as error:
            raise located(error, self.site) from error.__cause__
        frame.release(self._references)


def compile_body(cx: Context, body: graph.Body) -> CompiledStep:
    steps: list[_AttachPlan | _StepPlan] = [_AttachPlan(cx, n) for n in body.nodes if n.attach]
    steps += [_StepPlan(cx, step) for step in body.steps]
    ready = set() if cx.hooks else set(filter(pipes.is_ready_argument, body.steps))
    arguments = [step for step in steps if step.key in ready]
    others = [step for step in steps if step.key not in ready]
    lets = [LetPlan(cx, root) for root in cx.lets.get(body, ())]
    if cx.hooks:
        for let in lets:
            let.open = cx.hooks.let(cx, let.root, let.open)
    bindings = [BindingPlan(cx, channel) for channel in channels_of(cx, body)]

    def run(frame: Frame) -> Waiting[None]:
        for binding in bindings:
            frame[binding.declared] = ChannelBinding(binding, frame)
        group = Group(frame.scheduler, frame.scheduler.current)
        try:
            for let in lets:
                frame[let.root] = (ObservedLet if frame.instance.run.watchers else Let)(let, frame)
                frame[let.root].start(group)
            # An argument that is there already needs no fiber, unless the order of turns shows.
            are_given_now = arguments and not frame.instance.run.is_observed
            for argument in arguments if are_given_now else ():
                next(argument.run(frame), None)
            for step in others if are_given_now else steps:
                frame[step.key] = group.spawn(step.run(frame), step.site)
            while group.members:
                yield frame.scheduler.park(group)
            if group.failure:
                raise group.failure
        except (StatusException, GeneratorExit) as error:
            group.stop()
            was_cancelled = isinstance(error, GeneratorExit | Cancellation)
            failure = cancelled("its writer") if was_cancelled else as_failure(error)
            for binding in bindings:
                frame[binding.declared].abandon(failure)
            raise
        finally:
            group.close()

    return run


def channels_of(cx: Context, body: graph.Body) -> list[graph.Channel]:
    channels = list(body.nodes)
    if body.owner is None:
        channels += (*cx.flow.inputs.values(), *cx.flow.outputs.values())
    for step in body.steps:
        if isinstance(step, graph.CallStep):
            channels += (*step.inputs.values(), *step.outputs.values())
    return channels

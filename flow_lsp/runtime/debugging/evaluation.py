"""Runs a flow without actions to its end, within one call, apart from the run that is stopped."""

from collections.abc import Mapping
from contextvars import Context
from time import perf_counter

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Value
from flow_lsp.runtime.actions.action import Activation, Run
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.programs.linking import FlowHandler
from flow_lsp.runtime.streams.channel import HOST, Channel
from flow_lsp.runtime.streams.node import DefaultNodeMap
from flow_lsp.runtime.values.times import wall_clock

_LONGEST_SECONDS = 5.0


def run_at_once(flow: FlowHandler, inputs: Mapping[str, list[Value]], beside: Frame) -> list[Value]:
    """The values of the flow's one output. It runs with the types and the clock of `beside`."""
    context = Context()
    context.run(wall_clock.set, beside.scheduler.context.get(wall_clock, wall_clock.get()))
    return context.run(_run, flow, inputs, beside.instance.run.types)


def _run(
    flow: FlowHandler, inputs: Mapping[str, list[Value]], types: Mapping[str, type]
) -> list[Value]:
    activation = Activation(flow.schema, flow, None, DefaultNodeMap(is_private=True), {})
    for name, values in inputs.items():
        channel = activation.inputs[name] = Channel(name, None, {HOST})
        if values:
            channel.link(values)
        channel.end()
    (name,) = flow.schema.outputs
    output = activation.outputs[name] = Channel(name, None, {HOST})
    run = Run(activation)
    run.types, scheduler = types, run.scheduler
    give_up = perf_counter() + _LONGEST_SECONDS
    run.start(flow.steps(run, activation), at_once=True)
    while scheduler.ready and perf_counter() < give_up:
        scheduler.context.run(scheduler.take_turns)
    if not activation.done:
        run.cancel()
        raise invalid("this expression waits or takes too long, so it has no value at a stop")
    if activation.failure:
        raise activation.failure
    return output.all_values()

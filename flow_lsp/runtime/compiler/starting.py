"""How a flow starts an action: for a call, and for an action used as a function."""

from collections.abc import Callable, Sequence

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.actions.action import Activation
from flow_lsp.runtime.compiler.attempts import Attempts
from flow_lsp.runtime.compiler.completeness import INCOMPLETE, compile_lookup
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame, Instance, Link
from flow_lsp.runtime.compiler.paths import new_label, next_path_of
from flow_lsp.runtime.compiler.reading import too_many
from flow_lsp.runtime.execution import gate
from flow_lsp.runtime.execution.call_inputs import CallInputCheck
from flow_lsp.runtime.execution.headers import passed_on
from flow_lsp.runtime.failures import Site, as_failure, cancelled
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.channel import HOST, Channel
from flow_lsp.runtime.streams.node import NodeMap
from flow_lsp.schema.signature import PortSignature


def activate(
    instance: Instance, link: Link, site: Site, node_map: NodeMap, forwarded: Sequence[str] = ()
) -> Activation:
    caller = instance.activation
    sent = caller.headers
    headers = passed_on(sent, wants_key=link.wants_api_key, forwarded=forwarded) if sent else {}
    registry = link.registry or caller.registry
    activation = Activation(link.schema, link.handler, registry, node_map, headers)
    activation.run, activation.depth, activation.site = instance.run, caller.depth + 1, site
    return activation


def compile_use(cx: Context, use: graph.ActionUse) -> Callable[[Frame, Value], Waiting[Value]]:
    """An action as a function. What it gives takes the list of the arguments' values."""
    assert use.signature is not None
    name, site, statement = use.action.text, cx.site(use), cx.statement
    inputs = [
        (port, CallInputCheck.conversion_for(name, port, [term.type])) for term, port in use.passed
    ]
    outputs = list(use.signature.outputs.values())
    incomplete = compile_lookup([use.root])
    label = new_label(cx, f"{name}()")
    has_tails = bool(use.stage.retry or use.stage.timeout)

    def start(frame: Frame, arguments: list[Value]) -> Waiting[Value]:
        instance, run = frame.instance, frame.instance.run
        activation = activate(instance, instance.links[name, False], site, instance.node_map(None))
        for (port, convert), argument in zip(inputs, arguments, strict=True):
            feed = activation.inputs[port.name] = Channel(f"{name}.{port.name}", None, {HOST})
            batch = [argument]
            feed.link(CallInputCheck(activation, port, convert).values(batch) if convert else batch)
            feed.mark_incomplete(incomplete(frame))
            feed.end()
        results = [Channel(f"{name}.{port.name}", run.buffers, {HOST}) for port in outputs]
        for port, channel in zip(outputs, results, strict=True):
            activation.outputs[port.name] = channel
        if run.journal:
            activation.path = next_path_of(frame, label)
        if has_tails:
            work = Attempts(frame, activation, name, use.stage).perform()
        else:
            work = activation.perform()
        if run.listeners:
            activation.step = frame.step_number(statement)
            work = gate.reported(run, activation, "run", work)
        try:
            yield from work
            activation.finish(None)
            values = [channel.all_values() for channel in results]
            for channel in results:
                if reason := channel.incomplete():
                    frame[use.root, INCOMPLETE] = reason
        except StatusException as error:
            failure = as_failure(error).through(site)
            activation.finish(failure)
        else:
            return _result(name, outputs, values)
        finally:
            if not activation.done:
                activation.finish(cancelled("the action"))
            for channel in results:
                channel.release(HOST)
        raise failure

    return start


def _result(action: str, outputs: list[PortSignature], values: list[list[Value]]) -> Value:
    """Null without an output, and a record with several. A stream's values are a list."""
    record = {}
    for port, written in zip(outputs, values, strict=True):
        if len(written) > 1 and not port.stream:
            raise too_many(f"{action}.{port.name}")
        record[port.name] = written if port.stream else next(iter(written), None)
    return record if len(record) > 1 else next(iter(record.values()), None)

"""How a flow starts an action: for a call, and for an action used as a function."""

from collections.abc import Callable, Sequence

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.actions.action import Activation
from flow_lsp.runtime.compiler.completeness import INCOMPLETE, compile_lookup
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame, Instance, Link
from flow_lsp.runtime.compiler.reading import too_many
from flow_lsp.runtime.execution import gate
from flow_lsp.runtime.execution.call_inputs import CallInputCheck
from flow_lsp.runtime.execution.headers import passed_on
from flow_lsp.runtime.failures import Site, as_failure, cancelled
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.channel import HOST, Channel
from flow_lsp.runtime.streams.node import NodeMap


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
    ports = use.signature.as_function() if use.signature else None
    assert ports is not None
    (taken, given), name, site = ports, use.action.text, cx.site(use)
    title, statement = f"{name}.{given.name}", cx.statement
    incomplete = compile_lookup([use.root])

    convert = CallInputCheck.conversion_for(name, taken, [use.argument.type])

    def start(frame: Frame, argument: Value) -> Waiting[Value]:
        instance, run = frame.instance, frame.instance.run
        activation = activate(instance, instance.links[name, False], site, instance.node_map(None))
        feed = activation.inputs[taken.name] = Channel(f"{name}.{taken.name}", None, {HOST})
        feed.link(
            CallInputCheck(activation, taken, convert).values([argument]) if convert else [argument]
        )
        feed.mark_incomplete(incomplete(frame))
        feed.end()
        result = activation.outputs[given.name] = Channel(title, run.buffers, {HOST})
        work = activation.perform()
        if run.listeners:
            activation.step = frame.step_number(statement)
            work = gate.reported(run, activation, "run", work)
        try:
            yield from work
            activation.finish(None)
            values = result.all_values()
            if reason := result.incomplete():
                frame[use.root, INCOMPLETE] = reason
        except StatusException as error:
            failure = as_failure(error).through(site)
            activation.finish(failure)
        else:
            if len(values) > 1 and not given.stream:
                raise too_many(title)
            return values if given.stream else next(iter(values), None)
        finally:
            if not activation.done:
                activation.finish(cancelled("the action"))
            result.release(HOST)
        raise failure

    return start

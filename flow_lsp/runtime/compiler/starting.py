"""How a flow starts an action: for a call, and for an action used as a function."""

from collections.abc import Sequence

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.actions.action import Activation
from flow_lsp.runtime.compiler.attempts import Attempts
from flow_lsp.runtime.compiler.completeness import INCOMPLETE, compile_lookup
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.direct_calls import DirectCall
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


class UsePlan:
    """An action as a function, in a stage."""

    def __init__(self, cx: Context, use: graph.ActionUse) -> None:
        assert use.signature is not None
        self._use, self._site, self._statement = use, cx.site(use), cx.statement
        self._name = name = use.action.text
        self._key = name, False
        self._inputs = [
            (port, CallInputCheck.conversion_for(name, port, [term.type]))
            for term, port in use.passed
        ]
        self._positions = [(at, port.name, check) for at, (port, check) in enumerate(self._inputs)]
        self._outputs = list(use.signature.outputs.values())
        self._output_titles = [f"{name}.{port.name}" for port in self._outputs]
        self._output_title = next(iter(self._output_titles), name)
        self._incomplete = compile_lookup([use.root])
        self._label = new_label(cx, f"{name}()")
        self._has_tails = bool(use.stage.retry or use.stage.timeout)
        self._needs_ports = self._has_tails or cx.hooks is not None

    def start(self, frame: Frame, arguments: list[Value]) -> Waiting[Value]:
        if self.is_direct(frame) and (call := self.start_directly(frame, arguments)):
            return call.value()
        return self._through_ports(frame, arguments)

    def is_direct(self, frame: Frame) -> bool:
        """Whether this run may use `start_directly`."""
        link, run = frame.instance.links[self._key], frame.instance.run
        is_allowed = frame.instance.activation.depth < run.limits.max_call_depth
        if link.function is None or self._needs_ports or not is_allowed:
            return False
        return run.allows_direct_call(link.schema)

    def start_directly(self, frame: Frame, arguments: list[Value]) -> DirectCall | None:
        """Start the call.

        None for a null that the input may refuse, which has to go through ports.
        """
        given = {}
        for position, port, convert in self._positions:
            given[port] = argument = arguments[position]
            if argument is None and convert:
                return None
        instance = frame.instance
        link = instance.links[self._key]
        assert link.function is not None
        call = activate(instance, link, self._site, instance.activation.node_map)
        return DirectCall(instance.run, call, link.function, given, self._output_title)

    def _through_ports(self, frame: Frame, arguments: list[Value]) -> Waiting[Value]:
        instance, run, name, use = frame.instance, frame.instance.run, self._name, self._use
        activation = activate(
            instance, instance.links[self._key], self._site, instance.node_map(None)
        )
        for (port, convert), argument in zip(self._inputs, arguments, strict=True):
            feed = activation.inputs[port.name] = Channel(f"{name}.{port.name}", None, {HOST})
            batch = [argument]
            feed.link(CallInputCheck(activation, port, convert).values(batch) if convert else batch)
            feed.mark_incomplete(self._incomplete(frame))
            feed.end()
        results = [Channel(title, run.buffers, {HOST}) for title in self._output_titles]
        for port, channel in zip(self._outputs, results, strict=True):
            activation.outputs[port.name] = channel
        if run.journal:
            activation.path = next_path_of(frame, self._label)
        if self._has_tails:
            work = Attempts(frame, activation, name, use.stage).perform()
        else:
            work = activation.perform()
        if run.listeners:
            activation.step = frame.step_number(self._statement)
            work = gate.reported(run, activation, "run", work)
        try:
            yield from work
            activation.finish(None)
            values = [channel.all_values() for channel in results]
            for channel in results:
                if reason := channel.incomplete():
                    frame[use.root, INCOMPLETE] = reason
        except StatusException as error:
            failure = as_failure(error).through(self._site)
            activation.finish(failure)
        else:
            return _result(name, self._outputs, values)
        finally:
            if not activation.done:
                activation.finish(cancelled("the action"))
            for channel in results:
                channel.release(HOST)
        raise failure


def _result(action: str, outputs: list[PortSignature], values: list[list[Value]]) -> Value:
    """Null without an output, and a record with several. A stream's values are a list."""
    record = {}
    for port, written in zip(outputs, values, strict=True):
        if len(written) > 1 and not port.stream:
            raise too_many(f"{action}.{port.name}")
        record[port.name] = written if port.stream else next(iter(written), None)
    return record if len(record) > 1 else next(iter(record.values()), None)

"""Gives every stream of a flow its type and count, each after those that it depends on."""

from collections.abc import Iterator

from msgspec import UNSET

from flow_lsp.base.graphs import components, is_cyclic
from flow_lsp.language import counts, types
from flow_lsp.language.counts import Count
from flow_lsp.language.fitting import join, join_all, same_type
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_input
from flow_lsp.resolve.destinations import count_writes
from flow_lsp.resolve.references import is_node
from flow_lsp.resolve.stream_types import SETTLING_ROUNDS, infer_stream
from flow_lsp.resolve.term_types import constant_type, follow
from flow_lsp.schema.signature import Provenance

_Unit = graph.Root | graph.Channel | graph.Variable
"""What is inferred in one go: a root, a node, or the variable of a `repeat`."""


def infer(flow: Flow) -> None:
    _declared_streams(flow)
    carried = [v for loop in flow.loops for v in loop.variables if v.initial and v.root]
    nodes = [channel for channel in flow.destinations if channel.role is graph.Role.NODE]
    if flow.feeds_back or carried:
        position = {root: number for number, root in enumerate(flow.roots)}
        units: list[_Unit] = [*flow.roots, *nodes, *carried]
        for component in components(units, _needs):
            if is_cyclic(component, _needs):
                _infer_cycle(component, position)
            else:
                _infer_unit(flow, component[0])
    else:
        _infer_downwards(flow, nodes)

    for channel in flow.destinations:
        # Nothing needs to know how many values reach a stream that leaves the flow.
        if channel.role is graph.Role.CALL_INPUT or channel.single:
            channel.count, channel.overflow = _written(flow, channel)


def _infer_downwards(flow: Flow, nodes: list[graph.Channel]) -> None:
    """Infer in source order, which is a dependency order when nothing feeds back."""
    waiting = set(nodes)
    for root in flow.roots:
        for mention in root.mentions if waiting else ():
            if is_node(mention.target) and mention.target in waiting:
                waiting.remove(mention.target)
                _infer_unit(flow, mention.target)
        _infer_root(root)
    for node in waiting:
        _infer_unit(flow, node)


def _declared_streams(flow: Flow) -> None:
    for channel in flow.inputs.values():
        assert channel.port is not None
        count = counts.ONE if channel.port.required else counts.AT_MOST_ONE
        _declare(channel, counts.STREAM if channel.port.stream else count)
    for channel in flow.destinations:
        _declare(channel, counts.UNKNOWN)
    for header in flow.headers:
        default = header.default
        header.type = (
            types.UNKNOWN if default and not isinstance(default.value, str) else types.STRING
        )
        header.count = counts.ONE if default else counts.AT_MOST_ONE
    for call in flow.calls:
        for channel in call.outputs.values():
            _declare(channel, _output_count(call, channel))
    for loop in flow.loops:
        assert loop.index is not None
        loop.index.type, loop.index.count = types.INTEGER, counts.ONE
        for variable in loop.variables:
            variable.count = counts.ONE
            if variable.initial:
                variable.type = constant_type(variable.initial.value)


def _declare(channel: graph.Channel, count: Count) -> None:
    channel.type = channel.port.type if channel.port else types.UNKNOWN
    channel.count = counts.drop(count, channel.skipped)


def _output_count(call: graph.CallStep, channel: graph.Channel) -> Count:
    if channel.port is None or call.signature is None or channel.port.unknown_count:
        return counts.UNKNOWN
    if not channel.port.stream:
        return counts.AT_MOST_ONE if call.tried else counts.ONE
    options = constant_input(call, "options")
    settings = options if isinstance(options, dict) else {}
    for name in ("limit", "count"):
        if constant_input(call, name) == 1 or settings.get(name) == 1:
            return counts.UNKNOWN
    if call.signature.provenance is Provenance.DOCUMENT:
        return counts.STREAM
    port = call.signature.name, channel.name
    if port == ("new_uuid", "ids") and "count" not in settings:
        return counts.UNKNOWN  # Without a count, `new_uuid` makes one id.
    stoppable = call.timeout or call.cancelled or "control_events" in call.inputs
    bounded = options is UNSET or "count" in settings or "for" in settings
    if (
        port == ("ticker", "ticks")
        and "options" in call.signature.inputs
        and not (stoppable or bounded)
    ):
        return Count(counts.Amount.ENDLESS, declared=True)
    return counts.STREAM


def _needs(unit: _Unit) -> Iterator[_Unit]:
    if isinstance(unit, graph.Root):
        for mention in unit.mentions:
            target = mention.target
            if is_node(target) or (
                isinstance(target, graph.Variable) and target.initial and target.root
            ):
                yield target
            elif isinstance(target, graph.LetValue | graph.Variable) and target.root:
                yield target.root
    elif isinstance(unit, graph.Variable):
        assert unit.root is not None
        yield unit.root
    else:
        for write in unit.writes:
            if write.root and write.how is graph.Writing.PIPE:
                yield write.root
            for body in write.body.outwards(unit.body):
                if isinstance(body.owner, graph.ForLoop) and body.owner.root:
                    yield body.owner.root


def _infer_unit(flow: Flow, unit: _Unit) -> None:
    if isinstance(unit, graph.Root):
        _infer_root(unit)
    elif isinstance(unit, graph.Variable):
        _widen(unit)
    elif not (unit.attach or unit.lent or flow.lost_writes):
        unit.type = join_all(_type_written(write) for write in unit.writes)
        count, unit.overflow = _written(flow, unit)
        unit.count = counts.drop(count, unit.skipped)


def _infer_cycle(component: list[_Unit], position: dict[graph.Root, int]) -> None:
    """The nodes on a cycle stay unknown, and its variables widen until they settle."""
    roots = sorted((u for u in component if isinstance(u, graph.Root)), key=position.__getitem__)
    variables = [unit for unit in component if isinstance(unit, graph.Variable)]
    for remaining in range(SETTLING_ROUNDS, -1, -1):
        for variable in variables if not remaining else ():
            variable.type = types.UNKNOWN
        for root in roots:
            _infer_root(root)
        if not sum(map(_widen, variables)):
            return


def _widen(variable: graph.Variable) -> bool:
    assert variable.root and variable.root.stream
    earlier = variable.type
    variable.type = join(earlier, variable.root.stream.type)
    return not same_type(earlier, variable.type)


def _infer_root(root: graph.Root) -> None:
    stream = root.stream
    assert stream is not None
    infer_stream(stream)
    for named in root.names:
        named.type = stream.type
        if named.part:
            position, access = named.part
            by_name = isinstance(named, graph.LetValue) and stream.type.kind is Kind.RECORD
            access.key = graph.Constant(
                access.start, access.end, named.name if by_name else position
            )
            named.type = follow(stream.type, [access], types.UNKNOWN)
        if isinstance(named, graph.LetValue):
            named.count = counts.AT_MOST_ONE if named.position else counts.first(stream.count, 1)


def _type_written(write: graph.Write) -> types.Type:
    if write.how is graph.Writing.INTO:
        return types.STATUS
    return write.root.stream.type if write.root and write.root.stream else types.NULL


def _written(flow: Flow, channel: graph.Channel) -> tuple[Count, graph.Write | None]:
    count, overflow = count_writes(channel)
    return counts.UNKNOWN if flow.lost_writes and not count.is_many else count, overflow

"""Gives every stream of a flow its type and count, each after those that it depends on."""

from collections.abc import Iterator

from msgspec import UNSET

from flow_lsp.base.graphs import components, is_cyclic
from flow_lsp.base.wording import quoted
from flow_lsp.language import counts, types
from flow_lsp.language.counts import Count
from flow_lsp.language.joining import join, join_all, same_type
from flow_lsp.language.narrowing import IS_NULL, Predicate, PredicateKind
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.conditions import place_of
from flow_lsp.resolve.constants import constant_input
from flow_lsp.resolve.destinations import count_writes
from flow_lsp.resolve.facts import TRUE, Gap, Place, Test, atom, failed
from flow_lsp.resolve.guards import Guards, goes_on
from flow_lsp.resolve.presence import gaps_of, nulls_of
from flow_lsp.resolve.references import is_node
from flow_lsp.resolve.stream_types import SETTLING_ROUNDS, carried, infer_stream, initial_type
from flow_lsp.resolve.summaries import sources_in_caller, type_in_caller
from flow_lsp.resolve.term_types import Context, explained, follow
from flow_lsp.schema.flow_summary import FlowSummary
from flow_lsp.schema.signature import Provenance

_Unit = graph.Root | graph.Channel | graph.Variable
"""What is inferred in one go: a root, a node, or the variable of a `repeat`."""


def infer(flow: Flow, summaries: dict[str, FlowSummary]) -> None:
    """`summaries` are of the flows that it runs."""
    flow.used_summaries = summaries
    for caller in flow.callers:
        declared = caller.signature.summary if caller.signature else None
        caller.summary = summaries.get(caller.action.text, declared)
    _declared_streams(flow)
    _Inference(flow).run()
    for channel in flow.destinations:
        # Nothing needs to know how many values reach a stream that leaves the flow.
        if channel.role is graph.Role.CALL_INPUT or channel.single:
            channel.count, channel.overflow = _written(flow, channel)


def _declared_streams(flow: Flow) -> None:
    for channel in flow.inputs.values():
        assert channel.port is not None
        is_sure = channel.port.required or channel.port.default is not UNSET
        count = counts.ONE if is_sure else counts.AT_MOST_ONE
        _declare(channel, counts.STREAM if channel.port.stream else count)
        if not (channel.port.stream or is_sure):
            channel.gaps = _left_out(channel, f"the input {quoted(channel.name)} is not `required`")
    for channel in flow.destinations:
        _declare(channel, counts.UNKNOWN)
    for header in flow.headers:
        default = header.default
        header.type = (
            types.UNKNOWN if default and not isinstance(default.value, str) else types.STRING
        )
        header.count = counts.ONE if default else counts.AT_MOST_ONE
        if default is None or default.value is None:
            header.gaps = _left_out(header, f"the header {quoted(header.name)} has no default")
    for call in flow.calls:
        for channel in call.outputs.values():
            _declare(channel, _output_count(call, channel))
            if call.tried or channel.type.may_be_null:
                _declare_gaps(call, channel)
    for loop in flow.loops:
        assert loop.index is not None
        loop.index.type, loop.index.count = types.INTEGER, counts.ONE
        for variable in loop.variables:
            variable.count = counts.ONE
            if variable.initial:
                variable.type = initial_type(variable.initial, _first_pass(loop, variable))


def _first_pass(loop: graph.Loop, variable: graph.Variable) -> Test:
    """`index == 0`, if every pass gives the variable its next value."""
    is_always_carried = variable.root and variable.root.body is variable.body
    return (
        atom(Place(loop.index), Predicate(PredicateKind.ONE_OF, True, (0,)))
        if is_always_carried
        else TRUE
    )


def _declare(channel: graph.Channel, count: Count) -> None:
    channel.type = channel.port.type if channel.port else types.UNKNOWN
    channel.count = counts.drop(count, channel.skipped)


def _left_out(named: graph.Named, text: str) -> tuple[Gap]:
    when = atom(Place(named), IS_NULL)
    return (Gap(named.start, named.end, text=text, when=when, optional_input=named),)


def _declare_gaps(call: graph.CallStep, channel: graph.Channel) -> None:
    at, port = call.action, channel.port
    if port and port.type.nullable:
        text = f"{quoted(at.text)} may give null for {quoted(port.name)}"
        when = TRUE if port.stream else atom(Place(channel), IS_NULL)
        gap = Gap(at.start, at.end, text=text, origin=port.origin, when=when)
        if port.stream:
            channel.type = explained(port.type, gap)
        else:
            # A function that returns `None` writes no value.
            channel.type, channel.gaps = types.without_null(port.type), (gap,)
    if call.tried:
        text = f"if this `try` call fails, {quoted(channel.title)} may have no value"
        channel.gaps += (Gap(at.start, at.end, text=text, when=failed(call)),)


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
    if call.signature.provenance is Provenance.DOCUMENT or call.summary:
        return counts.STREAM
    port = call.signature.name, channel.name
    if port == ("new_uuid", "ids") and "count" not in settings:
        return counts.UNKNOWN  # Without a count, `new_uuid` makes one id.
    if channel.name == "ticks" and is_endless_source(call):
        return Count(counts.Cardinality.ENDLESS, declared=True)
    return counts.STREAM


def is_endless_source(call: graph.CallStep) -> bool:
    """Whether it is a `ticker` that nothing bounds or stops."""
    action = call.signature
    if not (action and action.name == "ticker" and action.provenance is not Provenance.DOCUMENT):
        return False
    options = constant_input(call, "options")
    settings = options if isinstance(options, dict) else {}
    is_stopped = call.timeout or call.cancelled or "control_events" in call.inputs
    is_bounded = options is UNSET or "count" in settings or "for" in settings
    return "options" in action.inputs and not (is_stopped or is_bounded)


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
            if write.root and write.carries_values:
                yield write.root
            for body in write.body.outwards(unit.body):
                if isinstance(body.owner, graph.ForLoop) and body.owner.root:
                    yield body.owner.root


class _Inference:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._guards = Guards(flow)
        self._awaiting_summary = {
            channel
            for call in flow.calls
            if call.summary and (call.summary.empty or call.summary.null or call.summary.unfilled)
            for channel in call.outputs.values()
        }

    def run(self) -> None:
        flow = self._flow
        variables = [v for loop in flow.loops for v in loop.variables if v.initial and v.root]
        nodes = [channel for channel in flow.destinations if channel.role is graph.Role.NODE]
        if flow.feeds_back or variables:
            position = {root: number for number, root in enumerate(flow.roots)}
            units: list[_Unit] = [*flow.roots, *nodes, *variables]
            for component in components(units, _needs):
                if is_cyclic(component, _needs):
                    self._cycle(component, position)
                else:
                    self._unit(component[0])
        else:
            self._downwards(nodes)
        for channel in flow.destinations:
            if channel.call and channel.port and channel.port.required and not channel.port.stream:
                channel.gaps = gaps_of(flow, channel, self._guards)

    def _downwards(self, nodes: list[graph.Channel]) -> None:
        """Infer in source order, which is a dependency order when nothing feeds back."""
        waiting = set(nodes)
        for root in self._flow.roots:
            for mention in root.mentions if waiting else ():
                if is_node(mention.target) and mention.target in waiting:
                    waiting.remove(mention.target)
                    self._unit(mention.target)
            self._root(root)
        for node in waiting:
            self._unit(node)

    def _unit(self, unit: _Unit) -> None:
        if isinstance(unit, graph.Root):
            self._root(unit)
        elif isinstance(unit, graph.Variable):
            self._widen(unit)
        elif not (unit.attach or unit.lent or self._flow.lost_writes):
            unit.type = join_all(type_written(write) for write in unit.writes)
            count, unit.overflow = _written(self._flow, unit)
            unit.count = counts.drop(count, unit.skipped)
            unit.gaps = gaps_of(self._flow, unit, self._guards)

    def _cycle(self, component: list[_Unit], position: dict[graph.Root, int]) -> None:
        """The nodes on a cycle stay unknown, and its variables widen until they settle."""
        roots = [unit for unit in component if isinstance(unit, graph.Root)]
        roots.sort(key=position.__getitem__)
        variables = [unit for unit in component if isinstance(unit, graph.Variable)]
        for remaining in range(SETTLING_ROUNDS, -1, -1):
            for variable in variables if not remaining else ():
                variable.type = types.UNKNOWN
            for root in roots:
                self._root(root)
            if not sum(map(self._widen, variables)):
                return

    def _widen(self, variable: graph.Variable) -> bool:
        root, loop, earlier = variable.root, variable.body.owner, variable.type
        assert root and root.stream and isinstance(loop, graph.Loop)
        value = root.stream.read_type
        if value.may_be_null:
            # The next pass gets the value only if the loop goes on.
            facts = self._guards.at(root).given(goes_on, loop)
            value = facts.without_ruled_out_null(value, place_of(root.stream))
        variable.type = join(earlier, carried(value))
        return not same_type(earlier, variable.type)

    def _root(self, root: graph.Root) -> None:
        stream = root.stream
        assert stream is not None
        for mention in root.mentions if self._awaiting_summary else ():
            if (
                isinstance(mention.target, graph.Channel)
                and mention.target in self._awaiting_summary
            ):
                self._awaiting_summary.remove(mention.target)
                self._apply_summary(mention.target)
        facts = self._guards.at(root)
        infer_stream(stream, facts)
        for named in root.names:
            named.type = stream.type
            if named.part:
                position, access = named.part
                by_name = isinstance(named, graph.LetValue) and stream.type.kind is Kind.RECORD
                access.key = graph.Constant(
                    access.start, access.end, named.name if by_name else position
                )
                whole = stream if isinstance(named, graph.LetValue) else None
                cx = Context(types.UNKNOWN, facts, facts)
                named.type = follow(stream.type, [access], cx, whole)
            if isinstance(named, graph.LetValue):
                named.count = (
                    counts.AT_MOST_ONE if named.position else counts.first(stream.count, 1)
                )
                named.gaps = stream.gaps

    def _apply_summary(self, output: graph.Channel) -> None:
        call = output.call
        assert call and call.summary
        at = call.action

        def given(name: str) -> tuple[types.NullSource, ...]:
            channel = call.inputs.get(name)
            if channel and channel.writes:
                return gaps_of(self._flow, channel, self._guards) + nulls_of(channel)
            text = f"{quoted(output.name)} needs the input {quoted(name)}, which is left out"
            return (types.NullSource(at.start, at.end, text=text),)

        empty, null = (each.get(output.name) for each in (call.summary.empty, call.summary.null))
        if output.port and output.name in call.summary.unfilled:
            output.type = type_in_caller(call.summary, output.port)
        output.gaps += sources_in_caller(empty, at, at.text, given)
        output.type = types.with_null(output.type, sources_in_caller(null, at, at.text, given))


def type_written(write: graph.Write) -> types.Type:
    if write.stage:
        value = types.Field(write.stage.upstream.type, description="The value that failed.")
        return types.record(types.STATUS.fields | {"value": value}, closed=True)
    return write.root.stream.type if write.root and write.root.stream else types.NEVER


def _written(flow: Flow, channel: graph.Channel) -> tuple[Count, graph.Write | None]:
    count, overflow = count_writes(channel)
    return counts.UNKNOWN if flow.lost_writes and not count.is_many else count, overflow

"""The wait-for graph of a flow: what each start, end and first value has to wait for."""

from collections.abc import Callable, Iterable
from enum import Enum, auto

from msgspec import Struct

from flow_lsp.language.words import CONTROL_PORT
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.schema.signature import Provenance

Owner = graph.Step | graph.Channel
PortEvent = tuple[str, bool]
"""A port's name, and whether it is the end that is meant or the first value."""
WaitSummary = frozenset[tuple[PortEvent | None, PortEvent, bool]]
"""Which inputs a flow's outputs and its own end (None) wait for, and whether that is assumed."""


class Moment(Enum):
    START = auto()
    FIRST_VALUE = auto()
    END = auto()
    PASSING = auto()
    """An intermediate event, which messages leave out."""


class Event(Struct, eq=False):
    """A node of the graph. It happens after all of its prerequisites, or after any one of them."""

    needs: "list[Event]" = []
    assumed: "list[Event]" = []
    any_will_do: bool = False
    owner: Owner | None = None
    moment: Moment = Moment.PASSING


_Pair = tuple[Event, Event]
"""A step's start and end, or a stream's first value and end."""


class WaitGraph:
    def __init__(self, flow: Flow, summary_of: Callable[[str], WaitSummary]) -> None:
        self.events: list[Event] = []
        self._summary_of = summary_of
        self._free = self._event()
        self._pairs: dict[Owner, _Pair] = {}
        self._streams: dict[graph.Stream, _Pair] = {}
        # In the order of the source, a `let` is known before its uses and nothing recurses far.
        for root in flow.roots:
            if root.stream and not root.idle:
                self._streams[root.stream] = self._stream(root.stream)
        self.end = self._event(self._add_body(flow.body, self._free))
        for channel in flow.destinations:
            self._add_destination(channel)
        for channel in flow.inputs.values():
            first, end = self.pair(channel)
            end.needs.append(first)

    def pair(self, owner: Owner) -> _Pair:
        if owner not in self._pairs:
            opening = Moment.START if isinstance(owner, graph.Step) else Moment.FIRST_VALUE
            made = Event(owner=owner, moment=opening), Event(owner=owner, moment=Moment.END)
            self.events += made
            self._pairs[owner] = made
        return self._pairs[owner]

    def _event(self, needs: Iterable[Event] = (), *, any_will_do: bool = False) -> Event:
        self.events.append(Event(list(needs), any_will_do=any_will_do))
        return self.events[-1]

    # Streams

    def _stream(self, stream: graph.Stream) -> _Pair:
        if stream in self._streams:
            return self._streams[stream]
        if isinstance(stream, graph.StreamRef):
            return self._stream(stream.target)
        if isinstance(stream, graph.Channel):
            return self.pair(stream)
        if isinstance(stream, graph.Projection):
            return self._stream(stream.source)
        if isinstance(stream, graph.Pipeline):
            pair = self._stream(stream.source)
            for stage in stream.stages:
                pair = self._stage(stage, *pair)
            return pair
        if isinstance(stream, graph.Combination) and stream.sources:
            firsts, ends = zip(*map(self._stream, stream.sources), strict=True)
            return self._event(firsts, any_will_do=not stream.zipped), self._event(ends)
        ready = self._free
        if isinstance(stream, graph.Computed):
            ready = self._reads(stream.reads)
        elif isinstance(stream, graph.LetValue) and stream.root.stream:
            ready = self._stream(stream.root.stream)[0]
        elif isinstance(stream, graph.StatusOf):
            ready = self.pair(stream.subject)[1]
        elif isinstance(stream, graph.Winner):
            ready = self.pair(stream.race)[1]
        return ready, ready

    def _reads(self, reads: list[graph.Read], inner: Iterable[graph.InnerPipeline] = ()) -> Event:
        """An arm may not be chosen, so what it reads is only assumed to be needed."""
        event = self._event()
        awaited = [(read.stream, read.in_arm) for read in reads]
        for stream, in_arm in (*awaited, *((each.pipeline, each.in_arm) for each in inner)):
            (event.assumed if in_arm else event.needs).append(self._stream(stream)[stream.single])
        return event

    def _amounts(self, amounts: Iterable[graph.Amount]) -> list[Event]:
        return [self._stream(amount.computed)[1] for amount in amounts if amount.computed]

    def _stage(self, stage: graph.Stage, first: Event, end: Event) -> _Pair:
        row = stage.row
        if row is None or row.name == "timeout":
            return self._free, self._free
        if amounts := self._amounts(stage.amounts):
            first, end = self._event([first, *amounts]), self._event([end, *amounts])
        if row.name == "first":
            is_empty = stage.constant_count is not None and stage.constant_count < 1
            return (self._free, self._free) if is_empty else (first, first)
        if stage.operand:
            return first, self._event([end, self._stream(stage.operand)[1]])
        if stage.reads or stage.inner_pipelines:
            reads = self._reads(stage.reads, stage.inner_pipelines)
            first, end = self._event([first, reads]), self._event([end, reads])
        return (end, end) if row.waits_for_end else (first, end)

    def _add_destination(self, channel: graph.Channel) -> None:
        if channel.attach or channel.lent:
            return  # Code outside the flow can write and close the node.
        first, end = self.pair(channel)
        hows = {write.how for write in channel.writes}
        writes = [write for write in channel.writes if write.carries_values]
        if graph.Writing.ABORT not in hows:
            end.needs += [self.pair(write.writer)[1] for write in writes if write.writer]
        if graph.Writing.INTO not in hows:
            first.any_will_do = True
            first.needs.append(end)
            for write in writes:
                assert isinstance(write.step, graph.Pipe)
                ready = [self.pair(write.step)[0], self._stream(write.step.source)[0]]
                first.needs.append(self._event(ready))

    # Steps

    def _add_body(self, body: graph.Body, begun: Event) -> list[Event]:
        """Add the steps of a body, and give their ends."""
        ends = []
        for step in body.steps:
            start, end = self.pair(step)
            call = step.argument_of if isinstance(step, graph.Pipe) else None
            start.needs.append(self.pair(call)[0] if call else begun)
            start.needs += [self.pair(awaited.subject)[1] for awaited in step.after]
            start.needs += self._amounts(step.amounts)
            end.needs.append(start)
            if isinstance(step, graph.CallStep):
                self._add_call(step, start, end)
            else:
                end.needs += self._awaited_by(step, start)
            ends.append(end)
        return ends

    def _awaited_by(self, step: graph.Step, start: Event) -> list[Event]:
        """What a step needs in order to end, once it has started."""
        if isinstance(step, graph.Pipe):
            return [self._stream(step.source)[1]]
        if isinstance(step, graph.Carry):
            return [self._stream(step.source)[0]]
        if isinstance(step, graph.Wait):
            ends = [self.pair(awaited.subject)[1] for awaited in step.subjects]
            return [] if step.timeout or not ends else [self._event(ends, any_will_do=step.first)]
        if isinstance(step, graph.Branch):
            ends = []
            for position, body in enumerate(step.bodies):
                if position < len(step.conditions):
                    start = self._event([start, self._stream(step.conditions[position])[1]])
                ends += self._add_body(body, start)
            return [self._stream(step.conditions[0])[1], *ends]
        if isinstance(step, graph.ForLoop):
            first, end = self._stream(step.source)
            ends = self._add_body(step.bodies[0], self._event([start, first]))
            return [first if step.until else end, *ends]
        if isinstance(step, graph.Block | graph.Loop):
            return self._add_body(step.bodies[0], start)
        if isinstance(step, graph.Until) and step.condition:
            return [self._stream(read.stream)[0] for read in step.condition.reads]
        operands = step.values if isinstance(step, graph.Log) else getattr(step, "operands", None)
        return [self._stream(operands)[1]] if operands else []

    def _add_call(self, call: graph.CallStep, start: Event, end: Event) -> None:
        values = [value for _, value in call.headers] + ([call.id] if call.id else [])
        start.needs += [self._stream(value)[1] for value in values]
        outputs = [event for channel in call.outputs.values() for event in self.pair(channel)]
        if call.cancelled:
            end.needs.clear()
            return
        for event in outputs:
            event.needs.append(start)
        if call.timeout:
            return
        for channel in call.inputs.values():
            end.needs += [
                self.pair(w.step)[0] for w in channel.writes if isinstance(w.step, graph.Pipe)
            ]
        if call.signature and call.signature.provenance is Provenance.DOCUMENT:
            self._join_flow(call, end)
            return
        if call.signature and call.signature.confirm:
            # A call that needs approval waits for all its arguments, which the approver is shown.
            arguments = [self.pair(c)[1] for c in call.inputs.values() if c.name != CONTROL_PORT]
            approved = self._event(arguments)
            for event in (*outputs, end):
                event.needs.append(approved)
        required = [c for c in call.inputs.values() if c.port and c.port.required]
        end.assumed += [self.pair(c)[c.name != CONTROL_PORT] for c in required]
        given = self._event(self.pair(channel)[1] for channel in required if channel.single)
        for event in outputs:
            event.assumed.append(given)

    def _join_flow(self, call: graph.CallStep, end: Event) -> None:
        for waiting, (name, is_end), assumed in sorted(self._summary_of(call.action.text), key=str):
            if name in call.inputs and (waiting is None or waiting[0] in call.outputs):
                event = end if waiting is None else self.pair(call.outputs[waiting[0]])[waiting[1]]
                needs = event.assumed if assumed else event.needs
                needs.append(self.pair(call.inputs[name])[is_end])


def needs_of(event: Event, assuming: bool) -> list[Event]:
    return event.needs + event.assumed if assuming and event.assumed else event.needs


def blocked(
    events: Iterable[Event], *, assuming: bool, withheld: Event | None = None
) -> dict[Event, int]:
    """Those of `events` that can never happen, when all others but `withheld` do."""
    remaining = dict.fromkeys(events, 0)
    waiters: dict[Event, list[Event]] = {}
    for event in remaining:
        needs = needs_of(event, assuming)
        inside = [need for need in needs if need in remaining]
        if event.any_will_do:
            remaining[event] = int(bool(inside) and len(inside) == len(needs))
        else:
            remaining[event] = len(inside)
        for need in inside:
            waiters.setdefault(need, []).append(event)
    ready = [event for event, count in remaining.items() if not count and event is not withheld]
    while ready:
        event = ready.pop()
        del remaining[event]
        for waiter in waiters.get(event, ()):
            if remaining.get(waiter):
                remaining[waiter] -= 1
                if not remaining[waiter] and waiter is not withheld:
                    ready.append(waiter)
    return remaining

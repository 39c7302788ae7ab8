"""Finds the cycles of a wait-for graph, and sums a flow up for its callers."""

from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice

from flow_lsp.base.graphs import components, is_cyclic
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Deadlock, Flow, Hop
from flow_lsp.resolve.wait_graph import (
    Event,
    Moment,
    PortEvent,
    WaitGraph,
    WaitSummary,
    blocked,
    needs_of,
)

# Each try costs a pass over the graph. Past these limits no deadlock is reported.
_MAX_INPUTS = 16
_MAX_BRANCHES = 16


def summarise(flow: Flow, waits: WaitGraph) -> WaitSummary:
    """Which inputs each output waits for, found by withholding each input in turn."""
    exits: dict[Event, PortEvent | None] = {waits.end: None}
    for name, channel in flow.outputs.items():
        first, end = waits.pair(channel)
        exits |= {first: (name, False), end: (name, True)}
    found: dict[tuple[PortEvent | None, PortEvent], bool] = {}
    has_assumptions = any(event.assumed for event in waits.events)
    for assuming in (False, True) if has_assumptions else (False,):
        stuck_anyway = blocked(waits.events, assuming=assuming)
        for name, channel in islice(flow.inputs.items(), _MAX_INPUTS):
            for is_end in (False, True):
                stuck = blocked(
                    waits.events, assuming=assuming, withheld=waits.pair(channel)[is_end]
                )
                for event in exits.keys() & (stuck.keys() - stuck_anyway.keys()):
                    found.setdefault((exits[event], (name, is_end)), assuming)
    return frozenset((*key, assumed) for key, assumed in found.items())


def find_deadlocks(flow: Flow, waits: WaitGraph) -> tuple[Deadlock, ...]:
    found = []
    reported: set[Event] = set()
    for assuming in (False, True):
        for group in _groups(blocked(waits.events, assuming=assuming), assuming):
            if reported.isdisjoint(group) and (cycle := _possible_cycle(group, assuming)):
                reported.update(group)
                hops = tuple(_hop(flow, event) for event in cycle if event.owner)
                steps = [e.owner for e in cycle if isinstance(e.owner, graph.Step)]
                found.append(Deadlock(hops, assuming, any(step.after for step in steps)))
    return tuple(found)


def _groups(stuck: Collection[Event], assuming: bool) -> list[list[Event]]:
    def stuck_needs(event: Event) -> list[Event]:
        return [need for need in needs_of(event, assuming) if need in stuck]

    return [group for group in components(stuck, stuck_needs) if is_cyclic(group, stuck_needs)]


def _possible_cycle(group: list[Event], assuming: bool) -> list[Event] | None:
    """A cycle that one run can have: it passes through no two branches that may never both run."""
    arms = {event: frozenset(_arms_around(event)) for event in group}
    deepest_first = sorted(dict.fromkeys(arms.values()), key=len, reverse=True)
    for taken in deepest_first[:_MAX_BRANCHES]:
        stuck = blocked((event for event in group if arms[event] <= taken), assuming=assuming)
        for inner in _groups(stuck, assuming):
            if steps := [event for event in inner if isinstance(event.owner, graph.Step)]:
                first = min(steps, key=lambda event: event.owner.start if event.owner else 0)
                return _shortest_cycle(first, set(inner), assuming)
    return None


def _arms_around(event: Event) -> Iterator[graph.Body]:
    bodies = event.owner.body.outwards() if event.owner else ()
    return (body for body in bodies if isinstance(body.owner, graph.Branch))


def _shortest_cycle(origin: Event, among: set[Event], assuming: bool) -> list[Event]:
    came_from: dict[Event, Event] = {}
    queue = deque([origin])
    while origin not in came_from:
        event = queue.popleft()
        for need in needs_of(event, assuming):
            if need in among and need not in came_from:
                came_from[need] = event
                queue.append(need)
    cycle = [came_from[origin]]
    while cycle[-1] is not origin:
        cycle.append(came_from[cycle[-1]])
    return cycle[::-1]


_MOMENTS = {Moment.START: "the start", Moment.FIRST_VALUE: "the first value", Moment.END: "the end"}


def _hop(flow: Flow, event: Event) -> Hop:
    owner = event.owner
    assert owner is not None
    if isinstance(owner, graph.Channel):
        return Hop(_MOMENTS[event.moment], quoted(owner.title), owner.start, owner.end)
    at = flow.keyword_of(owner)
    if isinstance(owner, graph.CallStep):
        what, at = f"the call {quoted(owner.title)}", owner.name or owner.action
    elif owner.name:
        what, at = quoted(owner.name.text), owner.name
    elif isinstance(owner, graph.Pipe):
        what = f"the pipe into {quoted(owner.writes[0].channel.title if owner.writes else '_')}"
    else:
        what = "the block" if isinstance(owner, graph.Block) else f"the `{flow.text_of(at)}`"
    return Hop(_MOMENTS[event.moment], what, at.start, at.end)

"""What follows from flows calling each other: deadlocks across calls, and endless recursion."""

from collections.abc import Callable, Collection

from msgspec import Struct

from flow_lsp.base.graphs import components, is_cyclic
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Deadlock, Flow
from flow_lsp.resolve.deadlocks import find_deadlocks, summarise
from flow_lsp.resolve.wait_graph import WaitGraph, WaitSummary

_Callees = Callable[[Flow], list[Flow]]
_NOTHING: WaitSummary = frozenset()


class WaitAnalysis(Struct):
    """The wait-for analysis of a flow. It is valid while its callees' summaries are unchanged."""

    used: dict[str, WaitSummary]
    deadlocks: tuple[Deadlock, ...]
    summary: WaitSummary | None


def link_flows(flows: dict[str, Flow], known: dict[Flow, WaitAnalysis]) -> dict[Flow, WaitAnalysis]:
    """Set each flow's `deadlocks` and `endless_call`. Pass the result as `known` next time."""

    def callees(flow: Flow) -> list[Flow]:
        return [flows[name] for name, found in flow.used_actions.items() if found and name in flows]

    _mark_recursion(flows, callees)
    # Only a flow that feeds back can have a cycle, and only what it calls needs a summary.
    groups = components((flow for flow in flows.values() if flow.feeds_back), callees)
    called = {callee for group in groups for flow in group for callee in callees(flow)}
    analysed: dict[Flow, WaitAnalysis] = {}
    for group in groups:
        # A recursive call adds nothing, so a group sees none of its own summaries.
        usable = [
            {c.name: analysed[c].summary or _NOTHING for c in callees(flow) if c in analysed}
            for flow in group
        ]
        for flow, used in zip(group, usable, strict=True):
            waits = known.get(flow)
            if waits is None or waits.used != used or (flow in called and waits.summary is None):
                waits = _analyse(flow, used, summarised=flow in called)
            analysed[flow] = waits
            flow.deadlocks = waits.deadlocks
    return analysed


def _analyse(flow: Flow, used: dict[str, WaitSummary], *, summarised: bool) -> WaitAnalysis:
    if flow.syntax.broken:
        return WaitAnalysis(
            used, (), _NOTHING
        )  # The statement that would break the cycle may be one that did not parse.
    waits = WaitGraph(flow, lambda name: used.get(name, _NOTHING))
    deadlocks = find_deadlocks(flow, waits) if flow.feeds_back and not flow.lost_writes else ()
    return WaitAnalysis(used, deadlocks, summarise(flow, waits) if summarised else None)


def _mark_recursion(flows: dict[str, Flow], callees: _Callees) -> None:
    called: set[str] = set()
    for flow in flows.values():
        flow.endless_call = None
        called.update(flow.used_actions)
    for group in components((flows[name] for name in flows if name in called), callees):
        if is_cyclic(group, callees):
            _mark_endless({flow.name: flow for flow in group if not _can_stop(flow)}, callees)


def _mark_endless(suspects: dict[str, Flow], callees: _Callees) -> None:
    """Mark the flows that always recurse, by ruling out each that can avoid calling the rest."""
    callers: dict[Flow, list[Flow]] = {}
    for flow in suspects.values():
        for callee in callees(flow):
            callers.setdefault(callee, []).append(flow)
    pending = list(suspects.values())
    while pending:
        flow = pending.pop()
        if flow.name in suspects and not _certain_calls(flow.body, suspects):
            del suspects[flow.name]
            pending += callers.get(flow, ())
    calls = {name: _certain_calls(flow.body, suspects) for name, flow in suspects.items()}
    for group in components(calls, lambda name: [call.action.text for call in calls[name]]):
        members = set(group)
        for name in group:
            onward = (call for call in calls[name] if call.action.text in members)
            suspects[name].endless_call = next(onward, None)


def _can_stop(flow: Flow) -> bool:
    return flow.syntax.broken or any(
        isinstance(step, graph.Cancel) or (isinstance(step, graph.Ending) and not step.aborts)
        for step in flow.effects
    )


def _certain_calls(body: graph.Body, among: Collection[str]) -> list[graph.CallStep]:
    """Calls to these flows, of which the body runs at least one whichever branches it takes."""
    found: list[graph.CallStep] = []
    for step in body.steps:
        if step.after:
            continue
        if isinstance(step, graph.CallStep):
            if step.action.text in among and not (step.remote or step.timeout):
                found.append(step)
        elif isinstance(step, graph.Block | graph.RepeatLoop) and not _may_be_skipped(step):
            found += _certain_calls(step.bodies[0], among)
        elif isinstance(step, graph.Branch) and len(step.bodies) > len(step.conditions):
            by_arm = [_certain_calls(arm, among) for arm in step.bodies]
            found += [call for calls in by_arm for call in calls] if all(by_arm) else []
    return found


def _may_be_skipped(step: graph.Step) -> bool:
    return any(amount.computed for amount in step.amounts)

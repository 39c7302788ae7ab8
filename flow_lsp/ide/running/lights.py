"""How each node and edge of a flow's diagram ended in a run."""

from typing import Literal, TypeAlias

from msgspec import Struct

from flow_lsp.base.span import ByteRange, Span
from flow_lsp.ide.files import FlowDocument, SourceFile
from flow_lsp.ide.running.trace_summary import Activity, FlowRecord, TraceSummary
from flow_lsp.resolve.checked import Flow
from flow_lsp.view.diagram import Diagram, Edge, Node

State: TypeAlias = Literal["idle", "done", "failed", "stopped"]


class Light(Struct):
    state: State
    times: int = 0
    passes: list[tuple[State, int]] = []
    """How many of its runs ended in each state."""


class Lights(Struct):
    nodes: dict[str, Light]
    """By the node's id."""
    edges: list[State]
    """In the order of the diagram's edges."""


def lights_of(summary: TraceSummary, file: SourceFile, drawn: list[Diagram]) -> list[Lights | None]:
    """One for each diagram of the file's flows, or None where that flow did not run."""
    ran = {
        (flow.name, file.lines.line_of(document.place(flow.syntax, base).start) + 1): _in_file(
            record, document, base
        )
        for document in file.documents()
        for base, flow in document.declarations
        if isinstance(flow, Flow) and (record := summary.of(file, flow))
    }
    return [
        _lights(each, ran[each.flow, each.line]) if (each.flow, each.line) in ran else None
        for each in drawn
    ]


def _in_file(record: FlowRecord, document: FlowDocument, base: int) -> dict[ByteRange, Activity]:
    placed = (
        (document.place(Span(*span), base), each)
        for span, each in (*record.lets.items(), *record.steps.items())
    )
    return {(place.start, place.end): activity for place, activity in placed}


def _lights(diagram: Diagram, ran: dict[ByteRange, Activity]) -> Lights:
    def has_values(edge: Edge) -> bool:
        activity = ran.get(edge.step) if edge.step else None
        return bool(activity and edge.to in activity.values and activity.values[edge.to].count)

    filled = {edge.target for edge in diagram.edges if edge.to and has_values(edge)}

    def light(node: Node) -> Light:
        if node.step or node.kind == "value":
            return _light(ran.get(node.step or node.span))
        return Light("done" if node.kind in ("input", "header") or node.id in filled else "idle")

    nodes = {node.id: light(node) for node in diagram.nodes}
    # An `else if` is no step. It has decided if what it leads to has run.
    for edge in reversed(diagram.edges):
        is_taken = edge.kind == "control" and edge.label in ("yes", "no")
        if is_taken and nodes[edge.source].state == "idle" != nodes[edge.target].state:
            nodes[edge.source].state = "done"

    def state(edge: Edge) -> State:
        if edge.to and edge.step:
            return "done" if has_values(edge) else "idle"
        source, target = nodes[edge.source], nodes[edge.target]
        is_used = source.times > 1 if edge.back else "idle" not in (source.state, target.state)
        return "done" if is_used else "idle"

    return Lights(nodes, list(map(state, diagram.edges)))


def _light(activity: Activity | None) -> Light:
    if activity is None:
        return Light("idle")
    passes: list[tuple[State, int]] = [
        ("failed", activity.failed),
        ("done", activity.done),
        ("stopped", activity.stopped),
    ]
    passes = [each for each in passes if each[1]]
    return Light(passes[0][0], activity.times, passes)

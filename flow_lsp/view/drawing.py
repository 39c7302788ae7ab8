"""Works out the diagram of a checked flow. What did not resolve is left out, and no more."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import TypeVar

from msgspec import UNSET

from flow_lsp.base.diagnostic import Diagnostic, Severity
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import ByteRange, Span
from flow_lsp.language.spelling import spelt_value
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Program
from flow_lsp.view.captions import Captions, short
from flow_lsp.view.diagram import Diagram, Edge, EdgeKind, Group, Node, NodeKind

_Placed = TypeVar("_Placed", bound=Span | Diagnostic)
_START = attrgetter("start")


def diagrams_of(
    program: Program,
    lines: LineIndex,
    found: Sequence[Diagnostic],
    in_file: Callable[[int, int], ByteRange] = lambda start, end: (start, end),
) -> list[Diagram]:
    """`lines` and `found` are those of a file, and `in_file` places the document's spans in it."""
    errors = sorted((each for each in found if each.severity is Severity.ERROR), key=_START)
    return [
        _Drawing(flow, offset, lines, in_file).whole(errors)
        for offset, flow in program.declarations
        if isinstance(flow, Flow) and not flow.duplicate
    ]


def _within(ordered: list[_Placed], start: int, end: int) -> list[_Placed]:
    return ordered[bisect_left(ordered, start, key=_START) : bisect_left(ordered, end, key=_START)]


def _kind_of(stream: graph.Stream) -> EdgeKind:
    return "value" if stream.single or stream.count.is_one else "stream"


class _Drawing:
    def __init__(
        self, flow: Flow, offset: int, lines: LineIndex, in_file: Callable[[int, int], ByteRange]
    ) -> None:
        self._flow, self._offset, self._lines, self._in_file = flow, offset, lines, in_file
        self._span = in_file(offset, offset + flow.syntax.end)
        self._captions = Captions(flow)
        description = flow.signature.description
        self._diagram = Diagram(flow.name, description, lines.line_of(self._span[0]))
        self._nodes: dict[object, Node] = {}
        """The diagram's nodes, by the part of the graph that each stands for."""
        self._edges: dict[tuple[str, ...], Edge] = {}
        self._entries: list[tuple[Node, str, list[Node]]] = []
        """What starts a body, the word for that, and the nodes of the body."""
        self._awaited = {each.subject for step in flow.steps for each in step.after}
        self._awaited |= {each.subject for wait in flow.waits for each in wait.subjects}
        self._lets: dict[graph.Body, list[graph.Root]] = defaultdict(list)
        for root in flow.roots:
            if root.step is None and root.names:
                self._lets[root.body].append(root)

    def whole(self, errors: list[Diagnostic]) -> Diagram:
        flow, diagram = self._flow, self._diagram
        for port in flow.inputs.values():
            self._add_port(port, "input")
        for header in flow.headers:
            node = self._add(header, "header", [header.name, f"header {header.header_name}"], None)
            node.description = header.description
        self._add_body(flow.body, None)
        for port in flow.outputs.values():
            self._add_port(port, "output")
        for root in flow.roots:
            self._link_reads(root)
        for channel in flow.destinations:
            self._link_writes(channel)
        for step in flow.steps:
            self._link_order(step)
        self._link_entries()
        self._mark(_within(errors, self._span[0], self._span[1] + 1))
        diagram.edges = list(self._edges.values())
        return diagram

    # Nodes

    def _bytes(self, span: Span) -> ByteRange:
        return self._in_file(self._offset + span.start, self._offset + span.end)

    def _add(
        self, part: Span, kind: NodeKind, texts: list[str], group: str | None, end: int = 0
    ) -> Node:
        nodes, span = self._diagram.nodes, self._bytes(Span(part.start, end or part.end))
        label, *details = map(short, texts)
        line = self._lines.line_of(span[0])
        node = self._nodes[part] = Node(f"n{len(nodes)}", kind, label, line, span, details, group)
        node.step = self._bytes(part) if isinstance(part, graph.Step) else None
        nodes.append(node)
        return node

    def _add_port(self, channel: graph.Channel, kind: NodeKind) -> None:
        port = channel.port
        details = [f"{port.type}{' stream' * port.stream}"] if port else []
        if port and port.default is not UNSET:
            details.append(f"default {spelt_value(port.default)}")
        node = self._add(channel, kind, [channel.name, *details], None)
        node.description = port.description if port else ""

    def _add_body(self, body: graph.Body, group: str | None) -> list[Node]:
        added = [self._add(each, "node", [each.name], group) for each in body.nodes]
        for root in self._lets[body]:
            assert root.stream is not None
            self._nodes[root] = self._add(root.stream, "value", self._captions.let(root), group)
            added.append(self._nodes[root])
        for step in body.steps:
            added += self._add_step(step, group)
        return added

    def _add_step(self, step: graph.Step, group: str | None) -> Iterator[Node]:
        if isinstance(step, graph.Branch):
            yield self._add_branch(step, group)
        elif isinstance(step, graph.Loop | graph.Block):
            body, inner = step.bodies[0], self._add_group(self._captions.body(step), group)
            kind: NodeKind = "loop" if isinstance(step, graph.Loop) else "step"
            head = self._add(step, kind, self._captions.step(step), inner, body.start)
            self._entries.append((head, "", self._add_body(body, inner)))
            yield head
        elif isinstance(step, graph.CallStep):
            node = self._add(step, "call", self._captions.step(step), group)
            node.action, node.remote = step.action.text, step.remote
            if step.signature:
                node.approval, node.description = step.signature.confirm, step.signature.description
            yield node
        elif not isinstance(step, graph.Pipe):
            kind = "fail" if isinstance(step, graph.Ending) else "step"
            kind = "decision" if isinstance(step, graph.Until) else kind
            yield self._add(step, kind, self._captions.step(step), group)
        elif self._needs_node(step):
            yield self._add(step, "pipe", self._captions.step(step), group)

    def _needs_node(self, pipe: graph.Pipe) -> bool:
        """A pipe that only joins two things is drawn as the edge between them."""
        source = pipe.source
        if pipe.argument_of:
            return isinstance(source, graph.Pipeline | graph.Combination)
        is_plain = isinstance(source, graph.StreamRef) and len(pipe.writes) == pipe.targets
        # In a nested body the pipe gets a node, to show that it runs only with that body.
        is_held = pipe.body.guarded or bool(pipe.after) or pipe in self._awaited
        return not is_plain or is_held or pipe.name is not None

    def _add_group(self, label: str, parent: str | None) -> str:
        groups = self._diagram.groups
        groups.append(Group(f"g{len(groups)}", short(label), parent))
        return groups[-1].id

    def _add_branch(self, branch: graph.Branch, group: str | None) -> Node:
        """Each condition is a decision, and an `else if` hangs on the `no` of the one before."""
        decisions: list[Node] = []
        for position, body in enumerate(branch.bodies):
            is_else = position >= len(branch.conditions)
            if not is_else:
                condition = branch.conditions[position]
                texts = [f"if {self._captions.text(condition)}"]
                decisions.append(self._add(condition, "decision", texts, group))
                if position:
                    self._link(decisions[-2], decisions[-1], "control", "no")
            is_group = sum(not getattr(step, "argument_of", None) for step in body.steps) > 1
            label = "else" if is_else else "then"
            inner = self._add_group(label, group) if is_group else group
            word = "no" if is_else else "yes"
            self._entries.append((decisions[-1], word, self._add_body(body, inner)))
        decisions[0].step = self._bytes(branch)
        self._nodes[branch] = decisions[0]
        return decisions[0]

    def _mark(self, errors: list[Diagnostic]) -> None:
        """Errors, and actions in stages that need approval, go on the nodes that hold them."""
        uses = self._flow.action_uses
        guarded = (use for use in uses if use.signature and use.signature.confirm)
        asked = sorted((Span(*self._bytes(use)) for use in guarded), key=_START)
        for node in self._diagram.nodes:
            start, end = node.span
            node.approval |= bool(_within(asked, start, end))
            node.error = next((each.full_message for each in _within(errors, start, end)), "")
        line_of = self._lines.line_of
        self._diagram.errors = [f"line {line_of(e.start)}: {e.full_message}" for e in errors]

    # Edges

    def _link(
        self, source: Node | None, target: Node | None, kind: EdgeKind, label: str = ""
    ) -> Edge | None:
        if source is None or target is None:
            return None
        edge = Edge(source.id, target.id, kind, short(label))
        return self._edges.setdefault((source.id, target.id, kind, label), edge)

    def _carry(
        self,
        source: Node | None,
        target: Node | None,
        label: str,
        stream: graph.Stream,
        step: graph.Step | None,
    ) -> Edge | None:
        if edge := self._link(source, target, _kind_of(stream), label):
            edge.type, edge.step = short(str(stream.type)), self._bytes(step) if step else None
        return edge

    def _end_of(self, part: Span) -> tuple[Node | None, str]:
        """The node that holds something named, and what it is called there."""
        match part:
            case graph.Channel(call=graph.CallStep() as call):
                return self._nodes.get(call), part.name
            case graph.LetValue():
                return self._nodes.get(part.root), part.name * (len(part.root.names) > 1)
            case graph.Variable():
                loop = part.body.owner
                is_own = isinstance(loop, graph.Loop) and part in (loop.index, *loop.variables)
                return self._nodes.get(loop) if is_own else None, part.name
            case graph.StatusOf():
                node, port = self._end_of(part.subject)
                return node, f"{port} status".strip()
            case graph.Winner():
                return self._nodes.get(part.race), "winner"
            case graph.NodeId():
                return self._end_of(part.node)[0], "id"
        return self._nodes.get(part), ""

    def _holder_of(self, root: graph.Root) -> Node | None:
        if root.stream in self._nodes:
            return self._nodes[root.stream]
        if root.step is None:
            attached = (node for node in root.body.nodes if node.attach is root.stream)
            return None if root.idle else self._nodes.get(next(attached, None))
        return self._nodes.get(root.step)

    def _link_reads(self, root: graph.Root) -> None:
        holder = self._holder_of(root)
        for mention in root.mentions if holder else ():
            source, name = self._end_of(mention.target)
            self._carry(source, holder, name, mention, root.step)

    def _link_writes(self, channel: graph.Channel) -> None:
        target, port = self._end_of(channel)
        for write in channel.writes:
            root, step = write.root, write.step
            holder = self._holder_of(root) if root else self._nodes.get(step)
            edges = []
            if write.how is graph.Writing.ABORT:
                self._link(holder, target, "control", f"abort {port}".strip())
            elif write.how is graph.Writing.INTO:
                edges = [self._link(holder, target, "stream", _arrow("failures", port))]
            elif isinstance(step, graph.Pipe) and holder:
                edges = [self._carry(holder, target, port, step.source, step)]
            elif isinstance(step, graph.Pipe) and root:
                ends = (self._end_of(mention.target) for mention in root.mentions)
                edges = [
                    self._carry(source, target, _arrow(name, port), step.source, step)
                    for source, name in ends
                ]
            for edge in filter(None, edges):
                edge.to, edge.step = channel.title, self._bytes(step) if step else None

    def _link_order(self, step: graph.Step) -> None:
        node, loop = self._nodes.get(step), step.body.loop
        waits = [("after", each) for each in step.after]
        waits += [("ends", each) for each in step.subjects] if isinstance(step, graph.Wait) else []
        for word, awaited in waits:
            source, port = self._end_of(awaited.subject)
            words = (word, port) if word == "after" else (port, word)
            self._link(source, node, "after", " ".join(filter(None, words)))
        edge = None
        if isinstance(step, graph.Cancel):
            self._link(node, self._nodes.get(step.call), "control", "cancel")
        elif isinstance(step, graph.Carry):
            edge = self._carry(node, self._nodes.get(loop), "next pass", step.source, step)
        elif isinstance(step, graph.Until):
            answer = "yes" if step.is_while else "no"
            edge = self._link(node, self._nodes.get(loop), "control", f"{answer}: again")
        if edge:
            edge.back = True

    def _link_entries(self) -> None:
        """Link the step that starts a body to each node there that has no incoming edge."""
        sources: dict[str, set[str]] = defaultdict(set)
        for edge in self._edges.values():
            if not edge.back and edge.source != edge.target:
                sources[edge.target].add(edge.source)
        for starter, word, nodes in self._entries:
            inside = {node.id for node in (starter, *nodes)}
            for node in nodes:
                if node.kind != "node" and not sources[node.id] & inside:
                    self._link(starter, node, "control", word)


def _arrow(source: str, target: str) -> str:
    return " → ".join(dict.fromkeys(filter(None, (source, target))))

"""Writes a state graph as one flow, in which the state is a value that passes from step to step.

A node with one incoming edge is written inline. Any other node reads a stream of its own, which
holds a state for each edge that was taken. The nodes of a cycle are the body of a `repeat`.
"""

from collections import Counter, defaultdict
from enum import Enum, auto

from flow_lsp.base.wording import counted, quoted
from flow_lsp.builders.graph.layout import Edge, Layout
from flow_lsp.builders.graph.parts import Call, Map
from flow_lsp.builders.graph.state import LOOPS, NEXT
from flow_lsp.builders.writing import OWN_ACTION, Lines, Names, formatted, text_literal
from flow_lsp.llm.asking import MODEL

_DEEPEST = 12
"""Past this many branches inside each other, a node is written at the top of its body."""


class Job(Enum):
    """What an action of the source does."""

    NODE = auto()
    ARGUMENTS = auto()
    TOOL = auto()
    KEEP = auto()
    """Puts what a tool gave into the state."""
    ROUTE = auto()
    MERGE = auto()


class _Body:
    """The statements of the flow, or of one loop."""

    def __init__(self, again: str = "") -> None:
        self.streams: dict[str, str] = {}
        """Each stream's name, by the node that reads it. A loop goes by its first node."""
        self.again = again
        """The stream of the states that start another pass."""


class GraphDocument:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.graph = layout.graph
        self._actions = Names((MODEL,))
        self._names = Names(("state", "result"))
        self.name = self._actions.fresh(self.graph.name)
        self.jobs: dict[tuple[Job, str], str] = {}
        """The name of each action, by its job and its node or tool."""
        self._lines = Lines()
        self._leaving: defaultdict[str, list[Edge]] = defaultdict(list)
        for edge in layout.edges:
            self._leaving[edge.source].append(edge)
        ways = Counter(e.source for e in layout.edges if e.label is None and not e.is_exit)
        self.is_parallel = any(n + (name in self.graph.routes) > 1 for name, n in ways.items())
        self._find_loops()
        self._top = self._body = _Body()
        self._ended = self._names.fresh("ended")
        self.source = formatted(self._text())

    def _find_loops(self) -> None:
        layout = self._layout
        looping = {edge.source for edge in layout.counted}
        self._loops = {n: unit for unit in layout.units if looping.intersection(unit) for n in unit}
        self._entries: defaultdict[str, set[str]] = defaultdict(set)
        """Where a pass of each loop can start."""
        self._in_degree = Counter({self._unit(layout.start): 1})
        """The number of incoming edges of each node or loop of the flow's own body."""
        self._ways_within: Counter[str] = Counter()
        self._entries[self._unit(layout.start)].add(layout.start)
        for edge in layout.edges:
            unit = self._unit(edge.target)
            if is_entering := unit != self._unit(edge.source):
                self._in_degree[unit] += 1
            if is_entering or edge in layout.counted:
                self._entries[unit].add(edge.target)
            else:
                self._ways_within[edge.target] += 1

    def _unit(self, node: str) -> str:
        return self._loops[node][0] if node in self._loops else node

    def _text(self) -> str:
        lines = self._lines
        with lines.block(f"flow {self.name}"):
            lines += ["in state: object required", "out result: object", ""]
            top = len(lines)
            lines.append("")
            self._enter(self._layout.start, "state", 0)
            for first, *_ in self._layout.units:
                if first in self._top.streams:
                    self._read_stream(first, is_loop=first in self._loops)
            lines.gap()
            self._pipe(self._only_state_in(self._ended, "final"), "result")
            lines[top:top] = [f"{n} = node()" for n in (*self._top.streams.values(), self._ended)]
        return "\n".join(lines) + "\n"

    # Edges

    def _enter(self, node: str, state: str, depth: int) -> None:
        """Write a node or a loop of the flow's own body here."""
        if node not in self._loops:
            self._chain(node, state, depth)
        elif self._has_entries(node):
            self._loop(node, f"[{self._bound_for(node, state)}]", depth)
        else:
            self._loop(node, state, depth)

    def _has_entries(self, node: str) -> bool:
        """Whether passes of its loop start at several nodes, so that a state must say at which."""
        return len(self._entries[self._unit(node)]) > 1

    def _bound_for(self, node: str, state: str, *fields: str) -> str:
        if node in self._loops and self._has_entries(node):
            fields += (f"{NEXT}: {text_literal(node)}",)
        return f"{{...{state}, {', '.join(fields)}}}" if fields else state

    def _is_only_way(self, edge: Edge) -> bool:
        unit = self._unit(edge.target)
        if edge.source not in self._loops:
            return self._in_degree[unit] == 1
        is_within = unit == self._unit(edge.source) and edge.target not in self._entries[unit]
        return is_within and self._ways_within[edge.target] == 1

    def _follow(self, edge: Edge, state: str, depth: int) -> None:
        is_within = self._unit(edge.source) == self._unit(edge.target)
        if depth < _DEEPEST and self._is_only_way(edge):
            (self._chain if is_within else self._enter)(edge.target, state, depth + 1)
        elif is_within:
            self._pipe(state, self._stream(self._body, edge.target))
        else:
            stream = self._stream(self._top, self._unit(edge.target))
            self._pipe(self._bound_for(edge.target, state), stream)

    def _pipe(self, value: str, stream: str) -> None:
        self._lines.append(f"({value}) -> {stream}" if value[0] == "{" else f"{value} -> {stream}")

    def _stream(self, body: _Body, node: str) -> str:
        if node not in body.streams:
            body.streams[node] = self._names.fresh(f"to-{node}")
        return body.streams[node]

    def _merged(self, states: str) -> str:
        return self._run("merged", Job.MERGE, "", f"states: {states}")

    def _only_state_in(self, stream: str, label: str) -> str:
        """An expression for the state that arrived on a stream, or null if none did."""
        return self._merged(f"{stream} | collect") if self.is_parallel else self._let(label, stream)

    def _read_stream(self, node: str, *, is_loop: bool) -> None:
        """Write a node that runs once if any incoming edge was taken, and otherwise not."""
        stream, name = self._body.streams[node], self._names.fresh(f"before-{node}")
        takes_list = is_loop and self._has_entries(node)
        if takes_list or self.is_parallel:
            stream = f"({stream} | collect | where it)"
        self._lines.gap()
        with self._lines.block(f"for {name} in {stream}"):
            state = self._merged(name) if self.is_parallel and not takes_list else name
            (self._loop if is_loop else self._chain)(node, state, 0)

    def _loop(self, node: str, state: str, depth: int) -> None:
        lines, members, routes = self._lines, self._loops[node], self.graph.routes
        counting = {edge.source for edge in self._layout.counted}.intersection(members)
        most = 1 + sum(routes[name].max_loops or 0 for name in counting)
        carried, current, again = map(self._names.fresh, ("carried", "this-pass", "again"))
        body = self._body = _Body(again)
        entries = [name for name in members if name in self._entries[members[0]]]
        lines.gap()
        with lines.block(f"repeat {carried} = {'[]' if entries[1:] else '{}'} max {most}"):
            top = len(lines)
            lines.append(f"let {current} = default({carried}, {state})")
            if entries[1:]:
                for entry in entries:
                    theirs = f"{current} | flatten | where it.{NEXT} == {text_literal(entry)}"
                    self._pipe(theirs, self._stream(body, entry))
            else:
                self._chain(entries[0], current, depth + 1)
            for member in members:
                if member in body.streams:
                    self._read_stream(member, is_loop=False)
            lines.gap()
            if entries[1:]:
                onward = self._let("next-pass", f"{again} | collect")
            else:
                onward = self._only_state_in(again, "next-pass")
            lines += [f"{carried} <- {onward}", f"while {onward}"]
            lines[top:top] = [f"{name} = node()" for name in (*body.streams.values(), again)]
        self._body = self._top

    # Nodes

    def _chain(self, node: str, state: str, depth: int) -> None:
        """A node, and what follows it. A straight line takes no recursion, however long."""
        while True:
            self._lines.gap()
            state = self._node(node, state)
            match self._leaving[node]:
                case [Edge(_, target, None) as edge] if self._is_only_way(edge) and (
                    (target in self._loops) == (node in self._loops)
                ):
                    node = target
                case _:
                    break
        if node in self.graph.ends:
            self._pipe(state, self._ended)
        for edge in self._leaving[node]:
            if edge.label is None and not edge.is_exit:
                self._follow(edge, state, depth)
        if node in self.graph.routes:
            self._route(node, state, depth)

    def _node(self, node: str, state: str) -> str:
        entry = self.graph.nodes[node]
        match entry.step:
            case Call(tool):
                arguments = self._run(f"{node}-arguments", Job.ARGUMENTS, node, f"state: {state}")
                value = self._run(f"{node}-call", Job.TOOL, tool, f"arguments: {arguments}")
            case Map() as each:
                results = self._fan_out(node, each, entry.concurrency, state)
                in_order = f"{results} | sort by it.position | map it.value | collect"
                value = self._let(f"{node}-in-order", in_order)
            case _:
                return self._run(node, Job.NODE, node, f"state: {state}")
        return self._run(node, Job.KEEP, node, f"state: {state}, value: {value}")

    def _fan_out(self, node: str, step: Map, width: int, state: str) -> str:
        results, item = self._names.fresh(f"{node}-results"), self._names.fresh("item")
        items = f"default({state}[{text_literal(step.over)}], []) | flatten"
        self._lines.append(f"{results} = node()")
        with self._lines.block(f"for {item} in ({items}) parallel {width}"):
            called = self._run(f"{node}-call", Job.TOOL, step.tool, f"arguments: {item}")
            self._pipe(f"{{position: index, value: {called}}}", results)
        return results

    def _route(self, node: str, state: str, depth: int) -> None:
        route = self._run(f"{node}-route", Job.ROUTE, node, f"state: {state}")
        labelled = [(edge.label, edge) for edge in self._leaving[node] if edge.label is not None]
        for label, edge in labelled:
            with self._lines.block(f"if {route} == {text_literal(label)}"):
                if edge in self._layout.counted:
                    self._go_back(edge, state)
                else:
                    self._follow(edge, state, depth)

    def _go_back(self, edge: Edge, state: str) -> None:
        node, most = edge.source, self.graph.routes[edge.source].max_loops or 0
        key = f"{LOOPS}{list(self.graph.routes).index(node) + 1}"
        loops = self._let("loops", f"default({state}.{key}, 0)")
        with self._lines.block(f"if {loops} < {most}"):
            self._pipe(self._bound_for(edge.target, state, f"{key}: {loops} + 1"), self._body.again)
        with self._lines.block("else"):
            if way_out := next((each for each in self._leaving[node] if each.is_exit), None):
                # Several labels may lead back, so the node is not written here.
                self._follow(way_out, state, _DEEPEST)
            else:
                message = f"the route from {quoted(node)} has used up its {counted(most, 'loop')}"
                self._lines.append(f"fail RESOURCE_EXHAUSTED {text_literal(message)}")

    def _run(self, label: str, job: Job, of: str, arguments: str) -> str:
        """Write a `run` step, and give the expression of its result."""
        name = self._names.fresh(label)
        self._lines.append(f"{name} = run {self._action(job, of)}({arguments})")
        return f"{name}.result"

    def _let(self, label: str, value: str) -> str:
        name = self._names.fresh(label)
        self._lines.append(f"let {name} = {value}")
        return name

    def _action(self, job: Job, of: str) -> str:
        if (job, of) not in self.jobs:
            kind = "node" if job is Job.KEEP else job.name.lower()
            self.jobs[job, of] = OWN_ACTION + self._actions.fresh(f"{kind}-{of or 'states'}")
        return self.jobs[job, of]

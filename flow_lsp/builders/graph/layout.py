"""Checks a graph, and finds its loops: the edges that count a pass, and the order of the rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flow_lsp.base.graphs import components, is_cyclic
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.builders.graph.parts import Call, ConfigError, Graph, Join, Map, label_text


class Edge(NamedTuple):
    source: str
    target: str
    label: str | None = None
    is_exit: bool = False
    """Whether this is the `on_exhausted` edge, taken once a route has used up `max_loops`."""


class Layout:
    """Raises `ConfigError` with all that is wrong with the graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._refuse([*_wrong_names(graph)] if graph.nodes else ["it has no node"])
        self.start = next(iter(graph.nodes))
        edges = list(_edges_of(graph))
        while True:
            self.counted = self._counted(edges)
            """The edges that start another pass of a loop. Without them there is no cycle."""
            looping = {edge.source for edge in self.counted}
            self.edges = [edge for edge in edges if not edge.is_exit or edge.source in looping]
            if self.edges == edges:
                break
            edges = self.edges
        self._refuse(list(self._wrong_paths()))
        self.units = self._in_order(edges)
        """Single nodes and whole loops, in topological order."""
        forward = self._in_order(edge for edge in edges if edge not in self.counted)
        position = {name: index for index, [name] in enumerate(forward)}
        for unit in self.units:
            unit.sort(key=position.__getitem__)

    def _refuse(self, problems: list[str]) -> None:
        if problems:
            raise ConfigError(
                f"the graph {quoted(self.graph.name)} is wrong: {'; '.join(problems)}"
            )

    def _in_order(self, edges: Iterable[Edge]) -> list[list[str]]:
        following = _following(edges)
        return components(reversed(self.graph.nodes), lambda name: following[name][::-1])[::-1]

    def _counted(self, edges: list[Edge]) -> set[Edge]:
        """The back edges: edges of routes with `max_loops` that close a cycle of other edges."""
        bounded = {name for name, each in self.graph.routes.items() if each.max_loops is not None}
        candidates = [e for e in edges if e.source in bounded and e.label is not None]
        following = _following(edge for edge in edges if edge not in candidates)
        rank = {name: index for index, name in enumerate(_reached(self.start, _following(edges)))}
        counted = set()
        # Forward edges go first, so that the back edge is the one that closes a cycle.
        for edge in sorted(
            candidates, key=lambda e: rank.get(e.target, 0) <= rank.get(e.source, 0)
        ):
            if edge.source in _reached(edge.target, following):
                counted.add(edge)
            else:
                following[edge.source].append(edge.target)
        return counted

    def _wrong_paths(self) -> Iterator[str]:
        graph, following = self.graph, _following(self.edges)
        reached = _reached(self.start, following)
        if lost := [name for name in graph.nodes if name not in reached]:
            yield f"nothing reaches {listed(lost)} from the first node, {quoted(self.start)}"
        unbounded = _following(edge for edge in self.edges if edge not in self.counted)
        for cycle in components(graph.nodes, unbounded.__getitem__):
            if is_cyclic(cycle, unbounded.__getitem__):
                advice = "lead it through a route with `max_loops`"
                yield f"the cycle through {listed(cycle)} has no bound ({advice})"
        for name in reached:
            if name in graph.ends and following[name]:
                yield f"{quoted(name)} is an end, and also leads on"
            elif name not in graph.ends and not following[name]:
                yield f"{quoted(name)} leads nowhere (give it an edge, or make it an `end`)"
            if isinstance(step := graph.nodes[name].step, Join):
                apart = [each for each in step.sources if name not in _reached(each, following)]
                if apart:
                    yield f"{quoted(name)} joins {listed(apart)}, from which no edge leads to it"


def _edges_of(graph: Graph) -> Iterator[Edge]:
    yield from (Edge(*ends) for ends in dict.fromkeys(graph.edges))
    for name, routing in graph.routes.items():
        for label, target in routing.route.targets.items():
            yield Edge(name, target, label_text(label))
        if routing.on_exhausted is not None:
            yield Edge(name, routing.on_exhausted, is_exit=True)


def _wrong_names(graph: Graph) -> Iterator[str]:
    nodes = [("an end is", name) for name in graph.ends]
    for edge in _edges_of(graph):
        kind = "an edge" if edge.label is None else "a route"
        kind = "`on_exhausted`" if edge.is_exit else kind
        nodes.append((f"{kind} starts at", edge.source))
        nodes.append((f"{kind} from {quoted(edge.source)} leads to", edge.target))
    fields: list[tuple[str, str | None]] = []
    for name, node in graph.nodes.items():
        if isinstance(step := node.step, Join):
            nodes += [(f"{quoted(name)} joins", source) for source in step.sources]
        if isinstance(step, Map):
            fields.append((f"{quoted(name)} maps over", step.over))
        if isinstance(step, Call | Map):
            fields.append((f"{quoted(name)} writes into", step.into))
    for uses, known, kind in (
        (nodes, graph.nodes, "node"),
        (fields, graph.state.model_fields, f"field of {quoted(graph.state.__name__)}"),
    ):
        for use, used in dict.fromkeys(uses):
            if used is not None and used not in known:
                yield f"{use} {quoted(str(used))}, which is no {kind}{guess(str(used), known)}"


def guess(name: str, known: Iterable[str]) -> str:
    return f" (did you mean {quoted(meant)}?)" if (meant := nearest(name, known)) else ""


def _following(edges: Iterable[Edge]) -> defaultdict[str, list[str]]:
    following = defaultdict(list)
    for edge in edges:
        following[edge.source].append(edge.target)
    return following


def _reached(start: str, following: defaultdict[str, list[str]]) -> dict[str, None]:
    """The nodes that `start` reaches, breadth first."""
    found, pending = {start: None}, [start]
    for name in pending:
        for target in following[name]:
            if target not in found:
                found[target] = None
                pending.append(target)
    return found

"""The state-graph builder."""

from collections.abc import Mapping
from typing import Generic, Self, TypeVar

from pydantic import BaseModel

from flow_lsp.base.wording import quoted
from flow_lsp.builders.graph.layout import Layout
from flow_lsp.builders.graph.parts import (
    Call,
    ConfigError,
    Graph,
    Join,
    Map,
    Node,
    Route,
    Routing,
    Step,
    label_text,
)
from flow_lsp.builders.graph.source import GraphDocument

StateT = TypeVar("StateT", bound=BaseModel)
_DEFAULT_CONCURRENCY = 4


class Flow(Generic[StateT]):
    """Each method adds to this graph, and gives it back. A run starts at the first node."""

    def __init__(self, name: str, state: type[StateT]) -> None:
        if not (isinstance(state, type) and issubclass(state, BaseModel)):
            raise ConfigError(f"`state` must be a pydantic model class, not {state!r}")
        self._graph = Graph(str(name), state)
        self._written: GraphDocument | None = None

    def __repr__(self) -> str:
        return f"<Flow {self.name}>"

    @property
    def name(self) -> str:
        return self._graph.name

    def node(self, name: str, step: Step, *, concurrency: int | None = None) -> Self:
        """`step` is a `Call`, a `Map`, a `Join`, or a function that gives changes to the state."""
        if not isinstance(name, str) or not name:
            raise ConfigError(f"a node's name is a text that is not empty, not {name!r}")
        if name in self._graph.nodes:
            raise ConfigError(f"there is already a node {quoted(name)}")
        if not (isinstance(step, Call | Map | Join) or callable(step)):
            raise ConfigError(f"the node {quoted(name)} needs a function, `Call`, `Map` or `Join`")
        if isinstance(step, Join) and not (step.fn is None or callable(step.fn)):
            raise ConfigError(f"the `fn` of the `Join` {quoted(name)} must be a function")
        if isinstance(step, Join) and isinstance(step.sources, str):
            step = Join([step.sources], step.fn)
        if concurrency is not None and not isinstance(step, Map):
            raise ConfigError(f"only a `Map` has a `concurrency`, and {quoted(name)} is none")
        if concurrency is not None and not (type(concurrency) is int and concurrency >= 1):
            raise ConfigError(f"the `concurrency` of {quoted(name)} must be 1 or more")
        self._graph.nodes[name] = Node(step, concurrency or _DEFAULT_CONCURRENCY)
        return self._changed()

    def edge(self, source: str, target: str) -> Self:
        """Several edges from one node are taken in parallel."""
        self._graph.edges.append((str(source), str(target)))
        return self._changed()

    def route(
        self,
        source: str,
        route: Route,
        *,
        max_loops: int | None = None,
        on_exhausted: str | None = None,
    ) -> Self:
        """A route loops back at most `max_loops` times, then goes to `on_exhausted` or fails."""
        which = f"the route from {quoted(source := str(source))}"
        if source in self._graph.routes:
            raise ConfigError(f"there is already a route from {quoted(source)}")
        is_route = isinstance(route, Route) and isinstance(route.targets, Mapping)
        if not is_route or not callable(route.fn) or not route.targets:
            raise ConfigError(f"{which} must be `Route(FUNCTION, {{LABEL: NODE, ...}})`")
        if len(set(map(label_text, route.targets))) < len(route.targets):
            raise ConfigError(f"{which} has two labels with the same text")
        if max_loops is not None and not (type(max_loops) is int and max_loops >= 0):
            raise ConfigError(f"`max_loops` of {which} must be a whole number from 0 up")
        if on_exhausted is not None and max_loops is None:
            raise ConfigError(f"{which} has `on_exhausted`, which needs `max_loops`")
        self._graph.routes[source] = Routing(route, max_loops, on_exhausted)
        return self._changed()

    def end(self, *names: str) -> Self:
        self._graph.ends += map(str, names)
        return self._changed()

    def source(self) -> str:
        """The Flow document that is run. Raises `ConfigError` if the graph is wrong."""
        return document_of(self).source

    def _changed(self) -> Self:
        self._written = None
        return self


def document_of(flow: Flow[StateT]) -> GraphDocument:
    if flow._written is None:
        flow._written = GraphDocument(Layout(flow._graph))
    return flow._written

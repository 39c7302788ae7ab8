"""What the names of a flow stand for, in one run of the flow or one pass of a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from msgspec import Struct

from flow_lsp.resolve import graph
from flow_lsp.runtime.actions.action import Activation, Handler, Run
from flow_lsp.runtime.scheduling.fibers import Group, Waiting
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.streams.batches import Stream
from flow_lsp.runtime.streams.node import NodeMap, ScratchNodeMap

StreamFactory: TypeAlias = Callable[["Frame"], Stream]
"""A compiled source. Its stream does nothing until it is asked for a batch."""
CompiledStep: TypeAlias = Callable[["Frame"], Waiting[Any]]
"""A compiled step, body or value."""
Reference: TypeAlias = tuple[object, object]
"""The key of something in a frame, and a token that keeps it open or keeps its values."""


class Link(Struct, frozen=True):
    """What an action's name stands for in one run."""

    schema: ActionSchema
    handler: Handler
    wants_api_key: bool


class Instance(Struct):
    """One run of one flow."""

    run: Run
    activation: Activation
    links: dict[tuple[str, bool], Link]
    """By name, and whether it is `call`ed."""
    node_maps: dict[graph.NodeMap, NodeMap] = {}

    def node_map(self, declared: graph.NodeMap | None) -> NodeMap:
        if declared is None:
            return self.activation.node_map
        if declared not in self.node_maps:
            self.node_maps[declared] = ScratchNodeMap(is_private=True)
        return self.node_maps[declared]


class Frame(dict[object, Any]):
    """Keyed by parts of the graph. A step gives its fiber, and a variable a batch of one.

    A branch or a block runs at most once in a frame, so it needs none of its own.
    """

    __slots__ = ("_fiber", "_helpers", "instance", "outer", "scheduler")

    def __init__(self, instance: Instance, outer: Frame | None) -> None:
        self.instance = instance
        self.outer = outer
        self.scheduler = scheduler = instance.run.scheduler
        self._fiber = scheduler.current
        self._helpers: Group | None = None

    def __missing__(self, key: object) -> Any:
        if self.outer is None:
            raise KeyError(key)
        return self.outer[key]

    @property
    def helpers(self) -> Group:
        """Fibers that nothing waits for, and that end with the frame."""
        self._helpers = self._helpers or Group(self.scheduler, self._fiber)
        return self._helpers

    def release(self, references: Iterable[Reference]) -> None:
        for key, token in references:
            self[key].release(token)

    def step_number(self, step: graph.Step | None) -> int | None:
        """What events call a step, or the flow itself. It is None if nobody listens."""
        if step is None or not self.instance.run.listeners:
            return self.instance.activation.step
        number: int = self[step, "number"]
        return number

    def close(self) -> None:
        if self._helpers:
            self._helpers.close()
        self.clear()  # Its contents point back to it, and should not wait for the collector.

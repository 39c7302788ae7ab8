"""What the names of a flow stand for, in one run of the flow or one pass of a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from msgspec import Struct

from flow_lsp.resolve import graph
from flow_lsp.runtime.actions.action import ActionRegistry, Activation, Handler, Run
from flow_lsp.runtime.actions.base_action import ValueFunction
from flow_lsp.runtime.scheduling.fibers import Group, Waiting
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.streams.batches import Stream
from flow_lsp.runtime.streams.node import NodeMap, ScratchNodeMap

StreamFactory: TypeAlias = Callable[["Frame"], Stream]
"""A compiled source. Its stream does nothing until it is asked for a batch."""
CompiledStep: TypeAlias = Callable[["Frame"], Waiting[Any]]
"""A compiled step, body or value."""
Reference: TypeAlias = tuple[object, object]
"""A channel or `let`, and the token of one of its writers or readers. See `bindings.py`."""


class Link(Struct, frozen=True):
    """What an action's name stands for in one run."""

    schema: ActionSchema
    handler: Handler
    wants_api_key: bool
    registry: ActionRegistry | None = None
    """The one in which its handler finds other actions, if that is not the run's."""
    function: ValueFunction | None = None
    """Does what the handler does, if that is only to await one result for some values."""


class Instance(Struct):
    """One run of one flow."""

    run: Run
    activation: Activation
    links: dict[tuple[str, bool], Link]
    """Keyed by the action's name, and whether `call` starts it."""
    node_maps: dict[graph.NodeMap, NodeMap] = {}

    def node_map(self, declared: graph.NodeMap | None) -> NodeMap:
        if declared is None:
            return self.activation.node_map
        if declared not in self.node_maps:
            self.node_maps[declared] = ScratchNodeMap(is_private=True)
        return self.node_maps[declared]


class Frame(dict[object, Any]):
    """Maps a step to its fiber, a channel to its binding, and a variable to a batch of one.

    A branch or a block runs at most once in a frame, so it needs none of its own.
    """

    __slots__ = ("_background", "_fiber", "instance", "outer", "position", "scheduler")

    def __init__(
        self, instance: Instance, outer: Frame | None, position: int | None = None
    ) -> None:
        self.instance = instance
        self.outer = outer
        self.position = position
        """The position of the frame's loop pass, from 0."""
        self.scheduler = scheduler = instance.run.scheduler
        self._fiber = scheduler.current
        self._background: Group | None = None

    def __missing__(self, key: object) -> Any:
        if self.outer is None:
            raise KeyError(key)
        return self.outer[key]

    @property
    def background(self) -> Group:
        """Fibers that nothing waits for, and that end with the frame."""
        self._background = self._background or Group(self.scheduler, self._fiber)
        return self._background

    def release(self, references: Iterable[Reference]) -> None:
        for key, token in references:
            self[key].release(token)

    def step_number(self, step: graph.Step | None) -> int | None:
        """The number of a step in events, or that of the flow. It is None without listeners."""
        if step is None or not self.instance.run.listeners:
            return self.instance.activation.step
        number: int = self[step, "number"]
        return number

    def close(self) -> None:
        if self._background:
            self._background.close()
        self.clear()  # A frame's contents point back to it, and should not wait for the collector.

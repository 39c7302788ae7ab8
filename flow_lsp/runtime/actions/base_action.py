"""What a handler reads and writes through its `Action`: ports, nodes, headers and the log."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Self, TypeAlias, overload

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.events import LEVELS, Logged, to_logger
from flow_lsp.runtime.execution.headers import INHERITED_PREFIX
from flow_lsp.runtime.schemas import ActionSchema, no_such_port
from flow_lsp.runtime.streams.node import AsyncNode, NodeMap
from flow_lsp.runtime.values.conversions import utf8

ValueFunction: TypeAlias = Callable[[dict[str, Any]], Awaitable[Any]]
"""Gives an action's one result for the values of its inputs."""


class ValueHandler:
    """A handler that may be able to do without an `Action` and its ports."""

    def as_function(self, schema: ActionSchema) -> ValueFunction | None:
        """The handler as a function of values, or None if it needs ports under this schema."""
        return None


class BaseAction:
    __slots__ = ("__dict__", "__weakref__", "_activation", "_ports")
    _activation: BaseActivation
    _ports: dict[str, AsyncNode]

    def __repr__(self) -> str:
        return f"<Action {self.schema.name}>"

    @property
    def schema(self) -> ActionSchema:
        return self._activation.schema

    @property
    def id(self) -> str:
        return self._activation.id

    @property
    def idempotency_key(self) -> str:
        """The same for each attempt at one call, also after a restart, and for no other call."""
        return self._activation.idempotency_key

    def get_schema(self) -> ActionSchema:
        return self.schema

    def get_id(self) -> str:
        return self.id

    def get_node_map(self) -> NodeMap:
        self._activation.node_map.is_private = False
        return self._activation.node_map

    def get_node(self, node_id: str) -> AsyncNode:
        """A new reader and writer for a node, such as one whose id a flow has passed in."""
        return AsyncNode(self.get_node_map().get(node_id).channel, node_id)

    # Ports

    def __getitem__(self, name: str) -> AsyncNode:
        node = self._ports.get(name)
        if node is None:
            activation = self._activation
            is_input = name in activation.schema.inputs
            if not is_input and name not in activation.schema.outputs:
                raise self._no_port("port", name, [*self.schema.inputs, *self.schema.outputs])
            channel = activation.port(name, is_input=is_input)
            node = self._ports[name] = AsyncNode(channel, name, activation)
        return node

    def get_port(self, name: str) -> AsyncNode:
        return self[name]

    def get_input(self, name: str) -> AsyncNode:
        if name not in self.schema.inputs:
            raise self._no_port("input", name, list(self.schema.inputs))
        return self[name]

    def get_output(self, name: str) -> AsyncNode:
        if name not in self.schema.outputs:
            raise self._no_port("output", name, list(self.schema.outputs))
        return self[name]

    def contains_port(self, name: str) -> bool:
        return name in self.schema.inputs or name in self.schema.outputs

    def _no_port(self, kind: str, name: str, names: list[str]) -> Exception:
        return failure(StatusCode.NOT_FOUND, no_such_port(self.schema.name, kind, name, names))

    # Headers

    @property
    def headers(self) -> dict[str, bytes]:
        """By lower-case name."""
        return self._activation.headers

    @overload
    def get_header(self, name: str, decode: Literal[False] = False) -> bytes | None: ...
    @overload
    def get_header(self, name: str, decode: Literal[True]) -> str | None: ...
    def get_header(self, name: str, decode: bool = False) -> bytes | str | None:
        value = self.headers.get(name.lower())
        return value.decode(errors="replace") if decode and value is not None else value

    def has_header(self, name: str) -> bool:
        return name.lower() in self.headers

    def set_header(self, name: str, value: object) -> Self:
        self.headers[name.lower()] = utf8(value)
        return self

    def remove_header(self, name: str) -> None:
        self.headers.pop(name.lower(), None)

    def forward_header(self, target: BaseAction, name: str) -> None:
        if self.has_header(name):
            target.set_header(name, self.get_header(name))

    def forward_headers_with_prefix(
        self, target: BaseAction, prefix: str = INHERITED_PREFIX
    ) -> None:
        for name in [name for name in self.headers if name.startswith(prefix.lower())]:
            self.forward_header(target, name)

    # Logging

    async def log(self, value: Any, *, level: str | None = None) -> None:
        """Add an entry to the log of the run."""
        activation, level = self._activation, (level or "info").lower()
        if level not in LEVELS:
            raise invalid(f"{quoted(level)} is not a log level; they are {listed(LEVELS)}")
        write = activation.run.log if activation.run else to_logger
        write(Logged(level, value, self.schema.name, activation.site))

    async def logf(self, template: str, /, *arguments: Any, level: str | None = None) -> None:
        await self.log(template % arguments if arguments else template, level=level)

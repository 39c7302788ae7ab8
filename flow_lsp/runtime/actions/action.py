"""One start of an action, as its handler sees it and as Python code drives it."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from flow_lsp.base.status import Status, StatusCode, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.runtime.execution import gate
from flow_lsp.runtime.execution.activation import Activation
from flow_lsp.runtime.execution.events import LEVELS, Logged, to_logger
from flow_lsp.runtime.execution.headers import INHERITED_PREFIX, passed_on
from flow_lsp.runtime.execution.options import Handler, Peer, RunOptions
from flow_lsp.runtime.execution.remote import Remote
from flow_lsp.runtime.execution.run import Run
from flow_lsp.runtime.failures import cancelled
from flow_lsp.runtime.limits import Timeout
from flow_lsp.runtime.scheduling.handler_tasks import current_handler_task
from flow_lsp.runtime.streams.channel import HOST, Channel
from flow_lsp.runtime.streams.node import AsyncNode, within
from flow_lsp.runtime.streams.node_map import DefaultNodeMap, NodeMap
from flow_lsp.runtime.values.conversions import utf8

if TYPE_CHECKING:
    from flow_lsp.runtime.actions.registry import ActionRegistry
    from flow_lsp.runtime.schemas import ActionSchema


class _NotChosen(DefaultNodeMap):
    """The node map of an action that was given none."""


class Action:
    __slots__ = ("__dict__", "__weakref__", "_activation", "_ports")
    _session: Peer | None = None

    def __init__(
        self,
        schema: ActionSchema,
        action_id: str = "",
        handler: Handler | None = None,
        *,
        node_map: NodeMap | None = None,
        registry: ActionRegistry | None = None,
        session: Peer | None = None,
    ) -> None:
        activation = Activation(schema, handler, registry, node_map or _NotChosen(), {})
        activation.id = action_id
        activation.inputs = {name: Channel(name, None, {HOST}) for name in schema.inputs}
        activation.outputs = {name: Channel(name, None, {HOST}) for name in schema.outputs}
        for channel in activation.inputs.values():
            channel.is_fed_from_outside = True
        self._activation = activation
        self._ports: dict[str, AsyncNode] = {}
        if session:
            self.bind_session(session)

    def __repr__(self) -> str:
        return f"<Action {self.schema.name}>"

    @property
    def schema(self) -> ActionSchema:
        return self._activation.schema

    @property
    def id(self) -> str:
        return self._activation.id

    def get_schema(self) -> ActionSchema:
        return self.schema

    def get_id(self) -> str:
        return self.id

    def get_registry(self) -> ActionRegistry | None:
        return self._activation.registry

    def get_session(self) -> Peer | None:
        """Where `call` goes: the session that it is bound to, or else the peer of its run."""
        run = self._activation.run
        return self._session or (run.options.peer if run else None)

    def get_node_map(self) -> NodeMap:
        self._activation.node_map.is_private = False
        return self._activation.node_map

    def get_node(self, node_id: str) -> AsyncNode:
        """A reader and writer of its own for a node, such as one that a flow lent by its id."""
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
        message = f"{quoted(self.schema.name)} has no {kind} {quoted(name)}"
        return failure(StatusCode.NOT_FOUND, f"{message}; it has {listed(names) or 'none'}")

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

    def forward_header(self, target: Action, name: str) -> None:
        if self.has_header(name):
            target.set_header(name, self.get_header(name))

    def forward_headers_with_prefix(self, target: Action, prefix: str = INHERITED_PREFIX) -> None:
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

    # Running from Python

    def bind_handler(self, handler: Handler | None) -> Self:
        self._activation.handler = handler
        return self

    def bind_registry(self, registry: ActionRegistry) -> Self:
        self._activation.registry = registry
        return self

    def bind_node_map(self, node_map: NodeMap) -> Self:
        self._activation.node_map = node_map
        return self

    def bind_session(self, session: Peer) -> Self:
        """Choose where `call` goes. An action that was given no node map takes the session's."""
        self._session, own = session, self._activation.node_map
        if isinstance(session, Remote) and type(own) is _NotChosen:
            session.node_map.nodes.update(own.nodes)
            self._activation.node_map = session.node_map
        return self

    def set_id(self, action_id: str) -> Self:
        self._activation.id = action_id
        return self

    def make_nested(self, action: str | ActionSchema) -> Action:
        """Another action, with this one's registry and node map and its `x-a11-` headers."""
        outer, session = self._activation, self.get_session()
        if isinstance(action, str) and session:
            is_here = outer.registry and outer.registry.is_registered(action)
            action = action if is_here else session.describe(action) or action
        if not isinstance(action, str):
            nested = Action(action, node_map=self.get_node_map(), registry=outer.registry)
        elif outer.registry:
            nested = outer.registry.make_action(action, node_map=self.get_node_map())
        else:
            message = f"{quoted(self.schema.name)} has no registry to find {quoted(action)} in"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        nested._session = session
        wants_key = gate.wants_api_key(nested.schema, nested._activation.handler)
        nested.headers.update(passed_on(outer.headers, wants_key=wants_key))
        return nested

    def run(self, run_options: RunOptions | None = None) -> Self:
        """Start the handler, or else the one that the registry has. This does not wait."""
        activation, name = self._activation, self.schema.name
        if activation.run or activation.done:
            raise failure(StatusCode.FAILED_PRECONDITION, f"{quoted(name)} was started before")
        if not activation.handler and activation.registry:
            activation.handler = activation.registry.get_handler(name)
        if not activation.handler:
            raise gate.no_handler(name)
        run = Run(activation, run_options)
        run.share_ports()
        run.start(gate.reported(run, activation, "run", gate.perform(run, activation, self)))
        return self

    def call(self, run_options: RunOptions | None = None) -> Self:
        """Start it on the peer. This does not wait, and what it gives may be awaited, or not."""
        session, handler_task = self._session, current_handler_task.get()
        if session is None and handler_task and handler_task.purpose.run:
            session = handler_task.purpose.run.options.peer
        if session is None:
            message = f"{quoted(self.schema.name)} has no peer; give it one with `bind_session`"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        return self.bind_handler(session.perform).run(run_options)

    def __await__(self) -> Generator[Any, None, Self]:
        """For `await action.call()`. It is `wait` that waits for the end."""
        yield from ()
        return self

    async def wait(self, timeout: Timeout = None) -> Self:
        """Wait for the end of an action that `run` or `call` started, and raise its failure."""
        activation = self._activation
        if run := self._own_run():
            async with within(timeout, f"waiting for {quoted(self.schema.name)}"):
                await run.over()
        elif not activation.done:
            message = f"{quoted(self.schema.name)} was not started with `run()` or `call()`"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        if activation.failure:
            raise activation.failure
        return self

    def cancel(self) -> None:
        if run := self._own_run():
            run.cancel()
        elif not self._activation.run and not self._activation.done:
            self._activation.finish(cancelled(quoted(self.schema.name)))

    def is_done(self) -> bool:
        return self._activation.done

    def cancelled(self) -> bool:
        return self.get_status().code is StatusCode.CANCELLED

    def get_status(self) -> Status:
        """How it ended, which is `OK` until it has."""
        return self._activation.failure.status if self._activation.failure else Status()

    def _own_run(self) -> Run | None:
        run = self._activation.run
        return run if run and run.activation is self._activation else None


def action_of(activation: Activation) -> Action:
    """The face that an activation shows to guards and to its handler."""
    action = Action.__new__(Action)
    action._activation, action._ports = activation, {}
    return action


def activation_of(action: Action) -> Activation:
    return action._activation

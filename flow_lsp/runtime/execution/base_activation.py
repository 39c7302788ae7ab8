"""One start of an action or a flow: its ports, its headers and where it looks things up."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from secrets import token_hex
from typing import Protocol
from uuid import uuid4

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.execution.events import Logged
from flow_lsp.runtime.failures import FlowFailure, Site, failed
from flow_lsp.runtime.scheduling.limiter import Permit
from flow_lsp.runtime.schemas import ActionSchema
from flow_lsp.runtime.streams.channel import HOST, Buffers, Channel
from flow_lsp.runtime.streams.node import NodeMap
from flow_lsp.schema.live import Registry


class _Run(Protocol):
    buffers: Buffers

    @property
    def waits_for_approval(self) -> bool: ...

    @property
    def is_waiting(self) -> bool: ...

    def cancel(self) -> None: ...

    def stop(self, failure: FlowFailure) -> None: ...

    def log(self, entry: Logged) -> None: ...


class BaseActivation:
    """All of `Activation` but how its handler is started."""

    __slots__ = (
        "_id",
        "_idempotency_key",
        "approved",
        "arguments",
        "depth",
        "done",
        "failure",
        "handler",
        "headers",
        "inputs",
        "is_peer_idle",
        "nested",
        "node_map",
        "outputs",
        "path",
        "permit",
        "registry",
        "run",
        "schema",
        "site",
        "step",
    )
    is_from_peer = False
    """Whether a peer started the action, rather than a step or handler of this process."""

    def __init__(
        self,
        schema: ActionSchema,
        handler: object,
        registry: Registry | None,
        node_map: NodeMap,
        headers: dict[str, bytes],
    ) -> None:
        self.schema = schema
        self.handler = handler
        self.registry = registry
        self.node_map = node_map
        self.headers = headers
        """By lower-case name."""
        self.inputs: dict[str, Channel] = {}
        self.arguments: Mapping[str, object] | None = None
        """The arguments of a caller outside any flow.

        None for a step, whose `inputs` are all it gave.
        """
        self.outputs: dict[str, Channel] = {}
        self.run: _Run | None = None
        self.nested: dict[_Run, None] = {}
        """The unfinished runs that its handler has started."""
        self.depth = 0
        self.site: Site | None = None
        self.step: int | None = None
        """The number of its step in events."""
        self.approved: list[bytes] | None = None
        """The encoded arguments with which a peer was allowed to run it, shared by all attempts."""
        self.permit: Permit | None = None
        """Set while the handler runs, if the action has a `concurrency` or a `rate`."""
        self.is_peer_idle: Callable[[], bool] | None = None
        """For a call on a peer in a durable run: whether the peer only waits for this run."""
        self.done = False
        self.failure: FlowFailure | None = None
        self._id = self._idempotency_key = ""
        self.path: str | None = None
        """The call's name in the journal of a durable run. See `compiler/paths.py`."""

    @property
    def id(self) -> str:
        self._id = self._id or token_hex(8)
        return self._id

    @id.setter
    def id(self, chosen: str) -> None:
        self._id = chosen

    @property
    def idempotency_key(self) -> str:
        self._idempotency_key = self._idempotency_key or str(uuid4())
        return self._idempotency_key

    @idempotency_key.setter
    def idempotency_key(self, key: str) -> None:
        self._idempotency_key = key

    def reserve_id(self, chosen: str) -> None:
        """Take an id that no other running call in its node map may have."""
        if chosen in self.node_map.action_ids:
            message = f"another call in this node map has the id {quoted(chosen)}"
            raise failed(StatusCode.FAILED_PRECONDITION, message)
        self._id, self.node_map.action_ids[chosen] = chosen, self

    def empty_streams(self) -> dict[str, list[object] | None]:
        """What each stream that the caller named stands for, if no value arrives: `[]` or null.

        Ask before reading the inputs, since a read makes the ports that are missing.
        """
        named = self.inputs if self.arguments is None else self.arguments
        streams = (name for name, port in self.schema.inputs.items() if not port.unary)
        return {name: None if named[name] is None else [] for name in streams if name in named}

    def port(self, name: str, *, is_input: bool) -> Channel:
        """A port that the caller has no use for is an empty input, or an output that is dropped."""
        side = self.inputs if is_input else self.outputs
        channel = side.get(name)
        if channel is None:
            channel = side[name] = Channel(name, self.run.buffers if self.run else None, set())
            channel.is_absent = is_input
            if is_input or self.done:
                channel.end()
        return channel

    def output_failure(self) -> FlowFailure | None:
        """The failure of the first output that was aborted, if any was."""
        return next(filter(None, (channel.failure for channel in self.outputs.values())), None)

    def finish(self, failure: FlowFailure | None, *, tolerated: bool = False) -> None:
        """Close its open outputs, and drop whatever is still written to its inputs."""
        self.done, self.failure = True, failure
        if self._id and self.node_map.action_ids.get(self._id) is self:
            del self.node_map.action_ids[self._id]
        for run in self.nested if failure else ():
            run.cancel()
        for channel in self.outputs.values():
            channel.end(None if tolerated else failure)
        for channel in self.inputs.values():
            if channel.holders:
                channel.holders.clear()
                channel.release(HOST)
            while channel.cursors:
                next(iter(channel.cursors)).close()

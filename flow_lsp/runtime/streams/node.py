"""A stream as Python code reads and writes it: a port of an action, or a node."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Generator, Iterable
from contextlib import asynccontextmanager
from math import inf
from secrets import token_hex
from time import perf_counter
from typing import Any, Protocol
from weakref import WeakValueDictionary

from flow_lsp.base.status import Status, StatusCode, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.limits import Timeout, seconds_of
from flow_lsp.runtime.streams.batches import Typed, in_batches
from flow_lsp.runtime.streams.channel import ANYONE, Channel
from flow_lsp.runtime.streams.reader import END, Reader
from flow_lsp.runtime.values.copies import snapshot
from flow_lsp.runtime.values.hosts import as_class
from flow_lsp.runtime.values.kinds import SCALARS, Chunk
from flow_lsp.runtime.values.media import from_chunk

_loose_nodes: WeakValueDictionary[str, AsyncNode] = WeakValueDictionary()
"""The nodes that were made without a node map, for as long as their makers keep them."""


class _Owner(Protocol):
    """The action that a port belongs to."""

    @property
    def id(self) -> str: ...


class _Written:
    """The result of `put`, so that A11's `await (await node.put(x))` works."""

    def __await__(self) -> Generator[Any, None, None]:
        yield from ()


_WRITTEN = _Written()


class AsyncNode:
    """A stream for Python code. Mutable values are copied in and out, so no change is shared."""

    __slots__ = ("__weakref__", "_id", "_owner", "_reader", "channel")

    def __init__(self, channel: Channel, name: str, owner: _Owner | None = None) -> None:
        self.channel = channel
        self._id = name
        self._owner = owner
        self._reader = Reader(channel)

    @staticmethod
    def create(node_id: str = "", node_map: NodeMap | None = None) -> AsyncNode:
        """A node for flows to attach to. With no map, runs without a map find it."""
        node_id = node_id or token_hex(8)
        if node_map is not None:
            return node_map.get(node_id)
        node = _loose_nodes[node_id] = AsyncNode(Channel(node_id, None, {ANYONE}), node_id)
        node.channel.is_fed_from_outside = True
        return node

    @property
    def id(self) -> str:
        return f"{self._owner.id}#{self._id}" if self._owner else self._id

    def get_id(self) -> str:
        return self.id

    def __repr__(self) -> str:
        return f"<AsyncNode {self.channel.title}>"

    # Writing

    async def put(self, value: Any, *, final: bool = False, mimetype: str = "") -> Awaitable[None]:
        """Write a value. This waits while a reader that has started is far behind."""
        channel = self.channel
        if type(value) not in SCALARS:
            value = snapshot(value)
        passed = channel.extend(Typed((value,), mimetype)) if mimetype else channel.append(value)
        if final:
            channel.end()
        elif passed or perf_counter() > self._reader.turn_ends:
            await self._wait_for_readers(passed)
        return _WRITTEN

    async def _wait_for_readers(self, passed_checkpoint: bool) -> None:
        channel = self.channel
        while passed_checkpoint and channel.is_full() and channel.backlog:
            await self._reader.wait(channel.backlog)
        await self._reader.share_loop()

    async def put_chunk(self, chunk: Chunk, *, final: bool = False) -> Awaitable[None]:
        """Write the value in a chunk, with the chunk's media type."""
        return await self.put(from_chunk(chunk), final=final, mimetype=chunk.mimetype)

    async def finalize(self, value: Any = None, *, mimetype: str = "") -> None:
        """Write `value` unless it is None, then close."""
        if value is None:
            self.channel.end()
        else:
            await self.put(value, final=True, mimetype=mimetype)

    async def close(self) -> None:
        self.channel.end()

    async def abort_with_status(self, status: Status) -> None:
        """End with a failure, which readers get after the values before it."""
        self.channel.end(FlowFailure(status.to_exception().status))

    async def is_writable(self) -> bool:
        return not self.channel.ended

    # Reading

    def __aiter__(self) -> AsyncIterator[Any]:
        return _Values(self)

    async def __anext__(self) -> Any:
        if (value := await self._reader.read()) is END:
            raise StopAsyncIteration
        return value

    async def next(self, obj_type: type | None = None, timeout: Timeout = None) -> Any:
        """The next value, or None once the stream has ended."""
        if timeout is not None:
            async with within(timeout, f"reading {quoted(self.channel.title)}"):
                return await self.next(obj_type)
        value = await self._reader.read()
        return None if value is END else as_class(value, obj_type, self.channel.title)

    async def iter_values(self, obj_type: type | None = None) -> AsyncIterator[Any]:
        async for value in self:
            yield as_class(value, obj_type, self.channel.title)

    async def consume(
        self, obj_type: type | None = None, timeout: Timeout = None, *, allow_none: bool = False
    ) -> Any:
        """The only value, once the stream has ended."""
        title = self.channel.title
        if timeout is not None:
            async with within(timeout, f"reading {quoted(title)}"):
                return await self.consume(obj_type, allow_none=allow_none)
        value = await self._reader.read()
        if value is END and allow_none:
            return None
        if value is END or not (self._reader.is_done or await self._reader.read() is END):
            found = "no value" if value is END else "more than one value"
            message = f"{quoted(title)} has {found}, and exactly one is needed"
            raise failure(StatusCode.FAILED_PRECONDITION, message)
        is_as_asked = obj_type is None or (value is None and allow_none)
        return value if is_as_asked else as_class(value, obj_type, title)


class _Values:
    """One `async for` over a node. Once that is left, writers no longer wait for the reader."""

    __slots__ = ("_node", "_reader")

    def __init__(self, node: AsyncNode) -> None:
        self._node = node
        self._reader = node._reader

    def __aiter__(self) -> _Values:
        return self

    async def __anext__(self) -> Any:
        for value in self._reader.unread:
            return value
        return await anext(self._node)

    def __del__(self) -> None:
        self._reader.pause()


def reader_of(node: AsyncNode) -> Reader:
    return node._reader


def take_ready(node: AsyncNode) -> list[Any]:
    """The values that arrived together with the one just read, for a reader that works in bulk."""
    return list(node._reader.unread)


async def put_ready(node: AsyncNode, values: Iterable[Any]) -> None:
    """Write values in bulk without copying them. The caller must not change them afterwards."""
    for batch in in_batches(values):
        await node._wait_for_readers(node.channel.extend(batch))


@asynccontextmanager
async def within(timeout: Timeout, what: str) -> AsyncIterator[None]:
    seconds = seconds_of(timeout)
    try:
        async with asyncio.timeout(None if seconds == inf else seconds):
            yield
    except TimeoutError:
        message = f"{what} took longer than {seconds:g}s"
        raise failure(StatusCode.DEADLINE_EXCEEDED, message) from None


class NodeMap:
    def __init__(self, *, is_private: bool = False) -> None:
        self.is_private = is_private
        """Whether only flows can reach the map, so no outside write can end a deadlock."""
        self.nodes: dict[str, AsyncNode] = {}
        self.action_ids: dict[str, object] = {}
        """The ids that running calls have chosen, each with its activation."""

    def get(self, node_id: str) -> AsyncNode:
        """The node with this id, which is made if there is none."""
        if not node_id:
            raise invalid("a node's id cannot be empty")
        node = self.get_if_exists(node_id)
        if node is None:
            node = self.nodes[node_id] = AsyncNode(Channel(node_id, None, {ANYONE}), node_id)
            node.channel.is_fed_from_outside = not self.is_private
        return node

    def attach(self, node_id: str) -> AsyncNode:
        """The node that a flow's `node(id)` attaches to."""
        return self.get(node_id)

    def get_if_exists(self, node_id: str) -> AsyncNode | None:
        return self.nodes.get(node_id)

    def contains(self, node_id: str) -> bool:
        return node_id in self.nodes

    def discard(self, node_id: str) -> AsyncNode | None:
        return self.nodes.pop(node_id, None)

    def ids(self) -> list[str]:
        return list(self.nodes)

    def size(self) -> int:
        return len(self.nodes)


class ScratchNodeMap(NodeMap):
    """A map that a flow declares with `nodes`. Nothing in it is ever sent to a peer."""


class DefaultNodeMap(NodeMap):
    """The map of a run that was given none. It also finds nodes that were made without a map."""

    def get_if_exists(self, node_id: str) -> AsyncNode | None:
        return self.nodes.get(node_id) or _loose_nodes.get(node_id)

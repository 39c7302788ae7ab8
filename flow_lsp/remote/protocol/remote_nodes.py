"""Nodes across a link. A node stays in the process that made it, which orders all its writes."""

from collections.abc import Iterator

from flow_lsp.base.status import StatusCode, invalid
from flow_lsp.language.constants import Value
from flow_lsp.remote.protocol.frames import Absent, Attach, ProtocolError
from flow_lsp.remote.protocol.inflow import Inflow
from flow_lsp.remote.protocol.link import CallStreams
from flow_lsp.remote.protocol.outflow import Outflow
from flow_lsp.runtime.api.actions import AsyncNode, NodeMap
from flow_lsp.runtime.api.transport import ANYONE, HOST, Batch, Buffers, Channel
from flow_lsp.runtime.failures import FlowFailure, failed

_LONGEST_ID = 4096


class RemoteNodeMap(NodeMap):
    """The nodes of a call from a peer. An unknown id is looked up in the caller's process."""

    buffers: Buffers | None = None

    def __init__(self, call: CallStreams) -> None:
        super().__init__()
        self._call: CallStreams | None = call
        self._unannounced: list[_Proxy] = []
        self._named: set[AsyncNode] = set()

    def get_if_exists(self, node_id: str) -> AsyncNode | None:
        published = self._call.link.node_map.nodes if self._call else {}
        return self.nodes.get(node_id) or published.get(node_id)

    def get(self, node_id: str) -> AsyncNode:
        return self._proxy_for(node_id, may_be_awaited=True)

    def attach(self, node_id: str) -> AsyncNode:
        return self._proxy_for(node_id, may_be_awaited=False)

    def _proxy_for(self, node_id: str, *, may_be_awaited: bool) -> AsyncNode:
        if not node_id:
            raise invalid("a node's id cannot be empty")
        if node := self.get_if_exists(node_id):
            return node
        if self._call is None:
            raise failed(StatusCode.FAILED_PRECONDITION, "the call that had these nodes has ended")
        if len(node_id.encode(errors="replace")) > _LONGEST_ID:
            raise invalid(f"the id of a peer's node has at most {_LONGEST_ID:,} bytes")
        link = self._call.link
        if not link.has_room_for(2 + 2 * len(self._unannounced)):
            raise too_many_streams(self._call)
        proxy = _Proxy(node_id, self.buffers, may_be_awaited)
        # By the event loop's next pass, the flow has declared whether it writes the node.
        self._unannounced.append(proxy)
        link.loop.call_soon(self._announce)
        node = self.nodes[node_id] = AsyncNode(proxy, node_id)
        return node

    def newly_named_in(self, values: list[Value]) -> Iterator[AsyncNode]:
        for value in values if self.nodes else ():
            for text in value.values() if type(value) is dict else (value,):
                node = self.nodes.get(text) if type(text) is str else None
                if node and type(node.channel) is not _Proxy and node not in self._named:
                    self._named.add(node)
                    yield node

    def _announce(self) -> None:
        proxies, self._unannounced, call = self._unannounced, [], self._call
        for proxy in proxies:
            if call is None:
                Channel.end(proxy, failed(StatusCode.CANCELLED, "the call was cancelled"))
                continue
            number, node_id = call.link.new_number(), proxy.title.encode(errors="replace").decode()
            call.link.post(Attach(call.number, number, node_id, proxy.writers is not None))
            Outflow(call, number, proxy.outbox)
            proxy.outbox.release(HOST)
            NodeReplica(call, number, proxy)

    def close(self) -> None:
        """Attach the pending nodes first, so that the ended action's last writes are sent."""
        self._announce()
        self._call = None


class _Proxy(Channel):
    """Sends writes to the process that owns the node. Readers get what that process sends back."""

    __slots__ = ("may_be_awaited", "outbox")

    def __init__(self, node_id: str, buffers: Buffers | None, may_be_awaited: bool) -> None:
        super().__init__(node_id, buffers, {ANYONE})
        self.outbox = Channel(node_id, buffers, {HOST})
        self.may_be_awaited = may_be_awaited
        self.is_fed_from_outside = True

    def append(self, value: Value) -> bool:
        return self.extend([value])

    def extend(self, batch: Batch) -> bool:
        if self.ended:
            raise self.refusal()
        self.is_fed_from_outside = True
        if self.outbox.extend(batch):
            self.outbox.is_full()
        return False

    def end(self, failure: FlowFailure | None = None) -> None:
        self.is_fed_from_outside = True
        self.outbox.mark_incomplete(self.incomplete())
        self.outbox.end(failure)


class NodeReplica(Inflow):
    """Fills a proxy with the values of the node that it stands for."""

    channel: _Proxy

    def write(self, batch: Batch) -> None:
        self.channel.is_fed_from_outside = True
        if Channel.extend(self.channel, batch):
            self.channel.is_full()

    def write_ending(self, failure: FlowFailure | None) -> None:
        Channel.end(self.channel, failure)

    def abort(self, failure: FlowFailure) -> None:
        self.write_ending(failure)
        super().abort(failure)

    def note_absence(self) -> None:
        """The caller had no such node, so a flow that waits for it counts as stalled."""
        proxy = self.channel
        if not (proxy.may_be_awaited or proxy.outbox.written or proxy.outbox.ended):
            proxy.is_fed_from_outside = False
            if proxy.buffers:
                proxy.buffers.on_wait()


def share_node(call: CallStreams, frame: Attach, home: NodeMap) -> None:
    """Let the peer read and write a node, which is made if there is none."""
    call.link.check_new(frame.stream)
    if not frame.node:
        raise ProtocolError("a node's id is empty")
    if not call.link.has_room_for(2):
        call.fail(too_many_streams(call))
        return
    if not isinstance(home, RemoteNodeMap) and home.get_if_exists(frame.node) is None:
        call.link.post(Absent(frame.stream))
    channel = home.get(frame.node).channel
    Outflow(call, frame.stream, channel)
    _PeerWrites(call, frame.stream, channel).is_writer = frame.writes


class _PeerWrites(Inflow):
    """What the peer writes to a node of this process."""

    is_writer = False

    def write(self, batch: Batch) -> None:
        self.is_writer = True
        super().write(batch)

    def abort(self, failure: FlowFailure) -> None:
        if self.is_writer:
            self.channel.end(failure)
        super().abort(failure)


def too_many_streams(call: CallStreams) -> FlowFailure:
    most = f"`max_streams`, which is {call.link.limits.max_streams:,}"
    return failed(StatusCode.RESOURCE_EXHAUSTED, f"the session has more streams open than {most}")

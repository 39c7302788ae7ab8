"""The streams that a peer sends unasked, with `tee`. They are kept as nodes, within a limit."""

from flow_lsp.base.status import StatusCode
from flow_lsp.base.wording import quoted
from flow_lsp.remote.protocol.frames import End, Publish
from flow_lsp.remote.protocol.inflow import Inflow, InflowOwner
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.runtime.api.actions import AsyncNode, NodeMap
from flow_lsp.runtime.api.transport import ANYONE, Batch, Channel
from flow_lsp.runtime.failures import FlowFailure, failed


class Published:
    """To make room, the oldest node that has ended leaves its map. Its readers can go on."""

    def __init__(self, limits: PeerLimits) -> None:
        self._limits = limits
        self._kept: dict[AsyncNode, NodeMap] = {}
        self._bytes = 0

    def accept(self, owner: InflowOwner, frame: Publish, home: NodeMap) -> None:
        node = home.get_if_exists(frame.node)
        # A step in a loop publishes under the same id in each pass, and the last one counts.
        if node is None or node.channel.ended or node in self._kept:
            node = home.nodes[frame.node] = AsyncNode(
                Channel(frame.node, None, {ANYONE}), frame.node
            )
            node.channel.is_fed_from_outside = True
            self._kept[node] = home
        _PublishedInflow(owner, frame.stream, node, self)
        self._make_room()

    def count(self, node: AsyncNode, added: int) -> None:
        if node in self._kept:
            self._bytes += added
            if not self._make_room():
                most = f"{self._limits.max_published_bytes:,} bytes"
                message = f"what the peer has published, with {quoted(node.id)}, is over {most}"
                raise failed(StatusCode.RESOURCE_EXHAUSTED, message)

    def _make_room(self) -> bool:
        limits, kept = self._limits, self._kept
        while self._bytes > limits.max_published_bytes or len(kept) > limits.max_published_nodes:
            oldest = next((node for node in kept if node.channel.ended), None)
            if oldest is None:
                return self._bytes <= limits.max_published_bytes
            home = kept.pop(oldest)
            self._bytes -= oldest.channel.written
            if home.nodes.get(oldest.id) is oldest:
                home.discard(oldest.id)
        return True


class _PublishedInflow(Inflow):
    """A failure of a published stream reaches its readers only. The call does not need it."""

    def __init__(self, owner: InflowOwner, number: int, node: AsyncNode, store: Published) -> None:
        super().__init__(owner, number, node.channel)
        self._node, self._store = node, store

    def write(self, batch: Batch) -> None:
        before = self.channel.written
        super().write(batch)
        self._store.count(self._node, self.channel.written - before)

    def refuse(self, failure: FlowFailure) -> None:
        self.mute()
        self.abort(failure)

    def abort(self, failure: FlowFailure) -> None:
        self.channel.end(failure)
        super().abort(failure)

    def end(self, frame: End) -> None:
        super().end(frame)
        self.channel.end(failed(StatusCode.ABORTED, "its call ended before this stream did"))

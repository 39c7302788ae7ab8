"""Where nodes are found by their ids."""

from flow_lsp.base.status import invalid
from flow_lsp.runtime.streams.channel import ANYONE, Channel
from flow_lsp.runtime.streams.node import AsyncNode, loose_nodes


class NodeMap:
    def __init__(self, *, is_private: bool = False) -> None:
        self.is_private = is_private
        """Whether only flows can reach it, so that no caller will write a node that they await."""
        self.nodes: dict[str, AsyncNode] = {}
        self.action_ids: dict[str, object] = {}
        """Those that running calls have chosen."""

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
        """What a flow's `node(id)` finds."""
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
    """One that a flow declares with `nodes`. Nothing in it is ever sent to a peer."""


class DefaultNodeMap(NodeMap):
    """That of a run that was given none. It also finds the nodes that were made without one."""

    def get_if_exists(self, node_id: str) -> AsyncNode | None:
        return self.nodes.get(node_id) or loose_nodes.get(node_id)

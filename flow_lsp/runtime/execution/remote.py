"""A peer in another process, which has a gate of its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.base.wording import quoted

if TYPE_CHECKING:
    from flow_lsp.runtime.actions.action import Action
    from flow_lsp.runtime.schemas import ActionSchema
    from flow_lsp.runtime.streams.channel import Channel
    from flow_lsp.runtime.streams.node_map import NodeMap
    from flow_lsp.schema.catalogue import Catalogue


class Remote(ABC):
    node_map: NodeMap
    """The nodes that it may attach to, for a call that names no other map."""

    @property
    @abstractmethod
    def catalogue(self) -> Catalogue:
        """Its actions and types. This is the same object while they are unchanged."""

    @abstractmethod
    def describe(self, name: str, /) -> ActionSchema | None: ...

    @abstractmethod
    async def perform(self, action: Action, /) -> None: ...

    def _lack_of(self, name: str) -> StatusException:
        """Why an action that it does not describe cannot be called."""
        return no_such_action(name)

    def _publish(self, node_id: str, channel: Channel) -> None:  # noqa: B027
        """Send it a copy of a stream, as `tee` asks. Not every peer has nodes to keep one in."""


def no_such_action(name: str) -> StatusException:
    return failure(StatusCode.NOT_FOUND, f"the peer has no action {quoted(name)}")


def asks_for_approval(handler: object, name: str) -> bool:
    """Whether the handler hands the action to a host that will not start it unapproved."""
    host = getattr(handler, "__self__", None)
    entry = host.catalogue.actions.get(name) if isinstance(host, Remote) else None
    return entry is not None and entry.confirm

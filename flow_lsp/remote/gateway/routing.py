"""Where `call` goes in a run on a gateway: back to the client, or on to the gateway's own peer."""

from functools import cached_property

from flow_lsp.remote.protocol import calling
from flow_lsp.remote.protocol.serving import IncomingCall
from flow_lsp.runtime.api.actions import Action, ActionSchema
from flow_lsp.runtime.api.transport import Channel, RemotePeer
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.standard import standard_catalogue


class CallRouter(RemotePeer):
    """A client cannot take the place of a worker's action by offering one of the same name.

    The standard actions are the exception: every worker has them, and it matters where they run.
    """

    def __init__(
        self, call: IncomingCall, upstream: RemotePeer | None, passed_on: Catalogue
    ) -> None:
        self.node_map = call.nodes
        self._call = call
        self._offered = call.link.directory
        self._upstream, self._passed_on = upstream, passed_on

    def _upstream_for(self, name: str) -> RemotePeer | None:
        is_local = name in self._offered.catalogue.actions and name in standard_catalogue().actions
        return self._upstream if name in self._passed_on.actions and not is_local else None

    @cached_property
    def catalogue(self) -> Catalogue:
        offered, passed_on = self._offered.catalogue, self._passed_on
        theirs = (entry for name, entry in passed_on.actions.items() if self._upstream_for(name))
        types = (*offered.types.values(), *passed_on.types.values())
        return Catalogue((*offered.actions.values(), *theirs), types)

    def describe(self, name: str, /) -> ActionSchema | None:
        return (self._upstream_for(name) or self._offered).describe(name)

    async def perform(self, action: Action, /) -> None:
        name = action.schema.name
        if upstream := self._upstream_for(name):
            await upstream.perform(action)
        elif name in self._offered.catalogue.actions:
            await calling.perform(self._call.link, action, parent=self._call.number)
        else:
            raise self.not_found(name)

    def publish(self, node_id: str, channel: Channel) -> None:
        self._call.publish(node_id, channel)

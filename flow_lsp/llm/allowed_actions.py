"""The actions that a flow may use when a model wrote it."""

from collections.abc import Iterator

from flow_lsp.base.status import StatusCode
from flow_lsp.loader.documents import analyse, with_peer
from flow_lsp.loader.sent_sources import SentSource, closed_environment
from flow_lsp.resolve.checked import Program
from flow_lsp.runtime.api.actions import Action, ActionRegistry, activation_of
from flow_lsp.runtime.api.policy import (
    ALLOWED_ACTIONS,
    RESERVED_HEADERS,
    AllowList,
    allow_list_in,
    reserved_header,
)
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import offered_catalogue
from flow_lsp.schema.standard import FLOW_TOOLS


class AllowedActions:
    """The actions that one call of a flow tool may use.

    The flow tools are never among them: a flow that ran another would get its limits anew.
    """

    def __init__(self, action: Action, *, runs: bool) -> None:
        """A caller without an allow-list is a program, not a model: it may list every action.

        It may run none, unless it is a peer, which could as well call each action itself.
        """
        activation = activation_of(action)
        is_listed = action.has_header(ALLOWED_ACTIONS) or (runs and not activation.is_from_peer)
        self.allow_list = allow_list_in(action.headers) if is_listed else AllowList("*")
        peer = activation.run.peer if activation.run else None
        self._has_peer = peer is not None
        self.registry = action.get_registry() or ActionRegistry()
        self._own = self._allowed_of(offered_catalogue(self.registry))
        self._peers = self._allowed_of(peer.catalogue) if peer and peer.catalogue else None

    @property
    def environment(self) -> Environment:
        return with_peer(closed_environment(self._own), self._peers or Catalogue())

    def load(self, text: bytes) -> SentSource:
        """Fails if the source has errors, or uses what it may not."""
        sent = SentSource(text, self._own, self._peers)
        # Only without an environment is an unknown function in a stage taken for an action.
        program = (analyse(sent.source, None) if sent.errors else sent.analysis).program
        if refusals := list(self._refusals(program)):
            raise sent.refusal(StatusCode.PERMISSION_DENIED, "; ".join(refusals))
        sent.require_no_errors()
        return sent

    def _allowed_of(self, whole: Catalogue) -> Catalogue:
        names = (name for name in whole.actions if name in self.allow_list)
        return whole.with_actions(whole.actions[name] for name in names if name not in FLOW_TOOLS)

    def _refusals(self, program: Program) -> Iterator[str]:
        names = list(dict.fromkeys(self._foreign_names(program)))
        if nested := [name for name in names if name in FLOW_TOOLS]:
            yield f"a model's flow cannot run `{nested[0]}`"
        if refused := [name for name in names if name not in self.allow_list]:
            yield self.allow_list.refusal(*refused).status.message
        calls = (call for flow in program.flows.values() for call in flow.calls)
        for name in dict.fromkeys(name.text.lower() for call in calls for name, _ in call.headers):
            if name in RESERVED_HEADERS:
                yield reserved_header(name).status.message

    def _foreign_names(self, program: Program) -> Iterator[str]:
        for flow in program.flows.values():
            for call in flow.calls:
                if call.action.text not in program.flows or (call.remote and self._has_peer):
                    yield call.action.text
            for name in (use.action.text for use in flow.action_uses):
                # Any other is more likely a misspelt function, which has its own finding.
                if name not in program.flows and self._exists(name):
                    yield name

    def _exists(self, name: str) -> bool:
        return self.registry.is_registered(name) or name in self.registry.withheld

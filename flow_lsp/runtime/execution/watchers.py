"""Listeners that need more of a run than its events."""

from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.events import Event
from flow_lsp.runtime.failures import FlowFailure


class Watcher:
    """A listener that also sees each action before it starts, and each failure of a handler."""

    def __call__(self, event: Event) -> None:
        pass

    def watch(self, activation: BaseActivation) -> None:
        pass

    def reword(self, failure: FlowFailure) -> FlowFailure:
        """A handler's failure as the run is to see it."""
        return failure

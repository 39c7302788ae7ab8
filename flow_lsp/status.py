"""How a step or a stream ended, and the exceptions that carry a bad ending."""

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.runtime.failures import FlowFailure

__all__ = ["FlowFailure", "Status", "StatusCode", "StatusException"]

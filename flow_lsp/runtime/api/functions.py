"""For code that writes an action as a typed function."""

from flow_lsp.runtime.actions.functions import action_from_callable
from flow_lsp.runtime.actions.markers import Header, InputPort, OutputPort
from flow_lsp.runtime.values.python_validation import python_validator

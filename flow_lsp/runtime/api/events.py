"""What a run tells its listeners, and what its models cost."""

from flow_lsp.runtime.execution.costs import Budget, Meter, Price, Usage
from flow_lsp.runtime.execution.events import (
    LEVELS,
    ApprovalAsked,
    ApprovalDecided,
    CallReset,
    Event,
    Logged,
    ModelUsed,
    PortsSampled,
    StepEnded,
    StepStarted,
    ToolAnswered,
    ToolCalled,
    ValueDropped,
    ValuesPassed,
    logger,
    to_logger,
    to_standard_error,
)
from flow_lsp.runtime.execution.provider_names import own_name

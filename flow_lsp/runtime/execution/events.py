"""What a run tells its listeners. Without a listener, no event is made."""

import logging
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import TypeAlias

from msgspec import Struct

from flow_lsp.base.status import Status
from flow_lsp.language.constants import Value
from flow_lsp.runtime.failures import FlowFailure, Site
from flow_lsp.runtime.values.conversions import displayed

logger = logging.getLogger("flow_lsp.run")


class StepStarted(Struct, frozen=True):
    """A step has passed its `after`. Each run of a statement is a step with its own number."""

    step: int
    parent: int | None
    """The loop, branch, block or call that it is part of."""
    kind: str
    name: str
    """The action of a call, and otherwise the name that the statement is bound to, if any."""
    site: Site | None


class StepEnded(Struct, frozen=True):
    step: int
    status: Status
    failure: FlowFailure | None = None
    """What it raised. Its `origin` has the place, which may be in another step or a `let`."""


class ValuesPassed(Struct, frozen=True):
    """A pipe has written these values. They are the run's own, and must not be changed."""

    step: int | None
    destination: str
    values: Sequence[Value]


class PortSample(Struct, frozen=True):
    name: str
    count: int
    first: Sequence[Value]
    last: Value = None


class PortsSampled(Struct, frozen=True):
    """A sample of an action's inputs once all have ended, or of its outputs as it ends."""

    step: int | None
    are_inputs: bool
    ports: Sequence[PortSample]


class Logged(Struct, frozen=True):
    """An entry of the log. `source` is the flow's name, or that of an action that logs."""

    level: str
    value: Value
    source: str
    site: Site | None

    @property
    def message(self) -> str:
        return displayed(self.value)

    def __str__(self) -> str:
        return f"{self.site or self.source}: {self.level}: {self.message}"


class ValueDropped(Logged, frozen=True):
    """The warning for a value on which a stage under `try` has failed."""


class ToolCalled(Struct, frozen=True):
    """A model has asked for an action. `step` is the one that talks to the model."""

    step: int | None
    call_id: str
    name: str
    arguments: Value
    """An object, or the model's text if that was not one."""


class ToolAnswered(Struct, frozen=True):
    """A tool call has ended, or was refused."""

    step: int | None
    call_id: str
    name: str
    status: Status
    outputs: dict[str, Value]


class ModelUsed(Struct, frozen=True):
    """One request to a model has ended. A count that the provider did not give is None."""

    step: int | None
    provider: str
    model: str
    input_tokens: int | None
    """Includes the tokens that were read from the provider's cache, or stored in it."""
    output_tokens: int | None
    cached_input_tokens: int | None
    cache_write_tokens: int | None
    cost: Decimal | None = None
    """In dollars. None if unknown."""
    cache_write_1h_tokens: int | None = None
    """Those of `cache_write_tokens` that are stored for an hour."""
    requested_model: str = ""
    """The name that was asked for, where `model` is the one that answered."""


class ApprovalAsked(Struct, frozen=True):
    """An action waits to be approved or denied. An approver is given this too."""

    step: int | None
    id: str
    name: str
    arguments: dict[str, Value]
    """All that the action will be given, with a list for a stream."""
    in_doubt: bool = False
    """Whether a durable run had started this call before, so that it may have had its effect."""


class ApprovalDecided(Struct, frozen=True):
    step: int | None
    id: str
    name: str
    approved: bool | None
    """None if the step ended before anyone decided."""


class CallReset(Struct, frozen=True):
    """A call of a durable run starts afresh, so what it had streamed no longer counts."""

    path: str
    """Its step, with the position of each pass, such as `answer[2]`."""


Event: TypeAlias = (
    StepStarted
    | StepEnded
    | ValuesPassed
    | PortsSampled
    | Logged
    | ToolCalled
    | ToolAnswered
    | ModelUsed
    | ApprovalAsked
    | ApprovalDecided
    | CallReset
)

LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "critical": logging.CRITICAL,
}


def to_logger(entry: Logged) -> None:
    if logger.isEnabledFor(level := LEVELS[entry.level]):
        where = {"flow": entry.source, "flow_line": entry.site.line if entry.site else None}
        logger.log(level, "%s: %s", entry.site or entry.source, entry.message, extra=where)


def to_standard_error(entry: Logged) -> None:
    """The log of an entry flow: warnings and worse go to standard error."""
    if LEVELS[entry.level] >= logging.WARNING:
        print(entry, file=sys.stderr, flush=True)

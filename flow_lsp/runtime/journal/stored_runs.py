"""What a store tells of a run."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from flow_lsp.base.status import Status
from flow_lsp.language.constants import Value
from flow_lsp.runtime.journal.entries import State


class StoredApproval(Struct, frozen=True):
    number: int
    """From 1 in each run."""
    step: str
    action: str
    arguments: dict[str, Value]
    in_doubt: bool
    """Whether the call had started, and so may have had its effect."""
    asked_at: datetime


class StoredDecision(Struct, frozen=True):
    number: int
    """That of its approval, or 0 for the run's cancellation."""
    verdict: Literal["approved", "denied", "settled", "cancelled"]
    by: str
    reason: str
    at: datetime


class StoredRun(Struct, frozen=True):
    id: str
    flow: str
    owner: str
    state: State
    is_active: bool
    """Whether a process has it now. A `running` run without one was interrupted."""
    status: Status | None
    """None until it has ended."""
    approvals: list[StoredApproval]
    """Those that wait for a decision."""
    decisions: list[StoredDecision]
    created_at: datetime
    updated_at: datetime
    is_submitted: bool = False
    is_queued: bool = False
    """Whether it was submitted, can go on, and no process has it."""
    credentials: list[str] = []
    """The secret headers that it was submitted with. Whoever takes it has to give them again."""
    times_out_at: datetime | None = None
    """For a waiting run, when its first timeout ends. It can then go on without a decision."""


class StoredEvent(Struct, frozen=True):
    """A value of an output. With `keep`, only that many of the port's earlier values stay."""

    number: int
    """From 1 in each run. It never changes, and is never used again."""
    port: str
    value: Value = None
    keep: int | None = None

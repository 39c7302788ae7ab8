"""What a store tells of a run."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from flow_lsp.base.status import Status
from flow_lsp.language.constants import Value
from flow_lsp.runtime.journal.entries import State


class StoredApproval(Struct, frozen=True):
    number: int
    """Approvals are numbered from 1 in each run."""
    step: str
    action: str
    arguments: dict[str, Value]
    in_doubt: bool
    """Whether the call had started, and so may have had its effect."""
    asked_at: datetime


class StoredDecision(Struct, frozen=True):
    number: int
    """The number of the approval, or 0 for the run's cancellation."""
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
    """Whether a process holds the run now. A `running` run that none holds was interrupted."""
    status: Status | None
    """None until the run has ended."""
    approvals: list[StoredApproval]
    """The approvals that wait for a decision."""
    decisions: list[StoredDecision]
    created_at: datetime
    updated_at: datetime
    is_submitted: bool = False
    is_queued: bool = False
    """Whether the run was submitted, can go on, and is held by no process."""
    credentials: list[str] = []
    """The names of the secret headers that the run was submitted with. They must be given again."""
    times_out_at: datetime | None = None
    """For a waiting run, when its first timeout ends. It can then go on without a decision."""


class StoredEvent(Struct, frozen=True):
    """A value of an output. With `keep`, only that many of the port's earlier values stay."""

    number: int
    """Events are numbered from 1 in each run. A number never changes, and is never used again."""
    port: str
    value: Value = None
    keep: int | None = None

"""Durable runs: the store, what a database implements for it, and what a handler may remember."""

from flow_lsp.runtime.actions.action import journaled_call
from flow_lsp.runtime.execution.journaling import JournaledCall, labelled
from flow_lsp.runtime.journal.storage import Lease, Storage
from flow_lsp.runtime.journal.store import (
    RunWaiting,
    Store,
    StoredApproval,
    StoredDecision,
    StoredEvent,
    StoredRun,
    check_run_id,
)
from flow_lsp.runtime.tracing.redaction import configured_secrets

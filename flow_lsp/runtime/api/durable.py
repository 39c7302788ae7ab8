"""Durable runs: the store, and what a database implements for it."""

from flow_lsp.runtime.failures import RunWaiting
from flow_lsp.runtime.journal.entries import Due, State
from flow_lsp.runtime.journal.storage import StoreFailure, Watchers
from flow_lsp.runtime.journal.store import (
    QueueView,
    Store,
    check_run_id,
    fail_unstarted,
    input_values,
    is_address,
    shown_outputs,
    submitted_headers,
)
from flow_lsp.runtime.journal.stored_runs import StoredApproval, StoredEvent, StoredRun

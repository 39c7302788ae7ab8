"""Knows which calls were under way, so that no edit repeats one under another idempotency key.

A call that may start again does not wait for its start to be on disk. The start goes with the next
commit, or alone after a moment, and is left out if the call has ended by then.
"""

import asyncio
from collections.abc import Callable, Mapping
from typing import Protocol

from flow_lsp.base.wording import quoted
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.call_paths import title_of, without_attempts
from flow_lsp.runtime.journal.digests import InputDigests, Match
from flow_lsp.runtime.journal.log import Log

_DELAY_SECONDS = 0.002


class _Call(Protocol):
    path: str
    inputs: InputDigests
    has_worked: bool

    def mismatch(self, problem: str) -> FlowFailure: ...


class Starts:
    """Records the starts of calls. `calls` are the flow's open calls, by their paths."""

    def __init__(
        self, log: Log, calls: Mapping[str, _Call], ask_for_commit: Callable[[], None]
    ) -> None:
        self._log, self._calls, self._ask_for_commit = log, calls, ask_for_commit
        self._unstored: dict[str, _Call] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._interrupted: dict[str, entries.Inputs] = {}
        """The calls that an earlier process left under way, and that have not started again."""

    def add(self, call: _Call) -> None:
        self._unstored[call.path] = call
        if self._timer is None:
            loop = self._log.run.scheduler.loop
            self._timer = loop.call_later(_DELAY_SECONDS, self._ask_for_commit)

    def take(self) -> list[entries.Started]:
        if self._timer:
            self._timer.cancel()
        calls, self._unstored, self._timer = self._unstored.values(), {}, None
        under_way = (call for call in calls if not call.has_worked)
        return [entries.Started((), call.path, call.inputs.snapshot(), False) for call in under_way]

    def forget(self, call: _Call) -> None:
        self._unstored.pop(call.path, None)
        self._interrupted.pop(call.path, None)

    def replay(self, entry: entries.Step, *, is_abandoned: bool) -> None:
        if entry.scope or is_abandoned:
            return
        if isinstance(entry, entries.Started):
            self._interrupted[entry.path] = entry.inputs
        elif isinstance(entry, entries.Progress) and entry.end:
            self._interrupted.pop(entry.path, None)

    def refuse_repeat(self, call: _Call) -> None:
        """Stop the run if this call repeats an interrupted one whose step an edit has renamed."""
        if (own := self._interrupted.get(call.path)) and call.inputs.match(own) is not Match.OTHER:
            del self._interrupted[call.path]
            return
        for path, inputs in self._interrupted.items():
            holder = self._calls.get(path)
            has_step = holder and holder.inputs.match(inputs) is not Match.OTHER
            if has_step or without_attempts(path) == without_attempts(call.path):
                continue
            if call.inputs.match(inputs) is Match.SAME:
                old = quoted(title_of((), path))
                failure = call.mismatch(
                    f"would repeat {old}, which was under way, with another key"
                )
                self._log.stop(failure)
                raise failure

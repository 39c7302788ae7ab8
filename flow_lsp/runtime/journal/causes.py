"""Finds the entries that failed a run. Mending voids them, so that their calls start again.

Copies of a failure share its status, while `fail` makes a new one. So a failure that `try` covered
is never a cause, even if the flow then fails with the same code and message.
"""

from collections import OrderedDict

from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.journal.calls import Call
from flow_lsp.runtime.journal.timers import JournalTimer

_MAX_FAILURES = 1000


class Causes:
    def __init__(self) -> None:
        self._failures: OrderedDict[int, tuple[FlowFailure, list[int]]] = OrderedDict()
        """The latest failures of calls, by the identity of their statuses."""
        self._fired: tuple[int, JournalTimer] | None = None

    def note_progress(self, number: int, call: Call) -> None:
        self._fired = None
        if not call.failures:
            return
        call.failing_entries += [] if number in call.failing_entries else [number]
        for failure in call.failures:
            call.failing_entries += _inside(call, failure)
            self._failures[id(failure.status)] = failure, call.failing_entries
            if len(self._failures) > _MAX_FAILURES:
                self._failures.popitem(last=False)

    def note_timer(self, number: int, timer: JournalTimer) -> None:
        self._fired = number, timer

    def of(self, failure: FlowFailure) -> list[int]:
        if known := self._failures.get(id(failure.status)):
            return known[1]
        return [self._fired[0]] if self._fired and self._fired[1].has_caused(failure) else []


def _inside(call: Call, failure: FlowFailure) -> list[int]:
    """The entries of the nested calls whose failure the handler passed on, or raised from."""
    chain: list[BaseException] = [failure]
    for error in chain:
        inner = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        chain += (e for e in (error.__cause__, error.__context__, *inner) if e and e not in chain)
    statuses = {id(error.status) for error in chain if isinstance(error, FlowFailure)}
    nested = (causes for inner, causes in call.causes_inside if id(inner.status) in statuses)
    return [number for causes in nested for number in causes]

"""Time without a process counts against a sleep or a wait for approval, but not against work."""

from collections.abc import Mapping

from flow_lsp.runtime.execution.repeating import is_standard_timer
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.call_paths import approval_path
from flow_lsp.runtime.journal.calls import Call, has_effect
from flow_lsp.runtime.journal.timers import JournalTimer
from flow_lsp.runtime.values.times import now


def call_timed_by(timer: JournalTimer, calls: Mapping[str, Call]) -> Call | None:
    """The call that a timeout bounds. None for the timeout of a flow, a `wait` or a stage."""
    return calls.get(timer.path) or calls.get(approval_path(timer.path))


def extend_timeouts(
    timers: list[JournalTimer], calls: Mapping[str, Call], decisions: Mapping[int, entries.Decision]
) -> None:
    """On resuming, restart the timeouts of interrupted work.

    Time since a decision is not counted.
    """
    moment = now().nanoseconds
    asked = {call: numbers for call in calls.values() if (numbers := _open_approvals(call))}
    all_asked = [number for numbers in asked.values() for number in numbers]
    working = {
        call
        for call in calls.values()
        if not (call in asked or call.missing_input() or is_standard_timer(call.activation))
    }
    for timer in timers:
        own = call_timed_by(timer, calls)
        if not timer.is_timeout or (own and is_standard_timer(own.activation)):
            continue
        numbers = (own and asked.get(own)) or all_asked
        if own in working or (working and not numbers):
            timer.restart(moment)
        elif numbers and all(number in decisions for number in numbers):
            timer.stand_still(max(decisions[number].at for number in numbers), moment)


def _open_approvals(call: Call) -> list[int]:
    """The numbers of the approvals that a call waits for, itself or in a run that it started."""
    own = call.approval.asked
    asked = {(own.scope, own.path): own.number} if own else {}
    for history in call.nested.values():
        for _, entry in history:
            if isinstance(entry, entries.Asked):
                asked[entry.scope, entry.path] = entry.number
            elif has_effect(entry):
                asked.pop((entry.scope, entry.path), None)
    return list(asked.values())

"""Counts and durations. One that is a value is worked out once, as its step or stage starts."""

from collections.abc import Sequence

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame
from flow_lsp.runtime.failures import located
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.values.conversions import described, duration, whole_number


def count_of(amount: graph.Amount | None, frame: Frame, default: int = 1) -> int:
    if amount is None:
        return default
    return graph.whole(frame[amount] if amount.computed else amount.constant)


def duration_of(amount: graph.Amount | None, frame: Frame) -> Duration:
    assert amount is not None
    length: Duration = frame[amount] if amount.computed else amount.constant
    return length


def compile_amounts(cx: Context, amounts: Sequence[graph.Amount]) -> CompiledStep | None:
    """The step that evaluates the computed amounts into the frame. None if all are literals."""
    computed = [
        (each, cx.value(each.computed), cx.site(each), cx.flow.text_of(each))
        for each in amounts
        if each.computed
    ]

    def evaluate(frame: Frame) -> Waiting[None]:
        for amount, read, site, written in computed:
            value = yield from read(frame)
            try:
                frame[amount] = _converted(amount, value, written)
            except StatusException as error:
                raise located(error, site) from None

    return evaluate if computed else None


def _converted(amount: graph.Amount, value: Value, written: str) -> Value:
    if value is not None:
        if amount.is_duration and (length := duration(value)).nanoseconds >= 0:
            return length
        if not amount.is_duration and (count := whole_number(value)) >= amount.least:
            return count
    wanted = "a duration of" if amount.is_duration else "a count of"
    found = f"{quoted(written)} is {described(value)}"
    raise invalid(f"`{amount.word}` needs {wanted} at least {amount.least}, and {found}")

"""The rule that what stands for a count or a duration is one."""

from collections.abc import Iterator

from msgspec import UNSET

from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity
from flow_lsp.base.wording import quoted
from flow_lsp.language import types
from flow_lsp.language.constants import Duration, Value, magnitude
from flow_lsp.language.readings import read_duration, read_number
from flow_lsp.language.spelling import spelt_value
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.declared_operands import declared_text
from flow_lsp.rules.defaults import default_of
from flow_lsp.rules.null_findings import is_covered
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import origin_of, read_of_many

_NO_AMOUNT = types.CONTAINERS | {Kind.TIME, Kind.CHUNK}


@rule("flow.type.amount", Severity.ERROR)
def unfit_amount(flow: Flow) -> Iterator[Finding]:
    """What stands for a count or a duration is not one value of that kind.

    A count is a whole number that is not negative. It is a warning if the value may have a
    fraction, is a field declared as text, or has a default that is no such amount.

    Example:
          flow top {
            in  hits: string stream
        -   in  most: integer stream
        +   in  most: integer required
            out best: string stream
            hits | first most -> best
          }
    """
    for amount in flow.amounts:
        if amount.computed:
            yield from _unfit_value(flow, amount, amount.computed.term)
        elif amount.word == "retry" and _refuses(amount, amount.constant):
            yield Finding(amount, _needs(amount), "write a whole number, 0 or more")


def _needs(amount: graph.Amount) -> str:
    return f"`{amount.word}` needs {'a duration' if amount.is_duration else 'a count'}"


def _unfit_value(flow: Flow, amount: graph.Amount, term: graph.Term) -> Iterator[Finding]:
    type_ = term.type
    kinds = {each.kind for each in type_.members or (type_,)}
    needs, warning = _needs(amount), Severity.WARNING
    in_range = f"{needs} of at least {amount.least}"
    if read := read_of_many(term):
        message = f"{needs}, and {quoted(flow.text_of(read))} gives {read.stream.count}"
        yield Finding(amount, message, "name one of them with `let`")
    elif kinds & _NO_AMOUNT or (Kind.DURATION in kinds and not amount.is_duration):
        severity = warning if type_.members else None
        yield Finding(amount, needs, f"this is `{type_}`", severity=severity)
    elif (constant := constant_of(term)) is not UNSET:
        if _refuses(amount, constant):
            yield Finding(amount, in_range, severity=warning if is_covered(flow, amount) else None)
    elif (default := default_of(flow, origin_of(term))) and _refuses(amount, default.value):
        hint = f"its default is {quoted(spelt_value(default.value))}"
        yield Finding(amount, in_range, hint, severity=warning)
    elif declared := declared_text(term):
        hint = f"convert it with `{'duration' if amount.is_duration else 'number'}(...)`"
        yield Finding(amount, needs, hint, (declared,), severity=warning)
    elif not amount.is_duration and type_.kind in (Kind.NUMBER, Kind.DECIMAL):
        edits = Edit(term.start, term.start, "(floor("), Edit(term.end, term.end, "))")
        hint = f"this is `{type_}`, which may have a fraction; `floor` removes that"
        yield Finding(amount, needs, hint, fixes=(Fix("Round it down", edits),), severity=warning)


def _refuses(amount: graph.Amount, value: Value) -> bool:
    """Whether a run fails on this constant. Null is reported as a missing value."""
    if isinstance(value, str):
        number = read_number(value)
        value = read_duration(value) if number is None and amount.is_duration else number
        if value is None:
            return True
    if not isinstance(value, int | float | Duration):
        return False
    size = magnitude(value)
    return size < amount.least or (not amount.is_duration and size % 1 != 0)

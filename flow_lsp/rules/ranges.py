"""Compares what two types allow, and a comparison with what its value can be."""

from collections.abc import Iterator
from math import inf

from msgspec import Struct

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import magnitude
from flow_lsp.language.fitting import known_values
from flow_lsp.language.operators import MIRRORED
from flow_lsp.language.spelling import spelt_value
from flow_lsp.language.types import NUMBERS, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.rules.field_values import broken_by
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import Source

_FORMATS = {"date": "a date", "time": "a time of day", "uuid": "a UUID", "uri": "a URL"}
_LIMIT_WORDS = {1: ("at most", "less than", "<"), -1: ("at least", "more than", ">")}
"""For each end of a range: the words for an included and an excluded limit, and a symbol."""
_UNITS = {
    Kind.STRING: " characters",
    Kind.BYTES: " bytes",
    Kind.LIST: " items",
    Kind.RECORD: " keys",
    Kind.DURATION: " seconds",
}


class _End(Struct, frozen=True, order=True):
    """An upper end of a range, or a lower end negated, so that a greater end is a wider one."""

    amount: float = inf
    is_included: bool = True


def _end(type_: Type, sign: int) -> _End:
    """The upper end for 1, and the lower for -1."""
    stated, ends = type_.constraints, [_End()]
    if stated.bounds and (included := stated.bounds[sign > 0]) is not None:
        ends.append(_End(sign * magnitude(included)))
    excluded = stated.keywords.get("exclusiveMaximum" if sign > 0 else "exclusiveMinimum")
    if type(excluded) is int and type_.kind is Kind.INTEGER:
        ends.append(_End(sign * excluded - 1))
    elif isinstance(excluded, int | float) and not isinstance(excluded, bool):
        ends.append(_End(sign * excluded, is_included=False))
    return min(ends)


class WiderSource(Struct, frozen=True):
    """How a source allows more than its destination. `test` is a filter on `it` that mends it."""

    wanted: str
    given: str
    test: str

    @property
    def hint(self) -> Advice:
        if not self.test:
            return Advice("pass another value")
        return Advice(f"test for {quoted(self.test)} first").suggesting(Suggest.GUARD, self.test)

    def fixes(self, source: Source, path: str) -> tuple[Fix, ...]:
        if (
            path
            or not self.test
            or not isinstance(source, graph.Stream)
            or not source.count.is_many
        ):
            return ()
        edit = Edit(source.end, source.end, f" | where {self.test}")
        return (Fix(f"Add `| where {self.test}`", (edit,)),)


def wider_source(given: Type, wanted: Type, is_measured: bool) -> WiderSource | None:
    """How `given` allows values that `wanted` refuses, or None if it declares no such values."""
    if values := known_values(given):
        refused = [each for each in values if broken_by(wanted, each)]
        if not refused:
            return None
        kept = [each for each in values if each not in refused] or wanted.constraints.one_of
        takes = f"does not take {listed(map(spelt_value, refused), 'or')}"
        return WiderSource(takes, "may be that", f"it in [{', '.join(map(spelt_value, kept))}]")
    formats = [
        str(each.constraints.keywords.get("format")).rstrip("12345") for each in (given, wanted)
    ]
    if formats[0] != formats[1] and all(each in _FORMATS for each in formats):
        return WiderSource(f"takes {_FORMATS[formats[1]]}", f"is {_FORMATS[formats[0]]}", "")
    is_number = given.kind in NUMBERS and wanted.kind in NUMBERS
    is_length = (
        given.kind is wanted.kind and given.kind in _UNITS and given.kind is not Kind.DURATION
    )
    if not (
        is_number or given.kind is wanted.kind is Kind.DURATION or (is_length and not is_measured)
    ):
        return None
    for sign, (included, excluded, symbol) in _LIMIT_WORDS.items():
        have, limit = _end(given, sign), _end(wanted, sign)
        if have > limit and _end(given.declared, sign).amount < inf:
            unit, amount = _UNITS.get(given.kind, ""), sign * limit.amount
            reach = f"{'' if have.is_included else 'almost '}{sign * have.amount}{unit}"
            test = f"{'len(it)' if is_length else 'it'} {symbol}{'=' * limit.is_included} {amount}"
            takes = f"takes {included if limit.is_included else excluded} {amount}{unit}"
            return WiderSource(
                takes,
                f"may {'have' if is_length else 'be'} {reach}",
                test + "s" * (given.kind is Kind.DURATION),
            )
    return None


@rule("flow.type.out-of-range", Severity.WARNING)
def out_of_range(flow: Flow) -> Iterator[Finding]:
    """A number is compared with a constant outside its declared range or choices.

    The result is the same for every value. A comparison with the end of the range is not reported.

    Example:
          struct Review {
            stars: integer required 1..5
          }
          flow praise {
            in  reviews: Review stream
            out good:    integer
        -   reviews | where it.stars > 80 | count -> good
        +   reviews | where it.stars > 3 | count -> good
          }
    """
    for operation in flow.operations:
        if (symbol := operation.operators[0].text) not in MIRRORED:
            continue
        value, constant = operation.operands[0], operation.operands[-1]
        if isinstance(value, graph.Constant):
            value, symbol, constant = constant, MIRRORED[symbol], value
        if not isinstance(constant, graph.Constant) or type(constant.value) not in (int, float):
            continue
        declared = value.type.declared
        if declared.kind in NUMBERS and (reason := _outside(declared, symbol, constant.value)):
            result = "always true" if symbol == "!=" else "never true"
            related = (label(value, f"this is declared as {reason}"),)
            hint = "compare with a value that it can have"
            yield Finding(constant, f"this comparison is {result}", hint, related)


def _outside(type_: Type, symbol: str, amount: float) -> str | None:
    choices = [each for each in type_.constraints.one_of if type(each) in (int, float)]
    if choices and symbol in ("==", "!="):
        return None if amount in choices else listed(map(str, choices), "or")
    for sign, (words, _, _) in _LIMIT_WORDS.items():
        end = max(sign * each for each in choices) if choices else _end(type_, sign).amount
        # A flow may guard against a handler that breaks its range, with `it > 100` or `it >= 101`.
        is_restated = type_.kind is Kind.INTEGER and "=" in symbol and symbol not in ("==", "!=")
        is_outward = symbol[0] != _LIMIT_WORDS[sign][2]
        if is_outward and sign * amount > end + is_restated:
            return f"{words} {sign * end}"
    return None

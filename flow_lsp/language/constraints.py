"""Whether a value meets its type's constraints. The checker, casts and inputs all ask here."""

from collections.abc import Hashable
from decimal import Decimal

from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Bounds, Duration, Value, magnitude
from flow_lsp.language.decimals import exact, read_decimal
from flow_lsp.language.equality import equality_key
from flow_lsp.language.readings import duration_text, read_duration
from flow_lsp.language.regexes import MatchingTimeout as MatchingTimeout
from flow_lsp.language.regexes import RegexError, compile_regex, is_found
from flow_lsp.language.types import Constraints

DECIMAL_PLACES = "x-flow-decimal-places"
MAX_DIGITS = "x-flow-max-digits"
FORBIDS_EXTRA = "x-flow-forbids-extra"
"""The record refuses an unknown key. Without this, a closed record may just drop it."""
TOLERATED_KEYS = "x-flow-tolerated-keys"
"""The record refuses an unknown key, unless its value is null or the one listed here."""
SERIALIZED = "x-flow-serialized"
"""A serializer may give the value as any type, so the other keywords say only what to send."""
STRICT = "x-flow-strict"
"""A number or a bool is not read from text. On a record, that holds for its own fields."""
OWN_KEYWORDS = frozenset(
    {DECIMAL_PLACES, MAX_DIGITS, FORBIDS_EXTRA, TOLERATED_KEYS, SERIALIZED, STRICT}
)
"""Our extensions to JSON Schema, which `Constraints.keywords` may hold too."""

_UNITS: dict[type, str] = {str: "character", bytes: "byte", list: "item", dict: "key"}


def regex_problem(pattern: str) -> str | None:
    """Why a `matching` expression does not compile."""
    try:
        compile_regex(pattern)
    except RegexError as error:
        return str(error)
    return None


def broken_constraint(constraints: Constraints, value: Value) -> str | None:
    """The first constraint that a value of the right kind breaks, worded to follow its name.

    JSON Schema's own `keywords` are not tried. Raises `MatchingTimeout`.
    """
    one_of, pattern, bounds = constraints.one_of, constraints.matching, constraints.bounds
    if one_of and not any(_is_choice(choice, value) for choice in one_of):
        return f"must be {listed(map(_spelt, one_of), 'or')}, not {quoted(_spelt(value))}"
    if pattern and isinstance(value, str) and (reason := _unmatched(pattern, value)):
        return reason
    if bounds and (reason := _out_of_bounds(bounds, value)):
        return reason
    return _repeated(value) if constraints.unique and isinstance(value, list) else None


def _is_choice(choice: Value, value: Value) -> bool:
    """A document and a JSON Schema spell bytes, and may spell a duration, as a string."""
    if isinstance(choice, str) and isinstance(value, bytes | Duration):
        choice = choice.encode() if isinstance(value, bytes) else read_duration(choice)
    if isinstance(value, Decimal) and isinstance(choice, str | float):
        choice = read_decimal(choice) if isinstance(choice, str) else exact(choice)
    return bool(choice == value)


def _unmatched(pattern: str, text: str) -> str | None:
    try:
        if is_found(pattern, text):
            return None
    except RegexError as error:
        return f"must match {quoted(pattern)}, which is not a regular expression: {error}"
    return f"must match {quoted(pattern)}, and {quoted(text)} does not"


def _out_of_bounds(bounds: Bounds, value: Value) -> str | None:
    unit = _UNITS.get(type(value))
    # Durations and instants count in seconds.
    amount = len(value) if unit else getattr(value, "seconds", value)
    low, high = bounds
    if not isinstance(amount, int | float | Decimal) or _is_within(amount, bounds):
        return None
    if low is None or high is None:
        wanted = f"at most {_spelt(high)}" if low is None else f"at least {_spelt(low)}"
    else:
        wanted = _spelt(low) if low == high else f"between {_spelt(low)} and {_spelt(high)}"
    if unit is None:
        return f"must be {wanted}, not {_spelt(value if isinstance(value, Duration) else amount)}"
    noun = unit if (low if high is None else high) == 1 else f"{unit}s"
    return f"must have {wanted} {noun}, not {amount}"


def _is_within(amount: int | float | Decimal, bounds: Bounds) -> bool:
    def end(written: int | float | Duration) -> int | float | Decimal:
        return exact(magnitude(written)) if isinstance(amount, Decimal) else magnitude(written)

    low, high = bounds
    if amount != amount:
        return False
    return (low is None or amount >= end(low)) and (high is None or amount <= end(high))


def _repeated(items: list[Value]) -> str | None:
    seen: set[Hashable] = set()
    for item in items:
        if (key := equality_key(item)) in seen:
            return f"must have unique items, but has {quoted(_spelt(item))} twice"
        seen.add(key)
    return None


def _spelt(value: Value) -> str:
    if isinstance(value, Duration):
        return duration_text(value)
    if isinstance(value, Decimal):
        return str(value)
    import json

    return json.dumps(value, ensure_ascii=False, default=str)

"""The constraints of a struct's fields. The checker and a cast agree by this."""

import json
from collections.abc import Hashable

from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Bounds, Duration, Value, magnitude
from flow_lsp.language.readings import duration_text
from flow_lsp.language.regexes import MatchingTimeout, RegexError, compile_regex, is_found
from flow_lsp.language.types import Field

__all__ = ["MatchingTimeout", "broken_constraint", "has_constraints", "regex_problem"]

_UNITS: dict[type, str] = {str: "character", bytes: "byte", list: "item", dict: "key"}


def regex_problem(pattern: str) -> str | None:
    """Why a `matching` expression does not compile."""
    try:
        compile_regex(pattern)
    except RegexError as error:
        return str(error)
    return None


def has_constraints(field: Field) -> bool:
    return bool(field.one_of or field.matching or field.bounds or field.unique)


def broken_constraint(field: Field, value: Value) -> str | None:
    """The first constraint that a value of the field's type breaks, worded to follow its name.

    Raises `MatchingTimeout`.
    """
    if field.one_of and value not in field.one_of:
        choices = listed(map(_spelt, field.one_of), "or")
        return f"must be {choices}, not {quoted(_spelt(value))}"
    if field.matching and isinstance(value, str) and (reason := _unmatched(field.matching, value)):
        return reason
    if field.bounds and (reason := _out_of_bounds(field.bounds, value)):
        return reason
    return _repeated(value) if field.unique and isinstance(value, list) else None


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
    if not isinstance(amount, int | float) or (
        (low is None or amount >= magnitude(low)) and (high is None or amount <= magnitude(high))
    ):
        return None
    if low is None or high is None:
        wanted = f"at most {_spelt(high)}" if low is None else f"at least {_spelt(low)}"
    else:
        wanted = _spelt(low) if low == high else f"between {_spelt(low)} and {_spelt(high)}"
    if unit is None:
        return f"must be {wanted}, not {_spelt(value if isinstance(value, Duration) else amount)}"
    noun = unit if (low if high is None else high) == 1 else f"{unit}s"
    return f"must have {wanted} {noun}, not {amount}"


def _repeated(items: list[Value]) -> str | None:
    seen: set[Hashable] = set()
    for item in items:
        if (key := _identity(item)) in seen:
            return f"must have unique items, but has {quoted(_spelt(item))} twice"
        seen.add(key)
    return None


def _identity(value: Value) -> Hashable:
    """A key that two values share just when they are `==`."""
    if isinstance(value, list):
        return tuple(map(_identity, value))
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    return value if value == value else object()


def _spelt(value: Value) -> str:
    if isinstance(value, Duration):
        return duration_text(value)
    return json.dumps(value, ensure_ascii=False, default=str)

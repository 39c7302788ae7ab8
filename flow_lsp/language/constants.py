"""The values that a document can spell: JSON's, and durations."""

from datetime import timedelta
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

from flow_lsp.base.lazy_regex import lazy_regex

WRITTEN_UNITS = {"h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
"""The units in a duration's text."""
NANOSECONDS = {"d": 24 * WRITTEN_UNITS["h"], **WRITTEN_UNITS}


class Duration(Struct, frozen=True, order=True):
    """A length of time, exact to the nanosecond."""

    nanoseconds: int

    @property
    def seconds(self) -> float:
        return self.nanoseconds / 1e9

    def to_timedelta(self) -> timedelta:
        """To the microsecond. Raises `OverflowError` for one that is too long, as `forever` is."""
        return timedelta(microseconds=self.nanoseconds // 1000)


Value: TypeAlias = Any
"""None, a bool, int, float, str or `Duration`, or a list or dict of these. A run adds more."""


class Bounds(NamedTuple):
    """The two ends of a field's range, both included. None leaves an end open."""

    low: int | float | Duration | None
    high: int | float | Duration | None

    @property
    def is_empty(self) -> bool:
        low, high = self
        return low is not None and high is not None and magnitude(low) > magnitude(high)


def magnitude(value: int | float | Duration) -> int | float:
    """The number that ranges compare: a duration counts in seconds."""
    return value.seconds if isinstance(value, Duration) else value


def nanoseconds_in(digits: str, unit: str) -> int:
    """An unsigned decimal number of `unit`s, without the rounding error of a float."""
    whole, _, fraction = digits.partition(".")
    scale: int = 10 ** len(fraction)
    return int(whole + fraction) * NANOSECONDS[unit] // scale


def is_word(text: str) -> bool:
    """Whether a document can use this text as a name without quoting it."""
    return _WORD.fullmatch(text) is not None


def string_literal(text: str) -> str:
    """The source of a string with this value."""
    return f'"{text.translate(_ESCAPES)}"'


_WORD = lazy_regex(r"(?:[A-Za-z_$]|[^\x00-\x7f])(?:-?(?:[A-Za-z0-9_$]|[^\x00-\x7f]))*")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"})

"""Durations and instants: making them, and writing them as text."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from math import inf

from flow_lsp.language.constants import NANOSECONDS, Duration
from flow_lsp.language.decimals import exact
from flow_lsp.language.readings import FOREVER, duration_text
from flow_lsp.runtime.values.kinds import Instant

wall_clock: ContextVar[Callable[[], int]] = ContextVar("wall_clock", default=time.time_ns)
"""What `now()` reads: nanoseconds since 1970."""
flow_clock: ContextVar[Callable[[], int] | None] = ContextVar("flow_clock", default=None)
"""In a durable run, what a flow's `now()` reads instead."""

ENDLESS = FOREVER.nanoseconds
_SECOND = NANOSECONDS["s"]
_CALENDAR_CYCLE = 146_097 * 24 * NANOSECONDS["h"]
"""The calendar repeats every 400 years."""
_DIRECTIVE = re.compile("%.", re.DOTALL)


def now() -> Instant:
    return Instant(wall_clock.get()())


def flow_now() -> Instant:
    return Instant((flow_clock.get() or wall_clock.get())())


def duration_of(nanoseconds: int) -> Duration:
    return Duration(nanoseconds) if -ENDLESS < nanoseconds < ENDLESS else FOREVER


def instant_of(nanoseconds: int) -> Instant:
    return Instant(max(-ENDLESS, min(nanoseconds, ENDLESS)))


def nanoseconds_of(seconds: int | float | Decimal) -> int:
    if isinstance(seconds, int):
        return seconds * _SECOND
    if seconds in (inf, -inf):
        return ENDLESS if seconds > 0 else -ENDLESS
    # Use the decimal digits, since a float's rounding error shows in nanoseconds.
    return round(Fraction(exact(seconds)) * _SECOND)


def sum_of(left: int, right: int) -> int:
    """Nanoseconds added up, where an infinite operand gives an infinite sum."""
    if abs(left) >= ENDLESS:
        return left
    return right if abs(right) >= ENDLESS else left + right


def seconds_in(value: Duration | Instant) -> float:
    nanoseconds = value.nanoseconds
    if abs(nanoseconds) >= ENDLESS:
        return inf if nanoseconds > 0 else -inf
    return nanoseconds / _SECOND


def instant_text(instant: Instant) -> str:
    if abs(instant.nanoseconds) >= ENDLESS:
        return "infinite-future" if instant.nanoseconds > 0 else "infinite-past"
    # Counting whole cycles apart reaches the years that `datetime` cannot.
    cycles, within = divmod(instant.nanoseconds, _CALENDAR_CYCLE)
    moment = Instant(within).to_datetime()
    precision = "microseconds" if within % _SECOND else "seconds"
    after_year = moment.replace(tzinfo=None).isoformat(timespec=precision)[4:]
    return f"{moment.year + 400 * cycles:04}{after_year}Z"


def time_text(value: Duration | Instant, spec: str) -> str:
    """The text that the `(SPEC)` of a format's slot asks for."""
    if isinstance(value, Duration):
        if spec in NANOSECONDS and abs(value.nanoseconds) < ENDLESS:
            return _amount(value.nanoseconds, NANOSECONDS[spec])
        return duration_text(value)
    if spec == "epoch" and abs(value.nanoseconds) < ENDLESS:
        return _amount(value.nanoseconds, _SECOND)
    if spec:
        with suppress(OverflowError, ValueError):
            return _strftime(value, spec)
    return instant_text(value)


def _amount(nanoseconds: int, unit: int) -> str:
    whole, rest = divmod(nanoseconds, unit)
    return repr(nanoseconds / unit).removesuffix(".0") if rest else str(whole)


def _strftime(instant: Instant, pattern: str) -> str:
    moment = instant.to_datetime()
    # The C library's `%s` would use the machine's time zone.
    epoch = str(instant.nanoseconds // _SECOND)
    return moment.strftime(_DIRECTIVE.sub(lambda it: epoch if it[0] == "%s" else it[0], pattern))

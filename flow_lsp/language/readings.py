"""How a text reads as a bool, number, duration or instant, for the checker and a run alike."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.limits import MAX_NUMBER_DIGITS
from flow_lsp.language.constants import NANOSECONDS, WRITTEN_UNITS, Duration, nanoseconds_in

FOREVER = Duration(2**127)
"""The endless duration."""

_BOOLS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_INTEGER = lazy_regex(r"-?[0-9]+")
_DECIMAL = lazy_regex(
    r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf(?:inity)?|nan)", re.I | re.A
)
_HEXADECIMAL = lazy_regex(
    r"[-+]?0x(?:[\da-f]++\.?[\da-f]*+|\.[\da-f]++)(?:p[-+]?\d++)?", re.I | re.A
)
_PIECE = lazy_regex(r" *([0-9]++\.?[0-9]*+|\.[0-9]++) *(ms|us|ns|d|h|m|s)?")
_ISO_DURATION = lazy_regex(
    r"P(?!$)(?:(?P<W>\d+)W)?(?:(?P<D>\d+)D)?(?:T(?P<time>(?:\d++(?:\.\d++)?[HMS])++))?", re.ASCII
)
_INSTANT = lazy_regex(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[-+]\d\d:?\d\d)?)?", re.ASCII
)
_COMPACT_DATE = lazy_regex(
    r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?", re.ASCII
)


def read_bool(text: str) -> bool | None:
    return _BOOLS.get(text.strip().lower())


def read_number(text: str) -> int | float | None:
    """An integer for plain digits, a float for anything else that C's `strtod` reads."""
    text = text.strip()
    if len(text) <= MAX_NUMBER_DIGITS and _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _HEXADECIMAL.fullmatch(text):
        with suppress(OverflowError):
            return float.fromhex(text)
    return None


def read_duration(text: str) -> Duration | None:
    """Pieces such as `1h15m` or `2m 5s`, or ISO 8601's `PT1H15M`. A bare number is seconds.

    ISO's years and months are not read, since they have no fixed length.
    """
    text = text.strip()
    if text in ("forever", "infinite", "inf"):
        return FOREVER
    position, total = int(text.startswith(("-", "+"))), 0
    if len(text) <= MAX_NUMBER_DIGITS and (iso := _ISO_DURATION.fullmatch(text, position)):
        days = int(iso["W"] or 0) * 7 + int(iso["D"] or 0)
        text = f"{text[:position]}{days * 24}h{(iso['time'] or '').lower()}"
    while len(text) <= MAX_NUMBER_DIGITS and (piece := _PIECE.match(text, position)):
        total += nanoseconds_in(piece[1], piece[2] or "s")
        position = piece.end()
        if position == len(text):
            return Duration(-total if text[0] == "-" else total)
        if not piece[2]:
            break  # Only the last piece may lack a unit: `1 000` and `1.2.3s` are no durations.
    return None


def duration_text(duration: Duration) -> str:
    """The non-zero parts, such as `1h15m`. From a minute up, those below `ms` are left out."""
    sign, left = "-" if duration.nanoseconds < 0 else "", abs(duration.nanoseconds)
    if left >= FOREVER.nanoseconds:
        return "forever"
    if left >= NANOSECONDS["m"]:
        left -= left % NANOSECONDS["ms"]
    text = ""
    for unit, size in WRITTEN_UNITS.items():
        amount, left = divmod(left, size)
        if amount:
            text += f"{amount}{unit}"
    return sign + text if text else "0s"


def read_instant(text: str) -> int | None:
    """Nanoseconds since 1970 for a date, with an optional time of day and zone."""
    if match := _INSTANT.fullmatch(text.strip()):
        date, clock, fraction, zone = match.groups("")
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{date}T{clock or '00:00:00'}{zone or 'Z'}")
            since = moment - datetime(1970, 1, 1, tzinfo=UTC)
            return (since.days * 86400 + since.seconds) * 10**9 + int(fraction[:9].ljust(9, "0"))
    return None


def is_compact_date(text: str) -> bool:
    """Whether the text is a date such as `20301231`, which must not be read as seconds."""
    return _COMPACT_DATE.fullmatch(text.strip()) is not None

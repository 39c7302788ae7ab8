"""Whether a constant meets the JSON Schema keywords that Flow has no word for.

A run leaves these to the owner of the type, so each test here refuses only what every owner does.
"""

import codecs
import re
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.wording import counted, quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.constraints import DECIMAL_PLACES, MAX_DIGITS
from flow_lsp.language.readings import read_duration, read_number

DURATION_TEXT = "flow-duration"
CHARSET = "charset"
"""The formats of the standard actions' options."""

_MIDNIGHT = lazy_regex(r"(?:[Tt _]00:00(?::00(?:[.,]0+)?)?(?:[Zz]|[-+][0-9:]+)?)?")
_UUID = lazy_regex(r"(?:urn:uuid:)?\{?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", re.I)


def _is_date(text: str) -> object:
    """Whether pydantic reads the text as a date. It takes midnight too, also as seconds."""
    if read_number(text) is not None:
        return float(text) % 86400 == 0
    return text[4:5] == "-" and date.fromisoformat(text[:10]) and _MIDNIGHT.fullmatch(text, 10)


def _is_address(version: int) -> Callable[[str], object]:
    def test(text: str) -> bool:
        from ipaddress import ip_address

        return ip_address(text).version == version

    return test


def _is_uuid_of(version: int) -> Callable[[str], object]:
    return lambda text: _UUID.fullmatch(text) and re.sub("[-{}]", "", text)[-20] == str(version)


def _is_length_of_time(text: str) -> bool:
    duration = read_duration(text)
    return duration is not None and duration.nanoseconds >= 0


_FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "date": ("a date such as `2030-12-31`", _is_date),
    "time": (
        "a time of day such as `09:30`",
        re.compile(r"([01]\d|2[0-3]):[0-5]\d($|[:Zz+-])").match,
    ),
    "uuid": ("a UUID", _UUID.fullmatch),
    **{f"uuid{n}": (f"a UUID of version {n}", _is_uuid_of(n)) for n in (1, 3, 4, 5)},
    "uri": ("a URL with its scheme", re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*:").match),
    "email": ("an email address", re.compile(r"[^@]+@[^@]").match),
    "ipv4": ("an IPv4 address", _is_address(4)),
    "ipv6": ("an IPv6 address", _is_address(6)),
    DURATION_TEXT: ("a duration such as `30s` or `1m30s`", _is_length_of_time),
    CHARSET: ("the name of a Python codec, such as `cp1252`", codecs.lookup),
}


def broken_keyword(keywords: Mapping[str, Value], value: Value) -> str | None:
    """The first keyword that a value of the right kind breaks, worded to follow its name."""
    if isinstance(value, str):
        return _broken_format(keywords.get("format"), value)
    if type(value) not in (int, float, Decimal) or not (amount := Decimal(str(value))).is_finite():
        return None
    limits = {k: Decimal(str(v)) for k, v in keywords.items() if type(v) in (int, float)}
    for key, wanted, holds in _OF_NUMBERS:
        if key in limits and limits[key].is_finite() and not holds(amount, limits[key]):
            return f"must {wanted(keywords[key])}, not {value}"
    return None


def _broken_format(name: object, text: str) -> str | None:
    if not isinstance(name, str) or name not in _FORMATS:
        return None
    wanted, holds = _FORMATS[name]
    try:
        if holds(text):
            return None
    except (ValueError, LookupError):
        pass
    return f"must be {wanted}, not {quoted(text)}"


def _places(amount: Decimal) -> int:
    return len(f"{amount:f}".partition(".")[2].rstrip("0"))


def _digits(amount: Decimal) -> int:
    return len(f"{amount:f}".partition(".")[0].lstrip("-0")) + _places(amount)


def _is_multiple(amount: Decimal, step: Decimal) -> bool:
    (top, bottom), (step_top, step_bottom) = amount.as_integer_ratio(), step.as_integer_ratio()
    return not step or (top * step_bottom) % (bottom * step_top) == 0


_OF_NUMBERS: list[tuple[str, Callable[[Value], str], Callable[[Decimal, Decimal], bool]]] = [
    ("exclusiveMinimum", lambda end: f"be more than {end}", Decimal.__gt__),
    ("exclusiveMaximum", lambda end: f"be less than {end}", Decimal.__lt__),
    (
        "multipleOf",
        lambda n: "be a whole number" if n == 1 else f"be a multiple of {n}",
        _is_multiple,
    ),
    (
        DECIMAL_PLACES,
        lambda n: f"have at most {counted(n, 'decimal place')}",
        lambda a, n: _places(a) <= n,
    ),
    (MAX_DIGITS, lambda n: f"have at most {counted(n, 'digit')}", lambda a, n: _digits(a) <= n),
]

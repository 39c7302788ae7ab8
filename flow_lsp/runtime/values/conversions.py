"""The truth, text, number, bytes, duration and instant of a value, or a failure if it has none."""

import json
import re
from binascii import b2a_base64
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from math import inf, isfinite
from secrets import token_hex
from typing import Any, TypeAlias

from flow_lsp.base.status import Status, StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.decimals import exact, is_within_limit, read_decimal
from flow_lsp.language.readings import (
    duration_text,
    is_compact_date,
    read_bool,
    read_duration,
    read_instant,
    read_number,
)
from flow_lsp.runtime.values import times
from flow_lsp.runtime.values.hosts import is_handle, normalize
from flow_lsp.runtime.values.kinds import KIND_NAMES, KINDS, TIMES, Chunk, Instant
from flow_lsp.runtime.values.sizes import check_size, deep_normalize, too_deep

Number: TypeAlias = int | float | Decimal

A_DURATION = "a duration such as `1h30m`"
A_TIME = "a time such as `2030-12-31T09:00:00Z`"
A_BOOL = "`true`, `false`, `yes`, `no`, `1` or `0`"

_SHOWN_ITEMS = 8


class Unreadable(StatusException):
    """A value cannot be converted. This is the failure that a function's `else` stands in for."""

    def __init__(self, value: Value, wanted: str) -> None:
        super().__init__(Status(StatusCode.INVALID_ARGUMENT, f"{described(value)} is not {wanted}"))
        self.wanted = wanted


class NullOperand(StatusException):
    """An operation cannot take null. The compiler, which has the source, names what was null."""

    def __init__(self, position: int, reason: str, item: int | None = None) -> None:
        super().__init__(Status(StatusCode.INVALID_ARGUMENT, f"a value is null, and {reason}"))
        self.position, self.reason, self.item = position, reason, item


def described(value: Value) -> str:
    """A value as a message names it. The work does not depend on its size."""
    value = normalize(value)
    cls = type(value)
    if cls is str:
        return f"the text {quoted(value)}" if value else "the empty text"
    if cls is list or cls is dict:
        return f"the {'list' if cls is list else 'object'} {quoted(_outline(value, 2))}"
    if cls is bytes:
        return f"the bytes {quoted(displayed(value[:200]))}"
    return KIND_NAMES[cls] if value is None or cls is Chunk else quoted(text(value))


def _outline(value: Value, levels: int) -> str:
    value = normalize(value)
    if isinstance(value, str | bytes):
        return f'"{displayed(value[:100])}"'
    if not isinstance(value, list | dict):
        return described(value).strip("`")
    shown = [key for key, _ in zip(value, range(_SHOWN_ITEMS if levels else 0), strict=False)]
    if isinstance(value, list):
        parts, brackets = [_outline(item, levels - 1) for item in shown], "[]"
    else:
        parts, brackets = [f"{key}: {_outline(value[key], levels - 1)}" for key in shown], "{}"
    return brackets[0] + ", ".join(parts + ["..."] * (len(value) > len(parts))) + brackets[1]


def truth(value: Value) -> bool:
    return bool(value if type(value) in KINDS else normalize(value))


def boolean(value: Value) -> bool:
    """What a cast gives: text is read as a word, and anything else has its truth."""
    value = normalize(value)
    if not isinstance(value, str | bytes):
        return bool(value)
    if (read := read_bool(displayed(value))) is None:
        raise Unreadable(value, A_BOOL)
    return read


def text(value: Value) -> str:
    cls = type(value)
    if cls is str:
        return value  # type: ignore[no-any-return]
    if cls is int or cls is float:
        try:
            return repr(value)
        except ValueError:
            raise too_many_digits() from None
    if value is None:
        return ""
    if cls is bool:
        return "true" if value else "false"
    if cls is list or cls is dict:
        return json_text(value)
    if cls is bytes or cls is Chunk:
        return _decoded(value if cls is bytes else value.data)
    if cls is Duration:
        return duration_text(value)
    if cls is Decimal:
        return f"{bounded(value):f}" if value.is_finite() else repr(float(value))
    return times.instant_text(value) if cls is Instant else text(normalize(value))


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        where = f"{error.reason} at byte {error.start}"
        raise invalid(f"the bytes are not UTF-8: {where}; `b64encode` takes any bytes") from None


def _normalized_or_named(value: Value) -> Value:
    """As `normalize`, but what cannot be read is named, which is enough for a person."""
    if not is_handle(value):
        return normalize(value)
    return str(value) if isinstance(value, BaseException) else f"<{type(value).__name__}>"


def _normalized_for(spell: Callable[[Value], str], value: Value) -> Value:
    return deep_normalize(value, _normalized_or_named if spell is displayed else normalize)


def displayed(value: Value) -> str:
    """The text for a person to look at, as in a log. Bytes that are not UTF-8 are escaped."""
    value = _normalized_or_named(value)
    if isinstance(value, bytes | Chunk):
        data = value if isinstance(value, bytes) else value.data
        return data.decode(errors="backslashreplace")
    return json_text(value, displayed) if isinstance(value, list | dict) else text(value)


# Python's encoder cannot write a number of our own. So it writes a marked string, which is then
# unquoted. The mark is random, so that no text can pass for one.
_MARK = token_hex(16)
_MARKED = re.compile(f'"{_MARK}([^"]*)"')


def _json_form(spell: Callable[[Value], str], value: Value) -> Value:
    if type(value) is not Decimal:
        return spell(value)
    return _MARK + text(value) if value.is_finite() else float(value)


def dump_json(value: Value, spell: Callable[[Value], str] = text, **options: Any) -> str:
    """`json.dumps` for a normalized value, in which a decimal is a bare number."""
    try:
        written = json.dumps(
            value, default=partial(_json_form, spell), check_circular=False, **options
        )
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise too_many_digits() from None
    return _MARKED.sub(r"\1", written) if _MARK in written else written


def utf8_json(value: Value, **options: Any) -> str:
    """As `dump_json`, but of the characters beyond ASCII only a lone surrogate is escaped."""
    return escape_surrogates(dump_json(value, ensure_ascii=False, **options))


def escape_surrogates(written: str) -> str:
    """UTF-8 cannot hold a lone surrogate. Its escape in Python is JSON's too."""
    return written.encode(errors="backslashreplace").decode()


def json_text(value: Value, spell: Callable[[Value], str] = text) -> str:
    """Any value as JSON with sorted keys. Kinds that JSON lacks appear as their text."""
    written = dump_json(_normalized_for(spell, value), spell, sort_keys=True)
    check_size(len(written))
    return written


def jsonable(value: Value, spell: Callable[[Value], str] = text) -> Value:
    """The value with each kind that JSON lacks as its text. Decimals stay, for `dump_json`."""

    def convert(part: Value) -> Value:
        cls = type(part)
        if cls is list:
            return [convert(item) for item in part]
        if cls is dict:
            return {key: convert(item) for key, item in part.items()}
        is_native = (
            part is None or cls in (bool, int) or (cls in (float, Decimal) and _is_finite(part))
        )
        return part if is_native else spell(part)

    try:
        return value if type(value) is str else convert(_normalized_for(spell, value))
    except RecursionError:
        raise too_deep() from None


def to_json(value: Value) -> str:
    """Any output of a flow as JSON text.

    A decimal is a number with all its digits. A duration, an instant and `nan` are their text.
    Bytes are text if they are UTF-8, and otherwise `{"base64": ...}`.
    """
    return utf8_json(jsonable(value, _text_or_base64), separators=(",", ":"))


def _text_or_base64(value: Value) -> Any:
    data = value.data if isinstance(value, Chunk) else value
    try:
        return data.decode() if isinstance(data, bytes) else text(value)
    except UnicodeDecodeError:
        return {"base64": b2a_base64(data, newline=False).decode()}


def too_many_digits() -> StatusException:
    return failure(StatusCode.RESOURCE_EXHAUSTED, "a number has too many digits to write out")


def bounded(amount: Decimal) -> Decimal:
    if not is_within_limit(amount):
        raise too_many_digits()
    return amount


def utf8(value: Value) -> bytes:
    """Bytes unchanged, a chunk's payload, and otherwise the text in UTF-8."""
    if type(value) is not str:
        value = normalize(value)
        if isinstance(value, bytes | Chunk):
            return value if isinstance(value, bytes) else value.data
    try:
        return text(value).encode()
    except UnicodeEncodeError as error:
        half = quoted(error.object[error.start])
        raise invalid(
            f"UTF-8 cannot hold the lone surrogate {half} in {described(value)}"
        ) from None


def number(value: Value, wanted: str = "a number") -> Number:
    cls = type(value)
    if cls is int or cls is float or cls is Decimal:
        return value  # type: ignore[no-any-return]
    if cls is str or cls is bytes:
        if (amount := read_number(value if cls is str else displayed(value))) is not None:
            return amount
    elif cls is bool:
        return int(value)
    elif cls in TIMES:
        return times.seconds_in(value)
    elif cls not in KINDS:
        return number(normalize(value), wanted)
    raise Unreadable(value, wanted)


def exact_number(value: Value, wanted: str = "a number") -> Number:
    """As `number`, but the digits of a text do not pass through a float."""
    value = normalize(value)
    amount = read_decimal(displayed(value)) if isinstance(value, str | bytes) else None
    return number(value, wanted) if amount is None else amount


def decimal(value: Value) -> Decimal:
    amount = exact(exact_number(value, "a decimal"))
    if not amount.is_finite():
        raise Unreadable(value, "a decimal")
    return amount


def integer(value: Value) -> int:
    """The number, truncated towards zero."""
    if type(value) is int:
        return value
    amount = exact_number(value)
    if not _is_finite(amount):
        raise Unreadable(value, "a finite number")
    return int(bounded(amount) if isinstance(amount, Decimal) else amount)


def whole_number(value: Value) -> int:
    """The number, which must have no fraction."""
    if type(value) is int:
        return value
    amount = exact_number(value, "an integer")
    if not _is_finite(amount) or (whole := integer(amount)) != amount:
        raise Unreadable(value, "an integer")
    return whole


def _is_finite(amount: Number) -> bool:
    if isinstance(amount, Decimal):
        return amount.is_finite()
    return isinstance(amount, int) or isfinite(amount)


def as_float(amount: Number) -> float:
    try:
        return float(amount)
    except OverflowError:
        return inf if amount > 0 else -inf


def float_or_decimal(value: Value) -> float | Decimal:
    """What a struct's `number` field holds."""
    amount = number(value)
    return amount if isinstance(amount, Decimal) else as_float(amount)


def duration(value: Value) -> Duration:
    value = normalize(value)
    if isinstance(value, Duration):
        return value
    if isinstance(value, str | bytes) and (read := read_duration(displayed(value))):
        return times.duration_of(read.nanoseconds)
    return times.duration_of(_nanoseconds(value, A_DURATION))


def instant(value: Value) -> Instant:
    value = normalize(value)
    if isinstance(value, Instant):
        return value
    if isinstance(value, str | bytes):
        written = displayed(value)
        if (read := read_instant(written)) is not None:
            return Instant(read)
        if is_compact_date(written):
            raise Unreadable(value, A_TIME)
    return times.instant_of(_nanoseconds(value, A_TIME))


def _nanoseconds(value: Value, wanted: str) -> int:
    """The number of a normalized value, taken as seconds."""
    if isinstance(value, Duration | Instant):
        return value.nanoseconds
    seconds = number(value, wanted)
    if seconds != seconds:
        raise Unreadable(value, wanted)
    return times.nanoseconds_of(bounded(seconds) if isinstance(seconds, Decimal) else seconds)

"""The truth, text, number, bytes, duration and instant of any value."""

import json
from math import inf, isfinite

from flow_lsp.base.status import StatusCode, StatusException, failure
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.readings import duration_text, read_duration, read_instant, read_number
from flow_lsp.runtime.values import times
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import KINDS, TIMES, Chunk, Guess, Instant
from flow_lsp.runtime.values.sizes import check_size, deep_normalize, too_deep


def truth(value: Value) -> bool:
    return bool(value if type(value) in KINDS else normalize(value))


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
        return str(value if cls is bytes else value.data, "utf-8", "replace")
    if cls is Duration:
        return duration_text(value)
    return times.instant_text(value) if cls is Instant else text(normalize(value))


_SORTED_JSON = json.JSONEncoder(sort_keys=True, default=text, check_circular=False)


def json_text(value: Value) -> str:
    """Any value as JSON with sorted keys. Kinds that JSON lacks appear as their text."""
    try:
        written = _SORTED_JSON.encode(deep_normalize(value))
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise too_many_digits() from None
    check_size(len(written))
    return written


def jsonable(value: Value) -> Value:
    """The value with each kind that JSON lacks replaced by its text."""

    def convert(part: Value) -> Value:
        cls = type(part)
        if cls is list:
            return [convert(item) for item in part]
        if cls is dict:
            return {key: convert(item) for key, item in part.items()}
        is_native = part is None or cls in (bool, int) or (cls is float and isfinite(part))
        return part if is_native else text(part)

    try:
        return value if type(value) is str else convert(deep_normalize(value))
    except RecursionError:
        raise too_deep() from None


def too_many_digits() -> StatusException:
    return failure(StatusCode.RESOURCE_EXHAUSTED, "an integer has too many digits to write out")


def utf8(value: Value) -> bytes:
    """Bytes unchanged, a chunk's payload, and otherwise the text in UTF-8."""
    if type(value) is not str:
        value = normalize(value)
        if isinstance(value, bytes | Chunk):
            return value if isinstance(value, bytes) else value.data
    return text(value).encode(errors="replace")


def number(value: Value, guess: Guess) -> int | float:
    cls = type(value)
    if cls is int or cls is float:
        return value  # type: ignore[no-any-return]
    if cls is str or cls is bytes:
        return _number_in(text(value), guess, "a number", "0")
    if value is None or cls is bool:
        return 1 if value else 0
    if cls is list or cls is dict:
        return len(value)
    if cls in TIMES:
        return times.seconds_in(value)
    return len(value.data) if cls is Chunk else number(normalize(value), guess)


def _number_in(written: str, guess: Guess, wanted: str, fallback: str) -> int | float:
    amount = read_number(written)
    if amount is None and written:
        guess(_guessed(written, wanted, fallback))
    return 0 if amount is None else amount


def _guessed(written: str, wanted: str, fallback: str) -> str:
    return f"{quoted(written)} is not {wanted}, so it counts as {fallback}"


def integer(value: Value, guess: Guess) -> int:
    """The number, truncated towards zero."""
    amount = value if type(value) is int else number(value, guess)
    try:
        return int(amount)
    except (OverflowError, ValueError):
        pass
    guess(_guessed(text(value), "a finite number", "0"))
    return 0


def as_float(amount: int | float) -> float:
    try:
        return float(amount)
    except OverflowError:
        return inf if amount > 0 else -inf


def duration(value: Value, guess: Guess) -> Duration:
    value = normalize(value)
    if isinstance(value, Duration):
        return value
    if isinstance(value, str | bytes) and (read := read_duration(text(value))):
        return times.duration_of(read.nanoseconds)
    return times.duration_of(_nanoseconds(value, guess, "a duration", "0s"))


def instant(value: Value, guess: Guess) -> Instant:
    value = normalize(value)
    if isinstance(value, Instant):
        return value
    if isinstance(value, str | bytes) and (read := read_instant(text(value))) is not None:
        return Instant(read)
    return times.instant_of(_nanoseconds(value, guess, "a time", "1970-01-01T00:00:00Z"))


def _nanoseconds(value: Value, guess: Guess, wanted: str, fallback: str) -> int:
    """The number of a normalized value, taken as seconds."""
    if isinstance(value, Duration | Instant):
        return value.nanoseconds
    if isinstance(value, str | bytes):
        seconds = _number_in(text(value), guess, wanted, fallback)
    else:
        seconds = number(value, guess)
    if seconds != seconds:
        guess(_guessed(text(value), wanted, fallback))
        return 0
    return times.nanoseconds_of(seconds)

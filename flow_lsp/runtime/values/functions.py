"""The built-in functions."""

import base64
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from math import isinf

from msgspec import UNSET, Struct

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.functions import FUNCTIONS
from flow_lsp.runtime.values import times
from flow_lsp.runtime.values.conversions import (
    duration,
    instant,
    integer,
    number,
    text,
    truth,
    utf8,
)
from flow_lsp.runtime.values.formatting import compile_format, strformat
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import KINDS, Guess
from flow_lsp.runtime.values.matching import compile_pattern, match
from flow_lsp.runtime.values.media import from_chunk, to_chunk
from flow_lsp.runtime.values.operators import contains, part, spread_pairs
from flow_lsp.runtime.values.sizes import check_size, max_value_bytes

_SIZED = frozenset({str, bytes, list, dict})
_BASE64 = re.compile(r"([A-Za-z0-9+/]*+)(=*+)")
_BASE64_URL = re.compile(r"([A-Za-z0-9_-]*+)(=*+)")


def _length(value: Value) -> int:
    if type(value) in _SIZED:
        return len(value)
    return 0 if type(value) in KINDS else _length(normalize(value))


def _values(value: Value) -> list[Value]:
    value = normalize(value)
    if isinstance(value, list):
        return value
    record = spread_pairs(value)
    return [record[key] for key in sorted(record)]


def _get(value: Value, key: Value, fallback: Value = None) -> Value:
    found = part(value, key)
    return fallback if found is None else found


def _default(value: Value, fallback: Value) -> Value:
    seen = normalize(value)
    return fallback if seen is None or (isinstance(seen, str | list | dict) and not seen) else value


def _alternatives(value: Value) -> str | tuple[str, ...]:
    value = normalize(value)
    return tuple(map(text, value)) if type(value) is list else text(value)


def join(items: Value, separator: Value = None) -> str:
    """The items' texts joined. The `join` stage uses this too."""
    items, between = normalize(items), text(separator)
    if type(items) is not list:
        return text(items)
    texts, size, limit = [], -len(between), max_value_bytes.get()
    for item in items:
        written = item if type(item) is str else text(item)
        texts.append(written)
        size += len(between) + len(written)
        if size > limit:
            check_size(size)
    return between.join(texts)


def _split(value: Value, separator: Value = None) -> list[str]:
    return text(value).split((text(separator) or None) if truth(separator) else None)


def _replace(value: Value, old: Value, new: Value) -> str:
    whole, before, after = text(value), text(old), text(new)
    if not before:
        return whole
    if len(after) > len(before):
        check_size(len(whole) + whole.count(before) * (len(after) - len(before)))
    return whole.replace(before, after)


def _slice(value: Value, start: Value, stop: Value = None, *, guess: Guess) -> Value:
    whole = normalize(value)
    if not isinstance(whole, str | bytes | list):
        return value
    first = _position(start, len(whole), guess)
    return whole[first : None if stop is None else _position(stop, len(whole), guess)]


def _position(value: Value, length: int, guess: Guess) -> int:
    amount = number(value, guess)
    if isinstance(amount, float) and isinf(amount):
        return length if amount > 0 else 0
    return integer(amount, guess)


def _merge(*records: Value) -> dict[str, Value]:
    merged: dict[str, Value] = {}
    for record in records:
        merged.update(spread_pairs(record))
    return merged


def _base64_encode(value: Value, last_digits: bytes | None = None) -> str:
    data = utf8(value)
    check_size(len(data) * 4 // 3)
    return base64.b64encode(data, last_digits).decode()


def _base64_decode(form: re.Pattern[str], name: str, value: Value) -> bytes:
    written = "".join(text(value).split())
    found = form.fullmatch(written)
    if not found:
        raise invalid(f"{quoted(written)} is not {name}: it has a foreign character")
    digits, padding = found.groups()
    missing = -len(digits) % 4
    if missing == 3 or len(padding) not in (0, missing):
        raise invalid(f"{quoted(written)} is not {name}: its length or padding is wrong")
    return base64.urlsafe_b64decode(digits + "=" * missing)  # It reads both alphabets.


def _utf8_decode(value: Value) -> str:
    value = normalize(value)
    try:
        return value.decode() if isinstance(value, bytes) else text(value)
    except UnicodeDecodeError as error:
        raise invalid(f"the bytes are not UTF-8: {error.reason} at byte {error.start}") from None


class Implementation(Struct, frozen=True):
    run: Callable[..., Value]
    guesses: bool = False
    """Whether it takes `guess`, by keyword."""


IMPLEMENTATIONS = {
    "len": Implementation(_length),
    "lower": Implementation(lambda value: text(value).lower()),
    "upper": Implementation(lambda value: text(value).upper()),
    "trim": Implementation(lambda value: text(value).strip()),
    "text": Implementation(text),
    "number": Implementation(number, guesses=True),
    "decimal": Implementation(
        lambda value, guess: Decimal(str(number(value, guess))), guesses=True
    ),
    "bool": Implementation(truth),
    "keys": Implementation(lambda value: sorted(spread_pairs(value))),
    "values": Implementation(_values),
    "get": Implementation(_get),
    "default": Implementation(_default),
    "contains": Implementation(contains),
    "starts-with": Implementation(lambda value, x: text(value).startswith(_alternatives(x))),
    "ends-with": Implementation(lambda value, x: text(value).endswith(_alternatives(x))),
    "join": Implementation(join),
    "split": Implementation(_split),
    "replace": Implementation(_replace),
    "slice": Implementation(_slice, guesses=True),
    "merge": Implementation(_merge),
    "match": Implementation(match, guesses=True),
    "strformat": Implementation(strformat, guesses=True),
    "b64encode": Implementation(_base64_encode),
    "b64decode": Implementation(partial(_base64_decode, _BASE64, "base64")),
    "b64urlencode": Implementation(lambda value: _base64_encode(value, b"-_").rstrip("=")),
    "b64urldecode": Implementation(partial(_base64_decode, _BASE64_URL, "URL-safe base64")),
    "utf8encode": Implementation(utf8),
    "utf8decode": Implementation(_utf8_decode),
    "to_chunk": Implementation(lambda value, mime=None: to_chunk(value, text(mime))),
    "from_chunk": Implementation(from_chunk),
    "now": Implementation(times.now),
    "duration": Implementation(duration, guesses=True),
    "time": Implementation(instant, guesses=True),
    "seconds": Implementation(
        lambda value, guess: times.seconds_in(duration(value, guess)), guesses=True
    ),
}


def bind_function(
    name: str, count: int, guess: Guess, first: Value = UNSET
) -> Callable[..., Value]:
    """A function of `count` positional arguments. Missing ones are null, and extras are ignored.

    `first` is the first argument if that is a constant, so that a format or a pattern is compiled
    now. The function takes that argument all the same.
    """
    if isinstance(first, str) and (compiled := _precompiled(name, count, guess, first)):
        return compiled
    implementation, parameters = IMPLEMENTATIONS[name], FUNCTIONS[name].parameters
    run = partial(implementation.run, guess=guess) if implementation.guesses else implementation.run
    least = sum(not parameter.optional for parameter in parameters)
    most = count if any(parameter.repeats for parameter in parameters) else len(parameters)
    if least <= count <= most:
        return run
    nulls = (None,) * (least - count)
    return lambda *arguments: run(*arguments[:most], *nulls)


def _precompiled(name: str, count: int, guess: Guess, first: str) -> Callable[..., Value] | None:
    if name == "strformat":
        fill = compile_format(first, guess)
        return lambda _template, *arguments: fill(*arguments)
    if name == "match" and count == 2:
        try:
            matcher = compile_pattern(first)
        except StatusException:
            return None  # A malformed pattern fails only if it is evaluated.
        return lambda _pattern, value: matcher.match(value, guess)
    return None

"""The built-in functions."""

import base64
import re
from collections.abc import Callable
from functools import partial
from math import isinf

from msgspec import UNSET

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.functions import FUNCTIONS, Accepts
from flow_lsp.runtime.values import arithmetic, ordering, times
from flow_lsp.runtime.values.conversions import (
    NullOperand,
    Unreadable,
    decimal,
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
from flow_lsp.runtime.values.kinds import KINDS
from flow_lsp.runtime.values.matching import compile_pattern, match
from flow_lsp.runtime.values.media import from_chunk, to_chunk
from flow_lsp.runtime.values.operators import contains, part, spread_pairs
from flow_lsp.runtime.values.sizes import check_size, max_value_bytes

JOIN_NEEDS_VALUES = "`join` needs a value"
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
    texts: list[str] = []
    size, limit = -len(between), max_value_bytes.get()
    for item in items:
        if item is None:
            raise NullOperand(0, JOIN_NEEDS_VALUES, len(texts))
        written = item if type(item) is str else text(item)
        texts.append(written)
        size += len(between) + len(written)
        if size > limit:
            check_size(size)
    return between.join(texts)


def _split(value: Value, separator: Value = None) -> list[str]:
    return text(value).split((text(separator) or None) if truth(separator) else None)


def _replace(value: Value, old: Value, new: Value) -> str | None:
    if value is None or old is None or new is None:
        return None
    whole, before, after = text(value), text(old), text(new)
    if not before:
        return whole
    if len(after) > len(before):
        check_size(len(whole) + whole.count(before) * (len(after) - len(before)))
    return whole.replace(before, after)


def _slice(value: Value, start: Value, stop: Value = None) -> Value:
    whole = normalize(value)
    if not isinstance(whole, str | bytes | list):
        return value
    first = 0 if start is None else _position(start, len(whole))
    return whole[first : None if stop is None else _position(stop, len(whole))]


def _position(value: Value, length: int) -> int:
    amount = number(value)
    if isinstance(amount, float) and isinf(amount):
        return length if amount > 0 else 0
    return integer(amount)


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


def _or_else(convert: Callable[[Value], Value]) -> Callable[..., Value]:
    def run(value: Value, fallback: Value = UNSET) -> Value:
        if value is None:
            return None if fallback is UNSET else fallback
        try:
            return convert(value)
        except Unreadable:
            if fallback is UNSET:
                raise
            return fallback

    return run


IMPLEMENTATIONS: dict[str, Callable[..., Value]] = {
    "len": _length,
    "lower": lambda value: None if value is None else text(value).lower(),
    "upper": lambda value: None if value is None else text(value).upper(),
    "trim": lambda value: None if value is None else text(value).strip(),
    "text": text,
    "number": _or_else(number),
    "decimal": _or_else(decimal),
    "round": arithmetic.rounded,
    "floor": arithmetic.floor,
    "ceil": arithmetic.ceil,
    "abs": arithmetic.absolute,
    "least": partial(ordering.extreme, descending=False),
    "greatest": partial(ordering.extreme, descending=True),
    "bool": truth,
    "keys": lambda value: sorted(spread_pairs(value)),
    "values": _values,
    "get": _get,
    "default": _default,
    "contains": contains,
    "starts-with": lambda value, x: text(value).startswith(_alternatives(x)),
    "ends-with": lambda value, x: text(value).endswith(_alternatives(x)),
    "join": join,
    "split": _split,
    "replace": _replace,
    "slice": _slice,
    "merge": _merge,
    "match": match,
    "strformat": strformat,
    "b64encode": _base64_encode,
    "b64decode": partial(_base64_decode, _BASE64, "base64"),
    "b64urlencode": lambda value: _base64_encode(value, b"-_").rstrip("="),
    "b64urldecode": partial(_base64_decode, _BASE64_URL, "URL-safe base64"),
    "utf8encode": utf8,
    "utf8decode": text,
    "to_chunk": lambda value, mime=None: to_chunk(value, text(mime)),
    "from_chunk": from_chunk,
    "now": times.flow_now,
    "duration": _or_else(duration),
    "time": _or_else(instant),
    "seconds": lambda value: None if value is None else times.seconds_in(duration(value)),
}


def bind_function(name: str, count: int, first: Value = UNSET) -> Callable[..., Value]:
    """A function of `count` positional arguments. Missing ones are empty, and extras are ignored.

    `first` is the first argument if that is a constant, so that a format or a pattern is compiled
    now. The function takes that argument all the same.
    """
    if isinstance(first, str) and (compiled := _precompiled(name, count, first)):
        return compiled
    run, parameters = IMPLEMENTATIONS[name], FUNCTIONS[name].parameters
    needed = [parameter for parameter in parameters if not parameter.optional]
    most = count if any(parameter.repeats for parameter in parameters) else len(parameters)
    if len(needed) <= count <= most:
        return run
    missing = ["" if each.accepts is Accepts.TEXT else None for each in needed[count:]]
    return lambda *arguments: run(*arguments[:most], *missing)


def _precompiled(name: str, count: int, first: str) -> Callable[..., Value] | None:
    if name == "strformat":
        fill = compile_format(first)
        return lambda _template, *arguments: fill(*arguments)
    if name == "match" and count == 2:
        try:
            matcher = compile_pattern(first)
        except StatusException:
            return None  # A malformed pattern fails only if it is evaluated.
        return lambda _pattern, value: matcher.match(value)
    return None

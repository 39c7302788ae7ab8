"""Checks the value of an `options` port against its type in `options`."""

import codecs
from decimal import Decimal
from math import isclose
from typing import TypeVar

import msgspec

from flow_lsp.actions.options import Charset, Names, Seconds, Settings
from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.readings import read_duration
from flow_lsp.runtime.api.values import deep_normalize, kind_name, text, times

SettingsT = TypeVar("SettingsT", bound=Settings)

_LONGEST_SECONDS = 10**10
"""Three centuries stand in for `forever`, so that sums stay finite."""


def read_options(given: Value, kind: type[SettingsT], port: str) -> SettingsT:
    stated = _stated({} if given is None else deep_normalize(given), kind, port)
    try:
        return msgspec.convert(stated, kind, dec_hook=lambda cls, value: _READERS[cls](value))
    except msgspec.ValidationError as error:
        reason, _, where = str(error).partition(" - at `$")
        raise invalid(f"`{port}{where or '`'}: {reason[0].lower()}{reason[1:]}") from None


def read_seconds(given: Value, port: str) -> Seconds:
    try:
        return _seconds(_plain_number(deep_normalize(given)))
    except ValueError as error:
        raise invalid(f"`{port}`: {error}") from None


def names_in(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _stated(given: Value, kind: type[Settings], path: str) -> dict[str, Value]:
    """The settings that are not null. A key that `kind` lacks fails."""
    if not isinstance(given, dict):
        raise invalid(f"`{path}` must be an object, not {kind_name(given)}")
    defaults = {field.encode_name: field.default for field in msgspec.structs.fields(kind)}
    stated = {}
    for key, value in given.items():
        if value is None or _is_a11_default(kind, key, _plain_number(value)):
            continue
        if key not in defaults:
            raise invalid(_unknown(key, kind, path))
        if isinstance(default := defaults[key], Settings):
            value = _stated(value, type(default), f"{path}.{key}")
        stated[key] = _plain_number(value)
    return stated


def _is_a11_default(kind: type[Settings], key: str, value: Value) -> bool:
    default = kind.a11_defaults.get(key)
    if isinstance(default, float) and isinstance(value, float):
        return isclose(value, default, rel_tol=1e-6)  # A11 keeps these in 32 bits.
    return bool(value == default)


def _unknown(key: str, kind: type[Settings], path: str) -> str:
    known = kind.__struct_encode_fields__
    guess = "charset" if key == "encoding" and "charset" in known else nearest(key, known)
    advice = f"did you mean {quoted(guess)}?" if guess else f"there are {listed(sorted(known))}"
    if key in kind.a11_defaults:
        default = quoted(msgspec.json.encode(kind.a11_defaults[key]).decode())
        advice = f"A11's {quoted(key)} is accepted only as {default}; {advice}"
    return f"{quoted(key)} in `{path}` is not a setting; {advice}"


def _plain_number(value: Value) -> Value:
    """A sum or a field of type `number` gives `3.0` where `3` is meant."""
    if isinstance(value, list):
        return [_plain_number(item) for item in value]
    if not isinstance(value, float | Decimal):
        return value
    return int(value) if float(value).is_integer() else float(value)


def _seconds(value: Value) -> Seconds:
    duration = read_duration(value) if isinstance(value, str) else value
    seconds = times.seconds_in(duration) if isinstance(duration, Duration) else duration
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        wanted = "a duration such as `30s` or `1m30s`, or a number of seconds, and not negative"
        raise ValueError(f"expected {wanted}, got {quoted(text(value))}")
    return Seconds(min(seconds, _LONGEST_SECONDS))


def read_charset(value: Value) -> Charset:
    try:
        "a".encode(value)  # Unlike `lookup`, this refuses codecs that are not for text.
        return Charset(codecs.lookup(value).name)
    except (LookupError, TypeError, ValueError):
        wanted = "the name of a Python codec, such as `utf-8`, `cp1252` or `utf-16`"
        raise ValueError(f"expected {wanted}, got {quoted(text(value))}") from None


_READERS = {Seconds: _seconds, Charset: read_charset}

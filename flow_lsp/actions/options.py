"""The `options` of an action, checked against a `Struct` of its settings."""

from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from flow_lsp.base.status import Status, StatusCode, invalid
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.readings import read_duration
from flow_lsp.runtime.values import times
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.hosts import kind_name
from flow_lsp.runtime.values.sizes import deep_normalize

Count = Annotated[int, Meta(ge=0, le=2**62)]
"""As a limit, 0 means that there is none."""

Names = str | tuple[str, ...]

_LONGEST_SECONDS = 10**10
"""Three centuries stand in for `forever`, so that sums stay finite."""


class Seconds(float):
    """A length of time that is not negative."""


class Options(Struct, kw_only=True, frozen=True):
    """What every action takes."""

    omit: Names = ()
    encoding: Literal["json", "msgpack"] = "json"
    """It says how A11 packs values on ports. Ours are not packed."""


class ChunkOptions(Options, frozen=True):
    chunk_bytes: Annotated[int, Meta(ge=1, le=2**26)] = 2**16


OptionsT = TypeVar("OptionsT", bound=Options)


class Quota:
    """Bytes counted against the limit that an option sets."""

    def __init__(
        self,
        limit: int,
        option: str,
        subject: str,
        code: StatusCode = StatusCode.RESOURCE_EXHAUSTED,
    ) -> None:
        self.spent = 0
        self._limit = limit
        self._excess = Status(
            code, f"{subject} is larger than `options.{option}`, which is {limit}"
        )

    def spend(self, size: int) -> None:
        self.check(size)
        self.spent += size

    def check(self, size: int) -> None:
        if self._limit and self.spent + size > self._limit:
            raise self._excess.to_exception()


def read_options(given: Value, kind: type[OptionsT], port: str) -> tuple[OptionsT, list[str]]:
    """The settings, and a sentence about each key that is not one. Null means the default."""
    given = {} if given is None else deep_normalize(given)
    if not isinstance(given, dict):
        raise invalid(f"`{port}` must be an object, not {kind_name(given)}")
    stated = {key: _whole(value) for key, value in given.items() if value is not None}
    try:
        options = msgspec.convert(stated, kind, dec_hook=lambda _, value: _seconds(value))
    except msgspec.ValidationError as error:
        reason, _, where = str(error).partition(" - at `$")
        raise invalid(f"`{port}{where or '`'}: {reason[0].lower()}{reason[1:]}") from None
    known = kind.__struct_encode_fields__
    return options, [_ignored(key, port, known) for key in given if key not in known]


def read_seconds(given: Value, port: str) -> Seconds:
    try:
        return _seconds(deep_normalize(given))
    except ValueError as error:
        raise invalid(f"`{port}`: {error}") from None


def names_in(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _whole(value: Value) -> Value:
    """A sum or a field of type `number` gives `3.0` where `3` is meant."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _seconds(value: Value) -> Seconds:
    duration = read_duration(value) if isinstance(value, str) else value
    seconds = times.seconds_in(duration) if isinstance(duration, Duration) else duration
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        wanted = "a duration such as `30s` or `1m30s`, or a number of seconds, and not negative"
        raise ValueError(f"expected {wanted}, got {quoted(text(value))}")
    return Seconds(min(seconds, _LONGEST_SECONDS))


def _ignored(key: str, port: str, known: tuple[str, ...]) -> str:
    guess = nearest(key, known)
    advice = f"did you mean {quoted(guess)}?" if guess else f"there are {listed(sorted(known))}"
    return f"{quoted(key)} in `{port}` is not a setting, and is ignored; {advice}"

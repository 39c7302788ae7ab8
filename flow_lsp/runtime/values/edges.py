"""Validates a value from outside against the declared type of an input."""

from collections.abc import Callable

from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.types import Kind, Type
from flow_lsp.runtime.values import conversions
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import Guess, Instant
from flow_lsp.runtime.values.shapes import Cast, Coercer, HostTypes, expected, unchanged


def compile_validator(
    declared: Type, port: str, host_types: HostTypes, *, side: str = "input"
) -> Cast:
    """Gives the value as the flow should see it, or fails with the path to what does not fit.

    Only what JSON cannot carry is converted: text to bytes, and text or seconds to a duration or
    an instant. A struct takes its defaults and its shape as in a cast. Null fits every type.
    """
    preface = f"the {side} {quoted(port)} does not fit {quoted(str(declared))}"
    return _Validator(host_types).finished(declared, preface, port)


class _Validator(Coercer):
    def scalar(self, type_: Type) -> Cast:
        if type_.kind is Kind.NUMBER and self.is_in_struct:
            return lambda value: conversions.as_float(_number(value))
        return _SCALARS[type_.kind]

    def item(self, type_: Type) -> Cast:
        cast = self.compile(type_)
        return cast if cast is unchanged else lambda value: None if value is None else cast(value)

    def items_in(self, value: Value) -> list[Value]:
        items = normalize(value)
        if not isinstance(items, list):
            raise expected("a list", value)
        return items

    def without_host_type(self, type_: Type) -> Cast:
        """With no class to build, the value is held to the fields that a catalogue lists."""
        if type_.kind is not Kind.RECORD:
            return unchanged
        check_fields = self.struct(type_)

        def check(value: Value) -> Value:
            check_fields(value)
            return value

        return check


def _only(wanted: str, *classes: type) -> Cast:
    def check(value: Value) -> Value:
        value = normalize(value)
        if type(value) not in classes:
            raise expected(wanted, value)
        return value

    return check


def _integer(value: Value) -> Value:
    value = normalize(value)
    # JSON does not tell 3 from 3.0.
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    raise expected("an integer", value)


def _readable(wanted: str, cls: type, convert: Callable[[Value, Guess], Value]) -> Cast:
    check_kind = _only(wanted, cls, str, int, float)

    def read(value: Value) -> Value:
        def refuse(_guessed: str) -> None:
            raise expected(wanted, value)

        if (checked := check_kind(value)) == "":
            raise expected(wanted, value)
        return convert(checked, refuse)

    return read


_text_or_bytes = _only("bytes or a string", bytes, str)
_number = _only("a number", int, float)
_SCALARS: dict[Kind, Cast] = {
    Kind.BOOL: _only("`true` or `false`", bool),
    Kind.INTEGER: _integer,
    Kind.NUMBER: _number,
    Kind.NUMERIC: _number,
    Kind.STRING: _only("a string", str),
    Kind.BYTES: lambda value: conversions.utf8(_text_or_bytes(value)),
    Kind.DURATION: _readable("a duration such as `1h30m`", Duration, conversions.duration),
    Kind.TIME: _readable("a time such as `2030-12-31T09:00:00Z`", Instant, conversions.instant),
}

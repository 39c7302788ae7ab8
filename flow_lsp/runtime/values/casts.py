"""`value as T`."""

from math import isfinite

from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.readings import read_number
from flow_lsp.language.types import NUMBERS, Kind, Type
from flow_lsp.runtime.values import conversions
from flow_lsp.runtime.values.coercion import (
    Cast,
    Coercer,
    HostTypes,
    TypeMismatch,
    expected,
    unchanged,
)
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import Guess

_EXACT: dict[Kind, Cast] = {
    Kind.STRING: conversions.text,
    Kind.BOOL: conversions.truth,
    Kind.BYTES: conversions.utf8,
}
_GUESSING = {
    Kind.INTEGER: conversions.integer,
    Kind.NUMBER: conversions.number,
    Kind.NUMERIC: conversions.number,
    Kind.DURATION: conversions.duration,
    Kind.TIME: conversions.instant,
}


def compile_cast(target: Type, guess: Guess, host_types: HostTypes) -> Cast:
    """The cast to a type. A tag that the host lacks fails only when a value is cast."""
    caster = _Caster(guess, host_types)
    if target.tag or target.is_struct or target.kind in (Kind.LIST, Kind.CHUNK):
        return caster.finished(target, f"cannot cast to {quoted(str(target))}")
    return caster.compile(target)


class _Caster(Coercer):
    """Converts whatever it can, except that a struct's numeric and object fields refuse some."""

    def __init__(self, guess: Guess, host_types: HostTypes) -> None:
        super().__init__(host_types)
        self._guess = guess

    def scalar(self, type_: Type) -> Cast:
        if type_.kind in _EXACT:
            return _EXACT[type_.kind]
        if self.is_in_struct and type_.kind is Kind.INTEGER:
            return self._integer_field
        if self.is_in_struct and type_.kind in NUMBERS:
            return lambda value: conversions.as_float(self._number_in(value, "a number"))
        convert, guess = _GUESSING[type_.kind], self._guess
        return lambda value: convert(value, guess)

    def record(self, type_: Type) -> Cast:
        return super().record(type_) if self.is_in_struct else unchanged

    def items_in(self, value: Value) -> list[Value]:
        items = normalize(value)
        return items if isinstance(items, list) else [value]

    def without_host_type(self, type_: Type) -> Cast:
        def refuse(_value: Value) -> Value:
            raise TypeMismatch(
                f"needs the type {quoted(str(type_))}, which the host has not registered"
            )

        return refuse

    def _integer_field(self, value: Value) -> int:
        amount = value if type(value) is int else self._number_in(value, "an integer")
        if isinstance(amount, float) and not isfinite(amount):
            raise expected("an integer", value)
        return int(amount)

    def _number_in(self, value: Value, wanted: str) -> int | float:
        value = normalize(value)
        if not isinstance(value, str | bytes | list | dict):
            return conversions.number(value, self._guess)
        amount = read_number(conversions.text(value)) if isinstance(value, str | bytes) else None
        if amount is None:
            raise expected(wanted, value)
        return amount

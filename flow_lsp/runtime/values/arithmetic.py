"""`*`, `/`, `%`, the minus sign, and the functions that round."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal, DecimalException
from fractions import Fraction

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.decimals import EXACT, MAX_DECIMAL_DIGITS, exact, quotient, rounding_to
from flow_lsp.language.readings import read_number
from flow_lsp.runtime.values import times
from flow_lsp.runtime.values.conversions import (
    NullOperand,
    Number,
    Unreadable,
    as_float,
    bounded,
    decimal,
    described,
    displayed,
    duration,
    number,
    too_many_digits,
    whole_number,
)
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import TIMES, Instant

_MAX_BITS = math.ceil(MAX_DECIMAL_DIGITS * math.log2(10))
"""Without a bound, an integer that is squared again and again would fill the memory."""
_ROUNDING = rounding_to(EXACT.prec)
_PLAIN = (int, float)


def multiply(left: Value, right: Value) -> Value:
    if type(left) not in _PLAIN or type(right) not in _PLAIN:
        left, right = _operands("*", left, right)
        if type(left) is Duration or type(right) is Duration:
            if type(left) is type(right):
                raise _meaningless("*", left, right)
            length, factor = (left, right) if type(left) is Duration else (right, left)
            return _scaled(length, _fraction(factor))
        if type(left) is Decimal:
            return _exactly(EXACT.multiply, left, right)
    try:
        product = left * right
    except OverflowError:
        return as_float(left) * as_float(right)
    if type(product) is int and product.bit_length() > _MAX_BITS:
        raise too_many_digits()
    return product


def divide(left: Value, right: Value) -> Value:
    if type(left) not in _PLAIN or type(right) not in _PLAIN or not right:
        left, right = _operands("/", left, right)
        if type(right) is Duration and type(left) is not Duration:
            raise _meaningless("/", left, right)
        _refuse_zero(left, right)
        if type(right) is Duration:
            is_endless = max(abs(left.nanoseconds), abs(right.nanoseconds)) >= times.ENDLESS
            if is_endless:
                return times.seconds_in(left) / times.seconds_in(right)
            return left.nanoseconds / right.nanoseconds
        if type(left) is Duration:
            return _scaled(left, 1 / _fraction(right))
        if type(left) is Decimal:
            return _exactly(quotient, left, right)
    try:
        return left / right
    except OverflowError:
        return as_float(left) / as_float(right)


def remainder(left: Value, right: Value) -> Value:
    """The remainder has the sign of the divisor."""
    if type(left) not in _PLAIN or type(right) not in _PLAIN or not right:
        left, right = _operands("%", left, right)
        if (type(left) is Duration) is not (type(right) is Duration):
            raise _meaningless("%", left, right)
        _refuse_zero(left, right)
        if type(left) is Duration:
            if abs(left.nanoseconds) >= times.ENDLESS:
                raise _meaningless("%", left, right)
            return Duration(left.nanoseconds % right.nanoseconds)
        if type(left) is Decimal:
            return _exactly(_decimal_remainder, left, right)
    try:
        return left % right
    except OverflowError:
        return as_float(left) % as_float(right)


def _decimal_remainder(left: Decimal, right: Decimal) -> Decimal:
    rest = EXACT.remainder(left, right)
    return EXACT.add(rest, right) if rest and rest.is_signed() != right.is_signed() else rest


def _operands(symbol: str, left: Value, right: Value) -> tuple[Value, Value]:
    """Two native numbers, two decimals, or a duration and a number or another duration."""
    left, right = normalize(left), normalize(right)
    if left is None or right is None:
        raise NullOperand(int(left is not None), f"`{symbol}` needs a value")
    kinds = type(left), type(right)
    if Instant in kinds:
        raise _meaningless(symbol, left, right)
    if Duration in kinds:
        return _beside_a_duration(left), _beside_a_duration(right)
    return (decimal(left), decimal(right)) if Decimal in kinds else (number(left), number(right))


def _beside_a_duration(value: Value) -> Value:
    if isinstance(value, str | bytes) and read_number(displayed(value)) is None:
        return duration(value)
    return value if type(value) is Duration else number(value)


def _meaningless(symbol: str, left: Value, right: Value) -> StatusException:
    return invalid(f"`{symbol}` has no result for {described(left)} and {described(right)}")


def _refuse_zero(dividend: Value, divisor: Value) -> None:
    if not (divisor.nanoseconds if type(divisor) is Duration else divisor):
        raise invalid(f"{described(dividend)} cannot be divided by zero")


def _exactly(
    operation: Callable[[Decimal, Decimal], Decimal], left: Decimal, right: Decimal
) -> Decimal:
    try:
        return bounded(EXACT.plus(operation(left, right)))  # `plus` turns -0.00 into 0.00.
    except DecimalException:
        raise too_many_digits() from None


def _fraction(amount: Number) -> Fraction:
    return Fraction(amount if type(amount) is int else bounded(_finite(amount)))


def _finite(amount: Number) -> Decimal:
    if not (digits := exact(amount)).is_finite():
        raise Unreadable(amount, "a finite number")
    return digits


def _scaled(length: Duration, factor: Fraction) -> Duration:
    is_endless = abs(length.nanoseconds) >= times.ENDLESS and factor != 0
    return length if is_endless else times.duration_of(round(length.nanoseconds * factor))


def negate(value: Value) -> Value:
    if type(value) in _PLAIN:
        return -value
    if (value := normalize(value)) is None:
        raise NullOperand(0, "`-` needs a value")
    if type(value) is Duration:
        return times.duration_of(-value.nanoseconds)
    amount = _amount(value)
    return EXACT.minus(amount) if isinstance(amount, Decimal) else -amount


def _amount(value: Value) -> Number:
    """As `number`, but a duration or an instant is not taken for its seconds."""
    if type(value := normalize(value)) in TIMES:
        raise Unreadable(value, "a number; `seconds` gives one")
    return number(value)


def absolute(value: Value) -> Value:
    if (value := normalize(value)) is None:
        return None
    if type(value) is Duration:
        return Duration(abs(value.nanoseconds))
    amount = _amount(value)
    return amount.copy_abs() if isinstance(amount, Decimal) else abs(amount)


def floor(value: Value) -> int | None:
    return None if value is None else math.floor(_fraction(_amount(value)))


def ceil(value: Value) -> int | None:
    return None if value is None else math.ceil(_fraction(_amount(value)))


def rounded(value: Value, places: Value = ...) -> Value:
    """Halves go away from zero, by the number's text. With places, the kind stays."""
    if value is None or places is None:
        return None
    amount = _amount(value)
    if places is ...:
        return amount if type(amount) is int else int(_to_places(_finite(amount), 0))
    count = whole_number(places)
    if abs(count) > MAX_DECIMAL_DIGITS:
        raise too_many_digits()
    if not (digits := exact(amount)).is_finite() or (type(amount) is int and count >= 0):
        return amount
    return type(amount)(_to_places(digits, count))


def _to_places(amount: Decimal, places: int) -> Decimal:
    unit = Decimal((0, (1,), -places))
    return EXACT.plus(bounded(amount).quantize(unit, ROUND_HALF_UP, _ROUNDING))

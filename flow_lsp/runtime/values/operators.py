"""The operators, part access and spreads."""

from collections.abc import Callable
from decimal import Decimal, DecimalException
from typing import TypeAlias

from msgspec import UNSET

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.decimals import EXACT, exact, quotient
from flow_lsp.language.readings import read_number
from flow_lsp.runtime.values import arithmetic, ordering, times
from flow_lsp.runtime.values.conversions import (
    NullOperand,
    as_float,
    decimal,
    duration,
    number,
    text,
    too_many_digits,
    utf8,
)
from flow_lsp.runtime.values.hosts import attribute_of, is_handle, normalize
from flow_lsp.runtime.values.kinds import KINDS, NATIVE_NUMBERS, SCALARS, TIMES, Instant
from flow_lsp.runtime.values.sizes import (
    SLOT_BYTES,
    check_size,
    deep_normalize,
    too_deep,
    with_text_keys,
)

Operator: TypeAlias = Callable[[Value, Value], Value]

_NATIVE_SCALARS = SCALARS - {Decimal}
"""Python's `==` is Flow's for any two of these."""


def equal(left: Value, right: Value) -> bool:
    if type(left) in _NATIVE_SCALARS and type(right) in _NATIVE_SCALARS:
        return left == right  # type: ignore[no-any-return]
    if (left is None or right is None) and is_handle(right if left is None else left):
        return False
    left, right = normalize(left), normalize(right)
    if type(left) in SCALARS or type(right) in SCALARS:
        return _same(left, right)
    if type(left) is not type(right) or len(left) != len(right):
        return False
    try:
        return _same(deep_normalize(left), deep_normalize(right))
    except RecursionError:
        raise too_deep() from None


def _same(left: Value, right: Value) -> bool:
    cls, other = type(left), type(right)
    if cls is other is list:
        return len(left) == len(right) and all(map(_same, left, right))
    if cls is other is dict:
        return left.keys() == right.keys() and all(map(_same, left.values(), map(right.get, left)))
    if (cls is Decimal and other is float) or (cls is float and other is Decimal):
        return exact(left) == exact(right)
    return bool(left == right)


def contains(container: Value, item: Value) -> bool:
    """`item in container`."""
    cls = type(container)
    if cls is str:
        return (item if type(item) is str else text(item)) in container
    if cls is list:
        if type(item) in _NATIVE_SCALARS and _NATIVE_SCALARS.issuperset(map(type, container)):
            return item in container and item == item
        return any(equal(item, other) for other in container)
    if cls is dict:
        key = normalize(item)
        if type(key) is not str and type(key) is not int:
            return False
        return key in container or _other_spelling(container, key) in container
    if cls is bytes:
        return utf8(item) in container
    return cls not in KINDS and contains(normalize(container), item)


def _other_spelling(record: dict[Value, Value], key: str | int) -> Value:
    """The key to try after a miss. A host's keys may be numbers or other values, read as text.

    Only the first key is looked at to tell, so that a miss does not cost the whole record.
    """
    first = type(next(iter(record), ""))
    if first is str:
        return key if type(key) is str else text(key)
    if first is int:
        read = read_number(key) if type(key) is str else key
        return read if type(read) is int and text(read) == key else key
    return next((each for each in record if str(normalize(each)) == text(key)), key)


def add(left: Value, right: Value) -> Value:
    cls = type(left)
    if cls is type(right) and (cls is int or cls is float):
        return left + right
    return _sum(left, right, 1)


def subtract(left: Value, right: Value) -> Value:
    cls = type(left)
    if cls is type(right) and (cls is int or cls is float):
        return left - right
    return _sum(left, right, -1)


def _sum(left: Value, right: Value, sign: int) -> Value:
    if type(left) not in NATIVE_NUMBERS or type(right) not in NATIVE_NUMBERS:
        left, right = normalize(left), normalize(right)
        if left is None or right is None:
            raise NullOperand(int(left is not None), f"`{'+' if sign > 0 else '-'}` needs a value")
        if type(left) in TIMES or type(right) in TIMES:
            return _sum_of_times(left, right, sign)
        if type(left) is Decimal or type(right) is Decimal:
            return _sum_of_decimals(left, right, sign)
        left, right = number(left), number(right)
    try:
        return left + sign * right
    except OverflowError:
        return as_float(left) + sign * as_float(right)


def _sum_of_decimals(left: Value, right: Value, sign: int) -> Decimal:
    try:
        return (EXACT.add if sign > 0 else EXACT.subtract)(decimal(left), decimal(right))
    except DecimalException:
        raise too_many_digits() from None


def _sum_of_times(left: Value, right: Value, sign: int) -> Duration | Instant:
    left_is_instant, right_is_instant = type(left) is Instant, type(right) is Instant
    if right_is_instant and left_is_instant and sign > 0:
        raise invalid("two times cannot be added; add a duration to a time")
    if right_is_instant and not left_is_instant and sign < 0:
        raise invalid("a time can only be subtracted from another time")
    total = times.sum_of(duration(left).nanoseconds, sign * duration(right).nanoseconds)
    if left_is_instant == right_is_instant:
        return times.duration_of(total)
    return times.instant_of(total)


def average(total: Value, count: int) -> Value:
    """The mean of `count` values, given what `add` made of them."""
    if type(total) in TIMES:
        endless = abs(total.nanoseconds) >= times.ENDLESS
        return total if endless else type(total)(total.nanoseconds // count)
    if type(total) is Decimal:
        return quotient(total, Decimal(count))
    try:
        return total / count
    except OverflowError:
        return as_float(total)


OPERATORS: dict[str, Operator] = {
    "+": add,
    "-": subtract,
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "%": arithmetic.remainder,
    "<": ordering.less,
    "<=": ordering.less_or_equal,
    ">": ordering.greater,
    ">=": ordering.greater_or_equal,
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "in": lambda left, right: contains(right, left),
}
"""The binary operators that evaluate both sides."""


def part(value: Value, key: Value) -> Value:
    """`value.key` and `value[key]`. An integer finds the key that is its text."""
    cls, key_cls = type(value), type(key)
    if cls is dict and (key_cls is str or key_cls is int):
        if (found := value.get(key)) is not None:
            return found
        return value.get(_other_spelling(value, key))
    if cls is list and (key_cls is int or key_cls is bool):
        return value[key] if -len(value) <= key < len(value) else None
    if cls in KINDS and key_cls in KINDS:
        return None
    key = normalize(key)
    found = attribute_of(value, key) if type(key) is str else UNSET
    return part(normalize(value), key) if found is UNSET else found


def spread_items(value: Value) -> list[Value]:
    """What `...value` adds to a list."""
    items = normalize(value)
    if not isinstance(items, list):
        return [] if items is None else [value]
    check_size(SLOT_BYTES * len(items))
    return items


def spread_pairs(value: Value) -> dict[str, Value]:
    """What `...value` adds to an object."""
    record = normalize(value)
    return with_text_keys(record) if type(record) is dict else {}

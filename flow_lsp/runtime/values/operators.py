"""The operators, part access and spreads."""

import operator
from collections.abc import Callable, Sequence
from functools import cmp_to_key
from typing import TypeAlias

from msgspec import UNSET

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Duration, Value
from flow_lsp.runtime.values import times
from flow_lsp.runtime.values.conversions import as_float, duration, number, text, utf8
from flow_lsp.runtime.values.hosts import attribute_of, normalize
from flow_lsp.runtime.values.kinds import KINDS, NUMBERS, SCALARS, TIMES, Guess, Instant
from flow_lsp.runtime.values.sizes import (
    SLOT_BYTES,
    check_size,
    deep_normalize,
    too_deep,
    with_text_keys,
)

Operator: TypeAlias = Callable[[Value, Value, Guess], Value]


def equal(left: Value, right: Value) -> bool:
    if type(left) in SCALARS and type(right) in SCALARS:
        return left == right  # type: ignore[no-any-return]
    left, right = normalize(left), normalize(right)
    if type(left) in SCALARS or type(right) in SCALARS:
        return bool(left == right)
    if type(left) is not type(right) or len(left) != len(right):
        return False
    try:
        return bool(deep_normalize(left) == deep_normalize(right))
    except RecursionError:
        raise too_deep() from None


def contains(container: Value, item: Value) -> bool:
    """`item in container`."""
    cls = type(container)
    if cls is str:
        return (item if type(item) is str else text(item)) in container
    if cls is list:
        if type(item) in SCALARS and KINDS.issuperset(map(type, container)):
            return item in container and item == item
        return any(equal(item, other) for other in container)
    if cls is dict:
        key = normalize(item)
        return type(key) is str and key in container
    if cls is bytes:
        return utf8(item) in container
    return cls not in KINDS and contains(normalize(container), item)


def _ordering(holds: Callable[[Value, Value], bool]) -> Callable[[Value, Value, Guess], bool]:
    def compare(left: Value, right: Value, guess: Guess) -> bool:
        cls = type(left)
        if (cls in NUMBERS and type(right) in NUMBERS) or (cls is str and type(right) is str):
            return holds(left, right)
        return holds(*_comparable(normalize(left), normalize(right), guess))

    return compare


def _comparable(left: Value, right: Value, guess: Guess) -> tuple[Value, Value]:
    if type(left) in NUMBERS or type(right) in NUMBERS:
        return number(left, guess), number(right, guess)
    if type(left) in TIMES and type(right) in TIMES:
        return left.nanoseconds, right.nanoseconds
    return text(left), text(right)


less = _ordering(operator.lt)
less_or_equal = _ordering(operator.le)
greater = _ordering(operator.gt)
greater_or_equal = _ordering(operator.ge)


def sort_values(
    values: Sequence[Value], keys: Sequence[Value], guess: Guess, *, descending: bool = False
) -> list[Value]:
    """The values in the order that `<` gives their keys. Ties keep their order."""
    ranks = _ranks([normalize(key) for key in keys], guess)
    order = sorted(range(len(values)), key=ranks.__getitem__, reverse=descending)
    return [values[position] for position in order]


def _ranks(keys: list[Value], guess: Guess) -> list[Value]:
    """Sort keys that Python orders as Flow orders the keys."""
    kinds = set(map(type, keys))
    if kinds <= NUMBERS:
        return keys
    if kinds <= TIMES:
        return [key.nanoseconds for key in keys]
    if kinds.isdisjoint(NUMBERS | TIMES):
        return [text(key) for key in keys]
    # How two keys compare depends on both. Sorting only ever asks whether one is less.
    return list(map(cmp_to_key(lambda a, b: -1 if less(a, b, guess) else 0), keys))


def add(left: Value, right: Value, guess: Guess) -> Value:
    cls = type(left)
    if cls is type(right) and (cls is int or cls is float):
        return left + right
    return _sum(left, right, 1, guess)


def subtract(left: Value, right: Value, guess: Guess) -> Value:
    cls = type(left)
    if cls is type(right) and (cls is int or cls is float):
        return left - right
    return _sum(left, right, -1, guess)


def _sum(left: Value, right: Value, sign: int, guess: Guess) -> Value:
    if type(left) not in NUMBERS or type(right) not in NUMBERS:
        left, right = normalize(left), normalize(right)
        if type(left) in TIMES or type(right) in TIMES:
            return _sum_of_times(left, right, sign, guess)
        left, right = number(left, guess), number(right, guess)
    try:
        return left + sign * right
    except OverflowError:
        return as_float(left) + sign * as_float(right)


def _sum_of_times(left: Value, right: Value, sign: int, guess: Guess) -> Duration | Instant:
    left_is_instant, right_is_instant = type(left) is Instant, type(right) is Instant
    if right_is_instant and left_is_instant and sign > 0:
        raise invalid("two times cannot be added; add a duration to a time")
    if right_is_instant and not left_is_instant and sign < 0:
        raise invalid("a time can only be subtracted from another time")
    total = times.sum_of(
        duration(left, guess).nanoseconds, sign * duration(right, guess).nanoseconds
    )
    if left_is_instant == right_is_instant:
        return times.duration_of(total)
    return times.instant_of(total)


def average(total: Value, count: int) -> Value:
    """The mean of `count` values, given what `add` made of them."""
    if type(total) in TIMES:
        endless = abs(total.nanoseconds) >= times.ENDLESS
        return total if endless else type(total)(total.nanoseconds // count)
    try:
        return total / count
    except OverflowError:
        return as_float(total)


OPERATORS: dict[str, Operator] = {
    "+": add,
    "-": subtract,
    "<": less,
    "<=": less_or_equal,
    ">": greater,
    ">=": greater_or_equal,
    "==": lambda left, right, _guess: equal(left, right),
    "!=": lambda left, right, _guess: not equal(left, right),
    "in": lambda left, right, _guess: contains(right, left),
}
"""The binary operators that evaluate both sides."""


def part(value: Value, key: Value) -> Value:
    """`value.key` and `value[key]`."""
    cls, key_cls = type(value), type(key)
    if cls is dict and key_cls is str:
        if (found := value.get(key)) is not None or type(next(iter(value), "")) is str:
            return found
        return with_text_keys(value).get(key)  # A host's keys may be numbers.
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

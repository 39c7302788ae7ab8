"""The order of values: for `<` and its kin, and for `sort`, `min` and `max`."""

import operator
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from enum import Enum, auto
from itertools import groupby
from typing import TypeAlias

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.decimals import exact
from flow_lsp.runtime.values.conversions import (
    described,
    duration,
    exact_number,
    instant,
    number,
    text,
)
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import NATIVE_NUMBERS, TIMES, Instant
from flow_lsp.runtime.values.sizes import deep_normalize

Refusals: TypeAlias = list[tuple[int, StatusException]]
"""The position of each key that cannot be ordered, and why."""


def _rank_among(kinds: set[type]) -> Callable[[Value], Value]:
    """How to turn scalars of these classes into what Python orders rightly. Text gives way."""
    if Instant in kinds:
        return lambda value: instant(value).nanoseconds
    if Duration in kinds:
        return lambda value: duration(value).nanoseconds
    if Decimal in kinds:
        return lambda value: exact(exact_number(value))
    if not kinds.isdisjoint(NATIVE_NUMBERS):
        return number
    return bytes if kinds == {bytes} else text


def _no_order(value: Value, hint: str) -> StatusException:
    return invalid(f"{described(value)} has no order; {hint}")


def _comparison(holds: Callable[[Value, Value], bool]) -> Callable[[Value, Value], bool]:
    def compare(left: Value, right: Value) -> bool:
        cls, other = type(left), type(right)
        if (cls in NATIVE_NUMBERS and other in NATIVE_NUMBERS) or (cls is str and other is str):
            return holds(left, right)
        if cls in TIMES and other in TIMES:
            return holds(left.nanoseconds, right.nanoseconds)
        left, right = normalize(left), normalize(right)
        if left is None or right is None:
            return False
        for side in (left, right):
            if isinstance(side, list | dict):
                raise _no_order(side, "compare a part of it, or its `len`")
        rank = _rank_among({type(left), type(right)})
        left, right = rank(left), rank(right)
        return left == left and right == right and holds(left, right)

    return compare


less = _comparison(operator.lt)
less_or_equal = _comparison(operator.le)
greater = _comparison(operator.gt)
greater_or_equal = _comparison(operator.ge)


class _Bracket(Enum):
    OPEN = auto()
    CLOSE = auto()


def sort_key(value: Value) -> Value:
    """A scalar as it is, and a list as a flat tuple of brackets and scalars. An object fails."""
    value = normalize(value)
    if isinstance(value, list | dict):
        return tuple(_tokens(deep_normalize(value)))
    return value


def _tokens(value: Value) -> Iterator[Value]:
    if type(value) is dict:
        raise _no_order(value, "order by one of its fields")
    if type(value) is not list:
        yield value
        return
    yield _Bracket.OPEN
    for item in value:
        yield from _tokens(item)
    yield _Bracket.CLOSE


def sorted_positions(keys: Sequence[Value], *, descending: bool) -> tuple[list[int], Refusals]:
    """The positions of `sort_key`s in order, without those that cannot be ordered among the rest.

    Ties keep their order, and null and `nan` come last. Lists that tie so far are a group, which
    their next token splits.
    """
    kinds = set(map(type, keys))
    if kinds == {str} or (kinds <= NATIVE_NUMBERS and all(map(operator.eq, keys, keys))):
        return sorted(range(len(keys)), key=keys.__getitem__, reverse=descending), []
    rows = [key if type(key) is tuple else (key,) for key in keys]
    order: list[int] = []
    refusals: Refusals = []
    pending = [(list(range(len(rows))), 0)]
    while pending:
        group, column = pending.pop()
        if len(group) < 2 or column == len(rows[group[0]]):
            order += group
        else:
            ties = _split({at: rows[at][column] for at in group}, descending, refusals)
            pending += ((each, column + 1) for each in reversed(ties))
    return order, refusals


def _split(tokens: dict[int, Value], descending: bool, refusals: Refusals) -> list[list[int]]:
    """The positions, in groups of equal tokens."""
    ended = [at for at, token in tokens.items() if token is _Bracket.CLOSE]
    last = [at for at, token in tokens.items() if token is None or token != token]
    for at in (*ended, *last):
        del tokens[at]
    are_lists = next(iter(tokens.values()), None) is _Bracket.OPEN
    rank = _rank_among(set(map(type, tokens.values())))
    ranks: dict[int, Value] = {}
    for at, token in tokens.items():
        try:
            if (token is _Bracket.OPEN) is not are_lists:
                scalar = token if are_lists else next(iter(tokens.values()))
                raise invalid(f"{described(scalar)} cannot be ordered beside a list")
            if (ranked := 0 if are_lists else rank(token)) == ranked:
                ranks[at] = ranked
            else:
                last.append(at)
        except StatusException as error:
            refusals.append((at, error))
    ordered = sorted(ranks, key=ranks.__getitem__, reverse=descending)
    ties = [list(tied) for _, tied in groupby(ordered, ranks.__getitem__)]
    return [*ties, ended, sorted(last)] if descending else [ended, *ties, sorted(last)]


def contenders(values: Sequence[Value], *, descending: bool) -> tuple[list[int], Refusals]:
    """The position of the value that comes first, and then those of the first of each class.

    The others can be forgotten: these few decide how later values are read, as all of them would.
    Null is left out.
    """
    kinds = set(map(type, values))
    if kinds in ({str}, {int}) or (kinds == {float} and all(map(operator.eq, values, values))):
        return [values.index(max(values) if descending else min(values))], []
    keys: list[Value] = [None] * len(values)
    unordered: Refusals = []
    for position, value in enumerate(values):
        try:
            keys[position] = sort_key(value)
        except StatusException as error:
            unordered.append((position, error))
    order, refusals = sorted_positions(keys, descending=descending)
    firsts: dict[type, int] = {}
    for position in order:
        if keys[position] is not None:
            firsts.setdefault(type(keys[position]), position)
    return list(firsts.values()), sorted(unordered + refusals, key=operator.itemgetter(0))


def extreme(*values: Value, descending: bool) -> Value:
    """The value that `sort` would put first, or null if all are."""
    order, refusals = contenders(values, descending=descending)
    if refusals:
        raise refusals[0][1]
    return values[order[0]] if order else None

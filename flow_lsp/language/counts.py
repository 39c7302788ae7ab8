"""How many values a stream holds, presuming that no declared stream is empty."""

from enum import Enum

from msgspec import Struct


class Cardinality(Enum):
    NONE = "no value"
    AT_MOST_ONE = "at most one value"
    ONE = "one value"
    MANY = "many values"
    ENDLESS = "endless values"
    UNKNOWN = "an unknown number of values"

    __hash__ = object.__hash__


class Count(Struct, frozen=True):
    cardinality: Cardinality
    bound: int | None = None
    declared: bool = False
    """Whether the count is many because of a declared stream, and not of several writers."""

    @property
    def is_one(self) -> bool:
        """Whether the stream has exactly one value, or at most one."""
        return self.cardinality is Cardinality.ONE or self.cardinality is Cardinality.AT_MOST_ONE

    @property
    def is_many(self) -> bool:
        return self.cardinality is Cardinality.MANY or self.cardinality is Cardinality.ENDLESS

    def __str__(self) -> str:
        return self.cardinality.value if self.bound is None else f"up to {self.bound} values"


NONE = Count(Cardinality.NONE)
AT_MOST_ONE = Count(Cardinality.AT_MOST_ONE)
ONE = Count(Cardinality.ONE)
MANY = Count(Cardinality.MANY)
STREAM = Count(Cardinality.MANY, declared=True)
ENDLESS = Count(Cardinality.ENDLESS)
UNKNOWN = Count(Cardinality.UNKNOWN)


def bounded(bound: int, *, declared: bool = False) -> Count:
    if bound < 2:
        return ONE if bound == 1 else NONE
    return Count(Cardinality.MANY, bound, declared)


def held_back(count: Count) -> Count:
    """The count of a write that may not happen: one value becomes at most one."""
    return AT_MOST_ONE if count == ONE else count


def first(count: Count, limit: int) -> Count:
    if limit < 1:
        return NONE
    if count.is_many:
        return bounded(min(limit, count.bound or limit), declared=count.declared)
    return AT_MOST_ONE if count == UNKNOWN and limit == 1 else count


def drop(count: Count, dropped: int) -> Count:
    if dropped < 1:
        return count
    if count.bound is not None:
        return bounded(count.bound - dropped, declared=count.declared)
    return NONE if count.is_one else count


def add(a: Count, b: Count) -> Count:
    """The count of two streams together."""
    if a == NONE or b == NONE:
        return b if a == NONE else a
    if a.is_many or b.is_many:
        declared = a.declared or b.declared
        if Cardinality.ENDLESS in (a.cardinality, b.cardinality):
            return Count(Cardinality.ENDLESS, None, declared)
        left, right = (1 if count.is_one else count.bound for count in (a, b))
        return Count(Cardinality.MANY, left + right if left and right else None, declared)
    return bounded(2) if a.is_one and b.is_one and ONE in (a, b) else UNKNOWN


def either(a: Count, b: Count) -> Count:
    """The count of a destination that one of two branches writes."""
    if a.is_many or b.is_many:
        if a == b:
            return a
        return Count(Cardinality.MANY, None, a.declared or b.declared)
    if UNKNOWN in (a, b):
        return UNKNOWN
    return a if a == b else AT_MOST_ONE


def largest(a: Count, b: Count) -> Count:
    """The count of a `zip`."""
    if a.cardinality is b.cardinality is Cardinality.MANY:
        bound = max(a.bound, b.bound) if a.bound and b.bound else None
        return Count(Cardinality.MANY, bound, a.declared or b.declared)
    return max(a, b, key=lambda count: _ASCENDING.index(count.cardinality))


def repeated(passes: Count, each: Count) -> Count:
    """The count of a destination that every pass of a loop writes."""
    if NONE in (passes, each):
        return NONE
    if passes.is_one:
        return each if passes == ONE else held_back(each)
    if passes.cardinality is Cardinality.ENDLESS and (each == ONE or each.is_many):
        return Count(Cardinality.ENDLESS, None, each.declared)
    if each.is_many:
        return Count(each.cardinality, None, each.declared)
    return MANY if passes.is_many and each == ONE else UNKNOWN


_ASCENDING = (
    Cardinality.NONE,
    Cardinality.AT_MOST_ONE,
    Cardinality.ONE,
    Cardinality.UNKNOWN,
    Cardinality.MANY,
    Cardinality.ENDLESS,
)

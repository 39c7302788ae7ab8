"""The type that covers several others, and the type of a part of a value."""

from collections.abc import Iterable, Sequence
from functools import reduce

from msgspec.structs import replace

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.language.constants import Bounds, Value, magnitude
from flow_lsp.language.types import (
    ANYTHING,
    CONTAINERS,
    DECIMAL,
    NEVER,
    NULL,
    NUMBER,
    NUMBERS,
    NUMERIC,
    UNKNOWN,
    Constraints,
    Field,
    Kind,
    Type,
    list_of,
    record,
    with_null,
    without_null,
)

_Pair = tuple[Type, Type]
_MAX_LITERALS = 16
_MAX_MEMBERS = 24
"""A union that a flow makes of more types than this is taken for unknown."""


def join(a: Type, b: Type) -> Type:
    """The type that covers both. Types that are not alike become the members of a union."""
    return a if a is b else _Joiner().join(a, b, MAX_TYPE_DEPTH)


def join_all(parts: Iterable[Type]) -> Type:
    return reduce(join, parts, NEVER)


def cover_of(members: Sequence[Type]) -> Type:
    """What the members of a union have in common: their kind, and every field of any of them."""
    return _Joiner().cover(members, MAX_TYPE_DEPTH)


def union_of(members: Sequence[Type]) -> Type:
    if len(members) < 2:
        return members[0] if members else NEVER
    return replace(cover_of(members), members=tuple(members), base=None)


class _Joiner:
    __slots__ = ("_known",)

    def __init__(self) -> None:
        self._known: dict[_Pair, Type] = {}

    def join(self, a: Type, b: Type, levels: int) -> Type:
        if a is b or b.kind is Kind.NEVER:
            return a
        if a.kind is Kind.NEVER:
            return b
        if b.kind is Kind.NULL or a.kind is Kind.NULL:
            return with_null(a, b.why_null) if b.kind is Kind.NULL else with_null(b, a.why_null)
        if (a, b) not in self._known:
            self._known[a, b] = UNKNOWN  # What a recursive record finds when it meets itself.
            joined = self._values(a, b, levels - 1) if levels > 0 else UNKNOWN
            self._known[a, b] = with_null(joined, a.why_null + b.why_null)
        return self._known[a, b]

    def _values(self, a: Type, b: Type, levels: int) -> Type:
        """The join of the values other than null. The caller adds null back."""
        if a.is_unknown or b.is_unknown:
            return a if a.tag and a.tag == b.tag else UNKNOWN
        members = list(a.members or (a,))
        for other in b.members or (b,):
            at = next((n for n, member in enumerate(members) if _are_alike(member, other)), None)
            if at is None:
                members.append(other)
            else:
                members[at] = self._merged(members[at], other, levels)
        if len(members) == 1:
            return members[0]
        if tuple(members) == a.members:
            return a
        if len(members) > max(_MAX_MEMBERS, len(a.members), len(b.members)):
            return UNKNOWN
        return replace(
            self.cover(members, levels), members=tuple(map(without_null, members)), base=None
        )

    def cover(self, members: Sequence[Type], levels: int) -> Type:
        kinds = {member.kind for member in members}
        if Kind.UNKNOWN in kinds or not (len(kinds) == 1 or kinds <= NUMBERS):
            return UNKNOWN
        if kinds != {Kind.RECORD}:
            return without_null(reduce(lambda a, b: self._merged(a, b, levels), members))
        fields: dict[str, Type] = {}
        rest = NEVER
        for member in members:
            rest = self.join(rest, member.element, levels)
            for key, field in member.fields.items():
                fields[key] = self.join(fields.get(key, NEVER), field.type, levels)
        closed = all(member.closed for member in members)
        return record({key: Field(each) for key, each in fields.items()}, closed=closed, rest=rest)

    def _merged(self, a: Type, b: Type, levels: int) -> Type:
        """One type for two that are alike."""
        if a is b:
            return a
        if a.kind not in CONTAINERS:
            return _merged_scalars(a, b)
        if a.kind is Kind.RECORD and _are_one_record(a, b):
            return self._merged_copies(a, b, levels)
        if a.kind is Kind.RECORD:
            return self._merged_records(a, b, levels)
        item = self.join(a.element, b.element, levels)
        if a.positions is None or b.positions is None or len(a.positions) != len(b.positions):
            return list_of(item)
        pairs = zip(a.positions, b.positions, strict=True)
        return list_of(item, tuple(self.join(x, y, levels) for x, y in pairs))

    def _merged_copies(self, a: Type, b: Type, levels: int) -> Type:
        """Two narrowed forms of one record keep its name."""
        literals = a.literals if b.literals else ()
        if a.fields is b.fields and a.literals == literals:
            return a
        fields = dict(a.declared.fields)
        for key in a.fields.keys() & b.fields.keys():
            x, y = a.fields[key], b.fields[key]
            if x is not y:
                x = replace(x, type=self.join(x.value_type, y.value_type, levels))
            fields[key] = x
        return replace(a, fields=fields, literals=literals, base=a.declared)

    def _merged_records(self, a: Type, b: Type, levels: int) -> Type:
        def part(whole: Type, key: str) -> Type:
            return part_of(whole, key) or NEVER

        keys = a.fields | b.fields
        fields = {key: Field(self.join(part(a, key), part(b, key), levels)) for key in keys}
        x, y = (NEVER if each.closed else each.element for each in (a, b))
        rest = self.join(x, y, levels)
        return record(fields, closed=a.closed and b.closed, rest=None if rest is NEVER else rest)


def _are_one_record(a: Type, b: Type) -> bool:
    return a.declared.fields is b.declared.fields or bool(a.tag and a.tag == b.tag)


def _are_alike(a: Type, b: Type) -> bool:
    if a.kind is not b.kind:
        return a.kind in NUMBERS and b.kind in NUMBERS
    if a.kind is Kind.UNKNOWN:
        return a is b or bool(a.tag and a.tag == b.tag)
    if a.kind is not Kind.RECORD or _are_one_record(a, b):
        return True
    if not (a.fields or a.closed) or not (b.fields or b.closed):
        return True
    if any(each.name or each.tag or each.title for each in (a, b)):
        return False
    return a.fields.keys() == b.fields.keys() and all(
        field.type.kind is b.fields[key].type.kind for key, field in a.fields.items()
    )


def _merged_scalars(a: Type, b: Type) -> Type:
    if a.kind is Kind.UNKNOWN:
        return a
    if a.kind is not b.kind:
        kinds = {a.kind, b.kind}
        if kinds == {Kind.DECIMAL, Kind.INTEGER}:
            return DECIMAL
        return NUMERIC if kinds == {Kind.INTEGER, Kind.NUMERIC} else NUMBER
    literals = _both(a.literals, b.literals) if len(a.literals) < _MAX_LITERALS else ()
    x, y = a.constraints, b.constraints
    constraints = x if x == y else Constraints(_both(x.one_of, y.one_of), bounds=_hull(x, y))
    if literals == a.literals and constraints == x:
        return a
    return replace(a, literals=literals, constraints=constraints, base=None)


def _both(a: tuple[Value, ...], b: tuple[Value, ...]) -> tuple[Value, ...]:
    """The union of two lists of allowed values. An empty list allows any value."""
    return (*a, *(value for value in b if value not in a)) if a and b else ()


def _hull(a: Constraints, b: Constraints) -> Bounds | None:
    if not (a.bounds and b.bounds):
        return None
    (a_low, a_high), (b_low, b_high) = a.bounds, b.bounds
    low = None if a_low is None or b_low is None else min(a_low, b_low, key=magnitude)
    high = None if a_high is None or b_high is None else max(a_high, b_high, key=magnitude)
    return None if low is None and high is None else Bounds(low, high)


def part_of(whole: Type, key: Value) -> Type | None:
    """The type of `whole[key]` for a constant key, or None if it can have no such part.

    It leaves out the null that a null `whole` gives.
    """
    if whole.members:
        parts = [part_of(member, key) for member in whole.members]
        return join_all(part or NULL for part in parts) if any(parts) else None
    if whole.kind in ANYTHING:
        return UNKNOWN if whole.kind is Kind.UNKNOWN else NEVER
    if whole.kind is Kind.RECORD and type(key) is int:
        is_mapping = not whole.fields and not whole.closed
        if is_mapping or str(key) in whole.fields:
            key = str(key)  # An integer finds the key that is its text.
    if whole.kind is Kind.RECORD and isinstance(key, str):
        if key in whole.fields:
            return whole.fields[key].value_type
        return None if whole.closed else whole.element
    if whole.kind is Kind.LIST and isinstance(key, int):
        if whole.positions is None:
            return whole.element
        return whole.positions[key] if -len(whole.positions) <= key < len(whole.positions) else None
    return None


def same_type(a: Type, b: Type) -> bool:
    """Whether two types have the same structure."""
    seen: set[_Pair] = set()
    pending = [(a, b)]
    while pending:
        x, y = pair = pending.pop()
        if x is y or pair in seen:
            continue
        seen.add(pair)
        if _outline(x) != _outline(y):
            return False
        pending.append((x.element, y.element))
        pending += zip(x.positions or (), y.positions or (), strict=True)
        pending += zip(x.members, y.members, strict=True)
        pending += [(field.type, y.fields[key].type) for key, field in x.fields.items()]
    return True


def _outline(type_: Type) -> tuple[object, ...]:
    length = None if type_.positions is None else len(type_.positions)
    values = type_.choices, type_.literals, type_.nullable, len(type_.members)
    return type_.kind, type_.tag, type_.name, type_.closed, values, length, {*type_.fields}

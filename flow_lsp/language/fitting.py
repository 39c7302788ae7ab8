"""Whether a type fits a place."""

from collections.abc import Iterator, Sequence

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.spelling import spelt_value
from flow_lsp.language.types import (
    ANYTHING,
    CONTAINERS,
    NUMBERS,
    Kind,
    Type,
)

PLAIN = NUMBERS | {Kind.BOOL, Kind.STRING}
"""The kinds that have literals of their own: numbers, bools and strings."""
_Pair = tuple[Type, Type]


def fits(value: Type, place: Type) -> bool:
    return value is place or misfit(value, place) is None


def misfit(value: Type, place: Type) -> str | None:
    """Why no value of the type fits the place, or None if some value does.

    The reason is empty where naming the two types explains it. Null fits, and so does a union with
    one member that fits; `risks.py` finds those cases.
    """
    return _misfit(value, place, "", {}, MAX_TYPE_DEPTH)


def _misfit(
    value: Type, place: Type, path: str, unions: dict[_Pair, str | None], levels: int
) -> str | None:
    # A pair is checked once: records can be recursive, and share their parts.
    seen: set[_Pair] = set()
    pending = [(value, place, path)]
    while pending:
        have, want, path = pending.pop()
        if have.declared is want or (have, want) in seen:
            continue
        seen.add((have, want))
        if have.members or want.members:
            if levels and (have, want) not in unions:
                unions[have, want] = None
                unions[have, want] = _union_misfit(have, want, path, unions, levels - 1)
            if (reason := unions.get((have, want))) is not None:
                return reason
        elif not _kind_fits(have, want):
            return _wrong_type(have, want, path)
        elif have.closed and (absent := want.missing_fields(have.fields)):
            return f"{_whose(path)} lacks {listed(absent)}"
        elif have.kind in CONTAINERS:
            pending += [(part, to, path + step) for part, to, step in parts_to_fit(have, want)]
    return None


def _whose(path: str) -> str:
    return f"its {quoted(path.lstrip('.'))}" if path else "it"


def _wrong_type(have: Type, want: Type, path: str) -> str:
    return path and f"{_whose(path)} is `{have}`, not `{want}`"


def _union_misfit(
    have: Type, want: Type, path: str, unions: dict[_Pair, str | None], levels: int
) -> str | None:
    reasons = []
    for member in have.members or (have,):
        places = members_for(member, want)
        for place in places:
            if (reason := _misfit(member, place, path, unions, levels)) is None:
                return None
            reasons.append(reason)
        if not places:
            reasons.append(_unknown_tag(member, want, path))
    return reasons[0] if len(set(reasons)) == 1 else _wrong_type(have, want, path)


def members_for(value: Type, place: Type) -> Sequence[Type]:
    """The members of a place that a value can be meant for, going by its tag."""
    if not (place.members and value.fields):
        return place.members or (place,)
    return [member for member in place.members if not any(_other_tags(value, member))]


def _other_tags(value: Type, member: Type) -> Iterator[tuple[str, Value]]:
    for key, field in member.fields.items():
        allowed = field.type.constraints.one_of
        if allowed and key in value.fields:
            given = known_values(value.fields[key].type)
            if given and not any(each in allowed for each in given):
                yield key, given[0]


def _unknown_tag(value: Type, union: Type, path: str) -> str:
    key, given = next(_other_tags(value, union.members[0]))
    return f"{_whose(f'{path}.{key}')} is {quoted(spelt_value(given))}, which no member has"


def parts_to_fit(have: Type, want: Type) -> Iterator[tuple[Type, Type, str]]:
    """Each part of a list or record, with the type of its place and the step that leads there."""
    if have.kind is want.kind is Kind.LIST:
        if have.positions is not None and want.positions is not None:
            pairs = enumerate(zip(have.positions, want.positions, strict=False))
            yield from ((item, place, f"[{position}]") for position, (item, place) in pairs)
            return
        for item in (have.element,) if have.positions is None else have.positions:
            yield item, want.element, "[]"
    elif have.kind is want.kind is Kind.RECORD:
        for key, field in have.fields.items():
            wanted = want.fields[key].type if key in want.fields else want.element
            yield field.value_type if field.optional else field.type, wanted, f".{key}"
        if not want.fields:
            yield have.element, want.element, "[]"


def _kind_fits(have: Type, want: Type) -> bool:
    if have.tag and want.tag:
        return have.tag == want.tag
    if have.kind is want.kind or have.kind in ANYTHING or want.kind is Kind.UNKNOWN:
        return True
    if have.kind in NUMBERS and want.kind in NUMBERS:
        return want.kind is not Kind.INTEGER or have.kind is Kind.NUMERIC
    return False


def known_values(type_: Type) -> tuple[Value, ...]:
    """The values that a type is limited to, besides null. Empty if they cannot be listed."""
    return (type_.literals if type_.kind in PLAIN else ()) or type_.constraints.one_of

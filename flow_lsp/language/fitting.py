"""How types relate: what fits where, what covers two types, and what a part of one is."""

from collections.abc import Iterable
from functools import reduce

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.types import (
    ANYTHING,
    DECIMAL,
    NULL,
    NUMBER,
    NUMBERS,
    NUMERIC,
    STRING,
    UNCONSTRAINED,
    UNKNOWN,
    Constraints,
    Field,
    Kind,
    Type,
    constrained,
    list_of,
    record,
)

_Pair = tuple[Type, Type]


def fits(value: Type, place: Type) -> bool:
    return value is place or misfit(value, place) is None


def misfit(value: Type, place: Type) -> str | None:
    """None if the value fits. Else the reason, or "" where the two types say it all."""
    # A pair is checked once: records can be recursive, and share their parts.
    seen: set[_Pair] = set()
    pending = [(value, place, "")]
    while pending:
        have, want, path = pending.pop()
        if have is want or (have, want) in seen:
            continue
        seen.add((have, want))
        if not _kind_fits(have, want):
            return path and f"its {quoted(path.lstrip('.'))} is `{have}`, not `{want}`"
        if have.kind is want.kind is Kind.LIST:
            pending += [(item, want.element, f"{path}[]") for item in have.positions or ()]
            if have.positions is None:
                pending.append((have.element, want.element, f"{path}[]"))
        elif have.kind is want.kind is Kind.RECORD:
            absent = want.missing_fields(have.fields)
            if absent and have.closed:
                whose = f"its {quoted(path.lstrip('.'))}" if path else "it"
                return f"{whose} lacks {listed(absent)}"
            for key, field in have.fields.items():
                wanted = want.fields[key].type if key in want.fields else want.element
                pending.append((field.type, wanted, f"{path}.{key}"))
            if not want.fields:
                pending.append((have.element, want.element, f"{path}[]"))
    return None


def _kind_fits(have: Type, want: Type) -> bool:
    if have.tag and want.tag:
        return have.tag == want.tag
    if have.kind is want.kind or have.kind in ANYTHING or want.kind is Kind.UNKNOWN:
        return True
    if have.kind in NUMBERS and want.kind in NUMBERS:
        return want.kind is not Kind.INTEGER or have.kind is Kind.NUMERIC
    return False


def join(a: Type, b: Type) -> Type:
    """The type that covers both."""
    return a if a is b else _join(a, b, {}, MAX_TYPE_DEPTH)


def join_all(parts: Iterable[Type]) -> Type:
    return reduce(join, parts, NULL)


def _join(a: Type, b: Type, known: dict[_Pair, Type], levels: int) -> Type:
    if a is b or b.kind is Kind.NULL or (a.tag and a.tag == b.tag):
        return a
    if a.kind is Kind.NULL:
        return b
    if a.kind is not b.kind:
        if a.kind in NUMBERS and b.kind in NUMBERS:
            kinds = {a.kind, b.kind}
            if kinds == {Kind.DECIMAL, Kind.INTEGER}:
                return DECIMAL
            return NUMERIC if kinds == {Kind.INTEGER, Kind.NUMERIC} else NUMBER
        return UNKNOWN
    if a.kind is Kind.UNKNOWN or not levels:
        return UNKNOWN
    if a.kind is Kind.STRING:
        if a.choices and b.choices:
            return constrained(STRING, Constraints(tuple(dict.fromkeys(a.choices + b.choices))))
        return STRING
    if a.kind not in (Kind.LIST, Kind.RECORD):
        return constrained(a, UNCONSTRAINED)
    if (a, b) not in known:
        known[a, b] = UNKNOWN  # What a recursive record finds when it meets itself.
        known[a, b] = _join_containers(a, b, known, levels - 1)
    return known[a, b]


def _join_containers(a: Type, b: Type, known: dict[_Pair, Type], levels: int) -> Type:
    item = _join(a.element, b.element, known, levels)
    if a.kind is Kind.LIST:
        if a.positions is None or b.positions is None or len(a.positions) != len(b.positions):
            return list_of(item)
        pairs = zip(a.positions, b.positions, strict=True)
        return list_of(item, tuple(_join(x, y, known, levels) for x, y in pairs))
    fields = {
        key: Field(_join(part_of(a, key) or NULL, part_of(b, key) or NULL, known, levels))
        for key in a.fields | b.fields
    }
    return record(fields, closed=a.closed and b.closed, rest=item)


def part_of(whole: Type, key: Value) -> Type | None:
    """The type of `whole[key]` for a constant key, or None if it can have no such part."""
    if whole.kind in ANYTHING:
        return UNKNOWN
    if whole.kind is Kind.RECORD and isinstance(key, str):
        if key in whole.fields:
            return whole.fields[key].type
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
        pending += [(field.type, y.fields[key].type) for key, field in x.fields.items()]
    return True


def _outline(type_: Type) -> tuple[object, ...]:
    length = None if type_.positions is None else len(type_.positions)
    return type_.kind, type_.tag, type_.name, type_.closed, type_.choices, length, {*type_.fields}

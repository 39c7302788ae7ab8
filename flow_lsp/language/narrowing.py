"""What is left of a type once a condition on the value, or on a part of it, is known to hold."""

import operator
from collections.abc import Callable
from enum import Enum, auto
from math import ceil, floor, inf, isfinite, nextafter

from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.language.constants import Bounds, Value, magnitude
from flow_lsp.language.fitting import PLAIN, known_values
from flow_lsp.language.joining import union_of
from flow_lsp.language.types import (
    CONTAINERS,
    NEVER,
    NULL,
    NUMBERS,
    UNCONSTRAINED,
    Field,
    Kind,
    Type,
    with_null_only_from,
)

Path = tuple[str | int, ...]
ORDERINGS: dict[str, Callable[[Value, Value], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_EXCLUSIVE_ENDS = ("exclusiveMinimum", "exclusiveMaximum")
_EMPTY: dict[Kind, Value] = {Kind.STRING: "", Kind.LIST: (), Kind.RECORD: ()}


class PredicateKind(Enum):
    TRUTH = auto()
    ONE_OF = auto()
    ORDER = auto()
    KEY = auto()

    __hash__ = object.__hash__


class Predicate(Struct, frozen=True):
    """A test of one value, with the result that it is known to have."""

    kind: PredicateKind
    holds: bool
    operands: tuple[Value, ...] = ()
    """The constants for `ONE_OF`, the symbol and a number for `ORDER`, and the key for `KEY`."""

    def accepts(self, value: Value) -> bool:
        """Whether a constant would give the test that result."""
        if self.kind is PredicateKind.TRUTH:
            return bool(value) is self.holds
        if self.kind is PredicateKind.ONE_OF:
            return (value in self.operands) is self.holds
        if value is None:
            return not self.holds
        if self.kind is PredicateKind.KEY or not isinstance(value, int | float):
            return True
        symbol, bound = self.operands
        return ORDERINGS[symbol](value, bound) is self.holds


IS_TRUE = Predicate(PredicateKind.TRUTH, True)
IS_FALSE = Predicate(PredicateKind.TRUTH, False)
IS_NULL = Predicate(PredicateKind.ONE_OF, True, (None,))
IS_NOT_NULL = Predicate(PredicateKind.ONE_OF, False, (None,))


def can_be_narrowed(type_: Type) -> bool:
    """Whether narrowing could change the type in a way that a rule looks at."""
    has_parts = type_.fields or type_.item or type_.members
    return bool(has_parts or type_.constraints is not UNCONSTRAINED or type_.may_be_null)


def narrow(type_: Type, path: Path, predicate: Predicate) -> Type:
    """The values whose part at `path` satisfies the predicate. Every part of null is null."""
    if type_.kind is Kind.NEVER:
        return type_
    keeps_null = predicate.accepts(None)
    if type_.kind is Kind.NULL:
        values = NEVER
    elif type_.is_unknown and not path and predicate == IS_NULL:
        return with_null_only_from(NULL, type_.why_null) if type_.nullable else NULL
    elif type_.members:
        kept = tuple(_narrowed(member, path, predicate) for member in type_.members)
        values = type_
        if kept != type_.members:
            values = union_of([member for member in kept if member is not NEVER])
            if values is not NEVER:
                values = replace(values, union=type_.union or type_, base=values.declared)
    else:
        values = _narrowed(type_, path, predicate)
    return with_null_only_from(values, type_.why_null if keeps_null else ())


def _narrowed(type_: Type, path: Path, predicate: Predicate) -> Type:
    """Narrow a type that is not a union, leaving null aside."""
    if type_.kind is Kind.UNKNOWN or type_.kind is Kind.CHUNK:
        return type_
    if path:
        return _by_part(type_, path, predicate)
    if predicate.kind is PredicateKind.KEY:
        return _by_key(type_, predicate) if type_.kind is Kind.RECORD else type_
    values = known_values(type_) if type_.kind in PLAIN else type_.literals
    if values := values or ((True, False) if type_.kind is Kind.BOOL else ()):
        return _limited(type_, values, tuple(filter(predicate.accepts, values)))
    if predicate.kind is PredicateKind.ORDER:
        return _by_order(type_, predicate)
    if predicate == IS_FALSE:
        is_filled = type_.positions or any(not field.optional for field in type_.fields.values())
        return NEVER if is_filled else _limited(type_, (), (_EMPTY.get(type_.kind, 0),))
    if predicate.kind is PredicateKind.ONE_OF and predicate.holds:
        return _by_equality(type_, predicate.operands)
    return type_


def _limited(type_: Type, before: tuple[Value, ...], kept: tuple[Value, ...]) -> Type:
    if not kept or len(kept) == len(before):
        return type_ if kept else NEVER
    if type_.constraints.one_of and type_.kind in PLAIN:
        constraints = replace(type_.constraints, one_of=kept)
        return replace(type_, constraints=constraints, base=type_.declared)
    return replace(type_, literals=kept, base=type_.declared)


def _by_equality(type_: Type, constants: tuple[Value, ...]) -> Type:
    given = tuple(each for each in constants if each is not None)
    if type_.kind in PLAIN:
        is_text = type_.kind is Kind.STRING
        return _limited(type_, (), tuple(c for c in given if isinstance(c, str) is is_text))
    return type_ if given and type_.kind not in CONTAINERS else NEVER


def _by_order(type_: Type, predicate: Predicate) -> Type:
    """Tighten a declared range. A type without a range gets none from a comparison."""
    bounds, (symbol, bound) = type_.constraints.bounds, predicate.operands
    if any(end in type_.constraints.keywords for end in _EXCLUSIVE_ENDS):
        bounds = bounds or Bounds(None, None)
    if bounds is None or type_.kind not in NUMBERS or not isfinite(bound):
        return type_
    symbol = symbol if predicate.holds else _OPPOSITE[symbol]
    is_lower, is_strict = symbol[0] == ">", len(symbol) == 1
    if type_.kind is Kind.INTEGER:
        up, down = (floor(bound) + 1, ceil(bound) - 1) if is_strict else (ceil(bound), floor(bound))
        bound = up if is_lower else down
    elif is_strict:
        bound = nextafter(bound, inf if is_lower else -inf)
    low, high = bounds
    if is_lower:
        low = bound if low is None else max(low, bound, key=magnitude)
    else:
        high = bound if high is None else min(high, bound, key=magnitude)
    if (left := Bounds(low, high)).is_empty or left == bounds:
        return NEVER if left.is_empty else type_
    return replace(type_, constraints=replace(type_.constraints, bounds=left), base=type_.declared)


def _by_key(record: Type, predicate: Predicate) -> Type:
    (key,) = predicate.operands
    if (field := record.fields.get(key)) is None:
        return NEVER if record.closed and predicate.holds else record
    if not field.optional:
        return record if predicate.holds or field.alias_of or field.read_only else NEVER
    # A struct has all its keys, and null for what was left out.
    return (
        _with_field(record, key, field.type) if predicate.holds and not record.is_struct else record
    )


def _by_part(type_: Type, path: Path, predicate: Predicate) -> Type:
    key, rest = path[0], path[1:]
    if type_.kind is Kind.RECORD and isinstance(key, str):
        if key in type_.fields or not type_.closed:
            before = type_.fields[key].value_type if key in type_.fields else type_.element
            if key not in type_.fields and not (before.nullable or before.members):
                return type_
            if (after := narrow(before, rest, predicate)) is before or after is NEVER:
                return NEVER if after is NEVER else type_
            return _with_field(type_, key, after)
    elif type_.kind is Kind.LIST and isinstance(key, int):
        positions = list(type_.positions or ())
        if not -len(positions) <= key < len(positions):
            return type_
        positions[key] = narrow(positions[key], rest, predicate)
        narrowed = replace(type_, positions=tuple(positions), base=type_.declared)
        return NEVER if positions[key] is NEVER else narrowed
    elif type_.kind is Kind.RECORD:
        return type_
    return type_ if predicate.accepts(None) else NEVER


def _with_field(record: Type, key: str, type_: Type) -> Type:
    field = record.fields.get(key) or Field(type_)
    default = UNSET if field.default is None else field.default
    fields = record.fields | {key: replace(field, type=type_, optional=False, default=default)}
    return replace(record, fields=fields, base=record.declared)

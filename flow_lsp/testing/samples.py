"""A plain value of a type, for an output that a test does not care about."""

from decimal import Decimal

from msgspec import UNSET

from flow_lsp.language.constants import Bounds, Duration, Value
from flow_lsp.language.decimals import exact
from flow_lsp.language.schema_keywords import broken_keyword
from flow_lsp.language.types import NUMBERS, Field, Kind, Type
from flow_lsp.runtime.api.values import Chunk, Instant, decimal, duration, instant

_SCALARS: dict[Kind, Value] = {
    Kind.BOOL: True,
    Kind.INTEGER: 1,
    Kind.NUMBER: 1.0,
    Kind.NUMERIC: 1,
    Kind.DECIMAL: Decimal("1.00"),
    Kind.DURATION: Duration(10**9),
    Kind.TIME: Instant(0),
    Kind.CHUNK: Chunk(),
    Kind.NULL: None,
}
_FORMATS = {
    "date": "1970-01-01",
    "date-time": "1970-01-01T00:00:00Z",
    "time": "00:00:00",
    "uuid": "00000000-0000-4000-8000-000000000000",
    **{f"uuid{n}": f"00000000-0000-{n}000-8000-000000000000" for n in (1, 3, 4, 5)},
    "uri": "https://example.com/",
    "email": "name@example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
}
_CONVERSIONS = {Kind.DECIMAL: decimal, Kind.DURATION: duration, Kind.TIME: instant}
"""A default or a bound is stated as JSON has it, and these kinds have no spelling of their own."""


def sample_of(type_: Type, name: str, outer: tuple[Type, ...] = ()) -> Value:
    """A sample value. A plain text is the name of its port or field, so that texts differ."""
    if choices := type_.constraints.one_of:
        return choices[0]
    if type_.members:
        return sample_of(type_.members[0], name, outer)
    if type_.positions is not None:
        return [sample_of(each, name, outer) for each in type_.positions]
    if type_.kind is Kind.RECORD:
        if type_.declared in outer:
            return None
        inner = (*outer, type_.declared)
        return {key: _field(field, key, inner) for key, field in type_.fields.items()}
    if type_.kind is Kind.LIST:
        item = type_.element
        return [] if item.declared in outer else _sized([sample_of(item, name, outer)], type_)
    if type_.kind in _SCALARS:
        value = _converted(_within(_SCALARS[type_.kind], type_.constraints.bounds), type_)
        return _meeting_keywords(value, type_) if type_.kind in NUMBERS else value
    if text := _FORMATS.get(type_.constraints.keywords.get("format", "")):
        return text
    return _sized(name.encode() if type_.kind is Kind.BYTES else name, type_)


def _field(field: Field, name: str, outer: tuple[Type, ...]) -> Value:
    if field.default is UNSET:
        return sample_of(field.type, name, outer)
    return _converted(field.default, field.type)


def _converted(value: Value, type_: Type) -> Value:
    convert = _CONVERSIONS.get(type_.kind)
    return convert(value) if convert and value is not None else value


def _within(value: Value, bounds: Bounds | None) -> Value:
    low, high = bounds or (None, None)
    if low is not None and _amount(value) < _amount(low):
        return low
    return high if high is not None and _amount(value) > _amount(high) else value


def _amount(value: Value) -> Value:
    return value.seconds if isinstance(value, Duration | Instant) else value


def _sized(value: Value, type_: Type) -> Value:
    size = int(_within(len(value), type_.constraints.bounds))
    return (value * size)[:size]


def _meeting_keywords(value: Value, type_: Type) -> Value:
    """A number that also keeps to the open ends of a range, and to `multipleOf`."""
    stated = type_.constraints
    if not broken_keyword(stated.keywords, value):
        return value
    low, high = stated.bounds or (None, None)
    low = stated.keywords.get("exclusiveMinimum", low)
    high = stated.keywords.get("exclusiveMaximum", high)
    step = exact(stated.keywords.get("multipleOf", 1))
    ends = [exact(end) for end in (low, high) if end is not None] or [exact(value)]
    near = [(end // step + offset) * step for end in ends for offset in (1, 0, -1)]
    for amount in (*near, sum(ends) / Decimal(len(ends))):
        each = type(value)(amount)
        if _within(each, stated.bounds) == each and not broken_keyword(stated.keywords, each):
            return each
    return value

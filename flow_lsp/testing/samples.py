"""A plain value of a type, for an output that a test does not care about."""

from decimal import Decimal

from msgspec import UNSET

from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.types import Field, Kind, Type
from flow_lsp.runtime.api.values import Chunk, Instant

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


def sample_of(type_: Type, name: str, outer: tuple[Type, ...] = ()) -> Value:
    """A sample value. A sample text is the name of its port or field, so that texts differ."""
    if type_.kind is Kind.LIST:
        return [] if type_.element in outer else [sample_of(type_.element, name, outer)]
    if type_.kind is Kind.RECORD:
        if type_ in outer:
            return None
        return {key: _field(field, key, (*outer, type_)) for key, field in type_.fields.items()}
    if type_.kind is Kind.BYTES:
        return name.encode()
    return type_.choices[0] if type_.choices else _SCALARS.get(type_.kind, name)


def _field(field: Field, name: str, outer: tuple[Type, ...]) -> Value:
    if field.default is not UNSET:
        return field.default
    if choices := field.type.constraints.one_of:
        return choices[0]
    value = sample_of(field.type, name, outer)
    if (bounds := field.type.constraints.bounds) is None:
        return value
    low, high = bounds
    size: Value = len(value) if isinstance(value, str | list) else value
    size = max(size, low) if low is not None else size
    size = min(size, high) if high is not None else size
    return (value * int(size))[: int(size)] if isinstance(value, str | list) else size

"""Flow's `==` as a key, for whatever looks for equal values among many."""

from collections.abc import Hashable
from decimal import Decimal

from flow_lsp.language.constants import Value
from flow_lsp.language.decimals import exact


def equality_key(value: Value) -> Hashable:
    """A key that two values share just when they are `==`. A host's values must be normalized."""
    if isinstance(value, list):
        return tuple(map(equality_key, value))
    if isinstance(value, dict):
        return frozenset((key, equality_key(item)) for key, item in value.items())
    if value != value:
        return object()
    if type(value) is Decimal and value != value.to_integral_value():
        # A float counts as its shortest text, so 0.1 equals the decimal 0.1.
        return float(value) if exact(float(value)) == value else value
    return value  # type: ignore[no-any-return]

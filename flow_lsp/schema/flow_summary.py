"""What the callers of a flow know of its body. `resolve/summaries.py` makes and applies it."""

from msgspec import Struct


class Missing(Struct, frozen=True):
    """Why an output of a flow may be missing: for a reason of its own, or if these inputs are."""

    reason: str
    inputs: tuple[str, ...]


class FlowSummary(Struct, frozen=True, omit_defaults=True):
    """What a flow's body implies for callers. Catalogues store it, so its names are sorted."""

    empty: dict[str, Missing] = {}
    """The outputs that may get no value."""
    null: dict[str, Missing] = {}
    unfilled: dict[str, tuple[str, ...]] = {}
    """The fields of each struct output that may be null although they have a default."""
    reduced: tuple[str, ...] = ()
    """The inputs whose end it waits for."""

"""What an operation does with null. The tables of functions, operators and stages state it."""

from enum import Enum, auto

from flow_lsp.language.types import NUMBERS, Kind


class OnNull(Enum):
    TAKES = auto()
    """Null is a value like any other."""
    PASSES = auto()
    """The result is null. A function with a parameter `else` gives that instead."""
    FAILS = auto()
    ITEM_FAILS = auto()
    """A list that is null does no harm, but a null item of it fails."""
    IS_FALSE = auto()
    SKIPS = auto()


CASTS_THAT_PASS_NULL = NUMBERS | {Kind.BOOL, Kind.DURATION, Kind.TIME}

"""The operators. A row says how one binds, what it takes and what type it gives."""

from collections.abc import Callable
from enum import Enum, IntEnum, auto

from msgspec import Struct

from flow_lsp.language import types
from flow_lsp.language.joining import join
from flow_lsp.language.nulls import OnNull
from flow_lsp.language.types import BOOL, Kind, Type


class Precedence(IntEnum):
    """From the loosest to the tightest."""

    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    SUM = auto()
    CAST = auto()


class Associativity(Enum):
    LEFT = auto()
    NONE = auto()
    """An infix operator that does not chain: `a < b < c` is an error."""
    PREFIX = auto()


class Operands(Enum):
    """What an operator takes. This chooses the rules that check its operands."""

    CONDITIONS = auto()
    EQUATABLE = auto()
    ORDERED = auto()
    ITEM_AND_CONTAINER = auto()
    SUMMANDS = auto()
    VALUE_AND_TYPE = auto()


_ON_NULL = {Operands.SUMMANDS: OnNull.FAILS, Operands.ORDERED: OnNull.IS_FALSE}


class OperatorRow(Struct, frozen=True):
    symbol: str
    precedence: Precedence
    associativity: Associativity
    operands: Operands
    result: Type | Callable[..., Type]
    """The result's type, or a function from the operands' types to it."""
    help: str

    @property
    def on_null(self) -> OnNull:
        """For `as` that depends on the type: see `CASTS_THAT_PASS_NULL`."""
        return _ON_NULL.get(self.operands, OnNull.TAKES)

    @property
    def signature(self) -> str:
        if self.operands is Operands.VALUE_AND_TYPE:
            return f"VALUE {self.symbol} TYPE"
        is_prefix = self.associativity is Associativity.PREFIX
        return f"{self.symbol} VALUE" if is_prefix else f"A {self.symbol} B"

    def result_type(self, *operands: Type) -> Type:
        return self.result if isinstance(self.result, Type) else self.result(*operands)


def _sum(left: Type, right: Type) -> Type:
    kinds = {left.kind, right.kind}
    for dominant in (types.UNKNOWN, types.TIME, types.DURATION, types.DECIMAL, types.NUMBER):
        if dominant.kind in kinds:
            return dominant
    return types.INTEGER if kinds <= {Kind.INTEGER, Kind.BOOL} else types.NUMERIC


def _difference(left: Type, right: Type) -> Type:
    return types.DURATION if left.kind is right.kind is Kind.TIME else _sum(left, right)


def _comparison(symbol: str, operands: Operands, help: str) -> OperatorRow:
    return OperatorRow(symbol, Precedence.COMPARISON, Associativity.NONE, operands, BOOL, help)


# fmt: off
OPERATORS = (
    OperatorRow("or", Precedence.OR, Associativity.LEFT, Operands.CONDITIONS, join,
                "`A` if it is true, otherwise `B`."),
    OperatorRow("and", Precedence.AND, Associativity.LEFT, Operands.CONDITIONS, join,
                "`B` if `A` is true, otherwise `A`."),
    OperatorRow("not", Precedence.NOT, Associativity.PREFIX, Operands.CONDITIONS, BOOL,
                "Whether the value is false, null, zero or empty."),
    _comparison("==", Operands.EQUATABLE, "Equal. Lists and objects compare deeply."),
    _comparison("!=", Operands.EQUATABLE, "Not equal."),
    _comparison("<", Operands.ORDERED, "Less than."),
    _comparison("<=", Operands.ORDERED, "Less than or equal."),
    _comparison(">", Operands.ORDERED, "Greater than."),
    _comparison(">=", Operands.ORDERED, "Greater than or equal."),
    _comparison("in", Operands.ITEM_AND_CONTAINER,
                "Whether `A` is an item of a list, a key of an object or a part of a text."),
    OperatorRow("+", Precedence.SUM, Associativity.LEFT, Operands.SUMMANDS, _sum,
                "Adds numbers, durations, or a duration to a time. It does not join texts."),
    OperatorRow("-", Precedence.SUM, Associativity.LEFT, Operands.SUMMANDS, _difference,
                "Subtracts numbers, durations and times. Two times give a duration."),
    OperatorRow("as", Precedence.CAST, Associativity.LEFT, Operands.VALUE_AND_TYPE,
                lambda value, target: target, "Converts a value, and validates a struct."),
)
# fmt: on

PREFIX = {row.symbol: row for row in OPERATORS if row.associativity is Associativity.PREFIX}
INFIX = {row.symbol: row for row in OPERATORS if row.associativity is not Associativity.PREFIX}


def infix_symbols(loosest: Precedence, tightest: Precedence) -> list[str]:
    """The infix operators of these precedences and of those between them."""
    return [symbol for symbol, row in INFIX.items() if loosest <= row.precedence <= tightest]


ARITHMETIC = infix_symbols(Precedence.SUM, Precedence(Precedence.CAST - 1))

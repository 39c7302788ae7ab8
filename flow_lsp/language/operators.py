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

    CONDITIONAL = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    MINUS = auto()
    CAST = auto()


class Associativity(Enum):
    LEFT = auto()
    NONE = auto()
    """An infix operator that does not chain: `a < b < c` is an error."""
    PREFIX = auto()
    RIGHT = auto()
    """Only for `A if C else B`, which has a node of its own."""


class Operands(Enum):
    """What an operator takes. This chooses the rules that check its operands."""

    CONDITIONS = auto()
    EQUATABLE = auto()
    ORDERED = auto()
    ITEM_AND_CONTAINER = auto()
    SUMMANDS = auto()
    FACTORS = auto()
    SIGNED = auto()
    VALUE_AND_TYPE = auto()
    ARMS = auto()


ARITHMETIC_OPERANDS = (Operands.SUMMANDS, Operands.FACTORS, Operands.SIGNED)
_ON_NULL = {**dict.fromkeys(ARITHMETIC_OPERANDS, OnNull.FAILS), Operands.ORDERED: OnNull.IS_FALSE}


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
        """What it does with a null operand. For `as`, see `CASTS_THAT_PASS_NULL`."""
        return _ON_NULL.get(self.operands, OnNull.TAKES)

    @property
    def signature(self) -> str:
        if self.operands is Operands.VALUE_AND_TYPE:
            return f"VALUE {self.symbol} TYPE"
        if self.operands is Operands.ARMS:
            return "A if CONDITION else B"
        if self.operands is Operands.SIGNED:
            return "-VALUE"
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


def _quotient(left: Type, right: Type) -> Type:
    if right.kind is Kind.DURATION:
        return types.NUMBER
    if left.kind is Kind.DURATION:
        return types.DURATION if right.kind in types.NUMBERS else types.UNKNOWN
    result = _sum(left, right)
    return types.NUMBER if result in (types.INTEGER, types.NUMERIC) else result


def signed(value: Type) -> Type:
    """The type of `-value` and of `abs(value)`."""
    return _sum(types.INTEGER, value)


def _comparison(symbol: str, operands: Operands, help: str) -> OperatorRow:
    return OperatorRow(symbol, Precedence.COMPARISON, Associativity.NONE, operands, BOOL, help)


# fmt: off
OPERATORS = (
    OperatorRow("if", Precedence.CONDITIONAL, Associativity.RIGHT, Operands.ARMS, join,
                "`A` if the condition is true, otherwise `B`. Only that one is evaluated."),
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
    OperatorRow("*", Precedence.PRODUCT, Associativity.LEFT, Operands.FACTORS, _sum,
                "Multiplies numbers, or a duration by a number."),
    OperatorRow("/", Precedence.PRODUCT, Associativity.LEFT, Operands.FACTORS, _quotient,
                "Divides. Two integers or two durations give a float, and a decimal a decimal."),
    OperatorRow("%", Precedence.PRODUCT, Associativity.LEFT, Operands.FACTORS, _sum,
                "The remainder of two numbers or two durations, with the sign of `B`."),
    OperatorRow("-", Precedence.MINUS, Associativity.PREFIX, Operands.SIGNED, signed,
                "A number or a duration with the opposite sign."),
    OperatorRow("as", Precedence.CAST, Associativity.LEFT, Operands.VALUE_AND_TYPE,
                lambda value, target: target, "Converts a value, and validates a struct."),
)
# fmt: on

PREFIX = {row.symbol: row for row in OPERATORS if row.associativity is Associativity.PREFIX}
INFIX = {
    row.symbol: row
    for row in OPERATORS
    if row.associativity in (Associativity.LEFT, Associativity.NONE)
}


def infix_symbols(loosest: Precedence, tightest: Precedence) -> list[str]:
    """The infix operators of these precedences and of those between them."""
    return [symbol for symbol, row in INFIX.items() if loosest <= row.precedence <= tightest]


MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
"""For each comparison, the one that means the same with its operands swapped."""

ARITHMETIC = infix_symbols(Precedence.SUM, Precedence(Precedence.CAST - 1))

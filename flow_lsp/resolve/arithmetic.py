"""The type of a chain of operators, and the operands that arithmetic cannot take."""

from enum import Enum, auto
from itertools import product

from flow_lsp.language import types
from flow_lsp.language.constants import Duration
from flow_lsp.language.joining import join_all
from flow_lsp.language.operators import ARITHMETIC_OPERANDS, INFIX, Operands, OperatorRow
from flow_lsp.language.readings import read_number
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph

_ZEROS = (0, Duration(0))


class Fault(Enum):
    TIME_ARITHMETIC = auto()
    CONTAINER = auto()
    CONCATENATION = auto()
    """Two strings are added, and both may read as numbers."""
    JOINED_WORDS = auto()
    NOT_A_NUMBER = auto()
    MEANINGLESS_PRODUCT = auto()
    """A product or quotient that has no meaning for times or durations."""
    DIVISION_BY_ZERO = auto()


def fold_types(operation: graph.Operation) -> tuple[Type, tuple[int, Fault, Type] | None]:
    """The type of a chain of operators; and its first fault's position, kind and left type."""
    left: graph.Term | None = operation.operands[0]
    total = operation.operands[0].type
    for position, operator in enumerate(operation.operators):
        row, right = INFIX[operator.text], operation.operands[position + 1]
        if row.operands in ARITHMETIC_OPERANDS and (
            fault := _fault(row.symbol, total, left, right)
        ):
            return types.UNKNOWN, (position, fault, total)
        total, left = _result(row, total, right.type), None
    return total, None


def _result(row: OperatorRow, left: Type, right: Type) -> Type:
    """A time or a duration in a union makes the result depend on the member."""
    if (left.members or right.members) and row.operands in ARITHMETIC_OPERANDS:
        pairs = list(product(left.members or (left,), right.members or (right,)))
        if any(each.kind in (Kind.TIME, Kind.DURATION) for pair in pairs for each in pair):
            return join_all(row.result_type(*pair) for pair in pairs)
    if row.symbol in ("+", "-") and Kind.STRING in (left.kind, right.kind):
        meant = row.result_type(_as_meant(left), _as_meant(right))
        if meant.kind in (Kind.TIME, Kind.DURATION):
            return meant
    return row.result_type(left, right)


def _as_meant(operand: Type) -> Type:
    """A date's text in a sum has a finding of its own, so what follows takes it for a time."""
    is_date = operand.kind is Kind.STRING and operand.constraints.keywords.get("format") == "date"
    return types.TIME if is_date else operand


def _fault(operator: str, total: Type, left: graph.Term | None, right: graph.Term) -> Fault | None:
    a, b = total.kind, right.type.kind
    if INFIX[operator].operands is Operands.FACTORS:
        if _is_meaningless(operator, a, b):
            return Fault.MEANINGLESS_PRODUCT
        if operator != "*" and isinstance(right, graph.Constant) and right.value in _ZEROS:
            return Fault.DIVISION_BY_ZERO
    elif b is Kind.TIME and a is not Kind.UNKNOWN and (a is Kind.TIME) == (operator == "+"):
        return Fault.TIME_ARITHMETIC
    if a in types.CONTAINERS or b in types.CONTAINERS:
        return Fault.CONTAINER
    if operator == "+" and left and _starts_as_string(left) and _starts_as_string(right):
        return Fault.JOINED_WORDS if _is_word(left) or _is_word(right) else Fault.CONCATENATION
    if (b in types.NUMBERS and _is_word(left)) or (a in types.NUMBERS and _is_word(right)):
        return Fault.NOT_A_NUMBER
    return None


def _is_meaningless(operator: str, left: Kind, right: Kind) -> bool:
    if Kind.TIME in (left, right):
        return True
    if operator == "*":
        return left is right is Kind.DURATION
    if right is Kind.DURATION:
        return left in types.NUMBERS
    return operator == "%" and left is Kind.DURATION and right in types.NUMBERS


def _starts_as_string(term: graph.Term) -> bool:
    """Whether a term is a string. A carried variable has the type of its initial value here."""
    if isinstance(term, graph.Read) and isinstance(term.stream, graph.StreamRef):
        target = term.stream.target
        if isinstance(target, graph.Variable) and target.initial:
            return isinstance(target.initial.value, str)
    return term.type.kind is Kind.STRING


def _is_word(term: graph.Term | None) -> bool:
    if not isinstance(term, graph.Constant) or not isinstance(term.value, str):
        return False
    return read_number(term.value) is None

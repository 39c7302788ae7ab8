"""What `+` and `-` give, and when they hardly mean what they say."""

from enum import Enum, auto

from flow_lsp.language import types
from flow_lsp.language.readings import read_number
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph

_WHOLE = (Kind.INTEGER, Kind.BOOL)


class Fault(Enum):
    INSTANTS = auto()
    CONTAINER = auto()
    CONCATENATION = auto()
    NOT_A_NUMBER = auto()


def sum_type(operator: str, left: Type, right: Type) -> Type:
    kinds = left.kind, right.kind
    if Kind.UNKNOWN in kinds:
        return types.UNKNOWN
    if Kind.TIME in kinds:
        return types.DURATION if kinds == (Kind.TIME, Kind.TIME) and operator == "-" else types.TIME
    if Kind.DURATION in kinds:
        return types.DURATION
    if Kind.NUMBER in kinds:
        return types.NUMBER
    return types.INTEGER if left.kind in _WHOLE and right.kind in _WHOLE else types.NUMERIC


def fold_sum(operation: graph.Operation) -> tuple[Type, tuple[int, Fault, Type] | None]:
    """The type of a chain of `+` and `-`; and its first fault's position, kind and left type."""
    left: graph.Term | None = operation.operands[0]
    total = operation.operands[0].type
    for position, operator in enumerate(operation.operators):
        right = operation.operands[position + 1]
        if fault := _fault(operator.text, total, left, right):
            return types.UNKNOWN, (position, fault, total)
        total, left = sum_type(operator.text, total, right.type), None
    return total, None


def _fault(operator: str, total: Type, left: graph.Term | None, right: graph.Term) -> Fault | None:
    a, b = total.kind, right.type.kind
    if b is Kind.TIME and a is not Kind.UNKNOWN and (a is Kind.TIME) == (operator == "+"):
        return Fault.INSTANTS
    if a in types.CONTAINERS or b in types.CONTAINERS:
        return Fault.CONTAINER
    if operator == "+" and left and _starts_as_string(left) and _starts_as_string(right):
        return Fault.CONCATENATION
    if (b in types.NUMBERS and _is_word(left)) or (a in types.NUMBERS and _is_word(right)):
        return Fault.NOT_A_NUMBER
    return None


def _starts_as_string(term: graph.Term) -> bool:
    """A carried variable counts as its start, since the sum is what would make it a number."""
    if isinstance(term, graph.Read) and isinstance(term.stream, graph.StreamRef):
        target = term.stream.target
        if isinstance(target, graph.Variable) and target.initial:
            return isinstance(target.initial.value, str)
    return term.type.kind is Kind.STRING


def _is_word(term: graph.Term | None) -> bool:
    if not isinstance(term, graph.Constant) or not isinstance(term.value, str):
        return False
    return read_number(term.value) is None

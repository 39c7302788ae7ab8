"""Whether a constant suits a field, as its default or in a literal."""

from collections.abc import Iterator
from contextlib import suppress

from flow_lsp.base.diagnostic import Finding, replacement
from flow_lsp.base.span import Span
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.constants import Duration, Value, string_literal
from flow_lsp.language.constraints import MatchingTimeout, broken_constraint, regex_problem
from flow_lsp.language.readings import read_duration
from flow_lsp.language.types import Field, Kind, Type

_CONSTANTS: dict[type, tuple[str, set[Kind]]] = {
    bool: ("a bool", {Kind.BOOL}),
    int: ("an integer", {Kind.INTEGER, Kind.NUMBER, Kind.DURATION, Kind.TIME}),
    float: ("a number with a dot", {Kind.NUMBER, Kind.DURATION, Kind.TIME}),
    str: ("a string", {Kind.STRING, Kind.BYTES, Kind.DURATION, Kind.TIME}),
    Duration: ("a duration", {Kind.DURATION}),
    list: ("a list", {Kind.LIST}),
    dict: ("an object", {Kind.RECORD}),
}
"""What each class of constant is called, and the kinds of field that it converts to."""


def constant_fits(value: Value, type_: Type) -> bool:
    unchecked = type_.kind in (Kind.UNKNOWN, Kind.CHUNK) or type_.name or type_.tag
    return value is None or bool(unchecked) or type_.kind in _CONSTANTS[type(value)][1]


def constant_name(value: Value) -> str:
    return _CONSTANTS[type(value)][0]


def constraint_finding(at: Span, name: str, field: Field, value: Value) -> Iterator[Finding]:
    """The constraint that a constant breaks. A constant of the wrong type is reported elsewhere."""
    if value is None or not constant_fits(value, field.type) or _is_unsound(field):
        return
    converted = _converted(value, field)
    # An expression that is too slow to try here has the same time limit in a run.
    with suppress(MatchingTimeout):
        if converted is not None and (reason := broken_constraint(field, converted)):
            choices = (choice for choice in field.one_of or () if isinstance(choice, str))
            meant = nearest(value, choices) if isinstance(value, str) else None
            hint = f"did you mean {quoted(string_literal(meant))}?" if meant else ""
            fixes = (replacement(at, string_literal(meant)),) if meant else ()
            yield Finding(at, f"{quoted(name)} {reason}", hint, fixes=fixes)


def _is_unsound(field: Field) -> bool:
    """Whether a constraint is itself a mistake, which is then the one to report."""
    if field.matching and regex_problem(field.matching):
        return True
    if field.one_of and not all(constant_fits(choice, field.type) for choice in field.one_of):
        return True
    return bool(field.bounds and field.bounds.is_empty)


def _converted(value: Value, field: Field) -> Value:
    """The value that the constraints will see, or None if only a run can tell."""
    kind = field.type.kind
    if kind is Kind.TIME or (kind is Kind.DURATION and field.one_of):
        return None
    if isinstance(value, str) and kind is Kind.DURATION:
        return read_duration(value)
    if isinstance(value, str) and kind is Kind.BYTES:
        return None if field.one_of else value.encode()
    return value

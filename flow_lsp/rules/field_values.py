"""Whether a constant suits a field, as its default or in a literal."""

from collections.abc import Iterator
from contextlib import suppress

from flow_lsp.base.diagnostic import Finding, Severity, replacement
from flow_lsp.base.span import Span
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.constants import Duration, Value, string_literal
from flow_lsp.language.constraints import MatchingTimeout, broken_constraint, regex_problem
from flow_lsp.language.decimals import read_decimal
from flow_lsp.language.readings import read_duration
from flow_lsp.language.schema_keywords import broken_keyword
from flow_lsp.language.types import NUMBERS, Kind, Type

_CONSTANTS: dict[type, tuple[str, set[Kind]]] = {
    bool: ("a bool", {Kind.BOOL}),
    int: ("an integer", {Kind.INTEGER, Kind.NUMBER, Kind.DECIMAL, Kind.DURATION, Kind.TIME}),
    float: ("a number with a dot", {Kind.NUMBER, Kind.DECIMAL, Kind.DURATION, Kind.TIME}),
    str: ("a string", {Kind.STRING, Kind.BYTES, Kind.DURATION, Kind.TIME}),
    Duration: ("a duration", {Kind.DURATION}),
    list: ("a list", {Kind.LIST}),
    dict: ("an object", {Kind.RECORD}),
}
"""What each class of constant is called, and the kinds of field that it converts to."""


def constant_fits(value: Value, type_: Type) -> bool:
    unchecked = type_.kind in (Kind.UNKNOWN, Kind.CHUNK) or type_.name or type_.tag
    if isinstance(value, str) and type_.kind is Kind.DECIMAL:
        return read_decimal(value) is not None
    return value is None or bool(unchecked) or type_.kind in _CONSTANTS[type(value)][1]


def constant_name(value: Value) -> str:
    return _CONSTANTS[type(value)][0]


def constraint_finding(
    at: Span, name: str, type_: Type, value: Value, is_enforced: bool = True
) -> Iterator[Finding]:
    """A finding if a constant breaks a constraint of its type.

    Without `is_enforced`, breaking a keyword that only JSON Schema has is a warning.
    """
    if reason := broken_by(type_, value):
        meant = _meant(type_, value)
        hint = f"did you mean {quoted(meant)}?" if meant else ""
        fixes = (replacement(at, meant),) if meant else ()
        is_certain = is_enforced or not broken_keyword(type_.constraints.keywords, value)
        severity = None if is_certain else Severity.WARNING
        yield Finding(at, f"{quoted(name)} {reason}", hint, fixes=fixes, severity=severity)


def broken_by(type_: Type, value: Value) -> str | None:
    """Why a type's constraints refuse a constant. Another rule reports one of the wrong kind."""
    if value is None or not constant_fits(value, type_) or _is_unsound(type_):
        return None
    if (converted := _converted(value, type_.kind)) is None:
        return None
    stated = type_.constraints
    # An expression that is too slow to try here has the same time limit in a run.
    with suppress(MatchingTimeout):
        return broken_constraint(stated, converted) or broken_keyword(stated.keywords, converted)
    return None


def _meant(type_: Type, value: Value) -> str | None:
    """The nearest choice, or the end of the range that a number is past."""
    if isinstance(value, str):
        meant = nearest(value, type_.choices)
        return meant and string_literal(meant)
    bounds = type_.constraints.bounds
    if bounds is None or type_.kind not in NUMBERS or type(value) not in (int, float):
        return None
    low, high = (end if isinstance(end, int | float) else value for end in bounds)
    return str(low) if value < low else str(high) if value > high else None


def _is_unsound(type_: Type) -> bool:
    """Whether a constraint is itself a mistake, which is then the one to report."""
    constraints = type_.constraints
    if constraints.matching and regex_problem(constraints.matching):
        return True
    if not all(constant_fits(choice, type_) for choice in constraints.one_of):
        return True
    return bool(constraints.bounds and constraints.bounds.is_empty)


def _converted(value: Value, kind: Kind) -> Value:
    """The value that the constraints will see, or None if only a run can tell."""
    if kind is Kind.TIME or (kind is Kind.DURATION and isinstance(value, int | float)):
        return None
    if isinstance(value, str) and kind is Kind.DURATION:
        return read_duration(value)
    if kind is Kind.DECIMAL:
        return read_decimal(str(value))
    return value.encode() if isinstance(value, str) and kind is Kind.BYTES else value

"""The terms that constants, operators, functions and casts make."""

from __future__ import annotations

from flow_lsp.base.span import Span
from flow_lsp.language.constants import Value
from flow_lsp.language.functions import FunctionRow
from flow_lsp.language.types import UNKNOWN, Type
from flow_lsp.resolve.graph.core import (
    Access,
    Root,
    Stage,
    Term,
)
from flow_lsp.schema.flow_summary import FlowSummary
from flow_lsp.schema.signature import PortSignature, Signature
from flow_lsp.syntax.nodes import Name


class Constant(Term):
    value: Value


class Current(Term):
    """`it`."""

    stage: Stage


class Part(Term):
    whole: Term
    path: list[Access]


class Application(Term):
    name: Name
    row: FunctionRow
    arguments: list[Term]
    in_stage: bool = False


class ActionUse(Term):
    """An action used as a function. Its signature is None in a provisional environment."""

    action: Name
    signature: Signature | None
    arguments: list[Term]
    names: tuple[Name | None, ...]
    """Empty if no argument is named."""
    ports: list[PortSignature | None]
    """The input of each argument, where that is known."""
    root: Root
    stage: Stage
    """The stage whose `retry` and `timeout` apply."""
    summary: FlowSummary | None = None

    @property
    def passed(self) -> list[tuple[Term, PortSignature]]:
        return [(term, port) for term, port in zip(self.arguments, self.ports, strict=True) if port]


class Conditional(Term):
    """It has one more arm than it has conditions."""

    arms: list[Term]
    conditions: list[Term]


class Minus(Term):
    operand: Term
    times: int


class Operation(Term):
    """A chain of infix operators of one precedence."""

    operands: list[Term]
    operators: list[Name]


class Negation(Term):
    operand: Term
    times: int


class Spread(Term):
    operand: Term


class ListOf(Term):
    items: list[Term]


class ObjectOf(Term):
    entries: list[tuple[Name | None, Term]]
    """Keys and values. A `Spread` has no key."""


class CastTo(Span):
    """One cast, at its `as`, or at the type's name in `T{...}`."""

    target: Type
    media_type: str | None = None
    operand: Type = UNKNOWN


class Conversion(Term):
    operand: Term
    casts: list[CastTo]

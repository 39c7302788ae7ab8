"""Finds `it` in an expression, outside the stages that give it another meaning."""

from collections.abc import Iterable

from flow_lsp.base.span import Span
from flow_lsp.language.stages import Takes
from flow_lsp.syntax import nodes


def uses_it(expression: Span) -> bool:
    pending = [expression]
    while pending:
        if isinstance(part := pending.pop(), nodes.It):
            return True
        pending += filter(None, _parts(part))
    return False


def _parts(part: Span) -> Iterable[Span | None]:
    match part:
        case nodes.Pipeline():
            return [part.source, *part.stages]
        case nodes.Stage():
            sources = part.values if part.row and part.row.takes is Takes.SOURCE else ()
            return [part.amount, *sources]
        case nodes.Path():
            return [part.base, *part.steps]
        case nodes.Index():
            return [part.key]
        case nodes.Spread() | nodes.Pair() | nodes.Cast():
            return [part.value]
        case nodes.Not() | nodes.Minus():
            return [part.operand]
        case nodes.ListLiteral() | nodes.ObjectLiteral():
            return part.items
        case nodes.FunctionCall():
            return part.arguments
        case nodes.Combination():
            return part.sources
        case nodes.Operation():
            return part.operands
        case nodes.Conditional():
            return [*part.arms, *part.conditions]
    return ()

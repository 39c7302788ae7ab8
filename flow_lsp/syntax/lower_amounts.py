"""Lowers counts and durations, each a literal or a value, and `retry`, which has both."""

from tree_sitter import Node

from flow_lsp.base.advice import Advice
from flow_lsp.base.diagnostic import Finding
from flow_lsp.language.constants import Duration
from flow_lsp.syntax import nodes
from flow_lsp.syntax.lower_expressions import expression
from flow_lsp.syntax.lowering import Lowering
from flow_lsp.syntax.mistakes import UNEXPECTED


def amount(cx: Lowering, node: Node) -> nodes.Expression:
    written = expression(cx, node)
    if isinstance(written, nodes.Literal) and node.type == "group":
        written.is_expression = True
    return written


def count(cx: Lowering, node: Node) -> nodes.Expression:
    written = amount(cx, node)
    if nodes.is_bare_literal(written) and type(written.value) not in (int, float):
        return _refused(cx, written, "a number")
    return written


def duration(cx: Lowering, node: Node) -> nodes.Expression:
    written = amount(cx, node)
    if not nodes.is_bare_literal(written) or isinstance(written.value, Duration):
        return written
    is_number = type(written.value) in (int, float)
    hint = Advice(f"give it a unit, as in `{written.value}s`").respelling(r"@([\d.]+)", r"\1s")
    return _refused(cx, written, "a duration", hint if is_number else "")


def _refused(
    cx: Lowering, written: nodes.Literal, wanted: str, hint: str | Advice = ""
) -> nodes.Missing:
    cx.expected(wanted, written.start, hint)
    return nodes.Missing(written.start, written.end)


def retry(cx: Lowering, node: Node) -> nodes.Retry:
    at, (times, *clauses) = cx.span(node), cx.parts(node)
    lowered = nodes.Retry(at.start, at.end, count(cx, times))
    for clause in clauses:
        parts = cx.parts(clause)
        if clause.type == "codes":
            lowered.codes += tuple(map(cx.name, parts))
        elif lowered.backoff is None:
            lowered.backoff = duration(cx, parts[0])
        else:
            report_repeated(cx, clause)
    return lowered


def report_repeated(cx: Lowering, node: Node) -> None:
    finding = Finding(cx.first_token(node), f"`{node.type}` is given twice", "remove one")
    cx.report(UNEXPECTED, finding)

"""Resolves `wait first of` and `wait all of`, and the winner that the first of them gives."""

from flow_lsp.base.advice import Advice
from flow_lsp.base.diagnostic import Finding, Severity
from flow_lsp.base.span import Span
from flow_lsp.resolve import graph, references
from flow_lsp.resolve.scope import Scope
from flow_lsp.syntax import nodes


def wait_for_several(cx: Scope, written: nodes.Several, wait: graph.Wait) -> None:
    subjects = (references.awaited(cx, subject) for subject in written.subjects)
    wait.subjects = [subject for subject in subjects if subject]
    wait.several, wait.first = True, written.first
    if len(written.subjects) == 1:
        kind = "first" if written.first else "all"
        finding = Finding(
            cx.flow.token_at(written.start),
            f"`wait {kind} of` has only one subject",
            Advice("add the others, or write a plain `wait`").respelling("(?:first|all) +of +", ""),
            severity=Severity.WARNING,
        )
        cx.report("flow.form.wait-of-one", finding)


def report_no_winner(cx: Scope, at: Span) -> None:
    finding = Finding(at, "`wait all of` has no value", "only `wait first of` has a winner")
    cx.report("flow.form.wait-all-has-no-value", finding)


def as_source(cx: Scope, written: nodes.Several) -> graph.Stream:
    """Resolve a race inside a pipeline. It becomes a step, as a `wait` statement does."""
    wait = graph.Wait(written.start, written.end, body=cx.body)
    wait_for_several(cx, written, wait)
    cx.add_step(wait)
    if not written.first:
        report_no_winner(cx, cx.flow.token_at(written.start))
        return graph.Stream(written.start, written.end)
    return winner(cx, wait)


def winner(cx: Scope, wait: graph.Wait) -> graph.Stream:
    keyword = cx.flow.keyword_of(wait)
    stream = graph.Winner(keyword.start, keyword.end, wait, single=True)
    return references.mention(cx, keyword, keyword.end, stream)

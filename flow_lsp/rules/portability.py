"""What we accept and A11 0.7.9 rejects, for a project with `target = "a11"`."""

from codecs import BOM_UTF8
from collections.abc import Iterator

from tree_sitter import Node

from flow_lsp.base.diagnostic import Diagnostic, Finding, Severity
from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.lines import starts_its_line
from flow_lsp.base.span import Span
from flow_lsp.language.types import DECIMAL
from flow_lsp.resolve.checked import Flow, Program, Record
from flow_lsp.rules.registry import reported
from flow_lsp.syntax.document import Document
from flow_lsp.syntax.grammar import parse_tree

CODE = "flow.target.a11"
reported(
    CODE,
    Severity.WARNING,
    """A11 0.7.9 would reject this.

    It is reported only with the setting `target = "a11"`, for teams that run their flows on both.

    Example:
          flow double {
            in  n:     integer required
            out twice: integer
        -   n * 2 -> twice
        +   n + n -> twice
          }
    """,
)

_Construct = tuple[Span, str, str]
"""Where it is, what it is, and what to do for A11."""

_IN_AN_ACTION = "do it in an action"
_BY_NODE = {
    "conditional": ("`A if CONDITION else B`", "use an `if` statement"),
    "minus": ("a minus sign before a value", "write `0 - VALUE`"),
    "retry": ("`retry`", "use `repeat` around a `try` call"),
    "within": ("`within`", "remove it"),
    "skip": ("`skip` without a count", "write `STREAM -> _`"),
}
_BY_NODE_AND_PARENT = {
    ("default", "port"): ("a default of an input", "read it as `default(NAME, VALUE)`"),
    ("timeout", "stage"): ("`timeout` after a stage", "make the call in a `for`"),
}
_ONE_UNIT = lazy_regex(rb"-?[0-9.]+(?:ns|us|ms|s|m|h)")


def rejected_by_a11(document: Document, program: Program) -> Iterator[Diagnostic]:
    found = list(_in_syntax(document.source))
    for offset, checked in program.declarations:
        for at, what, hint in _in_graph(checked, program):
            found.append((Span(offset + at.start, offset + at.end), what, hint))
    for at, what, hint in found:
        yield Finding(at, f"A11 does not accept {what}", hint).coded(CODE, Severity.WARNING)


def _in_syntax(source: bytes) -> Iterator[_Construct]:
    if source.startswith(BOM_UTF8):
        yield Span(0, len(BOM_UTF8)), "a byte order mark", "save the file without one"
    pending = [(parse_tree(source).root_node, "")]
    while pending:
        node, parent = pending.pop()
        if construct := _construct(source, node, parent):
            yield Span(*node.byte_range), *construct
        pending += ((child, node.type) for child in node.children)


def _construct(source: bytes, node: Node, parent: str) -> tuple[str, str] | None:
    kind, (start, end) = node.type, node.byte_range
    if node.is_named and (found := _BY_NODE.get(kind) or _BY_NODE_AND_PARENT.get((kind, parent))):
        return found
    if kind == "operator" and source[start:end] in (b"*", b"/", b"%"):
        return f"`{source[start:end].decode()}`", _IN_AN_ACTION
    if kind == "duration" and not _ONE_UNIT.fullmatch(source, start, end):
        return "days, or a duration of several units", "use one unit, as in `90s` or `48h`"
    is_upper_else = kind == parent == "else" or (kind, parent) == ("else", "else_if")
    if is_upper_else and source[start:end] == b"ELSE" and starts_its_line(source, start):
        return "`ELSE` at the start of a line", "write `else`"
    return None


def _in_graph(checked: Flow | Record, program: Program) -> Iterator[_Construct]:
    for use in checked.type_uses:
        if use.type is DECIMAL:
            yield use, "`decimal`", "use `number`, or keep the amount as a string"
        elif use.type.is_struct and use.name not in program.records:
            yield use, "a struct of another file", "declare it in this file too"
    if isinstance(checked, Record):
        return
    for amount in checked.amounts:
        before = checked.syntax.text[max(0, amount.start - 80) : amount.start]
        if amount.computed or before.rstrip().endswith(b"("):
            yield amount, f"a value after `{amount.word}`", "write a bare literal"
    for call in checked.applications:
        if call.row.yields_to_actions:
            yield call.name, f"the function `{call.row.name}`", _IN_AN_ACTION
    for action in checked.action_uses:
        yield action.action, "an action as a function", "call it with `run`, in a `for`"
    for stage in checked.stages:
        if stage.row and stage.row.name != stage.row.word:
            yield stage.name, f"`{stage.row.name}`", _IN_AN_ACTION
        for inner in stage.inner_pipelines:
            yield inner, "a pipeline that starts from `it`", "use a `for`"

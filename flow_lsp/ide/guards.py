"""The fix that tests a value first: an `if` around its statement, or a `where` before its stage."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.lines import indentation, starts_its_line
from flow_lsp.base.span import holds
from flow_lsp.ide.text_edits import INDENT, past_comment, stages_after
from flow_lsp.ide.trees import span_of, statement_in
from flow_lsp.resolve.checked import Flow

_UNGUARDABLE = ("port", "header", "until", "carry", "advance")


def guards(text: bytes, path: list[Node], base: int, flow: Flow, condition: str) -> Iterator[Fix]:
    if (statement := statement_in(path)) is None:
        return
    if re.search(r"(?<![\w$.-])it(?![\w$-])", condition):
        stage = next((node for node in path if node.type == "stage"), None)
        if stage and stage.prev_named_sibling:
            edit = stages_after(text, stage.prev_named_sibling, f"| where {condition}")
            yield Fix(f"Add `| where {condition}`", (edit,))
        return
    can_wrap = starts_its_line(text, statement.start_byte) and statement.type not in _UNGUARDABLE
    if can_wrap and (last := _last_dependent(statement, base, flow)):
        start, end = statement.start_byte, past_comment(text, last.end_byte)
        margin = indentation(text, start)
        step = "\t" if margin.startswith("\t") else INDENT
        body = re.sub(r"\n(?=[^\r\n])", f"\n{step}", text[start:end].decode())
        new = f"if {condition} {{\n{margin}{step}{body}\n{margin}}}"
        yield Fix(f"Guard it with `if {condition}`", (Edit(start, end, new),))


def _last_dependent(statement: Node, base: int, flow: Flow) -> Node | None:
    """The last statement that the guard must cover: a name is visible only inside its block.

    None if an unrelated statement stands between those that use the guarded names.
    """
    uses: list[int] = []
    node: Node | None = statement
    while node:
        span = span_of(node, base)
        if node != statement and node.type != "comment" and not any(at < span.end for at in uses):
            return None
        uses += (use.start for each in flow.symbols if holds(span, each) for use in each.uses)
        if not (uses := [at for at in uses if at >= span.end]):
            return node
        node = node.next_named_sibling
    return None

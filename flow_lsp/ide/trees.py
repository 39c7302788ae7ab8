"""Finding one's way in the concrete tree, without recursion."""

from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from flow_lsp.base.span import Span
from flow_lsp.language.stages import AMOUNTS, STAGES, StageRow
from flow_lsp.language.words import keyword_form


def path_to(root: Node, start: int, end: int) -> list[Node]:
    """The nodes that hold a range, from the smallest to the root."""
    target = root.descendant_for_byte_range(start, end) or root
    path = [root]
    while path[-1] != target and (child := path[-1].child_with_descendant(target)):
        path.append(child)
    return path[::-1]


def descendants(node: Node) -> Iterator[Node]:
    """A node and all below it, in the order of the text."""
    cursor = node.walk()
    while cursor.node is not None:
        yield cursor.node
        if not cursor.goto_first_child():
            while not cursor.goto_next_sibling():
                if not cursor.goto_parent():
                    return


def text_of(node: Node) -> str:
    return (node.text or b"").decode()


def has_child(node: Node, kind: str) -> bool:
    return any(child.type == kind for child in node.named_children)


def stage_row(stage: Node) -> StageRow | None:
    name = stage.child_by_field_name("name")
    word = keyword_form(text_of(name)) if name else ""
    return (STAGES.get(f"{word} by") if has_child(stage, "by") else None) or STAGES.get(word)


def is_amount(path: list[Node]) -> bool:
    """Whether the first node is the count or duration of the second."""
    if path[1].type == "stage":
        row = stage_row(path[1])
        return row is not None and row.takes in AMOUNTS
    return path[1].type in ("timeout", "retry", "backoff", "within", "parallel", "max")


def statement_in(path: list[Node]) -> Node | None:
    """The innermost statement, member or declaration on a path to the root."""
    return next((node for node, up in pairwise(path) if up.type in ("block", "source_file")), None)


def span_of(node: Node, base: int) -> Span:
    """A node's place in the declaration that starts at `base`."""
    return Span(node.start_byte - base, node.end_byte - base)

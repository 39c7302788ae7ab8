"""Edits that remove or extend a part of the concrete tree, and keep the layout around it."""

from itertools import pairwise

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.lines import indentation, line_end, line_start, starts_its_line


def statement_in(path: list[Node]) -> Node | None:
    """The innermost statement, member or declaration on a path to the root."""
    return next((node for node, up in pairwise(path) if up.type in ("block", "source_file")), None)


def removal(text: bytes, node: Node) -> Edit:
    """With its lines, if nothing else is on them."""
    return _removal(text, node.start_byte, node.end_byte)


def _removal(text: bytes, start: int, end: int) -> Edit:
    rest = text[end : line_end(text, end)]
    if starts_its_line(text, start) and not rest.strip():
        return Edit(line_start(text, start), text.find(b"\n", end) + 1 or len(text), "")
    return Edit(start, end + len(rest) - len(rest.lstrip(b" \t")), "")


def item_removal(text: bytes, node: Node) -> Edit:
    """Of one item of a list, with one of the commas beside it."""
    before, after = node.prev_sibling, node.next_sibling
    if after and after.type == ",":
        return _removal(text, node.start_byte, after.end_byte)
    if before and before.type == ",":
        return Edit(before.start_byte, node.end_byte, "")
    return removal(text, node)


def stages_after(text: bytes, node: Node, stages: str) -> Edit:
    """On a line of their own, if the stage that ends the node has one."""
    last = node.named_children[-1] if node.type == "pipeline" else node
    is_tall = last.type == "stage" and starts_its_line(text, last.start_byte)
    gap = f"\n{indentation(text, last.start_byte)}" if is_tall else " "
    return Edit(node.end_byte, node.end_byte, gap + stages)

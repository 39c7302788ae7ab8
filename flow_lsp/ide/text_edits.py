"""What fixes and refactorings share: edits that keep the layout around them, and new names."""

from collections.abc import Callable
from itertools import chain, count, filterfalse

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.lines import indentation, line_end, line_start, starts_its_line
from flow_lsp.syntax.tokens import next_token

INDENT = "  "


def removal(text: bytes, node: Node) -> Edit:
    """The edit that removes a node, with its lines if nothing else is on them."""
    return _removal(text, node.start_byte, node.end_byte)


def _removal(text: bytes, start: int, end: int) -> Edit:
    rest = text[end : line_end(text, end)]
    if starts_its_line(text, start) and not rest.strip():
        return Edit(line_start(text, start), text.find(b"\n", end) + 1 or len(text), "")
    return Edit(start, end + len(rest) - len(rest.lstrip(b" \t")), "")


def item_removal(text: bytes, node: Node) -> Edit:
    """The edit that removes one item of a list, with one of the commas beside it."""
    before, after = node.prev_sibling, node.next_sibling
    if after and after.type == ",":
        return _removal(text, node.start_byte, after.end_byte)
    if before and before.type == ",":
        return Edit(before.start_byte, node.end_byte, "")
    return removal(text, node)


def stages_after(text: bytes, node: Node, stages: str) -> Edit:
    """The edit that adds stages after a node, on a new line if its last stage has its own."""
    last = node.named_children[-1] if node.type == "pipeline" else node
    is_tall = last.type == "stage" and starts_its_line(text, last.start_byte)
    gap = f"\n{indentation(text, last.start_byte)}" if is_tall else " "
    return Edit(node.end_byte, node.end_byte, gap + stages)


def past_comment(text: bytes, end: int) -> int:
    """Where a new line can go after something that ends here."""
    following = next_token(text, end)
    return end if following.start < following.end else line_end(text, end)


def trimmed(text: bytes, start: int, end: int) -> tuple[int, int]:
    """A selection without the white space at its ends."""
    selected = text[start:end]
    return end - len(selected.lstrip()), start + len(selected.rstrip())


def free_name(stem: str, is_taken: Callable[[str], object]) -> str:
    """The first of `stem`, `stem2`, `stem3` and so on that is not taken."""
    return next(filterfalse(is_taken, chain([stem], (f"{stem}{number}" for number in count(2)))))

"""Flattens a concrete tree into its tokens, each with the part that it plays."""

from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Tree


class Token(Struct, gc=False):
    text: bytes
    kind: str
    parent: str
    opens: tuple[str, ...]
    """The kinds of the nodes that start with it, the outermost first."""
    outer: str
    """The kind of the innermost enclosing node that starts before this token."""
    depth: int
    breaks: int
    """The line breaks between it and the token before."""

    @property
    def is_comment(self) -> bool:
        return self.kind == "comment"

    @property
    def starts_statement(self) -> bool:
        """Whether it is the first token of a declaration, member or statement."""
        return bool(self.opens) and self.outer in ("source_file", "block")

    @property
    def opens_block(self) -> bool:
        return self.kind == "{" and self.parent == "block"

    @property
    def closes_block(self) -> bool:
        return self.kind == "}" and self.parent == "block"

    def means_the_same(self, other: "Token") -> bool:
        """Whether it is spelt alike and has the same place in its tree, as far as that matters."""
        if self.text != other.text or self.kind != other.kind:
            return False
        return self.is_comment or (self.opens, self.depth) == (other.opens, other.depth)


def tokens_of(source: bytes, tree: Tree) -> Iterator[Token]:
    """The tokens and comments in order. A cursor, unlike recursion, takes a chain of any length."""
    cursor = tree.walk()
    ancestors: list[str] = []
    opened = 1  # Of the ancestors, those from this index on have had no token yet.
    previous_end = 0
    while node := cursor.node:
        if cursor.goto_first_child():
            ancestors.append(node.type)
            continue
        start, end = node.byte_range
        breaks = source.count(b"\n", previous_end, start)
        kind, text, depth = node.type, source[start:end], len(ancestors)
        if kind == "comment":
            yield Token(text.rstrip(b" \t\r"), kind, "", (), "", depth, breaks)
        else:
            opens, outer = tuple(ancestors[opened:]), ancestors[opened - 1]
            yield Token(text, kind, ancestors[-1], opens, outer, depth, breaks)
            opened = depth
        previous_end = end
        while not cursor.goto_next_sibling():
            if not cursor.goto_parent():
                return
            ancestors.pop()
            opened = min(opened, len(ancestors))

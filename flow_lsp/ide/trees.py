"""Finding one's way in the concrete tree, without recursion."""

from collections.abc import Iterator

from tree_sitter import Node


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

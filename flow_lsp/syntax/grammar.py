"""The tree-sitter language, and the trees that it gives."""

import threading
from typing import NamedTuple

from tree_sitter import Language, Parser, Tree

from flow_lsp.syntax import _grammar

LANGUAGE = Language(_grammar.language())
_SMALL_BYTES = 16 * 1024


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.parser = Parser(LANGUAGE)


_THREAD = _PerThread()


class Change(NamedTuple):
    """Where two texts start to differ, and where the old and the new one stop differing."""

    start: int
    old_end: int
    new_end: int


def kind_id(name: str) -> int:
    """The number of a named node kind, which is quicker to get from a node than its name."""
    found = LANGUAGE.id_for_node_kind(name, True)
    assert found is not None, name
    return found


def parse_tree(source: bytes) -> Tree:
    if len(source) > _SMALL_BYTES:
        return Parser(LANGUAGE).parse(source)  # A parser keeps the memory that it has needed.
    return _THREAD.parser.parse(source)


def reparse_tree(source: bytes, old_source: bytes, old_tree: Tree, change: Change) -> Tree:
    """Parse a text that differs a little from one parsed before. The old tree stays usable."""
    start, old_end, new_end = change
    start_point = _advanced((0, 0), source[:start])
    edited = old_tree.copy()
    edited.edit(
        start_byte=start,
        old_end_byte=old_end,
        new_end_byte=new_end,
        start_point=start_point,
        old_end_point=_advanced(start_point, old_source[start:old_end]),
        new_end_point=_advanced(start_point, source[start:new_end]),
    )
    return Parser(LANGUAGE).parse(source, edited)


def changed_range(old: bytes, new: bytes) -> Change:
    start = _shared_length(old, new, from_end=False)
    tail = _shared_length(old[start:], new[start:], from_end=True)
    return Change(start, len(old) - tail, len(new) - tail)


def _shared_length(a: bytes, b: bytes, *, from_end: bool) -> int:
    """The length of the common prefix or suffix. Binary search keeps the comparing in C."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        if from_end:
            same = a[len(a) - middle : len(a) - low] == b[len(b) - middle : len(b) - low]
        else:
            same = a[low:middle] == b[low:middle]
        low, high = (middle, high) if same else (low, middle - 1)
    return low


def _advanced(point: tuple[int, int], text: bytes) -> tuple[int, int]:
    row, column = point
    breaks = text.count(b"\n")
    return row + breaks, len(text) - text.rfind(b"\n") - 1 if breaks else column + len(text)

"""What can be folded, and the ever larger parts around a cursor."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.base.span import Span
from flow_lsp.ide.files import Cursor, FlowDocument, Place, SourceFile
from flow_lsp.ide.lines import line_start
from flow_lsp.ide.trees import path_to

_BRACKETED = ("block", "arguments", "function_call", "combination", "group", "list", "object")
_UNBRACKETED = ("pipe", "let", "description", "string")
_MOST_SELECTIONS = 64


class Fold(NamedTuple):
    first: int
    last: int
    """Lines of the file, from 0. A closing bracket's line stays in sight."""
    is_comment: bool = False


def folds(file: SourceFile) -> list[Fold]:
    found: dict[int, Fold] = {}
    for document in file.documents():
        for fold in _folds_of(document):
            if fold.first < fold.last:
                found.setdefault(fold.first, fold)
    return sorted(found.values())


def _folds_of(document: FlowDocument) -> Iterator[Fold]:
    def line_of(offset: int) -> int:
        return document.file.lines.line_of(document.place(Span(offset, offset)).start)

    comments: list[int] = []
    for node in _tall_nodes_and_comments(document):
        start, end = node.byte_range
        if node.type in _BRACKETED:
            closes_alone = _starts_its_line(document.text, node.children[-1].start_byte)
            yield Fold(line_of(start), line_of(end) - closes_alone)
        elif node.type in _UNBRACKETED:
            yield Fold(line_of(start), line_of(end))
        elif node.type == "comment" and _starts_its_line(document.text, start):
            comments.append(line_of(start))
    lines = set(comments)
    firsts = sorted(line for line in lines if line - 1 not in lines)
    lasts = sorted(line for line in lines if line + 1 not in lines)
    yield from (Fold(first, last, True) for first, last in zip(firsts, lasts, strict=True))


def _tall_nodes_and_comments(document: FlowDocument) -> Iterator[Node]:
    pending = [document.root] if document.root else []
    while pending:
        node = pending.pop()
        if document.text.find(b"\n", *node.byte_range) >= 0:
            yield node
            pending += reversed(node.named_children)
        elif node.type == "comment":
            yield node


def _starts_its_line(text: bytes, offset: int) -> bool:
    return not text[line_start(text, offset) : offset].strip()


def selections(cursor: Cursor) -> list[Place]:
    """From the smallest to the whole document. Each holds the one before."""
    document, offset = cursor
    if document.root is None:
        return []
    path = path_to(document.root, offset, offset + 1)
    if path[0].type != "word" and offset:
        before = path_to(document.root, offset - 1, offset)
        path = before if before[0].type == "word" or path[0].child_count else path
    spans = (Span(*node.byte_range) for node in path if node.start_byte <= offset <= node.end_byte)
    places = list(dict.fromkeys(map(document.place, spans)))
    return places[:_MOST_SELECTIONS]

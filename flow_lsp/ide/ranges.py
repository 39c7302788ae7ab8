"""What can be folded, and the ever larger parts around a cursor."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.base.lines import starts_its_line
from flow_lsp.base.span import Span
from flow_lsp.ide.files import Checked, Cursor, FlowDocument, Location, SourceFile
from flow_lsp.ide.trees import path_to

_BRACKETED = ("block", "arguments", "function_call", "combination", "group", "list", "object")
_UNBRACKETED = ("pipe", "let", "description", "string")
_MAX_SELECTIONS = 64


class Fold(NamedTuple):
    first: int
    last: int
    """Lines of the file, from 0. A closing bracket's line stays in sight."""
    is_comment: bool = False


class _Foldable(Span):
    closes_alone: bool = False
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

    between = (n for n in (document.root.children if document.root else ()) if n.type == "comment")
    groups = [
        (base, document.derived(each, _in_declaration)) for base, each in document.declarations
    ]
    groups += [(0, _foldable(document.text, node, 0)) for node in between]
    comments: list[int] = []
    for base, parts in groups:
        for part in parts:
            if part.is_comment:
                comments.append(line_of(base + part.start))
            else:
                yield Fold(line_of(base + part.start), line_of(base + part.end) - part.closes_alone)
    lines = set(comments)
    firsts = sorted(line for line in lines if line - 1 not in lines)
    lasts = sorted(line for line in lines if line + 1 not in lines)
    yield from (Fold(first, last, True) for first, last in zip(firsts, lasts, strict=True))


def _in_declaration(document: FlowDocument, checked: Checked) -> list[_Foldable]:
    base, node = document.node_of(checked)
    return _foldable(document.text, node, base)


def _foldable(text: bytes, top: Node, base: int) -> list[_Foldable]:
    found, pending = [], [top]
    while pending:
        node = pending.pop()
        start, end = node.byte_range
        if node.type == "comment" and starts_its_line(text, start):
            found.append(_Foldable(start - base, end - base, is_comment=True))
        elif text.find(b"\n", start, end) >= 0:
            pending += reversed(node.named_children)
            if node.type in _BRACKETED:
                closes_alone = starts_its_line(text, node.children[-1].start_byte)
                found.append(_Foldable(start - base, end - base, closes_alone))
            elif node.type in _UNBRACKETED:
                found.append(_Foldable(start - base, end - base))
    return found


def selections(cursor: Cursor) -> list[Location]:
    """The ranges around the cursor, from the smallest to the whole document."""
    document, offset = cursor
    if document.root is None:
        return []
    path = path_to(document.root, offset, offset + 1)
    if path[0].type != "word" and offset:
        before = path_to(document.root, offset - 1, offset)
        path = before if before[0].type == "word" or path[0].child_count else path
    spans = (Span(*node.byte_range) for node in path if node.start_byte <= offset <= node.end_byte)
    places = list(dict.fromkeys(map(document.place, spans)))
    return places[:_MAX_SELECTIONS]

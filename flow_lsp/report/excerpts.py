"""The pieces of source that a diagnostic shows, and where its underlines go."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from flow_lsp.base.lines import LineIndex
from flow_lsp.report.escapes import visible

_WIDEST_LINE = 200
"""Of a line with more bytes, only the part around each mark is shown."""
_LEAD, _WINDOW = 40, 120
_CUT = "..."


class Mark(Struct, frozen=True):
    start: int
    end: int
    text: str
    primary: bool


class Underline(Struct, frozen=True):
    """`indent` and `width` count the cells of a terminal."""

    indent: int
    width: int
    text: str
    primary: bool


class Excerpt(Struct, frozen=True):
    line: int
    text: str
    underlines: list[Underline]


def excerpts(index: LineIndex, marks: Iterable[Mark]) -> list[Excerpt]:
    """The marked lines in order. The work for a mark is bounded, however long its line is."""
    found: dict[tuple[int, int], Excerpt] = {}
    source = index.source
    pieces = (piece for mark in marks for piece in _on_single_lines(index, mark))
    for mark in sorted(pieces, key=lambda piece: piece.start):
        line = index.line_of(mark.start)
        line_start, line_end = index.bounds(line)
        start, end = line_start, line_end
        if end - start > _WIDEST_LINE:
            start = max(start, mark.start - _LEAD)
            end = min(end, start + _WINDOW)
        lead, tail = _CUT * (start > line_start), _CUT * (end < line_end)
        if (start, end) not in found:
            found[start, end] = Excerpt(line, lead + _shown(source[start:end]) + tail, [])
        indent = len(lead) + _cells(source[start : min(mark.start, end)])
        width = max(1, _cells(source[max(mark.start, start) : min(mark.end, end)]))
        found[start, end].underlines.append(Underline(indent, width, mark.text, mark.primary))
    return list(found.values())


def _on_single_lines(index: LineIndex, mark: Mark) -> Iterator[Mark]:
    """A mark over several lines shows on its first and its last, which has the text."""
    first, last = index.line_of(mark.start), index.line_of(max(mark.start, mark.end - 1))
    if first == last:
        yield mark
        return
    yield Mark(mark.start, index.bounds(first)[1], "", mark.primary)
    start = max(index.bounds(last)[0], mark.end - _WINDOW + _LEAD)
    start = mark.end - len(index.source[start : mark.end].lstrip(b" \t"))
    yield Mark(start, mark.end, mark.text, mark.primary)


def _shown(source: bytes) -> str:
    # A window may cut a character in two.
    return visible(source.decode(errors="ignore").replace("\t", "    "))


def _cells(source: bytes) -> int:
    text = _shown(source)
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)

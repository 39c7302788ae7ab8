"""Makes one Flow document of the literals and other values that a program joins."""

import re
from collections.abc import Iterator

from msgspec.structs import replace
from tree_sitter import Node

from flow_lsp.base.span import Span
from flow_lsp.embedded.layers import Change, Layer
from flow_lsp.embedded.literals import Quoted
from flow_lsp.embedded.openings import HOLE
from flow_lsp.embedded.region import Literal, Region
from flow_lsp.embedded.templates import template_of
from flow_lsp.embedded.uses import Use
from flow_lsp.language.stages import STAGES, Takes

_REACH = 20
"""Enough of the text before a hole to hold the keyword that asks for a constant."""


def _after(takes: Takes, *others: str) -> re.Pattern[bytes]:
    words = "|".join([*(name for name, row in STAGES.items() if row.takes is takes), *others])
    return re.compile(rb"(?<![\w.$-])(?i:%b)[ \t]++\Z" % words.encode())


_WANTS_COUNT = _after(Takes.COUNT, "chunk", "parallel", "max", "retry")
_WANTS_DURATION = _after(Takes.DURATION, "backoff", "within")
_UNIT = re.compile(rb"(?:ns|us|ms|s|m|h|d)\b")
_BLANK_FIRST_LINE = re.compile(rb"[ \t]*+\r?\n")
_INDENTATION = re.compile(rb"^[ \t]*+", re.MULTILINE)
_OF_FILLED_LINES = re.compile(rb"^[ \t]*+(?=[^\r\n])", re.MULTILINE)


class Assembly:
    """`text` has a mark for each interpolation; `region` finishes it, if it is a flow."""

    def __init__(self, source: bytes, parts: list[Quoted | Node], use: Use) -> None:
        self._source = source
        self._joined = use.joined
        self._start, self._end = _bounds(parts[0])[0], _bounds(parts[-1])[1]
        self._marks: dict[bytes, bytes] = {}
        self._literals: list[Literal] = []
        changes = ((a - self._start, b - self._start, text) for a, b, text in self._read(parts))
        self._layers = [Layer(source[self._start : self._end], changes)]
        self._doubled = ""
        if template := template_of(self.text, use):
            self._doubled = template.doubled
            self._add((*m.span(), self._filled(m)) for m in template.fields.finditer(self.text))

    @property
    def text(self) -> bytes:
        return self._layers[-1].text

    def region(self) -> Region:
        blank = _BLANK_FIRST_LINE.match(self.text)
        self._add([(0, blank.end(), b"")] if blank else [])
        marked = self.text
        marks = list(re.finditer(HOLE, marked))
        self._add((*mark.span(), _stand_in(mark)) for mark in marks)
        stand_ins = self._layers[-1]
        margin = self._take_margin(0 if blank else self.text.find(b"\n") + 1 or len(self.text))
        holes = [
            Span(*(self._layers[-1].inward(stand_ins.inward(at)) for at in m.span())) for m in marks
        ]
        if self._joined:
            holes.append(Span(len(self.text), len(self.text)))
        literals = tuple(
            replace(
                each, quoting=replace(each.quoting, doubled=each.quoting.doubled + self._doubled)
            )
            for each in self._literals
        )
        layers = tuple(self._layers)
        return Region(
            self._source, self._start, self._end, self.text, layers, literals, margin, tuple(holes)
        )

    def _add(self, changes: Iterator[Change] | list[Change]) -> None:
        self._layers.append(Layer(self.text, changes))

    def _read(self, parts: list[Quoted | Node]) -> Iterator[Change]:
        reached = self._start
        for part in parts:
            start, end = _bounds(part)
            if reached < start:
                yield reached, start, b""
            if isinstance(part, Quoted):
                yield from self._read_literal(part)
            else:
                yield start, end, self._mark(self._source[start:end])
            reached = end

    def _read_literal(self, quoted: Quoted) -> Iterator[Change]:
        reached = quoted.start
        for start, end in (*(n.byte_range for n in quoted.interpolations), (quoted.end, None)):
            self._literals.append(Literal(reached, start, quoted.quoting))
            yield from quoted.unescaped(self._source, reached, start)
            if end is not None:
                yield start, end, self._mark(self._source[start:end])
                reached = end

    def _filled(self, field: re.Match[bytes]) -> bytes:
        written = field[0]
        if written == written[:1] * 2 and chr(written[0]) in self._doubled:
            return written[:1]
        unnamed = not re.search(rb"[(\w]\w|\{\w", written)
        return self._mark(b"%d" % field.start() if unnamed else written)

    def _mark(self, written: bytes) -> bytes:
        """The placeholder for an interpolation. Equal expressions get the same name."""
        return self._marks.setdefault(written, b"\xff%d\xfe" % len(self._marks))

    def _take_margin(self, start: int) -> str:
        """Take the host's indentation off the lines from `start` on."""
        text, margin = self.text, b""
        if (
            len({each.quoting for each in self._literals}) == 1
            and self._literals[0].quoting.multiline
        ):
            margin = min(_OF_FILLED_LINES.findall(text, start), key=len, default=b"")
        lines = _INDENTATION.finditer(text, start) if margin else ()
        self._add((m.start(), min(m.end(), m.start() + len(margin)), b"") for m in lines if m[0])
        return margin.decode()


def _bounds(part: Quoted | Node) -> tuple[int, int]:
    return (part.start, part.end) if isinstance(part, Quoted) else part.byte_range


def _stand_in(mark: re.Match[bytes]) -> bytes:
    """A name, or a constant where the grammar takes nothing else, so that the statement parses."""
    text, (start, end) = mark.string, mark.span()
    reach = max(0, start - _REACH)
    begins_word = not re.match(rb"[\w$\xfe-]", text[start - 1 : start])
    if _WANTS_COUNT.search(text, reach, start) or (begins_word and _UNIT.match(text, end)):
        return b"2"
    if _WANTS_DURATION.search(text, reach, start):
        return b"2s"
    return b"$%b_" % mark[0][1:-1]

"""A Flow document inside a file, and the mapping between its offsets and the file's."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.diagnostic import Diagnostic, Edit, Fix, Label
from flow_lsp.base.span import Span
from flow_lsp.embedded.layers import Layer
from flow_lsp.embedded.quoting import Quoting

_CONTEXT = 3
"""The bytes on each side of an edit that could join with it into a closing quote."""


class Literal(Span):
    """What stands between one pair of quotes, without its interpolations."""

    quoting: Quoting


class Region(Struct, eq=False):
    host: bytes
    start: int
    end: int
    """From `start` to `end` of the host, quotes aside. The first layer's offsets count from it."""
    text: bytes
    layers: tuple[Layer, ...] = ()
    """From the host inwards. The last one takes the `margin` off each line."""
    literals: tuple[Literal, ...] = ()
    margin: str = ""
    holes: tuple[Span, ...] = ()
    """The placeholders for interpolations in `text`. An empty span marks a concatenation."""
    borrowed: frozenset[str] = frozenset()
    """The flows and structs that the region may use from the other fences of its page."""

    @staticmethod
    def whole(source: bytes) -> Region:
        return Region(source, 0, len(source), source)

    def to_host(self, start: int, end: int) -> tuple[int, int]:
        if start == end:
            at = self._place(start)
            return at, at
        return self._late(start), self._early(end)

    def from_host(self, offset: int) -> int | None:
        """A host's offset in the flow's text. None outside the quotes or in an interpolation."""
        if self.layers:
            if self._literal_at(offset, offset) is None:
                return None
        elif not self.start <= offset <= self.end:
            return None
        offset -= self.start
        for layer in self.layers:
            offset = layer.inward(offset)
        return offset

    def touches_hole(self, start: int, end: int) -> bool:
        """Whether some of the text from `start` to `end` stands for an interpolation."""
        following = bisect_right(self.holes, start, key=lambda hole: hole.end)
        return following < len(self.holes) and self.holes[following].start < end

    def host_edit(self, edit: Edit) -> Edit | None:
        """The same change to the host, or None if its quotes or interpolations are in the way."""
        if not self.layers:
            return edit
        if self.touches_hole(edit.start, edit.end):
            return None
        start, end, text = self._with_margins(edit)
        start, end = self._range_outside_margins(start, end)
        if (literal := self._literal_at(start, end)) is None:
            return None
        before = self.host[max(literal.start, start - _CONTEXT) : start].decode(errors="ignore")
        after = self.host[end : end + _CONTEXT].decode(errors="ignore")
        escaped = literal.quoting.escaped(text, before.rjust(_CONTEXT), after)
        return None if escaped is None else Edit(start, end, escaped)

    def host_edits(self, edits: Iterable[Edit]) -> tuple[Edit, ...] | None:
        """The edits in the host's text, or None if any of them cannot be mapped."""
        mapped = [self.host_edit(edit) for edit in edits]
        return None if None in mapped else tuple(filter(None, mapped))

    def host_diagnostic(self, found: Diagnostic) -> Diagnostic:
        """The diagnostic at the host's offsets, without the fixes that the host cannot take."""
        if not self.layers:
            return found
        start, end = self.to_host(found.start, found.end)
        related = tuple(
            Label(*self.to_host(each.start, each.end), each.text, each.origin)
            for each in found.related
        )
        fixes = tuple(
            Fix(fix.label, edits, fix.safe)
            for fix in found.fixes
            if (edits := self.host_edits(fix.edits)) is not None
        )
        return replace(found, start=start, end=end, related=related, fixes=fixes)

    def _late(self, offset: int, skipped: int = 0) -> int:
        for layer in self.layers[::-1][skipped:]:
            offset = layer.outward_late(offset)
        return self.start + offset

    def _early(self, offset: int, skipped: int = 0) -> int:
        for layer in self.layers[::-1][skipped:]:
            offset = layer.outward_early(offset)
        return self.start + offset

    def _place(self, offset: int) -> int:
        """Between two literals, a place belongs with the line that it is on."""
        return self._late(offset) if _starts_line(self.text, offset) else self._early(offset)

    def _literal_at(self, start: int, end: int) -> Literal | None:
        last = bisect_right(self.literals, start, key=lambda literal: literal.start) - 1
        return self.literals[last] if last >= 0 and end <= self.literals[last].end else None

    def _range_outside_margins(self, start: int, end: int) -> tuple[int, int]:
        if start < end:
            return self._late(start, 1), self._early(end, 1)
        begins_line = _starts_line(self.layers[-2].text, start)
        at = self._late(start, 1) if begins_line else self._early(start, 1)
        return at, at

    def _with_margins(self, edit: Edit) -> tuple[int, int, str]:
        """The edit, for the text that still has its margins. Whole lines move with theirs."""
        margins = self.layers[-1]
        *lines, last = edit.text.split("\n")
        if not last and _starts_line(self.text, edit.start) and _starts_line(self.text, edit.end):
            start, end = margins.outward_early(edit.start), margins.outward_early(edit.end)
            return start, end, "".join(f"{self._margin_for(line)}{line}\n" for line in lines)
        rest_is_blank = self.text[edit.end : edit.end + 1] in (b"\n", b"\r")
        text = lines[0] if lines else last
        text += "".join(f"\n{self._margin_for(line)}{line}" for line in lines[1:])
        if lines:
            text += f"\n{self._margin_for(last) if rest_is_blank else self.margin}{last}"
        return margins.outward_late(edit.start), margins.outward_late(edit.end), text

    def _margin_for(self, line: str) -> str:
        """A blank line gets no trailing space, but stays inside a Markdown quotation."""
        return self.margin if line.strip("\r") else self.margin.rstrip()


def _starts_line(text: bytes, offset: int) -> bool:
    return offset == 0 or text[offset - 1 : offset] == b"\n"

"""Semantic tokens as the protocol has them: five numbers each, counted from the token before."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lsprotocol import types as lsp
from msgspec import Struct

from flow_lsp.embedded import FLOW
from flow_lsp.ide import colours
from flow_lsp.ide.files import Checked, FlowDocument, SourceFile
from flow_lsp.ide.lines import Lines
from flow_lsp.server.positions import Positions


def _camel_case(name: str | None) -> str:
    first, *rest = (name or "").lower().split("_")
    return first + "".join(map(str.title, rest))


LEGEND = lsp.SemanticTokensLegend(
    token_types=[_camel_case(colour.name) for colour in colours.TokenType],
    token_modifiers=[_camel_case(modifiers.name) for modifiers in colours.TokenModifier],
)


class _Run(NamedTuple):
    """Tokens that follow each other, and the offsets of the first and the last."""

    data: list[int]
    first: int
    last: int


class Encoder(Struct, frozen=True):
    positions: Positions

    def part(self, file: SourceFile, start: int, end: int) -> list[int]:
        return self._run(file.lines, colours.tokens(file, start, end)).data

    def whole(self, file: SourceFile) -> list[int]:
        """Editors ask after every edit, so each declaration's numbers are kept."""
        if file.language != FLOW:
            return self.part(file, 0, len(file.source))
        data: list[int] = []
        last = lsp.Position(0, 0)
        for base, run in self._runs(file.documents()[0]):
            if run.data:
                first = self.positions.position(file.lines, base + run.first)
                down = first.line - last.line
                data += (down, first.character - (0 if down else last.character), *run.data[2:])
                last = self.positions.position(file.lines, base + run.last)
        return data

    def _runs(self, document: FlowDocument) -> Iterator[tuple[int, _Run]]:
        for base, part in colours.parts(document, document.declarations):
            if isinstance(part, colours.Token):
                yield 0, self._run(document.file.lines, [part])
            else:
                yield base, document.derived(part, self)

    def __call__(self, document: FlowDocument, checked: Checked) -> _Run:
        """The encoder itself is the cache key, since bound methods of equal encoders differ."""
        return self._run(Lines(checked.syntax.text), colours.of_declaration(document, checked))

    def _run(self, lines: Lines, tokens: Iterable[colours.Token]) -> _Run:
        source, width = lines.source, self.positions.width
        data: list[int] = []
        first = last = last_line = 0
        for start, end, colour, modifiers in tokens:
            # Few editors take a token that spans lines.
            for line in range(lines.line_of(start), lines.line_of(end) + 1):
                low, high = max(start, lines.start(line)), min(end, lines.end(line))
                if low < high:
                    gap = source[last if line == last_line else lines.start(line) : low]
                    first, last = first if data else low, low
                    data += (line - last_line, width(gap), width(source[low:high]))
                    data += (int(colour), int(modifiers))
                    last_line = line
        return _Run(data, first, last)

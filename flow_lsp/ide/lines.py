"""Lines as editors count them: LF, CRLF and a lone CR each end one, and nothing else does."""

from bisect import bisect_right
from itertools import accumulate

from flow_lsp.syntax.grammar import changed_range


class Lines:
    """Lines count from 0."""

    def __init__(self, source: bytes, earlier: "Lines | None" = None) -> None:
        """With the lines of an `earlier` version, only those that changed are looked for."""
        self.source = source
        self._starts: list[int] = earlier._after(source) if earlier else _starts(source, 0)

    def _after(self, source: bytes) -> list[int]:
        start, old_end, new_end = changed_range(self.source, source)
        # An edit can join a CR and an LF or part them, so one more byte counts at each end.
        first, following = self.line_of(max(start - 1, 0)), self.line_of(old_end + 1) + 1
        low, shift = self._starts[first], new_end - old_end
        changed = _starts(source[low : self.start(following) + shift], low)
        below = [each + shift for each in self._starts[following:]]
        return self._starts[:first] + changed + below[1:]

    def __len__(self) -> int:
        return len(self._starts)

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def start(self, line: int) -> int:
        return self._starts[line] if line < len(self._starts) else len(self.source)

    def end(self, line: int) -> int:
        """Where a line's text ends, before its line break."""
        if line + 1 >= len(self._starts):
            return len(self.source)
        following = self._starts[line + 1]
        return following - (2 if self.source.endswith(b"\r\n", 0, following) else 1)


def _starts(text: bytes, offset: int) -> list[int]:
    starts = list(accumulate(map(len, text.splitlines(keepends=True)), initial=offset))
    return starts[:-1] if text and not text.endswith((b"\n", b"\r")) else starts

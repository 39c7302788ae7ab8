"""Lines as editors count them: LF, CRLF and a lone CR each end one, and nothing else does."""

from bisect import bisect_right
from itertools import accumulate


class Lines:
    """Lines count from 0."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        self._starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
        if source and not source.endswith((b"\n", b"\r")):
            self._starts.pop()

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


def line_start(source: bytes, offset: int) -> int:
    """Where the line of Flow that holds `offset` starts."""
    return source.rfind(b"\n", 0, offset) + 1


def line_end(source: bytes, offset: int) -> int:
    """Where the line of Flow that holds `offset` ends, before its LF or CRLF."""
    end = source.find(b"\n", offset)
    return len(source) if end < 0 else end - source.endswith(b"\r", offset, end)


def indentation(source: bytes, offset: int) -> str:
    line = source[line_start(source, offset) : line_end(source, offset)]
    return line[: len(line) - len(line.lstrip(b" \t"))].decode()

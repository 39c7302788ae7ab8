"""Lines and columns as reports count them: only LF ends a line, and a column is a code point."""

import re
from bisect import bisect_right
from codecs import BOM_UTF8


def line_start(source: bytes, offset: int) -> int:
    """Where the line that holds `offset` starts."""
    return source.rfind(b"\n", 0, offset) + 1


def line_end(source: bytes, offset: int) -> int:
    """Where the line that holds `offset` ends, before its LF or CRLF."""
    end = source.find(b"\n", offset)
    return len(source) if end < 0 else end - source.endswith(b"\r", offset, end)


def starts_its_line(text: bytes, offset: int) -> bool:
    return not text[line_start(text, offset) : offset].strip()


def indentation(source: bytes, offset: int) -> str:
    line = source[line_start(source, offset) : line_end(source, offset)]
    return line[: len(line) - len(line.lstrip(b" \t"))].decode()


class LineIndex:
    """Finds the line and column, both from 1, of a byte offset. A byte order mark has no width."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        self._starts = [len(BOM_UTF8) if source.startswith(BOM_UTF8) else 0]
        self._starts += [match.end() for match in re.finditer(b"\n", source)]

    def __len__(self) -> int:
        return len(self._starts)

    def line_of(self, offset: int) -> int:
        return max(1, bisect_right(self._starts, offset))

    def position(self, offset: int) -> tuple[int, int]:
        line = self.line_of(offset)
        before = self.source[self._starts[line - 1] : offset]
        return line, len(before.decode(errors="ignore")) + 1

    def offset(self, line: int, column: int) -> int:
        """The inverse of `position`. A column past the line's end means that end."""
        return self.bounds(line)[0] + len(self.text(line)[: max(column - 1, 0)].encode())

    def bounds(self, line: int) -> tuple[int, int]:
        """The offsets at which a line starts and ends, without its LF or CRLF."""
        start = self._starts[line - 1]
        end = self._starts[line] - 1 if line < len(self._starts) else len(self.source)
        return start, end - self.source.endswith(b"\r", start, end)

    def text(self, line: int) -> str:
        start, end = self.bounds(line)
        return self.source[start:end].decode()

"""The limits that options put on bytes and lines."""

import re

from flow_lsp.base.status import Status, StatusCode

_LINE_END = re.compile(rb"\r\n|\r|\n")


class Quota:
    """Bytes counted against the limit that an option sets."""

    def __init__(
        self,
        limit: int,
        option: str,
        subject: str,
        code: StatusCode = StatusCode.RESOURCE_EXHAUSTED,
    ) -> None:
        self.spent = 0
        self._limit = limit
        self._excess = Status(
            code, f"{subject} is larger than `options.{option}`, which is {limit}"
        )

    def spend(self, size: int) -> None:
        self.check(size)
        self.spent += size

    def check(self, size: int) -> None:
        if self._limit and self.spent + size > self._limit:
            raise self._excess.to_exception()


class LineQuota:
    """Lets the first `limit` lines of a program's output through."""

    def __init__(self, limit: int) -> None:
        self.spent = 0
        self._limit = limit
        self._after_cr = False

    def take(self, chunk: bytes) -> bytes:
        """The part of the chunk that is within the limit."""
        end = int(self._after_cr and chunk.startswith(b"\n"))  # A CRLF spans two chunks.
        while self.spent < self._limit and end < len(chunk):
            line_end = _LINE_END.search(chunk, end)
            self.spent += bool(line_end)
            end = line_end.end() if line_end else len(chunk)
        self._after_cr = end == len(chunk) and chunk.endswith(b"\r")
        return chunk[:end]

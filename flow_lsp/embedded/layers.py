"""One transformation from a host's text towards a flow's, with its source map."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

Change = tuple[int, int, bytes]
"""The bytes from a start to an end become a text."""


class Layer:
    """An outer text with some changes, which are in order and do not overlap."""

    def __init__(self, outer: bytes, changes: Iterable[Change]) -> None:
        self._outer_starts: list[int] = []
        self._outer_ends: list[int] = []
        self._starts: list[int] = []
        self._ends: list[int] = []
        text, reached = bytearray(), 0
        for start, end, replacement in changes:
            text += outer[reached:start]
            self._outer_starts.append(start)
            self._outer_ends.append(end)
            self._starts.append(len(text))
            text += replacement
            self._ends.append(len(text))
            reached = end
        self.text = bytes(text + outer[reached:])

    def outward_late(self, offset: int) -> int:
        """Where the byte at `offset` starts in the outer text: after anything left out there."""
        passed = bisect_right(self._ends, offset)
        if passed < len(self._starts) and self._starts[passed] <= offset:
            return self._outer_starts[passed]
        return self._outer_ends[passed - 1] + offset - self._ends[passed - 1] if passed else offset

    def outward_early(self, offset: int) -> int:
        """Where the byte before `offset` ends in the outer text: before anything left out."""
        last = bisect_left(self._starts, offset) - 1
        return self._outer_ends[last] + max(0, offset - self._ends[last]) if last >= 0 else offset

    def inward(self, offset: int) -> int:
        """An offset inside a change goes to that change's start."""
        last = bisect_right(self._outer_starts, offset) - 1
        if last < 0:
            return offset
        past = offset - self._outer_ends[last]
        return self._starts[last] if past < 0 else self._ends[last] + past

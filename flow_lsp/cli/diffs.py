"""What `--fix` would change, as a patch."""

import sys
from difflib import Match, SequenceMatcher

from flow_lsp.format.changes import unified_diff
from flow_lsp.report.escapes import visible

_WINDOW = 200
"""Lines that are compared at a time. On a whole large file, difflib takes quadratic time."""


def print_diff(name: str, before: bytes, after: bytes) -> None:
    lines = unified_diff(visible(name).encode(), before, after, _WindowMatcher)
    if sys.stdout.isatty():
        for line in b"".join(lines).decode().split("\n")[:-1]:
            print(visible(line.removesuffix("\r").expandtabs()))
    else:
        sys.stdout.buffer.writelines(lines)


class _WindowMatcher(SequenceMatcher[bytes]):
    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, [], [])
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        blocks: list[Match] = []
        i = j = 0
        while i < len(old) and j < len(new):
            window = SequenceMatcher(None, old[i : i + _WINDOW], new[j : j + _WINDOW], False)
            found = [Match(i + a, j + b, size) for a, b, size in window.get_matching_blocks()[:-1]]
            # Matches near the far edge may be due to the cut; the next window sees them whole.
            found = [m for m in found if max(m.a - i, m.b - j) < _WINDOW // 2] or found[:1]
            i, j = i + _WINDOW, j + _WINDOW
            for match in found:
                _append_joined(blocks, match)
                i, j = match.a + match.size, match.b + match.size
        return [*blocks, Match(len(old), len(new), 0)]


def _append_joined(blocks: list[Match], match: Match) -> None:
    if blocks and (last := blocks[-1])[:2] == (match.a - last.size, match.b - last.size):
        blocks[-1] = last._replace(size=last.size + match.size)
    else:
        blocks.append(match)

"""Describes what formatting changed: as one edit, or as a unified diff."""

from collections.abc import Callable, Iterator
from difflib import Match, SequenceMatcher
from io import BytesIO
from itertools import accumulate

from flow_lsp.base.diagnostic import Edit
from flow_lsp.format.formatter import WHITE_SPACE
from flow_lsp.syntax.grammar import changed_range

Matcher = Callable[[list[bytes], list[bytes]], SequenceMatcher[bytes]]


def edit_between(source: bytes, formatted: bytes) -> Edit | None:
    """The edit from the first character that differs to the last, if any does."""
    if source == formatted:
        return None
    # Only white space differs, so neither end can fall inside a character.
    start, old_end, new_end = changed_range(source, formatted)
    return Edit(start, old_end, formatted[start:new_end].decode())


def unified_diff(
    name: bytes, source: bytes, formatted: bytes, matcher: Matcher | None = None
) -> Iterator[bytes]:
    """The lines of a patch that turns `source` into `formatted`.

    Texts that differ in more than white space need a `matcher` of their own.
    """
    if source == formatted:
        return
    old, new = BytesIO(source).readlines(), BytesIO(formatted).readlines()
    # The tab tells `patch` where a name with spaces ends.
    yield b"--- %b\t\n+++ %b\t\n" % (name, name)
    for hunk in (matcher or _LayoutMatcher)(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        sizes = (old_start + 1, old_end - old_start, new_start + 1, new_end - new_start)
        yield b"@@ -%d,%d +%d,%d @@\n" % sizes
        for tag, old_start, old_end, new_start, new_end in hunk:
            yield from _marked(b" " if tag == "equal" else b"-", old[old_start:old_end])
            if tag != "equal":
                yield from _marked(b"+", new[new_start:new_end])


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


class _LayoutMatcher(SequenceMatcher[bytes]):
    """Pairs the lines of two texts that differ only in white space, in linear time.

    A line can only be the same as one that has as many other characters before it.
    """

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, (), ())
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        places = {key: index for index, key in enumerate(_placed(self._new))}
        blocks = [Match(0, 0, 0)]
        for old_index, key in enumerate(_placed(self._old)):
            new_index, last = places.get(key, -1), blocks[-1]
            if (old_index, new_index) == (last.a + last.size, last.b + last.size):
                blocks[-1] = last._replace(size=last.size + 1)
            elif new_index >= last.b + last.size:
                blocks.append(Match(old_index, new_index, 1))
        return [*blocks, Match(len(self._old), len(self._new), 0)]


def _placed(lines: list[bytes]) -> Iterator[tuple[int, bytes]]:
    characters = accumulate(len(line.translate(None, WHITE_SPACE)) for line in lines)
    return zip(characters, lines, strict=True)

import re
from random import Random

from flow_lsp.ide.lines import Lines


def bounds(lines):
    return [(lines.start(line), lines.end(line)) for line in range(len(lines))]


def test_only_lf_crlf_and_cr_end_a_line():
    lines = Lines("a\fb\u2028\r\n\rc\n".encode())
    assert bounds(lines) == [(0, 6), (8, 8), (9, 10), (11, 11)]


def test_any_series_of_edits_gives_the_lines_of_a_fresh_count():
    random, lines = Random(1), Lines(b"")
    for _ in range(5000):
        start, end = sorted(random.choices(range(len(lines.source) + 1), k=2))
        typed = bytes(random.choices(b"a\r\n", k=random.randrange(7)))
        lines = Lines(lines.source[:start] + typed + lines.source[end:], lines)
        breaks = [each.span() for each in re.finditer(rb"\r\n|\r|\n", lines.source)]
        starts = [0, *(end for _, end in breaks)]
        ends = [*(start for start, _ in breaks), len(lines.source)]
        assert bounds(lines) == list(zip(starts, ends, strict=True))

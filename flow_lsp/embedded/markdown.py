"""Finds the `flow` fences of a Markdown file."""

import re
from itertools import accumulate

from msgspec.structs import replace

from flow_lsp.embedded.layers import Layer
from flow_lsp.embedded.quoting import Quoting
from flow_lsp.embedded.region import Literal, Region

_FENCE = re.compile(rb"(?:```|~~~)[ \t]*+(?i:flow)\b")
_DECLARATION = re.compile(r"^[ \t]*+(?:flow|FLOW|struct|STRUCT)\b[ \t]*+([\w.$-]*+)", re.MULTILINE)


def fences_in(source: bytes) -> list[Region]:
    """A fence without a declaration shows a few statements, which cannot be checked alone."""
    if not _FENCE.search(source):
        return []
    from markdown_it import MarkdownIt

    lines = source.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, lines))]
    regions, names = [], set()
    for token in MarkdownIt().disable("inline").parse(source.decode("utf-8-sig", "replace")):
        language, *options = token.info.lower().split() or [""]
        wanted = token.type == "fence" and language == "flow" and "ignore" not in options
        if wanted and token.map and (declared := _DECLARATION.findall(token.content)):
            names.update(declared)
            first, content = token.map[0] + 1, token.content.encode().splitlines()
            regions.append(_region(source, starts[first : first + len(content) + 1], content))
    borrowed = frozenset(names)
    return [replace(region, borrowed=borrowed) for region in regions]


def _region(source: bytes, starts: list[int], content: list[bytes]) -> Region:
    """A fence as a region. The prefix that a list or quotation adds to each line is its margin."""
    start, end = starts[0], starts[-1]
    written = source[start:end]
    margins = [
        line[: max(0, len(line) - len(kept))]
        for line, kept in zip(written.splitlines(), content, strict=True)
    ]
    changes = [
        (at - start, at - start + len(margin), b"")
        for at, margin in zip(starts, margins, strict=False)
        if margin
    ]
    inner = Layer(written, changes)
    literals = (Literal(start, end, Quoting()),)
    margin = max(margins, key=len).decode()
    return Region(source, start, end, inner.text, (Layer(written, ()), inner), literals, margin)

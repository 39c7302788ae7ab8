"""Checks a large document a part at a time, which takes little memory and can use every core.

A part is a run of flows, checked with every struct and every flow that it can reach. Where the
text cannot be cut for certain, nothing is concluded, and the caller checks it whole.
"""

import gc
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic, in_order
from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.resolve.program import Resolver
from flow_lsp.rules.checker import Checker
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import Document, Placed, parse
from flow_lsp.syntax.tokens import WORD

Spread: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`."""

PART_BYTES = 32 * 1024
_MIN_PARTS = 4
_WORD = lazy_regex(WORD)
_OPENING = rb"\n(flow|struct)\b[ \t]*(%b)?" % WORD


class _Piece(Struct, eq=False):
    """What looks like one declaration, with the comments below it."""

    start: int
    text: bytes
    is_flow: bool
    name: bytes


def findings_in_parts(
    source: bytes, env: Environment, spread: Spread = map
) -> list[Diagnostic] | None:
    """The `findings` that checking it whole would give, or None."""
    if len(source) < _MIN_PARTS * PART_BYTES or not (pieces := _pieces(source)):
        return None
    flows = {piece.name: piece for piece in pieces if piece.is_flow}
    structs = {piece.name: piece for piece in pieces if not piece.is_flow}
    parts = _parts(flows, list(structs.values()), 2 * len(source))
    if len(flows) + len(structs) < len(pieces) or len(parts) < 2:
        return None
    names = [name.decode() for name in reversed(flows) if name]

    def check(part: list[_Piece]) -> list[Diagnostic] | None:
        gc.collect(0)  # Frees the graph of the previous part.
        if (document := _parsed(source, part)) is None:
            return None
        analysis = Checker().analyse(document, Resolver(env, names))
        # The search for words misses a name that is written as several adjacent strings.
        used = (flow.used_actions.items() for flow in analysis.program.flows.values())
        missed = (name for uses in used for name, found in uses if not found)
        return None if any(name.encode() in flows for name in missed) else analysis.findings

    return _merged(spread(check, parts))


def _pieces(source: bytes) -> list[_Piece]:
    openings = list(re.finditer(_OPENING, b"\n" + source))
    starts = [0, *(opening.start() for opening in openings[1:]), len(source)]
    return [
        _Piece(start, source[start:end], opening[1] == b"flow", opening[2] or b"")
        for opening, (start, end) in zip(openings, pairwise(starts), strict=False)
    ]


def _parts(flows: dict[bytes, _Piece], structs: list[_Piece], budget: int) -> list[list[_Piece]]:
    """The document's parts, or none if they overlap so much that their sizes exceed `budget`."""
    parts = []
    for run in _runs(flows.values()):
        reached = {*run, *structs}
        while run:
            named = (flows[word] for word in flows.keys() & _WORD.findall(run.pop().text))
            run += (new := [flow for flow in named if flow not in reached])
            reached.update(new)
        if (budget := budget - sum(len(piece.text) for piece in reached)) < 0:
            return []
        parts.append(sorted(reached, key=lambda piece: piece.start))
    return parts


def _runs(flows: Iterable[_Piece]) -> Iterator[list[_Piece]]:
    run, size = [], 0
    for flow in flows:
        run.append(flow)
        if (size := size + len(flow.text)) >= PART_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run


def _parsed(source: bytes, part: list[_Piece]) -> Document | None:
    """Parse the pieces. If each is one whole declaration, the text was cut at the right places."""
    placed = []
    for piece in part:
        alone = parse(piece.text)
        if alone.diagnostics or len(alone.declarations) != 1:
            return None
        [(offset, found)] = alone.declarations
        name = found.name.text.encode() if found.name else b""
        if (isinstance(found, nodes.Flow), name) != (piece.is_flow, piece.name):
            return None
        placed.append(Placed(piece.start + offset, found))
    return Document(source, placed, [])


def _merged(results: Iterable[list[Diagnostic] | None]) -> list[Diagnostic] | None:
    """Join the findings of the parts. A struct is unused only if every part finds it so."""
    found: dict[Diagnostic, None] = {}
    unused: set[Diagnostic] | None = None
    for findings in results:
        if findings is None:
            return None
        structs = {each for each in findings if each.code == "flow.unused.struct"}
        unused = structs if unused is None else unused & structs
        found |= dict.fromkeys(each for each in findings if each not in structs)
    return in_order([*found, *(unused or ())])

"""Drops the findings that an interpolation could make wrong, since its text is unknown."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from tree_sitter import Node

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.base.lines import line_start
from flow_lsp.base.span import Span
from flow_lsp.embedded.region import Region
from flow_lsp.resolve.checked import Flow, Record
from flow_lsp.rules.checker import Analysis
from flow_lsp.syntax.grammar import parse_tree
from flow_lsp.syntax.tokens import next_token

# Codes, or the starts of codes, without `flow.`.
_EVERYTHING = ("",)
_OF_CONSTANTS = ("type.constraint", "type.never-equal", "barrier.constant-condition")
_OF_THE_GRAPH = ("unused.", "barrier.", "sequence.", "form.unconditional-", "form.unbounded-")
_OF_PORTS = ("name.unknown-port", "name.not-writable", "type.", "sequence.", "barrier.", "unused.")
_OF_FIELDS = ("form.unknown-field", "form.missing-field", "form.not-json-representable", "type.")
_OF_ACTIONS = ("name.unknown-action", "name.unchecked-action")
_OF_DECLARATIONS = (*_OF_ACTIONS, "form.unknown-type", "form.unknown-builtin")
_OF_ONE_WORD = (*_OF_ACTIONS, "form.unknown-stage", "form.unknown-builtin")
"""Misspellings, which are wrong whatever stands around them."""
_OF_ONE_NAME = (
    *_OF_ONE_WORD,
    "syntax.unexpected-character",
    "name.unknown",
    "name.unknown-port",
    "form.unknown-field",
)

_DECLARING_PARENTS = ("binding", "let", "for", "start", "nodes", "accumulator")
_PLAIN_STRING_PARENTS = ("pipeline", "list", "pair", "arguments", "with", "description")


def certain_findings(region: Region, analysis: Analysis) -> list[Diagnostic]:
    """The findings that hold whatever the region's interpolations turn out to be."""
    findings = [found for found in analysis.findings if not _is_borrowed(region, found)]
    if not region.holes:
        return findings
    uncertain = InterpolationFilter(region, analysis)
    return [found for found in findings if not uncertain.cover(found)]


def _is_borrowed(region: Region, found: Diagnostic) -> bool:
    return (
        found.code.removeprefix("flow.") in _OF_DECLARATIONS
        and region.text[found.start : found.end].decode() in region.borrowed
    )


class InterpolationFilter:
    def __init__(self, region: Region, analysis: Analysis) -> None:
        self._region = region
        self._placed = analysis.document.declarations
        self._checked: dict[Span, Flow | Record] = {
            each.syntax: each for _, each in analysis.program.declarations
        }
        self._mistakes = [found.start for found in analysis.document.diagnostics]
        self._everywhere: set[str] = set()
        self._in_declaration: dict[int, set[str]] = {}
        self._trusted: dict[int, tuple[str, ...]] = {}
        """By the start of each line of a statement with a hole: the codes that still hold."""
        self._open_flows: set[str] = set()
        self._open_names: set[int] = set()
        root = (analysis.document.tree or parse_tree(region.text)).root_node
        for hole in region.holes:
            self._add_hole(hole, root.descendant_for_byte_range(hole.start, hole.start + 1) or root)

    def cover(self, found: Diagnostic) -> bool:
        code, place = found.code.removeprefix("flow."), self._place_of(found.start)
        suppressed = {*self._everywhere, *self._in_declaration.get(place, ())}
        checked = self._checked.get(self._placed[place].declaration) if place >= 0 else None
        if isinstance(checked, Flow) and not self._open_flows.isdisjoint(checked.used_actions):
            suppressed.update(_OF_PORTS)
        if place in self._open_names and code not in _OF_ONE_WORD:
            suppressed.add("name.")
        spans = [(found.start, found.end)]
        spans += ((each.start, each.end) for each in found.related if each.origin is None)
        return (
            code.startswith(tuple(suppressed))
            or any(self._region.touches_hole(*span) for span in spans)
            or any(
                code not in self._trusted.get(line_start(self._region.text, at), (code,))
                for at, _ in spans
            )
        )

    def _add_hole(self, hole: Span, leaf: Node) -> None:
        if leaf.type == "comment" and hole.start < hole.end:
            return
        place = self._place_of(hole.start)
        offset, syntax = self._placed[place] if place >= 0 else (0, None)
        checked = self._checked.get(syntax) if syntax else None
        inside = syntax is not None and (syntax.broken or hole.start < offset + syntax.end)
        statement = _statement_of(leaf) if hole.start < hole.end else None
        if checked and inside and statement:
            self._add_hole_in_statement(hole, leaf, statement, place, checked)
            return
        # The hole names a declaration, stands for whole ones, or holds the end of this one.
        self._everywhere.update((*_OF_DECLARATIONS, "unused.struct"))
        self._limit_codes(hole.start, hole.end, ())
        named = syntax and syntax.name and hole.end <= offset + syntax.name.end
        if inside and not named:
            self._in_declaration.setdefault(place, set()).update(_EVERYTHING)
            self._open(place, checked)

    def _add_hole_in_statement(
        self, hole: Span, leaf: Node, statement: Node, place: int, checked: Flow | Record
    ) -> None:
        if leaf.parent and leaf.parent.type == "description":
            return
        suppressed = self._in_declaration.setdefault(place, set())
        suppressed.update(_OF_CONSTANTS)
        start, end = _lines_around(self._region.text, hole, statement)
        broken = bisect_left(self._mistakes, start) < bisect_right(self._mistakes, end)
        self._limit_codes(start, end, _OF_ONE_WORD if broken else _OF_ONE_NAME)
        if _is_plain_string(leaf):
            return
        suppressed.update(_OF_THE_GRAPH)
        self._everywhere.add("unused.struct")
        if broken or leaf.type == "string" or (leaf.parent and leaf.parent.type == "pair"):
            suppressed.update(_OF_FIELDS)
        if broken or _declares(leaf, statement) or isinstance(checked, Record):
            self._open(place, checked)

    def _open(self, place: int, checked: Flow | Record | None) -> None:
        """Mark the declaration as one that may have members which we cannot see."""
        self._open_names.add(place)
        if isinstance(checked, Flow):
            self._open_flows.add(checked.name)
        elif checked:
            self._everywhere.update(_OF_FIELDS)

    def _limit_codes(self, start: int, end: int, trusted: tuple[str, ...]) -> None:
        for line in _line_starts(self._region.text, line_start(self._region.text, start), end):
            self._trusted[line] = min(trusted, self._trusted.get(line, trusted), key=len)

    def _place_of(self, offset: int) -> int:
        return bisect_right(self._placed, offset, key=lambda placed: placed.offset) - 1


def _statement_of(leaf: Node) -> Node | None:
    node = leaf
    while node.parent and node.parent.type != "block":
        node = node.parent
    return node if node.parent else None


def _lines_around(text: bytes, hole: Span, statement: Node) -> tuple[int, int]:
    """A statement's whole lines, without the blocks that it has, or with a line that goes on."""
    start = line_start(text, _first_of(statement, hole).start_byte)
    inner = statement.named_children[-1] if statement.type == "binding" else statement
    body = next((child for child in inner.named_children if child.type == "block"), None)
    end = text.find(b"\n", max(hole.end, body.start_byte if body else statement.end_byte))
    if end < 0:
        return start, len(text)
    following = next_token(text, end, across_lines=True)
    goes_on = text[following.start : following.end] in (b"|", b"->")
    return start, following.end if goes_on else end


def _first_of(statement: Node, hole: Span) -> Node:
    """A hole that starts a line may hold the next stage of an unfinished pipe above it."""
    above = statement.prev_named_sibling if hole.start == statement.start_byte else None
    while above and above.type == "comment":
        above = above.prev_named_sibling
    unfinished = above and any(child.type == "missing_arrow" for child in above.children)
    return above if above and unfinished else statement


def _line_starts(text: bytes, start: int, end: int) -> Iterable[int]:
    yield start
    while start := text.find(b"\n", start, end) + 1:
        yield start


def _is_plain_string(leaf: Node) -> bool:
    """A value, and not a key, a pattern, a type or a name."""
    parent = leaf.parent
    return (
        leaf.type == "string"
        and parent is not None
        and parent.type in _PLAIN_STRING_PARENTS
        and parent.child_by_field_name("key") != leaf
    )


def _declares(leaf: Node, statement: Node) -> bool:
    return statement.type in ("port", "header") or (
        leaf.parent is not None and leaf.parent.type in _DECLARING_PARENTS
    )

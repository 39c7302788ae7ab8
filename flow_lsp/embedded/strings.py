"""Finds the strings of a program that are flows."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from tree_sitter import Node, Parser

from flow_lsp.base.lines import line_start
from flow_lsp.base.python_text import LARGE_BYTES, statements_in
from flow_lsp.embedded.assembly import Assembly
from flow_lsp.embedded.literals import Host, Quoted, host_named
from flow_lsp.embedded.openings import MARKER, opens_as_flow
from flow_lsp.embedded.region import Region
from flow_lsp.embedded.uses import Uses

_LITERALS = ("string", "template_string")
_SUMS = ("binary_operator", "binary_expression")
_BODIES = ("module", "block", "program", "statement_block", "class_body")
_LISTS = ("list", "array", "tuple")
_MARKER_COMMENT = re.compile(rb"(?:#|//|/\*+)[ \t]*+" + MARKER)
_BLANK = re.compile(rb"(?:\s++|(?:#|//)[^\n]*+)*+")


def strings_in(source: bytes, language: str, candidates: list[int]) -> list[Region]:
    host = host_named(language)
    is_large = language == "python" and len(source) >= LARGE_BYTES
    root, parsed = _parsed(
        _only_candidates(source, candidates) if is_large else source, host, candidates
    )
    return _Search(source, parsed, host, root).regions(candidates)


def _only_candidates(source: bytes, candidates: list[int]) -> bytes:
    """Python with the same offsets, and spaces for the statements that can hold no flow."""
    starts = list(accumulate((len(line) + 1 for line in source.split(b"\n")), initial=0))
    kept, follows_candidate = bytearray(source), False
    for statement in statements_in(source.decode("latin-1")):
        start, end = starts[statement.start], starts[statement.end] - 1
        has_candidate = bisect_left(candidates, start) < bisect_left(candidates, end)
        # A comment that marks a string counts to the statement above it.
        if not (has_candidate or follows_candidate):
            kept[start:end] = b" " * (end - start)
        follows_candidate = has_candidate
    return bytes(kept)


def _parsed(source: bytes, host: Host, candidates: list[int]) -> tuple[Node, bytes]:
    """A long literal that is not closed yet is read to the end of the file."""
    parser = Parser(host.grammar)
    root = parser.parse(source).root_node
    if root.has_error and not _is_in_literal(root, candidates[-1]):
        for quote in host.long_quotes:
            if source.count(quote) % 2:
                closed = parser.parse(source + b"\n" + quote).root_node
                if _is_in_literal(closed, len(source)):
                    return closed, source + b"\n" + quote
    return root, source


def _is_in_literal(root: Node, offset: int) -> bool:
    node: Node | None = root
    while node and node.start_byte <= offset:
        if node.type in _LITERALS:
            return True
        node = next((child for child in node.children if child.end_byte > offset), None)
    return False


class _Search:
    def __init__(self, source: bytes, parsed: bytes, host: Host, root: Node) -> None:
        self._source = source
        self._parsed = parsed
        self._host = host
        self._root = root
        self._uses = Uses(source)

    def regions(self, candidates: list[int]) -> list[Region]:
        marked = dict(self._marked())
        regions = []
        for node, parent in _texts(self._root, sorted([*candidates, *marked])):
            assembly = self._assembly(node, parent)
            start = node.start_byte
            tagged = self._source.endswith(b"flow", 0, start) and node.type == "template_string"
            if marked.get(
                start,
                tagged or self._uses.is_loaded(*node.byte_range) or opens_as_flow(assembly.text),
            ):
                regions.append(assembly.region())
        return sorted(regions, key=lambda region: region.start)

    def _assembly(self, node: Node, parent: Node | None) -> Assembly:
        parts = [self._read(part) if _is_literal(part) else part for part in _parts(node)]
        use = self._uses.of(*node.byte_range)
        # One line in a list of lines is not the whole document.
        on_one_line = self._source.find(b"\n", *node.byte_range) < 0
        use.joined |= on_one_line and parent is not None and parent.type in _LISTS
        return Assembly(self._source, parts, use)

    def _read(self, literal: Node) -> Quoted:
        quoted = self._host.read(literal, self._parsed)
        quoted.end = min(quoted.end, len(self._source))
        return quoted

    def _marked(self) -> Iterator[tuple[int, bool]]:
        """Where each string starts that a comment gives a language, and whether that is Flow."""
        for marker in _MARKER_COMMENT.finditer(self._source):
            comment = self._root.descendant_for_byte_range(*marker.span())
            if comment and comment.type == "comment" and (meant := self._meant_by(comment)):
                texts = [text for text, _ in _texts(meant, None)]
                flows = [text for text in texts if opens_as_flow(self._assembly(text, None).text)]
                longest = sorted(texts, key=lambda text: text.start_byte - text.end_byte)[:1]
                for text in flows or longest:
                    yield text.start_byte, marker[1].lower() == b"flow"

    def _meant_by(self, comment: Node) -> Node | None:
        """The string that a comment marks: the one that ends on its line, or else the next."""
        source, start = self._source, comment.start_byte
        before = source[line_start(source, start) : start]
        if source.startswith(b"/*", start) or not before.rstrip(b" \t,;)").endswith(
            (b'"', b"'", b"`")
        ):
            blank = _BLANK.match(source, comment.end_byte)
            return self._widest_at(blank.end() if blank else start)
        quote = start - len(before) + len(before.rstrip(b" \t,;)")) - 1
        node = self._root.descendant_for_byte_range(quote, quote + 1)
        while node and node.parent and (node.parent.type in _LITERALS or _joins(node.parent)):
            node = node.parent
        return node

    def _widest_at(self, offset: int) -> Node | None:
        node = self._root.descendant_for_byte_range(offset, offset + 1)
        if node is None or node.start_byte != offset:
            return None
        while (up := node.parent) and up.start_byte == offset and up.type not in _BODIES:
            node = up
        return node


def _texts(top: Node, candidates: list[int] | None) -> Iterator[tuple[Node, Node | None]]:
    """The literals and concatenations under a node, with their parents.

    With `candidates`, only those that hold one of these offsets.
    """
    pending: list[tuple[Node, Node | None]] = [(top, None)]
    while pending:
        node, parent = pending.pop()
        if candidates is not None and bisect_left(candidates, node.start_byte) == bisect_left(
            candidates, node.end_byte
        ):
            continue
        parts = _parts(node)
        if any(map(_is_literal, parts)):
            yield node, parent
        pending += ((child, part) for part in parts for child in part.named_children)


def _parts(node: Node) -> list[Node]:
    """The operands of a concatenation, or else the node alone."""
    parts, pending = [], [node]
    while pending:
        part = pending.pop()
        if _joins(part) or (part is not node and part.type == "parenthesized_expression"):
            pending += (child for child in reversed(part.named_children) if not child.is_extra)
        else:
            parts.append(part)
    return parts


def _joins(node: Node) -> bool:
    if node.type in _SUMS:
        operator = node.child_by_field_name("operator")
        return operator is not None and operator.type == "+"
    return node.type == "concatenated_string"


def _is_literal(node: Node) -> bool:
    # TypeScript's keyword `string` is a node of that type too.
    return node.type in _LITERALS and node.child_count > 1

"""Parses a document into its declarations, reusing those that an edit did not touch."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct
from tree_sitter import Node, Tree

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.diagnostic import Diagnostic, Finding, in_order
from flow_lsp.base.limits import MAX_DOCUMENT_BYTES
from flow_lsp.base.span import Span
from flow_lsp.syntax import _grammar, nodes
from flow_lsp.syntax.grammar import Change, changed_range, parse_tree, reparse_tree
from flow_lsp.syntax.look_alikes import with_look_alikes
from flow_lsp.syntax.lower_declarations import declaration
from flow_lsp.syntax.lowering import COMMENT, stacked_children
from flow_lsp.syntax.mistakes import UNEXPECTED

_offset = itemgetter(0)
_LARGE_BYTES = 64 * 1024
_TOO_DEEP = "flow.syntax.nesting-too-deep"
_SINGLE_TOKEN_CODES = (
    "flow.syntax.unexpected-character",
    "flow.syntax.unterminated-string",
    "flow.form.bad-number",
    "flow.form.duration-unit",
)


class Placed(NamedTuple):
    """A declaration, and the offset that its own offsets count from."""

    offset: int
    declaration: nodes.Declaration


class Document(Struct, eq=False):
    source: bytes
    declarations: list[Placed]
    diagnostics: list[Diagnostic]
    """The errors that the parser alone can see, in order, with offsets into `source`."""
    tree: Tree | None = None
    """The concrete tree, if it was asked for. It takes more memory than all the rest."""


def parse(source: bytes, previous: Document | None = None, *, keep_tree: bool = False) -> Document:
    """Parse UTF-8 text. Given a `previous` version with its tree, only what changed is redone."""
    if len(source) > MAX_DOCUMENT_BYTES:
        message = f"the document is larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB"
        finding = Finding(Span(0, 0), message, "split it into several files")
        return Document(source, [], [finding.coded("flow.syntax.too-large")])
    with bulk_work():
        if previous and previous.tree:
            change = changed_range(previous.source, source)
            tree = reparse_tree(source, previous.source, previous.tree, change)
            placed = _relowered(source, tree, previous, change)
        else:
            tree = parse_tree(source)
            placed = _lowered(source, tree)
    diagnostics = with_look_alikes(source, _diagnostics(placed))
    document = Document(source, placed, diagnostics, tree if keep_tree else None)
    if not keep_tree and len(source) > _LARGE_BYTES:
        del tree
        _grammar.release_freed_memory()
    return document


def _lowered(source: bytes, tree: Tree) -> list[Placed]:
    placed = []
    remaining = stacked_children(tree.root_node)
    while remaining:
        node = remaining.pop()
        placed.append(Placed(node.start_byte, declaration(source, node)))
    return placed


def _relowered(source: bytes, tree: Tree, previous: Document, change: Change) -> list[Placed]:
    """Lower only the declarations that an edit touched, and reuse the others.

    A broken declaration's messages depend on the text around it, so it is never reused.
    """
    earlier, shift = previous.declarations, change.new_end - change.old_end
    broken = [index for index, (_, lowered) in enumerate(earlier) if lowered.broken]
    touched = bisect_left(earlier, change.start, key=_offset) - 1
    first = max(0, min([touched - 1, *broken]))
    after = max([bisect_left(earlier, change.old_end, key=_offset) + 1, *(i + 1 for i in broken)])
    known = {d.text: d for _, d in earlier[first:after] if not d.broken}
    placed = earlier[:first]
    for node in _declarations_from(tree, earlier[first].offset if first else 0):
        start, end = node.byte_range
        met = bisect_left(earlier, start - shift, min(after, len(earlier)), key=_offset)
        if met < len(earlier) and earlier[met].offset == start - shift:
            return placed + [Placed(offset + shift, lowered) for offset, lowered in earlier[met:]]
        reused = known.pop(source[start:end], None)
        placed.append(Placed(start, reused or declaration(source, node)))
    return placed


def _declarations_from(tree: Tree, offset: int) -> Iterator[Node]:
    cursor = tree.walk()
    has_more = cursor.goto_first_child()
    if offset:
        cursor.goto_parent()
        has_more = cursor.goto_first_child_for_byte(offset) is not None
    while has_more:
        node = cursor.node
        if node and node.is_named and node.kind_id != COMMENT and node.start_byte >= offset:
            yield node
        has_more = cursor.goto_next_sibling()


def _results_from(mistaken: nodes.Declaration, lowered: nodes.Declaration) -> bool:
    """Whether a declaration's error probably only follows from the broken one before it."""
    if type(lowered) is nodes.Declaration:
        return True
    return type(mistaken) is nodes.Declaration and b"{" not in lowered.text


def _diagnostics(placed: list[Placed]) -> list[Diagnostic]:
    if not placed:
        finding = Finding(Span(0, 0), "the document declares nothing", "add `flow NAME { ... }`")
        return [finding.coded(UNEXPECTED)]
    found: list[Diagnostic] = []
    mistaken: nodes.Declaration | None = None
    for offset, lowered in placed:
        if lowered.diagnostics and not (mistaken and _results_from(mistaken, lowered)):
            name = lowered.name.text if lowered.name else None
            for diagnostic in lowered.diagnostics:
                owner = None if diagnostic.code in _SINGLE_TOKEN_CODES else name
                found.append(diagnostic.moved(offset, {}, owner))
        # A struct may stand inside a flow by mistake, and then the rest of that flow follows it.
        if lowered.broken or not isinstance(lowered, nodes.Struct):
            mistaken = lowered if lowered.broken else None
    first_too_deep = next((d for d in found if d.code == _TOO_DEEP), None)
    return in_order(d for d in found if d.code != _TOO_DEEP or d is first_too_deep)

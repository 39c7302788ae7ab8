"""Parses a document into its declarations, reusing those that an edit did not touch."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Tree

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.diagnostic import Diagnostic, Finding, in_order
from flow_lsp.base.limits import MAX_DOCUMENT_BYTES
from flow_lsp.base.span import Span
from flow_lsp.syntax import _grammar, nodes
from flow_lsp.syntax.grammar import parse_tree, reparse_tree
from flow_lsp.syntax.lower_declarations import declaration
from flow_lsp.syntax.lowering import stacked_children
from flow_lsp.syntax.mistakes import UNEXPECTED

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
    """Parse UTF-8 text. With a `previous` version, only what changed is parsed and lowered."""
    if len(source) > MAX_DOCUMENT_BYTES:
        message = f"the document is larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB"
        finding = Finding(Span(0, 0), message, "split it into several files")
        return Document(source, [], [finding.coded("flow.syntax.too-large")])
    if previous and previous.tree:
        tree = reparse_tree(source, previous.source, previous.tree)
    else:
        tree = parse_tree(source)
    with bulk_work():
        placed = _lowered(source, tree, previous.declarations if previous else [])
    diagnostics = _blaming_line_ends(source, _diagnostics(placed))
    document = Document(source, placed, diagnostics, tree if keep_tree else None)
    if not keep_tree and len(source) > _LARGE_BYTES:
        del tree
        _grammar.release_freed_memory()
    return document


def _lowered(source: bytes, tree: Tree, earlier: list[Placed]) -> list[Placed]:
    # A broken declaration's messages depend on the text after it, so it is never reused.
    known = {d.text: d for _, d in earlier if not d.broken}
    placed = []
    remaining = stacked_children(tree.root_node)
    while remaining:
        node = remaining.pop()
        start, end = node.byte_range
        reused = known.pop(source[start:end], None)
        placed.append(Placed(start, reused or declaration(source, node)))
    return placed


def _results_from(mistaken: nodes.Declaration, lowered: nodes.Declaration) -> bool:
    """Stray text after a mistake most likely does, and so does a `flow` amid such text."""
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


def _blaming_line_ends(source: bytes, found: list[Diagnostic]) -> list[Diagnostic]:
    """An editor shows a lone CR as a line break, so nothing else would tell of the cause."""
    if not found or b"\r" not in source or source.count(b"\r") <= 2 * source.count(b"\n"):
        return found
    first, *rest = found
    message = f"{first.message} (lines here end in a lone CR; save the file with LF or CRLF)"
    return [replace(first, message=message), *rest]

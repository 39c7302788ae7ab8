"""Formats a document, and makes sure that the result means the same."""

from codecs import BOM_UTF8
from itertools import zip_longest

from msgspec import Struct

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.diagnostic import Diagnostic, Finding
from flow_lsp.base.limits import MAX_DOCUMENT_BYTES
from flow_lsp.base.span import Span
from flow_lsp.format.columns import aligned
from flow_lsp.format.lines import Line, lines_of
from flow_lsp.format.tokens import Token, tokens_of
from flow_lsp.syntax.document import parse
from flow_lsp.syntax.grammar import parse_tree

WHITE_SPACE = b" \t\r\n"

_INDENT = "  "
_BEFORE_COMMENT = "  "


class Formatted(Struct, frozen=True):
    text: bytes
    """The formatted document, or the source as it was if there are `diagnostics`."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The errors that stopped the formatter."""


def format_source(source: bytes) -> Formatted:
    """Format UTF-8 text."""
    with bulk_work():
        document = parse(source, keep_tree=True)
        if document.diagnostics or document.tree is None:
            return Formatted(source, tuple(document.diagnostics))
        tokens = list(tokens_of(source, document.tree))
        del document  # Two trees at once would double the peak of memory.
        text = _written(lines_of(tokens), source)
        harm = _change_of_meaning(source, tokens, text) if text != source else None
    if harm is None:
        return Formatted(text)
    finding = Finding(Span(0, 0), f"formatting would {harm}", "the document is left as it is")
    return Formatted(source, (finding.coded("flow.format.refused"),))


def _written(lines: list[Line], source: bytes) -> bytes:
    """The lines as text, with the byte order mark and the line ending of the source."""
    written = []
    for line, code in zip(lines, aligned(lines), strict=True):
        if line.after_blank:
            written.append("")
        gap = _BEFORE_COMMENT if code and line.comment else ""
        written.append(f"{_INDENT * line.level}{code}{gap}{line.comment}")
    ending = "\r\n" if source.endswith(b"\r\n", 0, source.find(b"\n") + 1) else "\n"
    mark = BOM_UTF8 if source.startswith(BOM_UTF8) else b""
    return mark + ending.join([*written, ""]).encode()


def _change_of_meaning(source: bytes, tokens: list[Token], text: bytes) -> str | None:
    """How `text` differs from `source` in meaning, if it does."""
    if len(text) > MAX_DOCUMENT_BYTES:
        return f"make it larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB"
    if source.translate(None, WHITE_SPACE) != text.translate(None, WHITE_SPACE):
        return "lose a token or a comment"
    pairs = zip_longest(tokens, tokens_of(text, parse_tree(text)))
    if not all(old and new and old.means_the_same(new) for old, new in pairs):
        return "change how it is parsed"
    return None

"""The place of a completion: its declaration, parsed and resolved with a word at the cursor."""

import re

from msgspec import Struct
from tree_sitter import Node

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.lines import line_end, line_start
from flow_lsp.base.span import Span
from flow_lsp.ide.files import Cursor, FlowDocument
from flow_lsp.ide.trees import path_to, text_of
from flow_lsp.language.words import keyword_form
from flow_lsp.resolve.checked import Flow, Symbol, SymbolKind
from flow_lsp.resolve.flows import resolve_flow
from flow_lsp.resolve.inference import infer
from flow_lsp.resolve.interfaces import resolve_interface
from flow_lsp.resolve.scope import ModuleScope
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax import nodes
from flow_lsp.syntax.document import parse
from flow_lsp.syntax.tokens import WORD, string_closes

_PLACEHOLDER = b"$cursor"
_LONGEST_WORD = 200
# A hyphen at the end is the start of the word's next part, unless it begins an arrow.
_TYPED = re.compile(rb"(?<![\w$\x80-\xff])(?:%b(?:-(?!>))?|(?P<number>\d\w*+))" % WORD)
_WHOLE_WORDS = ("word", "stage_name")


class Site(Struct):
    document: FlowDocument
    base: int
    """Where the declaration starts in the document. `flow` and `at` count from it."""
    word: Span
    """What a completion replaces, in the document."""
    path: list[Node]
    """From the word, or the string, out to the root."""
    at: int
    flow: Flow | None

    @property
    def env(self) -> Environment:
        return self.document.analysis.program.env

    def kind(self, level: int) -> str:
        return self.path[level].type if level < len(self.path) else ""

    def offset_of(self, node: Node) -> int:
        return node.start_byte - self.path[0].start_byte + self.at

    def path_before(self) -> list[Node]:
        """Like `path`, for the token before the word on its line."""
        text, start = self.document.text, self.word.start
        before = text[line_start(text, start) : start]
        if not (self.path and before.strip()):
            return []
        end = self.path[0].start_byte - (len(before) - len(before.rstrip()))
        return path_to(self.path[-1], max(end - 1, 0), max(end, 0))

    def keyword_before(self) -> str:
        """The keyword before the word on its line, or an empty string.

        The parser takes a lone `header` or `describe` for a name, until a string follows it.
        """
        path = self.path_before()
        if [node.type for node in path[:4]] == ["word", "pipeline", "pipe", "block"]:
            word = keyword_form(text_of(path[0]))
            return word if word in ("header", "describe") else ""
        return path[0].type if path and not path[0].is_named else ""

    def visible(self) -> dict[str, Symbol]:
        symbols = self.flow.symbols if self.flow else ()
        in_sight = (s for s in symbols if s.is_visible_at(self.at))
        return {s.name: s for s in in_sight if s.kind is not SymbolKind.UNKNOWN}


def site_at(cursor: Cursor) -> Site | None:
    """The site at the cursor, or None in a comment or a number."""
    document, offset = cursor
    if document.root is None:
        return None
    before = path_to(document.root, max(offset - 1, 0), offset)[0]
    if before.type == "comment":
        return None
    if before.type == "string":
        closes = string_closes(document.text, before.start_byte)
        if offset < before.end_byte or not closes:
            inside = Span(before.start_byte + 1, before.end_byte - closes)
            whole = Span(before.start_byte, max(inside.end, offset) + closes)
            return _reparsed(document, whole, b'"%b"' % _PLACEHOLDER, inside)
        return None
    word = _word_at(document.text, offset)
    if word is None:
        return None
    return _in_existing_tree(document, word) or _reparsed(document, word, _PLACEHOLDER, word)


def _word_at(text: bytes, offset: int) -> Span | None:
    start = max(line_start(text, offset), offset - _LONGEST_WORD)
    for match in _TYPED.finditer(text, start, line_end(text, offset)):
        if match.end() >= offset:
            if match.start() <= offset:
                return None if match["number"] else Span(*match.span())
            break
    return Span(offset, offset)


def _in_existing_tree(document: FlowDocument, word: Span) -> Site | None:
    """The site in the existing parse, if a word is at the cursor and no placeholder is needed."""
    declaration = document.declaration_at(word.start)
    if declaration is None or document.root is None or word.start == word.end:
        return None
    path = path_to(document.root, word.start, word.end)
    if path[0].type not in _WHOLE_WORDS or path[0].byte_range != (word.start, word.end):
        return None
    base, checked = declaration
    flow = checked if isinstance(checked, Flow) else None
    return Site(document, base, word, path, word.start - base, flow)


def _reparsed(document: FlowDocument, replaced: Span, stand_in: bytes, word: Span) -> Site:
    """Parse only the declaration around the cursor, without touching the document's caches."""
    base, end = _extent(document, replaced.start)
    at = replaced.start - base
    text = document.text
    parsed = parse(
        text[base : replaced.start] + stand_in + text[replaced.end : end], keep_tree=True
    )
    path = path_to(parsed.tree.root_node, at, at + len(stand_in)) if parsed.tree else []
    for offset, syntax in parsed.declarations:
        if isinstance(syntax, nodes.Flow) and offset <= at <= offset + syntax.end:
            flow = _resolved(document, syntax)
            return Site(document, base + offset, word, path, at - offset, flow)
    return Site(document, base, word, path, at, None)


def _extent(document: FlowDocument, offset: int) -> tuple[int, int]:
    """From the start of the declaration at or before an offset, to that of the next."""
    starts = [start for start, _ in document.declarations]
    base = max((start for start in starts if start <= offset), default=0)
    return base, min((start for start in starts if start > offset), default=len(document.text))


def _resolved(document: FlowDocument, syntax: nodes.Flow) -> Flow:
    program = document.analysis.program
    structs = {name: record.type for name, record in program.records.items()}
    signatures = {name: flow.signature for name, flow in program.flows.items() if name}
    with bulk_work():
        interface = resolve_interface(syntax, structs, program.env)
        flow = resolve_flow(syntax, interface, ModuleScope(structs, signatures, program.env))
        infer(flow, {})
    return flow

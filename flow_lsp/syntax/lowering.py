"""What every step of lowering shares: the source, the nesting depth and the mistakes so far."""

import re
from collections.abc import Callable
from itertools import zip_longest
from sys import intern
from typing import NamedTuple, TypeVar

from tree_sitter import Node

from flow_lsp.base.advice import Advice
from flow_lsp.base.diagnostic import Diagnostic, Finding
from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.limits import MAX_NESTING
from flow_lsp.base.span import Span
from flow_lsp.syntax import nodes
from flow_lsp.syntax.grammar import kind_id
from flow_lsp.syntax.literals import UNTERMINATED, MalformedError, number_value, string_value
from flow_lsp.syntax.mistakes import OMISSIONS, PLACEHOLDERS, UNEXPECTED, Mistake, describe_token
from flow_lsp.syntax.nodes import Name
from flow_lsp.syntax.tokens import WORD, next_token, token_at

COMMENT = kind_id("comment")
ABSENT = frozenset(map(kind_id, PLACEHOLDERS))
_MARKERS = ABSENT | frozenset(map(kind_id, (*OMISSIONS, "junk", "unclosed")))
_NOT_PLAIN = _MARKERS | {COMMENT}
_DROPPED = _NOT_PLAIN - ABSENT
_STRING, _STRINGS = kind_id("string"), kind_id("strings")
_PLAIN_STRING = re.compile(r'"[^"\\\n]*+"')
_WORD = lazy_regex(WORD)

_Function = TypeVar("_Function")


def lowers(table: dict[int, _Function], *kinds: str) -> Callable[[_Function], _Function]:
    """Enter a function in a dispatch table, for these kinds of node."""

    def enter(function: _Function) -> _Function:
        table.update(dict.fromkeys(map(kind_id, kinds), function))
        return function

    return enter


def stacked_children(node: Node) -> list[Node]:
    """The named children but comments, last first, so that each is freed once it is popped.

    A node keeps every child that it was asked for, so they are asked of a copy.
    """
    copy = node.walk().node
    assert copy is not None
    return [child for child in copy.named_children[::-1] if child.kind_id != COMMENT]


class TooDeepError(Exception):
    def __init__(self, at: Span) -> None:
        message = f"this is nested more than {MAX_NESTING} levels deep"
        finding = Finding(at, message, "name a part of it with `let`, or move it to a flow")
        self.diagnostic = finding.coded("flow.syntax.nesting-too-deep")


class Break(NamedTuple):
    """Where a statement stops making sense. Its diagnostic is at the next token from there."""

    offset: int
    explain: Callable[[], Diagnostic]
    final: bool = False
    """Another node starts at this offset, and its missing parts only follow from this error."""


class Lowering:
    """Lowers one declaration, which starts at the offset `base`."""

    def __init__(self, source: bytes, base: int) -> None:
        self.source = source
        self.base = base
        self.depth = 0
        self.diagnostics: list[Diagnostic] = []
        self.unparsed_words: set[str] = set()
        self.broken = False
        # The current statement's start, its errors, and where it stops parsing.
        self.statement_start = base
        self.flaws: list[Diagnostic] = []
        self.first_break: Break | None = None

    # Reading nodes

    def parts(self, node: Node) -> list[Node]:
        """A node's named children. Error markers are reported and dropped; placeholders stay."""
        children = node.named_children
        for child in children:
            if child.kind_id in _NOT_PLAIN:
                break
        else:
            return children
        for marker, following in zip_longest(children, children[1:]):
            if marker.kind_id in _MARKERS:
                self._note_marker(marker, following, node)
                break
        return [child for child in children if child.kind_id not in _DROPPED]

    def _note_marker(self, marker: Node, following: Node | None, parent: Node) -> None:
        offset = marker.start_byte
        if self._precedes_break(offset):
            has_sequel = following is not None and following.start_byte == offset
            self.first_break = Break(offset, self.mistake(marker, parent).diagnostic, has_sequel)

    def _precedes_break(self, offset: int) -> bool:
        """Whether an error at `offset` replaces the first one known so far.

        Nodes are read from the outside in, so of two at one offset the inner comes second.
        """
        known = self.first_break
        return not known or offset < known.offset or (offset == known.offset and not known.final)

    def mistake(self, marker: Node, parent: Node) -> Mistake:
        return Mistake(self.source, self.base, self.statement_start, marker, parent)

    def span(self, node: Node) -> Span:
        start, end = node.byte_range
        return Span(start - self.base, end - self.base)

    def first_token(self, node: Node) -> Span:
        token = token_at(self.source, node.start_byte)
        return Span(token.start - self.base, token.end - self.base)

    def name(self, node: Node) -> nodes.Name:
        start, end = node.byte_range
        base = self.base
        return Name(start - base, end - base, intern(self.source[start:end].decode()))

    def string(self, node: Node) -> nodes.Name:
        """The value of one string or of several side by side. A placeholder gives no text."""
        start, end = node.byte_range
        token = Name(start - self.base, end - self.base, self.source[start:end].decode())
        text, kind = token.text, node.kind_id
        if kind in ABSENT:
            return token
        if _PLAIN_STRING.fullmatch(text):
            token.text = intern(text[1:-1])
        elif kind == _STRING:
            try:
                token.text = string_value(text, token)
            except MalformedError as error:
                self.break_at(node, error.diagnostic)
        else:
            token.text = "".join([self.string(part).text for part in self.parts(node)])
        return token

    def key(self, node: Node) -> nodes.Name:
        return self.string(node) if node.kind_id in (_STRING, _STRINGS) else self.name(node)

    def dotted_name(self, node: Node) -> nodes.Name:
        name = self.name(node)
        name.text = ".".join([self.key(part).text for part in self.parts(node)])
        return name

    def literal_number(self, node: Node) -> nodes.Literal | None:
        """A number or a duration, or None for one that is malformed or missing."""
        if node.kind_id in ABSENT:
            return None
        token = self.name(node)
        try:
            return nodes.Literal(token.start, token.end, number_value(token.text, token))
        except MalformedError as error:
            self.flaws.append(error.diagnostic)
            return None

    # Depth

    def descend(self, node: Node) -> None:
        """Enter a statement or bracket. The caller takes one from `depth` on leaving it."""
        self.depth += 1
        if self.depth >= MAX_NESTING:  # The expressions inside are a level of their own.
            raise TooDeepError(self.first_token(node))

    # Reporting

    def report(self, code: str, finding: Finding) -> None:
        self.flaws.append(finding.coded(code))

    def break_at(self, node: Node, diagnostic: Diagnostic) -> None:
        if self._precedes_break(node.start_byte):
            self.first_break = Break(node.start_byte, lambda: diagnostic)

    def expected(
        self, what: str, offset: int, hint: str | Advice = "", code: str = UNEXPECTED
    ) -> None:
        """Report the token that follows `offset` as not being `what`."""
        found = next_token(self.source, offset + self.base)
        text = describe_token(self.source[found.start : found.end].decode(), self.source, found.end)
        at = Span(found.start - self.base, found.end - self.base)
        self.report(code, Finding(at, f"expected {what}, found {text}", hint))

    def settle(self, start: int, end: int) -> bool:
        """Report the pending syntax error between two offsets, and say whether there is one.

        Only the first is reported, and only if no earlier error explains it.
        """
        flaws, first_break = self.flaws, self.first_break
        self.flaws, self.first_break = [], None
        if not first_break:
            self.diagnostics += flaws
            return False
        first = first_break.explain()
        explained = [flaw for flaw in flaws if flaw.start <= first.start]
        if first.code == UNTERMINATED:
            explained = [*(flaw for flaw in explained if flaw.start < first.start), first]
        self.diagnostics += explained or [first]
        self.note_unparsed(start, end)
        return True

    def note_unparsed(self, start: int, end: int) -> None:
        self.broken = True
        self.unparsed_words.update(word.decode() for word in _WORD.findall(self.source, start, end))

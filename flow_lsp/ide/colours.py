"""Semantic tokens. They cover all of Flow, since nothing else may colour it in a host's string."""

from collections.abc import Iterable, Iterator
from enum import IntEnum, IntFlag, auto
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.ide.files import Checked, FlowDocument, SourceFile
from flow_lsp.ide.occurrences import EntityKind, Member, Occurrence, Use, occurrences_in
from flow_lsp.ide.trees import descendants
from flow_lsp.language.types import Type
from flow_lsp.language.words import BUILTIN_TYPES, DISCARD, keyword_form
from flow_lsp.resolve.checked import Symbol, SymbolKind
from flow_lsp.schema.signature import Provenance, Signature


class TokenType(IntEnum):
    KEYWORD = 0
    STRING = auto()
    NUMBER = auto()
    COMMENT = auto()
    OPERATOR = auto()
    FUNCTION = auto()
    PARAMETER = auto()
    VARIABLE = auto()
    PROPERTY = auto()
    TYPE = auto()
    STRUCT = auto()
    NAMESPACE = auto()
    ENUM_MEMBER = auto()


class TokenModifier(IntFlag):
    DECLARATION = auto()
    MODIFICATION = auto()
    READONLY = auto()
    DEFAULT_LIBRARY = auto()


class Token(NamedTuple):
    start: int
    end: int
    colour: TokenType
    modifiers: TokenModifier


_PLAIN = TokenModifier(0)
_BY_KIND = {
    "string": (TokenType.STRING, _PLAIN),
    "number": (TokenType.NUMBER, _PLAIN),
    "duration": (TokenType.NUMBER, _PLAIN),
    "comment": (TokenType.COMMENT, _PLAIN),
    "stage_name": (TokenType.FUNCTION, TokenModifier.DEFAULT_LIBRARY),
    "level": (TokenType.ENUM_MEMBER, _PLAIN),
    "it": (TokenType.VARIABLE, TokenModifier.DEFAULT_LIBRARY),
    **dict.fromkeys(("|", "->", "<-", "=", "-", "..", "..."), (TokenType.OPERATOR, _PLAIN)),
}
_WORDS_BY_PARENT = {
    "function_call": (TokenType.FUNCTION, TokenModifier.DEFAULT_LIBRARY),
    "combination": (TokenType.FUNCTION, TokenModifier.DEFAULT_LIBRARY),
    "member": (TokenType.PROPERTY, _PLAIN),
    "pair": (TokenType.PROPERTY, _PLAIN),
    "argument": (TokenType.PARAMETER, _PLAIN),
    "codes": (TokenType.ENUM_MEMBER, _PLAIN),
    "fail": (TokenType.ENUM_MEMBER, _PLAIN),
    "abort": (TokenType.ENUM_MEMBER, _PLAIN),
}
_BY_SYMBOL = {
    SymbolKind.INPUT: (TokenType.PARAMETER, TokenModifier.READONLY),
    SymbolKind.OUTPUT: (TokenType.PARAMETER, _PLAIN),
    SymbolKind.HEADER: (TokenType.PARAMETER, TokenModifier.READONLY),
    SymbolKind.VALUE: (TokenType.VARIABLE, TokenModifier.READONLY),
    SymbolKind.VARIABLE: (TokenType.VARIABLE, TokenModifier.READONLY),
    SymbolKind.NODE_MAP: (TokenType.NAMESPACE, _PLAIN),
}
_BY_USE = {Use.DECLARATION: TokenModifier.DECLARATION, Use.WRITE: TokenModifier.MODIFICATION}


def tokens(file: SourceFile, start: int, end: int) -> Iterator[Token]:
    """The tokens that touch a range of the file, in order. A token may span lines."""
    for document in file.documents():
        region = document.region
        for token in _of_document(document, start, end):
            if not (region.holes and region.touches_hole(token.start, token.end)):
                low, high = region.to_host(token.start, token.end)
                if start < high and low < end:
                    yield Token(low, high, token.colour, token.modifiers)


def parts(
    document: FlowDocument, declarations: Iterable[tuple[int, Checked]]
) -> Iterator[tuple[int, Checked | Token]]:
    """These declarations, and all the comments between declarations, in order."""
    wanted = dict(declarations)
    for node in document.root.children if document.root else ():
        base = node.start_byte
        if node.type == "comment":
            yield base, Token(base, node.end_byte, TokenType.COMMENT, _PLAIN)
        elif base in wanted:
            yield base, wanted[base]


def _of_document(document: FlowDocument, start: int, end: int) -> Iterator[Token]:
    for base, part in parts(document, document.declarations_in(start, end)):
        if isinstance(part, Token):
            yield part
        else:
            for token in document.derived(part, of_declaration):
                yield Token(base + token.start, base + token.end, token.colour, token.modifiers)


def of_declaration(document: FlowDocument, checked: Checked) -> list[Token]:
    """The tokens of a declaration, with offsets that count from its start."""
    base, top = document.node_of(checked)
    names = iter(occurrences_in(document, checked))
    name = next(names, None)
    found = []
    for node in descendants(top):
        start, end = node.start_byte - base, node.end_byte - base
        if node.child_count or start == end:
            continue
        while name and name.end <= start:
            name = next(names, None)
        is_name = name is not None and name.start <= start and node.type == "word"
        if look := _of_name(name) if name and is_name else _of_leaf(node):
            found.append(Token(start, end, *look))
    return found


def _of_leaf(node: Node) -> tuple[TokenType, TokenModifier] | None:
    kind = node.type
    if kind in _BY_KIND:
        return _BY_KIND[kind]
    text = node.text or b""
    if kind == "word":
        if text == DISCARD.encode():
            return TokenType.VARIABLE, TokenModifier.DEFAULT_LIBRARY
        return _WORDS_BY_PARENT.get(node.parent.type if node.parent else "")
    if kind != "junk" and text.isalpha():
        return TokenType.KEYWORD, _PLAIN
    return (TokenType.OPERATOR, _PLAIN) if kind == "operator" else None


def _of_name(name: Occurrence) -> tuple[TokenType, TokenModifier]:
    colour, modifiers = TokenType.PARAMETER, _PLAIN
    match name.subject:
        case Symbol(kind=kind):
            colour, modifiers = _BY_SYMBOL.get(kind, (TokenType.VARIABLE, _PLAIN))
        case Member():
            colour = TokenType.PROPERTY
        case Type() if name.entity and keyword_form(name.entity.name) in BUILTIN_TYPES:
            colour, modifiers = TokenType.TYPE, TokenModifier.DEFAULT_LIBRARY
        case Type():
            colour = TokenType.STRUCT
        case Signature(provenance=Provenance.STANDARD):
            colour, modifiers = TokenType.FUNCTION, TokenModifier.DEFAULT_LIBRARY
        case _ if name.entity and name.entity.kind is EntityKind.ACTION:
            colour = TokenType.FUNCTION
    return colour, modifiers | _BY_USE.get(name.use, _PLAIN)

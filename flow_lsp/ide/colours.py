"""Semantic tokens. They cover all of Flow, since nothing else may colour it in a host's string."""

from collections.abc import Iterable, Iterator
from enum import IntEnum, IntFlag, auto
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.ide.files import Checked, FlowDocument, SourceFile
from flow_lsp.ide.occurrences import Member, Occurrence, Sort, Use, occurrences_in
from flow_lsp.ide.trees import descendants
from flow_lsp.language.types import Type
from flow_lsp.language.words import BUILTIN_TYPES, DISCARD, keyword_form
from flow_lsp.resolve.checked import Symbol, SymbolKind
from flow_lsp.schema.signature import Provenance, Signature


class Colour(IntEnum):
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


class Shade(IntFlag):
    DECLARATION = auto()
    MODIFICATION = auto()
    READONLY = auto()
    DEFAULT_LIBRARY = auto()


class Token(NamedTuple):
    start: int
    end: int
    colour: Colour
    shade: Shade


_PLAIN = Shade(0)
_BY_KIND = {
    "string": (Colour.STRING, _PLAIN),
    "number": (Colour.NUMBER, _PLAIN),
    "duration": (Colour.NUMBER, _PLAIN),
    "comment": (Colour.COMMENT, _PLAIN),
    "stage_name": (Colour.FUNCTION, Shade.DEFAULT_LIBRARY),
    "level": (Colour.ENUM_MEMBER, _PLAIN),
    "it": (Colour.VARIABLE, Shade.DEFAULT_LIBRARY),
    **dict.fromkeys(("|", "->", "<-", "=", "..", "..."), (Colour.OPERATOR, _PLAIN)),
}
_WORDS_BY_PARENT = {
    "function_call": (Colour.FUNCTION, Shade.DEFAULT_LIBRARY),
    "combination": (Colour.FUNCTION, Shade.DEFAULT_LIBRARY),
    "member": (Colour.PROPERTY, _PLAIN),
    "pair": (Colour.PROPERTY, _PLAIN),
    "argument": (Colour.PARAMETER, _PLAIN),
    "fail": (Colour.ENUM_MEMBER, _PLAIN),
    "abort": (Colour.ENUM_MEMBER, _PLAIN),
}
_BY_SYMBOL = {
    SymbolKind.INPUT: (Colour.PARAMETER, Shade.READONLY),
    SymbolKind.OUTPUT: (Colour.PARAMETER, _PLAIN),
    SymbolKind.HEADER: (Colour.PARAMETER, Shade.READONLY),
    SymbolKind.VALUE: (Colour.VARIABLE, Shade.READONLY),
    SymbolKind.VARIABLE: (Colour.VARIABLE, Shade.READONLY),
    SymbolKind.NODE_MAP: (Colour.NAMESPACE, _PLAIN),
}
_BY_USE = {Use.DECLARATION: Shade.DECLARATION, Use.WRITE: Shade.MODIFICATION}


def tokens(file: SourceFile, start: int, end: int) -> Iterator[Token]:
    """Those that touch a range of the file, in order. One may span lines."""
    for document in file.documents():
        region = document.region
        for token in _of_document(document, start, end):
            if not (region.holes and region.touches_hole(token.start, token.end)):
                low, high = region.to_host(token.start, token.end)
                if start < high and low < end:
                    yield Token(low, high, token.colour, token.shade)


def parts(
    document: FlowDocument, declarations: Iterable[tuple[int, Checked]]
) -> Iterator[tuple[int, Checked | Token]]:
    """These declarations, and all the comments between declarations, in order."""
    wanted = dict(declarations)
    for node in document.root.children if document.root else ():
        base = node.start_byte
        if node.type == "comment":
            yield base, Token(base, node.end_byte, Colour.COMMENT, _PLAIN)
        elif base in wanted:
            yield base, wanted[base]


def _of_document(document: FlowDocument, start: int, end: int) -> Iterator[Token]:
    for base, part in parts(document, document.declarations_in(start, end)):
        if isinstance(part, Token):
            yield part
        else:
            for token in document.derived(part, of_declaration):
                yield Token(base + token.start, base + token.end, token.colour, token.shade)


def of_declaration(document: FlowDocument, checked: Checked) -> list[Token]:
    """Their offsets count from its start."""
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


def _of_leaf(node: Node) -> tuple[Colour, Shade] | None:
    kind = node.type
    if kind in _BY_KIND:
        return _BY_KIND[kind]
    text = node.text or b""
    if kind == "word":
        if text == DISCARD.encode():
            return Colour.VARIABLE, Shade.DEFAULT_LIBRARY
        return _WORDS_BY_PARENT.get(node.parent.type if node.parent else "")
    if kind != "junk" and text.isalpha():
        return Colour.KEYWORD, _PLAIN
    return (Colour.OPERATOR, _PLAIN) if kind == "operator" else None


def _of_name(name: Occurrence) -> tuple[Colour, Shade]:
    colour, shade = Colour.PARAMETER, _PLAIN
    match name.subject:
        case Symbol(kind=kind):
            colour, shade = _BY_SYMBOL.get(kind, (Colour.VARIABLE, _PLAIN))
        case Member():
            colour = Colour.PROPERTY
        case Type() if name.entity and keyword_form(name.entity.name) in BUILTIN_TYPES:
            colour, shade = Colour.TYPE, Shade.DEFAULT_LIBRARY
        case Type():
            colour = Colour.STRUCT
        case Signature(provenance=Provenance.STANDARD):
            colour, shade = Colour.FUNCTION, Shade.DEFAULT_LIBRARY
        case _ if name.entity and name.entity.sort is Sort.ACTION:
            colour = Colour.FUNCTION
    return colour, shade | _BY_USE.get(name.use, _PLAIN)

"""Reads the string literals of Python, JavaScript and TypeScript from their syntax trees."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct
from tree_sitter import Language, Node

from flow_lsp.embedded.layers import Change
from flow_lsp.embedded.quoting import Quoting

_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_PYTHON_ESCAPE = (
    rb"""\\(?:\r?\n|[\\'"abfnrtv]|[0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}"""
    rb"|N\{[\w -]{1,100}\})"
)
_JAVASCRIPT_ESCAPE = re.compile(
    rb"\\(?:\r?\n|x[\da-fA-F]{2}|u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}"
    rb"|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,6}\}|[ -~]|(?=[\x80-\xff]))"
)
_NO_ESCAPE = re.compile(rb"(?!)")
_REPLACEMENT_CHARACTER = "\ufffd"


class Quoted(Struct):
    """A literal. Its text is from `start` to `end`, apart from its interpolations."""

    start: int
    end: int
    quoting: Quoting
    interpolations: list[Node]
    escapes: re.Pattern[bytes]
    meaning: Callable[[str], str]

    def unescaped(self, source: bytes, start: int, end: int) -> Iterator[Change]:
        for escape in self.escapes.finditer(source, start, end):
            yield escape.start(), escape.end(), self.meaning(escape[0].decode()).encode()


class Host(Struct, frozen=True):
    grammar: Language
    read: Callable[[Node, bytes], Quoted]
    long_quotes: tuple[bytes, ...]
    """The quotes of the literals that may span lines."""


@cache
def host_named(language: str) -> Host:
    if language == "python":
        import tree_sitter_python

        return Host(Language(tree_sitter_python.language()), _python, (b'"""', b"'''"))
    if language.startswith("javascript"):
        import tree_sitter_javascript

        return Host(Language(tree_sitter_javascript.language()), _javascript, (b"`",))
    import tree_sitter_typescript as grammars

    grammar = grammars.language_typescript if language == "typescript" else grammars.language_tsx
    return Host(Language(grammar()), _javascript, (b"`",))


def _python(node: Node, source: bytes) -> Quoted:
    opening, *inside, closing = node.children
    written = source[opening.start_byte : opening.end_byte].decode().lower()
    quote = written.lstrip("bfrtu")
    raw, formatted = "r" in written, "f" in written or "t" in written
    quoting = Quoting((quote,), raw, len(quote) > 1, "{}" if formatted else "")
    escapes = re.compile(
        b"|".join([_NO_ESCAPE.pattern if raw else _PYTHON_ESCAPE, *[rb"\{\{|\}\}"] * formatted])
    )
    interpolations = [child for child in inside if child.type == "interpolation"]
    # In a raw literal, the closing token takes in the backslashes before it.
    end = closing.end_byte - len(quote) * source.endswith(quote.encode(), 0, closing.end_byte)
    start = opening.end_byte
    return Quoted(start, max(start, end), quoting, interpolations, escapes, _python_meaning)


def _python_meaning(escape: str) -> str:
    first, kind, rest = escape[0], escape[1], escape[2:]
    if first != "\\":
        return first
    if kind == "N":
        try:
            return unicodedata.lookup(rest[1:-1])
        except KeyError:
            return _REPLACEMENT_CHARACTER
    if kind in "xuU":
        return _character(int(rest, 16))
    if kind.isdigit():
        return _character(int(escape[1:], 8))
    return "\a" if kind == "a" else _simple_meaning(kind)


def _javascript(node: Node, source: bytes) -> Quoted:
    opening, *inside, closing = node.children
    quote = opening.type
    raw = quote == "`" and source.endswith(b"String.raw", 0, node.start_byte)
    quoting = Quoting(("`", "${"), raw) if quote == "`" else Quoting((quote,), False, False)
    interpolations = [child for child in inside if child.type == "template_substitution"]
    escapes = _NO_ESCAPE if raw else _JAVASCRIPT_ESCAPE
    start, end = opening.end_byte, closing.start_byte
    return Quoted(start, end, quoting, interpolations, escapes, _javascript_meaning)


def _javascript_meaning(escape: str) -> str:
    if len(escape) <= len("\\\r\n"):
        return "\0" if escape == "\\0" else _simple_meaning(escape[1:2])
    high, *low = (int(digits.strip("{}"), 16) for digits in escape[2:].split("\\u"))
    return _character(0x10000 + (high - 0xD800 << 10) + low[0] - 0xDC00 if low else high)


def _simple_meaning(letter: str) -> str:
    return "" if letter in "\r\n" else _CONTROLS.get(letter, letter)


def _character(code: int) -> str:
    return _REPLACEMENT_CHARACTER if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else chr(code)

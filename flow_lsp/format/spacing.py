"""Puts the tokens of one line together."""

from collections.abc import Sequence
from itertools import pairwise

from flow_lsp.format.tokens import Token

_NOTHING_AFTER = frozenset(("(", "[", "{", ".", "..."))
_NOTHING_BEFORE = frozenset((")", "]", "}", ",", ":", "."))
_OPENERS = frozenset("([{")
_OWN_THEIR_OPENER = frozenset(
    (
        *("arguments", "function_call", "combination", "node"),
        *("index", "type_parameters", "list_suffix"),
    )
)


def spaced(tokens: Sequence[Token]) -> str:
    pieces = [tokens[0].text]
    for left, right in pairwise(tokens):
        if not _touch(left, right):
            pieces.append(b" ")
        pieces.append(right.text)
    return b"".join(pieces).decode()


def _touch(left: Token, right: Token) -> bool:
    if left.kind == "number" and _would_join(left.text, right.kind):
        return False
    if left.parent == "minus" and left.kind == "-":
        return not right.text[:1].isdigit()  # `-2` is one token, which a cast takes whole.
    if left.kind in _NOTHING_AFTER or right.kind in _NOTHING_BEFORE:
        return True
    if right.kind in _OPENERS:
        return right.parent in _OWN_THEIR_OPENER or right.outer == "typed_value"
    return left.parent == right.parent == "range"


def _would_join(number: bytes, following: str) -> bool:
    """`1.x` starts with the number `1.`, and `4...5` holds a spread."""
    return following == "." or (following == ".." and number.endswith(b"."))

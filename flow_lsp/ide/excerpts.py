"""The part of a large document that hover and completion need at one place.

Checking a flow of thousands of lines takes a second. Its excerpt has the same offsets, with the
statements that do not matter turned into spaces, and takes milliseconds.
"""

import re

from tree_sitter import Node

from flow_lsp.ide.trees import path_to
from flow_lsp.syntax.tokens import WORD

_MAX_NEEDED = 200
_MAX_OFFERED = 100
_WORDS = re.compile(WORD)
_WORD_BEFORE = re.compile(rb"[\w$\x80-\xff-]*\Z")
_LONGEST_WORD = 200
_MEMBERS = frozenset({"port", "header", "describe"})
_NAMING = frozenset({"binding", "let", "advance", "nodes"})
_CALL = re.compile(rb"(?i)[^=]*= *(?:try +)?(?:run|call)\b")
_NODE = re.compile(rb"(?i)[^=]*= *node\b")
_DESTINATIONS = re.compile(rb"(?:->|into)([^|]*)")
_FIRST_WORDS = re.compile(rb"(?<![\w.-])%b" % WORD)


def excerpt(text: bytes, root: Node, offset: int) -> bytes:
    """Keeps the statement at `offset`, what its names rest on, and names that it may be given."""
    is_on_word = _WORDS.match(text, offset) is not None
    before = offset + 1 if is_on_word else len(text[:offset].rstrip(b" \t"))
    path = path_to(root, max(before - 1, 0), before)
    bodies = (each.child_by_field_name("body") for each in root.children if each.type == "flow")
    blocks = {node for node in path if node.type == "block"}
    blocks = {each for each in blocks if not (each.parent and each.parent.type == "struct")}
    around = set(path)
    result = bytearray(text)
    in_sight = [n for n in path if n.type == "binding" and _NODE.match(text, *n.byte_range)]
    for block in blocks.union(filter(None, bodies)):
        statements = [n for n in block.named_children if n.type not in _MEMBERS and n not in around]
        for node in statements:
            start, end = node.byte_range
            result[start:end] = b" " * (end - start)
        in_sight += statements if block in around else ()
    typed = _WORD_BEFORE.search(text, max(offset - _LONGEST_WORD, 0), offset)
    own = next((node for node in path if node.type == "flow"), None)
    words = set(_WORDS.findall(bytes(result[own.start_byte : own.end_byte]))) if own else set()
    in_sight.sort(key=lambda node: abs(node.start_byte - offset))
    for node in _needed(text, in_sight, words, typed[0] if typed else b""):
        start, end = node.byte_range
        result[start:end] = text[start:end]
    return bytes(result)


def _needed(text: bytes, nearest_first: list[Node], words: set[bytes], typed: bytes) -> set[Node]:
    declaring: dict[bytes, list[Node]] = {}
    for node in nearest_first:
        if node.type in _NAMING:
            for word in node.children_by_field_name("name") or node.named_children[:1]:
                declaring.setdefault(text[word.start_byte : word.end_byte], []).append(node)
    offered = [name for name in declaring if name.startswith(typed)][:_MAX_OFFERED]
    pending, seen = [*offered[::-1], *words], {*offered, *words}
    writers = _writers_by_name(text, nearest_first)
    needed: set[Node] = set()
    while pending and len(needed) < _MAX_NEEDED + _MAX_OFFERED:
        statements = declaring.get(name := pending.pop(), [])
        if any(_NODE.match(text, *node.byte_range) for node in statements):
            # A node has the type of what is written to it.
            statements = statements + writers.get(name, [])[:_MAX_OFFERED]
        for node in statements:
            needed.add(node)
            # The ports of a call have their types whatever its arguments are.
            if not _CALL.match(text, *node.byte_range):
                new = set(_WORDS.findall(text, *node.byte_range)) - seen
                pending += new
                seen |= new
    return needed


def _writers_by_name(text: bytes, statements: list[Node]) -> dict[bytes, list[Node]]:
    writers: dict[bytes, list[Node]] = {}
    for node in statements:
        destinations = b" ".join(_DESTINATIONS.findall(text, *node.byte_range))
        for name in set(_FIRST_WORDS.findall(destinations)):
            writers.setdefault(name, []).append(node)
    return writers

"""Tells which statements of a large file can stay unparsed until their name is looked up.

A generated file is nearly all classes, functions and tables that no action uses.
"""

import re
from typing import NamedTuple

from flow_lsp.base.python_text import statements_in
from flow_lsp.schema.python_types import TAG_ATTRIBUTE

# A function's decorator may register it under another name, so only a class may have one here.
_DEFINITION = re.compile(
    r"(?:@.*\n)*class +(\w+)|(?:async +)?def +(\w+)|(\w+) *(?::[^=\n]+)?=(?!=| *[\w.]+ *=)"
)
_MAY_DECLARE = re.compile(
    rf"egistry|EGISTRY|Action\w*Schema|\.(?:action|register|flow\()|_type_tag|{TAG_ATTRIBUTE}|\bglobal\b"
)
_ALIAS = re.compile(r"\bas +(\w+)")
_WORD = re.compile(r"[^\W\d]\w*")
_CHANGED = re.compile(
    r"(?m)^[ \t]*+(?:del +)?(\w++(?:\.\w++|\[[^\n\]]*+\])++) *(?:[-+|]?=(?!=)|\(|$)"
)


class Deferred(NamedTuple):
    statements: dict[str, list[tuple[int, int]]]
    """Their ranges of lines, by the name that they bind."""
    altered: set[str]
    """The names whose values those statements may change in place."""


def deferrable(text: str) -> Deferred:
    """The plain definitions that neither declare an action nor use the name of one that may."""
    plain: list[tuple[str, tuple[int, int], str]] = []
    declaring_names: set[str] = set()
    for start, end, statement in statements_in(text):
        definition = _DEFINITION.match(statement)
        name = definition[definition.lastindex or 0] if definition else ""
        if name and not _MAY_DECLARE.search(statement):
            plain.append((name, (start, end), statement))
        else:
            declaring_names.add(name)
            if _MAY_DECLARE.search(statement):
                declaring_names.update(_ALIAS.findall(statement))
    deferred = Deferred({}, set())
    for name, lines, statement in plain:
        if declaring_names.isdisjoint(_WORD.findall(statement)):
            deferred.statements.setdefault(name, []).append(lines)
            for target in _CHANGED.findall(statement):
                first, *rest = _WORD.findall(target) or [""]
                deferred.altered.update([first, *rest[:-1]])
    return deferred

"""Splits Python into its top-level statements without parsing it, for files too large to parse.

A syntax tree takes over a hundred times the memory of its text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

LARGE_BYTES = 256 * 1024

_STRING_OR_COMMENT = re.compile(
    r"""(?s)#[^\n]*+"""
    r"""|\"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\"|'''(?:[^'\\]++|\\.|'(?!''))*+'''"""
    r"""|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
)
STATEMENT_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\W\d]|@")


class Statement(NamedTuple):
    start: int
    end: int
    """The first line after the statement. Lines count from 0."""
    code: str
    """Its text without comments, and with empty parentheses for each string."""


def statements_in(text: str) -> Iterator[Statement]:
    code = _STRING_OR_COMMENT.sub(_without_content, text).split("\n")
    start, depth, is_continued = 0, 0, True
    for number, line in enumerate(code):
        if depth == 0:
            if STATEMENT_START.match(line) and not is_continued:
                yield Statement(start, number, "\n".join(code[start:number]))
                start = number
            if line.strip():
                is_continued = line.startswith("@")
        is_continued |= line.rstrip().endswith("\\")
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
    yield Statement(start, len(code), "\n".join(code[start:]))


def _without_content(match: re.Match[str]) -> str:
    return "" if match[0][0] == "#" else "(" + "\n" * match[0].count("\n") + ")"

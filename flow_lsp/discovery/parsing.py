"""Parsing Python that may be broken, or newer than the Python that runs us."""

import ast
import re
import warnings
from bisect import bisect_right
from importlib.util import decode_source

from msgspec import Struct

_STATEMENT_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\W\d]|@")
_MOST_BROKEN_STATEMENTS = 20


class Parsed(Struct):
    tree: ast.Module
    lines: list[str]
    unread: str = ""
    """The text that is not in `tree`, since it could not be parsed."""


def parse(source: bytes) -> Parsed:
    """Parse a file, leaving out each top-level statement that has a syntax error."""
    try:
        lines = decode_source(source).split("\n")
    except (SyntaxError, ValueError, LookupError):
        return _nothing_of(source)
    unread: list[str] = []
    for _ in range(_MOST_BROKEN_STATEMENTS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return Parsed(ast.parse("\n".join(lines)), lines, "\n".join(unread))
        except SyntaxError as error:
            start, end = _statement_around(lines, (error.lineno or 1) - 1)
            unread += lines[start:end]
            lines[start:end] = [""] * (end - start)
        except (ValueError, RecursionError, MemoryError):
            break
    return _nothing_of(source)


def _nothing_of(source: bytes) -> Parsed:
    return Parsed(ast.Module([], []), [], source.decode(errors="replace"))


def _statement_around(lines: list[str], index: int) -> tuple[int, int]:
    starts = [0]
    for number, line in enumerate(lines[1:], 1):
        if _STATEMENT_START.match(line) and not lines[number - 1].startswith("@"):
            starts.append(number)
    after = bisect_right(starts, index)
    return starts[after - 1], starts[after] if after < len(starts) else len(lines)

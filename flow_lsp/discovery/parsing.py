"""Parsing Python that may be broken, or newer than the Python that runs us."""

import ast
import warnings
from bisect import bisect_right
from importlib.util import decode_source

from msgspec import Struct

from flow_lsp.base.python_text import LARGE_BYTES, STATEMENT_START
from flow_lsp.discovery.large_files import Deferred, deferrable

_MAX_BROKEN_STATEMENTS = 20
_DEFINITIONS = ("@", "class ", "def ", "async ")


class Parsed(Struct):
    tree: ast.Module
    lines: list[str]
    unread: str = ""
    """The text that is not in `tree`, since it could not be parsed."""
    deferred: Deferred | None = None
    """The statements of a large file that are left out of `tree` until they are asked for."""

    def deferred_statements(self, name: str) -> list[ast.stmt]:
        """Parse those that bind a name."""
        statements = []
        for start, end in self.deferred.statements.get(name, ()) if self.deferred else ():
            lines = self.lines[start:end]
            if not lines[0].startswith(_DEFINITIONS) and sum(map(len, lines)) >= LARGE_BYTES:
                lines = [f"del {name}"]  # A table of this size is data. This binds it as unknown.
            parsed = _parse_lines(lines)
            statements += ast.increment_lineno(parsed.tree, start).body
            self.unread += parsed.unread
        return statements


def parse(source: bytes) -> Parsed:
    """Parse a file, leaving out each top-level statement that has a syntax error."""
    try:
        lines = decode_source(source).split("\n")
    except (SyntaxError, ValueError, LookupError):
        return _nothing_of(source.decode(errors="replace"))
    if len(source) < LARGE_BYTES:
        return _parse_lines(lines)
    deferred, kept = deferrable("\n".join(lines)), lines.copy()
    for statements in deferred.statements.values():
        for start, end in statements:
            kept[start:end] = [""] * (end - start)
    parsed = _parse_lines(kept)
    return Parsed(parsed.tree, lines, parsed.unread, deferred)


def _parse_lines(lines: list[str]) -> Parsed:
    unread: list[str] = []
    for _ in range(_MAX_BROKEN_STATEMENTS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return Parsed(ast.parse("\n".join(lines)), lines, "\n".join(unread))
        except SyntaxError as error:
            start, end = _statement_around(lines, (error.lineno or 1) - 1)
            unread += lines[start:end]
            lines[start:end] = [""] * (end - start)
        except (ValueError, RecursionError, MemoryError):
            break
    return _nothing_of("\n".join([*unread, *lines]))


def _nothing_of(text: str) -> Parsed:
    return Parsed(ast.Module([], []), [], text)


def _statement_around(lines: list[str], index: int) -> tuple[int, int]:
    starts = [0]
    for number, line in enumerate(lines[1:], 1):
        if STATEMENT_START.match(line) and not lines[number - 1].startswith("@"):
            starts.append(number)
    after = bisect_right(starts, index)
    return starts[after - 1], starts[after] if after < len(starts) else len(lines)

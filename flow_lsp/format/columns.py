"""Aligns runs of ports, headers and fields."""

from collections.abc import Iterator

from flow_lsp.format.lines import Line
from flow_lsp.format.spacing import spaced
from flow_lsp.format.tokens import Token

_LEADING_COLUMNS = {"port": (1, 2), "field": (2,), "header": (1, 1)}
"""The number of tokens in each column before the type, or before the rest of a header."""

_DIRECTION_WIDTH = len("out")


def aligned(lines: list[Line]) -> Iterator[str]:
    """The code of each line, without its indentation and comment."""
    for kind, run in _runs(lines):
        rows = [_cells(line.code) for line in run]
        widths = _widths(kind, rows)
        for row in rows:
            yield " ".join([*map(str.ljust, row[:-1], widths), *row[-1:]])


def _member_kind(code: list[Token]) -> str | None:
    kind = code[0].opens[0] if code and code[0].starts_statement else None
    return kind if kind in _LEADING_COLUMNS else None


def _runs(lines: list[Line]) -> Iterator[tuple[str | None, list[Line]]]:
    kind: str | None = None
    run: list[Line] = []
    for line in lines:
        describes = bool(line.code) and line.code[0].parent == "description"
        own_kind = kind if describes else _member_kind(line.code)
        if run and (own_kind is None or own_kind != kind or line.after_blank):
            yield kind, run
            run = []
        kind = own_kind
        run.append(line)
    yield kind, run


def _cells(code: list[Token]) -> list[str]:
    kind = _member_kind(code)
    if kind is None:
        return [spaced(code)] if code else []
    columns = []
    for length in _LEADING_COLUMNS[kind]:
        columns.append(code[:length])
        code = code[length:]
    description = [] if kind == "header" else [t for t in code if t.parent == "description"]
    columns += [code[: len(code) - len(description)], description]
    return [spaced(column) for column in columns if column]


def _widths(kind: str | None, rows: list[list[str]]) -> list[int]:
    if kind is None:
        return []
    leading = len(_LEADING_COLUMNS[kind])
    widths = [_DIRECTION_WIDTH if kind == "port" else 0] + [0] * leading
    for row in rows:
        if len(row) < leading + (kind != "header"):  # A description on a line of its own.
            continue
        # The column of types counts only where a description follows it.
        for column, cell in enumerate(row[: max(leading, len(row) - 1)]):
            if "\n" not in cell:
                widths[column] = max(widths[column], len(cell))
    return widths

"""Where things are, as reports say it."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic, Label
from flow_lsp.base.paths import from_working_folder
from flow_lsp.report.model import FileReport


class Position(Struct, frozen=True):
    """Lines and columns count from 1, and `characters` is how many code points come before."""

    line: int
    column: int
    characters: int


def positions_in(report: FileReport) -> dict[int, Position]:
    """The position of every offset in a report. One sweep keeps a crowded line linear."""
    source = report.source
    reached = len(BOM_UTF8) if source.startswith(BOM_UTF8) else 0
    line, column, characters = 1, 1, 0
    positions = {}
    for offset in sorted(set(_offsets(report.diagnostics))):
        passed = source[reached:offset].decode(errors="ignore")
        breaks = passed.count("\n")
        line += breaks
        column = len(passed) - passed.rfind("\n") if breaks else column + len(passed)
        characters += len(passed)
        positions[offset] = Position(line, column, characters)
        reached = max(reached, offset)
    return positions


def _offsets(diagnostics: Iterable[Diagnostic]) -> Iterator[int]:
    for found in diagnostics:
        yield from (found.start, found.end)
        for label in found.related:
            yield from (label.start, label.end)
        for fix in found.fixes:
            for edit in fix.edits:
                yield from (edit.start, edit.end)


def from_here(path: str) -> str:
    """A path with forward slashes, counted from the working folder if it is inside."""
    return PurePath(from_working_folder(os.path.abspath(path))).as_posix()


def label_text(label: Label) -> str:
    if label.origin is None:
        return label.text
    return f"{label.text} at {from_here(label.origin.file)}:{label.origin.line}"


def explanation(found: Diagnostic, positions: dict[int, Position]) -> list[str]:
    """What the text report says around the source, as lines that need no source."""
    labels = (f"line {positions[label.start].line}: {label_text(label)}" for label in found.related)
    return [found.full_message, *labels, *found.notes]

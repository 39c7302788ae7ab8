"""Applying edits to a text."""

from collections.abc import Iterable

from flow_lsp.base.diagnostic import Edit


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    pieces, reached = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [source[reached : edit.start], edit.text.encode()]
        reached = edit.end
    return b"".join([*pieces, source[reached:]])


def with_line_endings_of(source: bytes, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """The lines that the edits add end as the source's first line does."""
    ending = "\r\n" if source.endswith(b"\r\n", 0, source.find(b"\n") + 1) else "\n"
    return tuple(
        Edit(edit.start, edit.end, edit.text.replace("\r\n", "\n").replace("\n", ending))
        for edit in edits
    )

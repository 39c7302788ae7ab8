"""From byte offsets and paths to an editor's positions and URIs, and back."""

import os

from lsprotocol import types as lsp
from pygls.uris import from_fs_path, to_fs_path

from flow_lsp.ide.files import Location
from flow_lsp.ide.lines import Lines

_CODECS: dict[str, tuple[str, int]] = {
    lsp.PositionEncodingKind.Utf8: ("utf-8", 1),
    lsp.PositionEncodingKind.Utf16: ("utf-16-le", 2),
    lsp.PositionEncodingKind.Utf32: ("utf-32-le", 4),
}


def path_of(uri: str) -> str:
    """The path of a file's URI. Any other URI is given back as it is."""
    path = to_fs_path(uri)
    # Where there are no drives, `c:/flows` would count from the working folder.
    return os.path.abspath(os.path.join(os.sep, path)) if path and "\0" not in path else uri


def uri_of(path: str) -> str:
    return (from_fs_path(path) if os.path.isabs(path) else None) or path


def as_bytes(text: str) -> bytes:
    """The text as UTF-8. Half a surrogate pair, which an editor can hold, is replaced."""
    return text.encode(errors="replace")


class Positions:
    """Counts columns in the units that the editor asked for."""

    def __init__(self, encoding: str) -> None:
        self._codec, self._unit = _CODECS[encoding]

    def width(self, text: bytes) -> int:
        if text.isascii():
            return len(text)
        return len(text.decode(errors="ignore").encode(self._codec)) // self._unit

    def offset(self, lines: Lines, position: lsp.Position) -> int:
        """A column past the line's end means that end, and one inside a character its start."""
        start = lines.start(position.line)
        line = lines.source[start : lines.end(position.line)]
        before = line.decode().encode(self._codec)[: position.character * self._unit]
        return start + len(before.decode(self._codec, "ignore").encode())

    def offsets(self, lines: Lines, span: lsp.Range) -> tuple[int, int]:
        first, second = self.offset(lines, span.start), self.offset(lines, span.end)
        return min(first, second), max(first, second)

    def position(self, lines: Lines, offset: int) -> lsp.Position:
        line = lines.line_of(offset)
        before = lines.source[lines.start(line) : min(offset, lines.end(line))]
        return lsp.Position(line, self.width(before))

    def range(self, place: Location) -> lsp.Range:
        lines = place.file.lines
        return lsp.Range(self.position(lines, place.start), self.position(lines, place.end))

"""Pieces of bytes gathered into lines, or into one whole."""

import codecs

from flow_lsp.runtime.values.sizes import check_size

UTF8 = "utf-8-sig"
"""This drops a byte order mark at the start."""


class LineSplitter:
    """Lines end with LF or CRLF, which they lose. The last needs no ending."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder(UTF8)("replace")
        self._unended: list[str] = []
        self._unended_size = 0

    def feed(self, chunk: bytes) -> list[str]:
        """The lines that this piece completes."""
        text = self._decoder.decode(chunk)
        self._unended.append(text)
        self._unended_size += len(text)
        if "\n" not in text:
            check_size(self._unended_size)
            return []
        *lines, rest = "".join(self._unended).replace("\r\n", "\n").split("\n")
        self._unended, self._unended_size = [rest], len(rest)
        return lines

    def finish(self) -> list[str]:
        rest = "".join(self._unended) + self._decoder.decode(b"", final=True)
        return [rest] if rest else []


class ByteBuffer:
    """All of a stream, as long as that fits in one value."""

    def __init__(self) -> None:
        self.data = bytearray()

    def feed(self, chunk: bytes) -> None:
        check_size(len(self.data) + len(chunk))
        self.data += chunk

    def text(self, encoding: str = UTF8) -> str:
        return self.data.decode(encoding, "replace")


def within_lines(chunk: bytes, count: int) -> bytes:
    """The piece, without whatever follows its first `count` line endings."""
    parts = chunk.split(b"\n", count)
    return chunk if len(parts) <= count else chunk[: len(chunk) - len(parts[-1])]

"""Bytes as text and text as bytes. What a charset cannot express fails, and is never replaced."""

import codecs
from collections.abc import Iterator

from flow_lsp.actions.options import UTF8
from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.values import Chunk, check_size, normalize, to_chunk

_BOM = "\ufeff"


class TextDecoder:
    """Decodes a stream into lines and one whole text, each only if it is asked for.

    A line ends with LF, CRLF or CR, which it loses. A byte order mark at the start is dropped.
    """

    def __init__(
        self, subject: str, charset: str, *, lines: bool, whole: bool = False, port: str = "options"
    ) -> None:
        self._subject, self._charset, self._port = subject, charset, port
        self._decoder = codecs.getincrementaldecoder(charset)()
        self._splits = lines
        self._whole = _TextBuffer() if whole else None
        self._unended = _TextBuffer()
        self._line_number = 1
        self._last_character = ""

    def feed(self, chunk: bytes, *, final: bool = False) -> Iterator[list[str]]:
        """Yield the lines that the chunk completes. The lines before a bad byte come first."""
        if not self._splits and self._whole is None:
            return
        state = self._decoder.getstate()
        try:
            text = self._decoder.decode(chunk, final)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                self._decoder.setstate(state)
                # The error counts from the bytes that the decoder kept from the chunk before.
                valid = max(len(chunk) - len(error.object) + error.start, 0)
                yield from self.feed(chunk[:valid]) if valid else ()
            raise self._undecodable(error) from None
        yield self._lines_in(text) + (self.unended_line() if final else [])

    def unended_line(self) -> list[str]:
        """The last line, if it has no line end."""
        return [line] if (line := self._unended.take()) else []

    def whole_text(self) -> str:
        return self._whole.take() if self._whole else ""

    def _lines_in(self, text: str) -> list[str]:
        before, self._last_character = self._last_character, text[-1:] or self._last_character
        if not before:
            text = text.removeprefix(_BOM)
        if self._whole:
            self._whole.add(text)
        if before == "\r":
            text = text.removeprefix("\n")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if not self._splits:
            self._line_number += text.count("\n")
            return []
        *lines, rest = text.split("\n")
        if lines:
            lines[0] = self._unended.take() + lines[0]
        self._unended.add(rest)
        self._line_number += len(lines)
        return lines

    def _undecodable(self, error: UnicodeError) -> StatusException:
        reason = str(error)
        if isinstance(error, UnicodeDecodeError):
            reason = f"byte 0x{error.object[error.start]:02x}: {error.reason}"
        place = f"{self._subject}, line {self._line_number},"
        advice = f"name its charset in `{self._port}.charset`, or read it as bytes"
        return invalid(f"{place} is not {self._charset.upper()} text ({reason}); {advice}")


class _TextBuffer:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self._size += len(text)
        check_size(self._size)
        self._parts.append(text)

    def take(self) -> str:
        text, self._parts, self._size = "".join(self._parts), [], 0
        return text


class ValueEncoder:
    """Encodes a port's values: bytes unchanged, text in a charset, and the rest as JSON."""

    def __init__(
        self, port: str, charset: str = UTF8, *, appending: bool = False, takes_null: bool = True
    ) -> None:
        self._port, self._charset, self._takes_null = port, charset, takes_null
        self._encoder = codecs.getincrementalencoder(charset)()
        self._has_text = False
        if appending:
            self._encoder.setstate(0)  # As `open` does, so that no second BOM is written.

    def encode(self, value: Value) -> bytes:
        if type(value) is not str:
            content = normalize(value)
            if content is None and not self._takes_null:
                raise invalid(f"`{self._port}` has null, which cannot replace a file")
            if isinstance(content, bytes | Chunk):
                return content if isinstance(content, bytes) else content.data
            value = content if isinstance(content, str) else to_chunk(value).data.decode()
        self._has_text = True
        try:
            return self._encoder.encode(value)
        except UnicodeError as error:
            what = error.object[error.start] if isinstance(error, UnicodeEncodeError) else value
            wrong = f"`{self._port}` has {quoted(what)}"
            raise invalid(f"{wrong}, which {self._charset.upper()} cannot encode") from None

    def finish(self) -> bytes:
        """What a stateful charset, such as ISO-2022-JP, writes after the last character."""
        return self._encoder.encode("", final=True) if self._has_text else b""

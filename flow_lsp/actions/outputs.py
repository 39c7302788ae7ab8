"""One stream of bytes, offered on up to three ports: as chunks, as lines and as one text."""

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.texts import TextDecoder


class StreamOutputs:
    def __init__(
        self,
        call: ActionContext,
        subject: str,
        charset: str,
        bytes_port: str = "bytes",
        lines_port: str = "lines",
        text_port: str | None = None,
    ) -> None:
        self._call = call
        self._bytes_port, self._lines_port, self._text_port = bytes_port, lines_port, text_port
        whole = text_port is not None and call.has_readers(text_port)
        self._decoder = TextDecoder(
            subject, charset, lines=call.has_readers(lines_port), whole=whole
        )

    async def feed(self, chunk: bytes) -> None:
        await self._call.put(self._bytes_port, [chunk])
        for lines in self._decoder.feed(chunk):
            await self._call.put(self._lines_port, lines)

    async def flush(self, *, was_cut: bool = False) -> None:
        """Write the last line. A stream that we cut short may end inside a character."""
        for lines in () if was_cut else self._decoder.feed(b"", final=True):
            await self._call.put(self._lines_port, lines)
        await self._call.put(self._lines_port, self._decoder.unended_line())

    async def finish(self, *, was_cut: bool = False) -> None:
        await self.flush(was_cut=was_cut)
        await self._call.finish(self._bytes_port)
        await self._call.finish(self._lines_port)
        if self._text_port:
            await self._call.finish(self._text_port, self._decoder.whole_text())

"""One stream of bytes, offered on two ports: as it comes, and as lines."""

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.texts import LineSplitter


class StreamOutputs:
    def __init__(self, call: ActionContext, bytes_port: str, lines_port: str) -> None:
        self._call = call
        self._bytes_port = bytes_port
        self._lines_port = lines_port
        self._lines = LineSplitter() if call.has_readers(lines_port) else None

    async def feed(self, chunk: bytes) -> None:
        await self._call.put(self._bytes_port, [chunk])
        if self._lines:
            await self._call.put(self._lines_port, self._lines.feed(chunk))

    async def finish(self) -> None:
        await self._call.finish(self._bytes_port)
        if self._lines:
            await self._call.put(self._lines_port, self._lines.finish())
        await self._call.finish(self._lines_port)

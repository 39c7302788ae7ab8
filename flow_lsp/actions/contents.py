"""One stream of bytes, offered on two ports: as it comes, and as lines."""

from flow_lsp.actions.call import Call
from flow_lsp.actions.texts import Lines


class Content:
    def __init__(self, call: Call, bytes_port: str, lines_port: str) -> None:
        self._call = call
        self._bytes_port = bytes_port
        self._lines_port = lines_port
        self._lines = Lines() if call.wants(lines_port) else None

    async def feed(self, piece: bytes) -> None:
        await self._call.put(self._bytes_port, [piece])
        if self._lines:
            await self._call.put(self._lines_port, self._lines.feed(piece))

    async def finish(self) -> None:
        await self._call.finish(self._bytes_port)
        if self._lines:
            await self._call.put(self._lines_port, self._lines.finish())
        await self._call.finish(self._lines_port)

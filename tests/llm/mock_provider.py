"""A server on loopback that answers as each provider does."""

import asyncio
import json
from collections import deque
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tests.llm.wire_formats import FORMATS, error_body


@dataclass
class Says:
    parts: list
    finish: str = "whole"
    """Or `long`, `filtered` or a provider's own reason. `cut` ends the response early, and
    `dropped` the connection."""
    held_after_first: asyncio.Event | None = None
    options: dict = field(default_factory=dict)
    """For the function of the wire format."""


@dataclass
class Refuses:
    number: int
    message: str = "no"
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class MockProvider:
    def __init__(self):
        self.url = ""
        self.requests = []
        self.parts_sent = 0
        self.client_left = asyncio.Event()
        self._answers = deque()

    def will(self, *answers):
        self._answers += [Says(each) if isinstance(each, list) else each for each in answers]

    def url_for(self, provider):
        return self.url + ("/v1" if provider in ("openai", "gpt") else "")

    def headers_for(self, provider, **more):
        named = {"provider": provider, "model": "m", "base-url": self.url_for(provider)}
        named |= {name.replace("_", "-"): value for name, value in more.items()}
        return {f"x-a11-llm-{name}": value for name, value in named.items() if value is not None}

    async def serve(self, reader, writer):
        try:
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {n.lower(): v for n, _, v in (line.partition(": ") for line in lines)}
            body = json.loads(await reader.readexactly(int(headers["content-length"])))
            self.requests.append(Received(first.split()[1], headers, body))
            stream_of = FORMATS[first.split()[1].partition("?")[0].rpartition(":")[2]]
            answer = self._answers.popleft()
            answer = Says(answer(self.requests[-1])) if callable(answer) else answer
            if isinstance(answer, Refuses):
                _refuse(writer, answer, error_body(stream_of, answer.number, answer.message))
            else:
                stream = stream_of(answer.parts, answer.finish, **answer.options)
                await self._stream(reader, writer, answer, stream)
        finally:
            writer.close()

    async def _stream(self, reader, writer, answer, stream):
        def send(text):
            writer.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()) if text else b"")

        _head(writer, 200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        send(stream.start)
        for part in stream.parts:
            send(part)
            self.parts_sent += 1
            if answer.held_after_first and not await self._released(reader, answer):
                return
        if answer.finish not in ("cut", "dropped"):
            send(stream.end)
        if answer.finish != "dropped":
            writer.write(b"0\r\n\r\n")

    async def _released(self, reader, answer):
        waits = [
            asyncio.create_task(each) for each in (answer.held_after_first.wait(), reader.read())
        ]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
        if not answer.held_after_first.is_set():
            self.client_left.set()
        return answer.held_after_first.is_set()


def _head(writer, number, headers):
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    writer.write(f"HTTP/1.1 {number} X\r\nconnection: close\r\n{lines}\r\n".encode())


def _refuse(writer, answer, body):
    data = json.dumps(body).encode()
    own = {"content-type": "application/json", "content-length": len(data)}
    _head(writer, answer.number, own | answer.headers)
    writer.write(data)


@asynccontextmanager
async def mock_provider():
    mock = MockProvider()
    async with await asyncio.start_server(mock.serve, "127.0.0.1", 0) as server:
        mock.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield mock

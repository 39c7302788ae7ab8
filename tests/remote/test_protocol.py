"""`v1.msgpack` is what a client of version 1 sends. Every later release must answer it."""

import asyncio
from pathlib import Path

import msgspec
import websockets

from tests.remote import toys
from tests.remote.hosts import TOKEN, gateway


async def test_a_client_of_version_1_is_answered():
    heard = []
    async with gateway(toys.build()) as host, asyncio.timeout(20):
        async with websockets.connect(f"{host.url}?token={TOKEN}", proxy=None) as socket:
            message = Path(__file__).with_name("v1.msgpack").read_bytes()
            await socket.send([message[:100], message[100:]])
            while {5, 11} - {each["stream"] for each in heard if each["type"] == "end"}:
                heard += msgspec.msgpack.decode(await socket.recv())

    def values_on(stream):
        batches = (f["data"] for f in heard if f["type"] == "data" and f["stream"] == stream)
        return [value for batch in batches for value in msgspec.msgpack.decode(batch)]

    assert heard[0]["type"] == "hello" and heard[0]["version"] == 1
    assert values_on(5) == ["a", b"b", msgspec.msgpack.Ext(2, b"\x07"), {"c": [1.5, None]}]
    assert values_on(11) == [42]
    assert {"type": "done", "call": 1} in heard and {"type": "done", "call": 7} in heard

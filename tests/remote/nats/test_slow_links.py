"""Many large calls on one slow connection, to a broker that keeps little for a slow client."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from tests.remote import toys
from tests.remote.hosts import connect, started
from tests.remote.nats.servers import Nats, worker

BYTES_A_SECOND = 4_000_000


async def copy_slowly(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
            await asyncio.sleep(len(data) / BYTES_A_SECOND)
    writer.close()


@asynccontextmanager
async def slow_link_to(nats):
    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", nats.port)
        await asyncio.gather(copy_slowly(reader, far_writer), copy_slowly(far_reader, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield f"nats://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def mirrored(session, data):
    action = await (await started(session, "mirror", data=data)).wait(120)
    return await action["result"].consume() == data


@pytest.mark.parametrize("slow", ["caller", "worker"])
async def test_many_large_calls_all_complete(tmp_path, slow):
    async with Nats(tmp_path, "max_pending: 4MB") as nats, slow_link_to(nats) as url:
        urls = {"caller": nats.url, "worker": nats.url, slow: url}
        async with (
            worker(urls["worker"], toys.build(), silence_seconds=4),
            connect(urls["caller"], silence_seconds=4) as session,
        ):
            calls = (mirrored(session, bytes([n]) * 1_000_000) for n in range(24))
            assert await asyncio.gather(*calls) == [True] * 24

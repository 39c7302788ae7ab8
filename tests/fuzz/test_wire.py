"""Whatever a peer sends, its session goes on or ends with a reason. Nothing else is raised."""

import asyncio
from decimal import Decimal
from pathlib import Path

import msgspec

from flow_lsp import Duration, llm
from flow_lsp.remote.gateway.server import Gateway
from flow_lsp.remote.protocol.codec import Codec
from flow_lsp.remote.protocol.frames import ProtocolError
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.protocol.link import Link
from flow_lsp.remote.safety import Token
from tests.fuzz.damage import reshaped, seeds
from tests.remote import toys

SESSION = (Path(__file__).parents[1] / "remote/v1.msgpack").read_bytes()


def flipped(random, data):
    damaged = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(damaged))
        damaged[at : at + random.choice((0, 1, 1, 4))] = random.randbytes(random.choice((0, 1, 1)))
    return bytes(damaged)


def rearranged(random, sent):
    sent = list(sent)
    for _ in range(random.randint(1, 4)):
        frame = dict(random.choice(sent[1:]))
        if random.random() < 0.5:
            frame[random.choice(("call", "stream"))] = random.randrange(12)
        sent.insert(random.randint(1, len(sent)), frame)
    return reshaped(random, sent) if random.random() < 0.5 else sent


async def test_frames(caplog):
    gateway, sent = Gateway(toys.build(), Token("t")), msgspec.msgpack.decode(SESSION)
    refused = answered = 0
    for random in seeds(400):
        link, replies = Link(gateway.serve, gateway.new_codec(), PeerLimits(), is_opener=False), []

        async def keep(message, replies=replies):
            replies.append(message)

        sending = asyncio.create_task(link.send_all(keep))
        try:
            if random.random() < 0.4:
                link.receive(flipped(random, SESSION))
            else:
                changed = rearranged(random, sent)
                for frame in changed if isinstance(changed, list) else [changed]:
                    link.receive(Codec().encode([frame]))
                    await asyncio.sleep(0)
        except ProtocolError:
            refused += 1
        for _ in range(10):
            await asyncio.sleep(0)
        answered += any(b"done" in reply for reply in replies)
        link.close("the test is over")
        await sending
        assert not (
            link.calls or link.inflows or link.outflows or link.running or link.partial_bytes
        )
    await gateway.finish_calls(0)
    assert refused > 50 and answered > 50
    assert not [record for record in caplog.records if record.name == "asyncio"]


def test_values():
    codec, read = Codec(), 0
    values = [10**30, Duration(7), "\ud800", llm.Interaction(content=["a"]), {"a": [1.5, b"b"]}]
    whole = codec.encode([*values, toys.Order(item="cup"), Decimal(1)])
    for random in seeds(3000):
        try:
            codec.encode(codec.decode(flipped(random, whole)))
            read += 1
        except ProtocolError:
            pass
    assert read > 100

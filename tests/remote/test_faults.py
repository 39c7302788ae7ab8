"""A connection that is lost or silent, a gateway that stops, and many sessions at once."""

import asyncio
import gc
import sys
import time
from functools import partial

import pytest

from flow_lsp import ActionRegistry
from flow_lsp.remote.client.reconnecting import reconnecting
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.link import Link
from flow_lsp.runtime.actions.action import Run
from tests.remote import toys
from tests.remote.faults import entries, interrupt
from tests.remote.hosts import (
    TOYS,
    called,
    connect,
    fails,
    gateway,
    relay_to,
    server,
    session_with,
    started,
    until,
)


@pytest.fixture
def quick_beats(monkeypatch):
    monkeypatch.setattr(frames, "BEAT_SECONDS", 0.1)
    monkeypatch.setattr("flow_lsp.remote.connecting.BEAT_SECONDS", 0.1)


@pytest.mark.parametrize("kind", ["cut", "silent"])
async def test_a_lost_connection_fails_the_call_and_stops_its_handler(tmp_path, quick_beats, kind):
    async def fault(_writer):
        relay.cut() if kind == "cut" else relay.flowing.clear()

    async with gateway(toys.build(), silence_seconds=1) as host, relay_to(host.url) as relay:
        async with connect(relay.url, silence_seconds=1) as session:
            await interrupt(session, tmp_path / "journal", fault)
        await until(lambda: entries(tmp_path / "journal") == ["started", "stopped"])


async def test_an_input_that_is_cut_short_does_not_end_well():
    theirs, endings = ActionRegistry(), []

    async def gather(action):
        try:
            endings.append([value async for value in action["values"]])
        except BaseException as error:
            endings.append(type(error))
            raise

    theirs.register("gather", toys.schema("gather", ["values"]), gather)
    async with gateway(theirs) as host, relay_to(host.url) as relay, connect(relay.url) as session:
        action = session.action("gather").call()
        await action["values"].put(1)
        await until(lambda: any(isinstance(f, frames.Data) for f in relay.frames(relay.up)))
        relay.cut()
        await until(lambda: endings)
    assert endings == [asyncio.CancelledError]


async def test_a_lost_client_stops_what_it_was_called_back_for():
    mine = toys.build()
    async with gateway(ActionRegistry()) as host, relay_to(host.url) as relay:
        async with connect(relay.url, mine) as session:
            running = asyncio.create_task(session.run("flow f { call tick() }"))
            await until(lambda: mine.seen["started"])
            relay.cut()
            with fails("UNAVAILABLE"):
                await running
            await until(lambda: mine.seen["stopped"] and not host.links)


async def test_a_gateway_finds_its_own_peer_again():
    async with gateway(toys.build()) as far, relay_to(far.url) as relay:
        async with reconnecting(partial(connect, relay.url)) as upstream:
            async with session_with(ActionRegistry(), upstream=upstream) as session:
                first, ticking = upstream.session, await started(session, "tick")
                await ticking["numbers"].next()
                relay.cut()
                with fails("UNAVAILABLE"):
                    await ticking.wait()
                await until(lambda: upstream.session is not first)
                assert await called(session, "double", n=1) == {"result": [2]}


async def test_neither_a_quiet_call_nor_a_pause_of_our_own_is_a_fault(quick_beats):
    async with gateway(toys.build(), silence_seconds=0.5) as host:
        async with connect(host.url, silence_seconds=0.5) as session:
            action = await started(session, "pid", seconds=1.8)
            await asyncio.sleep(0.1)
            time.sleep(0.8)
            assert await action["result"].consume()


async def test_draining_lets_calls_and_their_callbacks_finish_and_takes_no_others():
    source = """flow f {
      out n: integer
      nap = run pid(seconds: 0.3)
      step = call double(n: 2) after nap
      step.result -> n
    }"""
    async with gateway(toys.build()) as host, connect(host.url, toys.build()) as session:
        running = asyncio.create_task(session.run(source))
        await until(lambda: any(link.calls for link in host.links))
        draining = asyncio.create_task(host.finish_calls(20))
        with fails("UNAVAILABLE", "shutting down"):
            await called(session, "double", n=1)
        with fails("UNAVAILABLE", "shutting down"):
            async with connect(host.url):
                pass
        assert await running == {"n": 4}
        await draining


async def test_calls_that_outlast_the_drain_are_unavailable(tmp_path):
    async with gateway(toys.build()) as host, connect(host.url) as session:
        await interrupt(session, tmp_path / "journal", lambda _: host.finish_calls(0.1))
    assert entries(tmp_path / "journal") == ["started", "stopped"]


async def test_a_session_keeps_nothing_of_the_calls_that_have_ended():
    def count(cls):
        gc.collect()
        return sum(type(each) is cls for each in gc.get_objects())

    async with gateway(toys.build()) as host:
        runs, links = count(Run), count(Link)
        async with connect(host.url, toys.build()) as session:
            for n in range(30):
                await session.run("flow f { in n: integer\n call double(n: n) }", n=n)
                await session.node_map.get("lent").close()
                await session.run('flow f { n = node("lent")\n n -> _ }')
            await until(lambda: not any(link.calls for link in host.links))
            assert count(Run) <= runs + 3
            for link in (session.link, *host.links):
                assert not (link.calls or link.inflows or link.outflows or link.running)
        del session, link
        await until(lambda: not host.links)
        assert count(Link) <= links + 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer of processor time")
async def test_work_that_holds_the_loop_fails_no_other_session():
    async with (
        server("gateway", "--port", 0, *TOYS) as gateway,
        connect(gateway.address) as heavy,
        connect(gateway.address, silence_seconds=3) as other,
    ):
        waiting = await started(other, "pid", seconds=1)
        await called(heavy, "compute", seconds=5)
        await waiting.wait()

"""Two worker processes, and each fault in the middle of a numbered stream."""

import asyncio
import signal

import pytest

from flow_lsp.remote.nats.broker import Broker
from tests.remote import toys
from tests.remote.faults import entries, interrupt
from tests.remote.hosts import called, connect, fails, server, started, until
from tests.remote.nats.servers import worker, worker_processes

SILENCE = 3


@pytest.fixture
async def workers(nats):
    async with worker_processes(nats.url, 2, "--silence-seconds", SILENCE) as processes:
        yield processes


@pytest.fixture
async def session(nats, workers):
    async with connect(nats.url, silence_seconds=SILENCE) as session:
        yield session


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


async def answering(session, calls=8):
    answers = await asyncio.gather(*(called(session, "pid", seconds=0.1) for _ in range(calls)))
    return {answer["result"][0] for answer in answers}


async def until_answering(session, workers):
    async with asyncio.timeout(30):
        while await answering(session) != set(workers):
            pass


async def test_a_killed_worker(session, workers, journal):
    async def kill(writer):
        workers.pop(writer).kill()

    await until_answering(session, workers)
    await interrupt(session, journal, kill)
    assert await answering(session) == set(workers)
    await interrupt(session, journal, kill)
    with fails("UNAVAILABLE", "no worker"):
        await called(session, "pid")
    assert entries(journal) == ["started", "started"]


async def test_a_frozen_worker(session, workers, journal):
    frozen = []

    async def freeze(writer):
        frozen.append(workers[writer])
        workers[writer].send_signal(signal.SIGSTOP)

    await interrupt(session, journal, freeze)
    assert await answering(session) == set(workers) - {frozen[0].pid}
    frozen[0].send_signal(signal.SIGCONT)
    await until(lambda: entries(journal) == ["started", "stopped"])
    await until_answering(session, workers)


async def test_a_restarted_broker(nats, session, workers, journal):
    async def restart(_writer):
        await nats.stop()
        await asyncio.sleep(0.5)
        await nats.start()

    await interrupt(session, journal, restart)
    await until(lambda: entries(journal) == ["started", "stopped"])
    await until_answering(session, workers)
    assert entries(journal) == ["started", "stopped"]


async def test_a_frozen_broker(nats, session, workers, journal):
    async def freeze(_writer):
        nats.process.send_signal(signal.SIGSTOP)

    await interrupt(session, journal, freeze)
    await until(lambda: entries(journal) == ["started", "stopped"])
    nats.process.send_signal(signal.SIGCONT)
    await until_answering(session, workers)


async def test_a_lost_caller_through_a_gateway(nats, workers, journal):
    async def kill(_writer):
        gateway.kill()

    async with server("gateway", "--port", 0, "--peer", nats.url) as gateway:
        async with connect(gateway.address) as session:
            await until_answering(session, workers)
            await interrupt(session, journal, kill)
        await until(lambda: entries(journal) == ["started", "stopped"])


async def test_a_worker_that_is_told_to_stop_finishes_its_calls(session, workers):
    slow = [await started(session, "pid", seconds=1.5) for _ in range(6)]
    await until_answering(session, workers)
    leaving, staying = workers.values()
    leaving.terminate()
    await until(lambda: any(line["event"] == "draining" for line in leaving.log()))
    await answering(session)
    assert leaving.pid in [await action["result"].consume() for action in slow]
    assert await leaving.wait() == 0 and await answering(session) == {staying.pid}


async def test_a_dropped_message_is_noticed(nats, journal, monkeypatch):
    async def drop_one(_writer):
        async def lose(*_message):
            monkeypatch.undo()
            return True

        monkeypatch.setattr(Broker, "send", lose)

    async with worker(nats.url, toys.build()), connect(nats.url) as session:
        await interrupt(session, journal, drop_one)
        await until(lambda: entries(journal) == ["started", "stopped"])


async def test_work_that_holds_a_workers_loop_fails_no_call(nats):
    async with worker_processes(nats.url, 1), connect(nats.url, silence_seconds=SILENCE) as session:
        waiting = await started(session, "pid", seconds=1)
        await called(session, "compute", seconds=SILENCE + 2)
        await waiting.wait()

"""A store on one server with JetStream."""

import asyncio
import json
import time
from functools import partial

import pytest
from nats import errors
from nats.aio.client import Client

from flow_lsp import flow
from flow_lsp.remote.nats.pool import broker_at
from flow_lsp.remote.nats.store import streams
from flow_lsp.runtime.journal.entries import Due
from tests.durable.harness import Bank
from tests.durable.storages import PAYROLL, StorageSuite, journal, written
from tests.remote.hosts import fails, until
from tests.remote.nats.servers import jetstream, stream_info


@pytest.fixture
async def server(tmp_path):
    async with jetstream(tmp_path, "max_payload: 65536") as server:
        yield server


@pytest.fixture
def opened(server, storages):
    return partial(storages, server.url)


@pytest.fixture
def requests(monkeypatch):
    """The subject of each request. `fault` stands between a request and its answer."""

    class Requests(list):
        @staticmethod
        async def fault(send, subject, payload):
            return await send()

    async def request(client, subject, payload=b"", *more, **named):
        seen.append(subject)
        return await seen.fault(
            lambda: real(client, subject, payload, *more, **named), subject, payload
        )

    seen, real = Requests(), Client.request
    monkeypatch.setattr(Client, "request", request)
    return seen


def silence(monkeypatch, storage):
    """Its beats and its answers to pings stop, as if it were cut off, until the event is set."""
    holders, is_back = storage._connection._open[1].holders, asyncio.Event()
    stream, broker = holders._beats, holders._broker
    add, send = stream.add, broker.send

    async def late(*arguments):
        await until(is_back.is_set, 60)
        return await add(*arguments)

    async def dropped(*arguments):
        return is_back.is_set() and await send(*arguments)

    monkeypatch.setattr(stream, "add", late)
    monkeypatch.setattr(broker, "send", dropped)
    return is_back


class TestJetStream(StorageSuite):
    pass


async def test_a_write_whose_acknowledgement_is_lost_counts_once(opened, requests):
    answered = set()

    async def lose_each_first_answer(send, subject, payload):
        answer = await send()
        if ".store." in subject and (subject, payload) not in answered:
            answered.add((subject, payload))
            raise errors.TimeoutError
        return answer

    storage, large = opened(), b"x" * 70_000
    requests.fault = lose_each_first_answer
    await written(storage, "june", b"a", large, b"a", due=Due(1))
    assert await storage.decide("june", 1, b"yes")
    assert not await storage.decide("june", 1, b"yes")
    assert await journal(storage, "june") == [b"a", large, b"a"]
    assert (await storage.records(), await storage.queue()) == ([b"record"], ["june"])
    assert not await storage.is_held("june")


async def test_a_holder_is_not_misled_by_a_leader_that_is_behind(opened, requests):
    old, is_behind = {}, False

    async def answer_from_the_past(send, subject, payload):
        if is_behind and payload in old:
            return old.pop(payload)
        answer = await send()
        if not is_behind and b"last_by_subj" in payload:
            old[payload] = answer
        return answer

    await written(first := opened(), "june", b"a")
    requests.fault = answer_from_the_past
    assert await first.decisions("june") == {}
    requests.fault = type(requests).fault
    await written(first, "june", b"b", record=b"newer", start=1)
    await first.decide("june", 1, b"yes")
    requests.fault, is_behind = answer_from_the_past, True
    assert await (second := opened()).acquire("june")
    assert await second.record("june") == b"newer"
    assert await journal(second, "june") == [b"a", b"b"]
    assert await second.decisions("june") == {1: b"yes"}
    assert not old


async def test_a_holder_that_was_cut_off_can_neither_write_nor_delete(opened, monkeypatch):
    first, names = opened(1), ("append", "confirm", "delete", "kept")
    leases = {name: await first.acquire(name) for name in names}
    for lease in leases.values():
        await lease.append(0, b"a", b"record", Due())
    is_back, second = silence(monkeypatch, first), opened()
    taken = [await second.acquire(name) for name in names[:3]]
    is_back.set()
    for attempt in (
        leases["append"].append(1, b"late", b"late", None),
        leases["confirm"].confirm(),
        leases["delete"].delete(),
    ):
        with fails("ABORTED", "has taken the run"):
            await attempt
    await leases["kept"].confirm()
    for name, lease in zip(names, [*taken, leases["kept"]], strict=True):
        if name != "kept":
            await leases[name].release()
        assert await opened().is_held(name)
        await lease.append(1, b"b", None, None)
        assert await journal(first, name) == [b"a", b"b"]


async def test_a_call_that_waited_its_turn_does_not_start_once_the_run_is_taken(
    opened, monkeypatch
):
    bank, other = Bank(flow.Store(storage := opened(1))), opened()
    has_turn, started = asyncio.Event(), []

    @bank.registry.action(concurrency=1)
    async def send(who: str) -> None:
        started.append(who)
        await has_turn.wait()

    running = asyncio.create_task(bank.run('flow two { run send(who: "a")\n run send(who: "b") }'))
    await until(lambda: started)
    is_back = silence(monkeypatch, storage)
    assert await other.acquire("june")
    has_turn.set()
    await asyncio.sleep(0.1)
    is_back.set()
    with fails("ABORTED", "has taken the run"):
        await running
    assert started == ["a"]


async def test_a_busy_event_loop_keeps_its_lease(opened):
    storage, other = opened(1), opened()
    lease = await storage.acquire("june")
    holders = storage._connection._open[1].holders
    lapses = holders.lapses
    time.sleep(1.5)
    assert await other.acquire("june") is None
    await lease.append(0, b"a", b"record", None)
    assert holders.lapses == lapses


async def test_an_outage_interrupts_a_run_and_frees_it(server, opened, monkeypatch):
    monkeypatch.setattr(streams, "INDEX_WAIT_SECONDS", 1)
    bank, staff = Bank(flow.Store(opened())), {"staff": ["ada", "bob"]}
    keeps_beating = await bank.store.storage.acquire("other")
    bank.held.add("ada")
    running = asyncio.create_task(bank.run(PAYROLL, staff))
    await until(lambda: bank.started)
    await server.stop()
    bank.held.clear()
    with fails("UNAVAILABLE", "no answer"):
        await running
    monkeypatch.undo()
    await server.start()
    await keeps_beating.append(0, b"a", b"record", None)
    bank.store = flow.Store(opened())
    with pytest.raises(flow.RunWaiting):
        await bank.run(PAYROLL, staff)
    assert bank.started == ["ada", "ada", "bob"]


async def test_a_poll_costs_the_same_however_many_runs_have_ended_or_wait(server, opened, requests):
    storage = opened()
    dues = [None, Due(1)] * 100
    await asyncio.gather(*(written(storage, f"{n}", b"", due=due) for n, due in enumerate(dues)))
    assert await (worker := opened()).retention() is None
    requests.clear()
    assert await worker.queue() == await worker.records(made_before=0) == []
    assert len([subject for subject in requests if "MSG.GET" in subject]) == 2


async def test_deleting_leaves_no_message(server, opened):
    await written(storage := opened(), "june", b"x" * 100_000, due=Due())
    await storage.decide("june", 1, b"yes")
    lease = await storage.acquire("june")
    await lease.delete()
    await lease.release(is_last=True)
    for name in ("flow-runs", "flow-queue"):
        assert (await stream_info(server.url, name))["state"]["messages"] == 0


async def test_groups_are_apart(server, storages):
    await written(storages(f"{server.url}/one"), "june", b"")
    assert await storages(f"{server.url}/one").records() == [b"record"]
    assert await storages(f"{server.url}/two").records() == []


async def test_a_full_store_refuses_the_write(tmp_path, storages):
    async with jetstream(tmp_path, "") as server:
        await written(storage := storages(server.url), "june", b"a")
        config = (await stream_info(server.url, "flow-runs"))["config"] | {"max_bytes": 5000}
        async with broker_at(server.url, None) as broker:
            await broker.client.request(
                "$JS.API.STREAM.UPDATE.flow-runs", json.dumps(config).encode()
            )
        lease = await storage.acquire("june")
        with fails("RESOURCE_EXHAUSTED"):
            await lease.append(1, b"x" * 5000, None, None)
        assert await journal(storage, "june") == [b"a"]


@pytest.mark.parametrize(
    ("description", "words"),
    [("Durable runs of flow-lsp, version 2", "has version 2"), ("", "another kind")],
)
async def test_a_stream_of_another_version_or_kind_is_refused(server, opened, description, words):
    async with broker_at(server.url, None) as broker:
        config = json.dumps({"name": "flow-runs", "description": description}).encode()
        await broker.client.request("$JS.API.STREAM.CREATE.flow-runs", config, 20)
    with fails("FAILED_PRECONDITION", words):
        await opened().records()


async def test_a_server_without_jetstream_is_named_as_such(nats, storages):
    with fails("FAILED_PRECONDITION", "has no JetStream; start `nats-server` with `-js`"):
        await storages(nats.url).records()

"""Durable runs on three servers, with servers and workers that are killed or frozen."""

import asyncio
import json
import signal
from collections import Counter
from contextlib import AsyncExitStack
from itertools import count

import pytest

from flow_lsp import flow
from flow_lsp.runtime.journal.entries import Due
from tests.durable.storages import journal
from tests.durable.test_commands import BANK, PAYROLL, ledger
from tests.remote.hosts import flow_command, server, until
from tests.remote.nats.servers import Cluster, stream_info

LEASE_SECONDS = 3
WITH_BANK = ("payroll.flow", "--actions", "bank:registry")
PAID = {"paid": ["paid ada", "paid bob", "paid cy", "paid boss"]}
STAFF = '--input=staff=["ada", "bob", "cy"]'


@pytest.fixture
async def cluster(tmp_path_factory):
    async with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


async def leader_of(cluster, stream="flow-runs"):
    return cluster.servers[(await stream_info(cluster.url, stream))["cluster"]["leader"]]


async def test_writes_go_on_whole_when_the_leader_is_killed_or_frozen(cluster, storages):
    storage, is_over, lengths = storages(cluster.url), False, Counter()

    async def write(run_id):
        lease = await storage.acquire(run_id)
        for position in count():
            await lease.confirm()
            await lease.append(position, b"%d" % position, b"record", Due())
            lengths[run_id] += 1
            if is_over:
                break
            await asyncio.sleep(0.01)
        await lease.release()

    async def progress():
        before = Counter(lengths)
        await until(lambda: len(lengths - before) == 4 or writing.done(), 60)
        await asyncio.sleep(0.2)

    writing = asyncio.gather(*map(write, "wxyz"))
    await progress()
    for name in ("flow-runs", "flow-queue", "flow-leases"):
        assert (await stream_info(cluster.url, name))["config"]["num_replicas"] == 3
    (frozen := await leader_of(cluster)).process.send_signal(signal.SIGSTOP)
    await asyncio.sleep(0.2)
    await progress()
    frozen.process.send_signal(signal.SIGCONT)
    await asyncio.sleep(2)
    await (await leader_of(cluster)).stop()
    await progress()
    is_over = True
    await writing
    reader = storages(cluster.url)
    for run_id, length in lengths.items():
        assert await journal(reader, run_id) == [b"%d" % position for position in range(length)]
    assert sorted(await reader.queue()) == list("wxyz")


async def test_a_store_that_was_made_on_two_servers_gets_its_third(tmp_path, storages):
    async with Cluster(tmp_path, size=2) as cluster:
        assert await storages(cluster.url).records() == []
        assert (await stream_info(cluster.url, "flow-runs"))["config"]["num_replicas"] == 2
        await cluster.servers["c"].start()
        async with asyncio.timeout(60):
            while (await stream_info(cluster.url, "flow-runs"))["config"]["num_replicas"] < 3:
                await storages(cluster.url).records()
                await asyncio.sleep(0.5)


async def test_a_payroll_outlives_a_server_a_killed_worker_and_a_frozen_one(
    cluster, storages, root, write
):
    write({"bank.py": BANK, "payroll.flow": PAYROLL})
    store, where = flow.Store(storages(cluster.url, LEASE_SECONDS)), ("--store", cluster.url)
    await store.prune()

    async def command(*words, status=0):
        code, output, errors = await flow_command(*words, *where, cwd=root)
        assert code == status, errors
        return output + errors

    async def worker_at(who):
        (root / f"hold-{who}").touch()
        process = await stack.enter_async_context(server("worker", *WITH_BANK, *where, cwd=root))
        await until(lambda: ledger(root) and ledger(root)[-1][0] == who, 60)
        return process

    async with AsyncExitStack() as stack:
        assert await command("run", *WITH_BANK, STAFF, "--queue", "--run-id=june") == "june\n"
        killed = await worker_at("ada")
        killed.kill()
        await (await leader_of(cluster)).stop()
        (root / "hold-ada").unlink()

        frozen = await worker_at("bob")
        frozen.send_signal(signal.SIGSTOP)
        (root / "hold-bob").unlink()
        last = await worker_at("cy")
        frozen.send_signal(signal.SIGCONT)
        await until(lambda: "left to another process" in str(frozen.log()), 60)
        (root / "hold-cy").unlink()

        assert "flow runs approve june" in await command("runs", "wait", "june", status=75)
        await command("runs", "approve", "june")
        assert json.loads(await command("runs", "wait", "june", "--format=json")) == PAID
        for each in (frozen, last):
            each.terminate()
            assert await each.wait() == 0

    names, keys = zip(*ledger(root), strict=True)
    assert names == ("ada", "ada", "bob", "bob", "cy", "boss")
    assert len(set(keys)) == 4

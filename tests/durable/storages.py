"""What every `Storage` has to do. A subclass gives `opened`, which makes another on one store."""

import asyncio
import time

import pytest

from flow_lsp import StatusException, flow
from flow_lsp.runtime.journal.entries import Due
from flow_lsp.runtime.journal.store import QueueView
from tests.durable.harness import Bank

PAYROLL = """
flow payroll {
  in  staff: string stream required
  out paid:  string stream
  salaries = for who in staff {
    payment = run pay(who: who)
    payment.result -> paid
  }
  bonus = run wire(who: "boss") after salaries
  bonus.result -> paid
}
"""


async def written(storage, run_id, *blocks, record=b"record", due=None, start=0):
    lease = await storage.acquire(run_id)
    for position, block in enumerate(blocks, start):
        await lease.append(position, block, record if position == start else None, due)
    await lease.release()


async def journal(storage, run_id, start=0):
    found = []
    while page := await storage.blocks(run_id, start + len(found)):
        found += page
    return found


class StorageSuite:
    async def test_an_unknown_run_has_nothing(self, opened):
        storage = opened()
        await (await storage.acquire("none")).release()
        assert await storage.record("none") is None
        assert await storage.blocks("none", 0) == await storage.records() == []
        assert not await storage.decide("none", 1, b"yes")
        assert await storage.decisions("none") == {}
        assert await storage.queue() == []
        assert not await storage.is_held("none")

    async def test_blocks_come_back_in_order_from_any_position(self, opened):
        storage, blocks = opened(), [b"%d" % number for number in range(150)]
        await asyncio.gather(
            written(storage, "june", *blocks[:100]), written(storage, "july", *blocks[::-1])
        )
        await written(storage, "june", *blocks[100:], record=b"later", start=100)
        reader = opened()
        for start in (0, 70, 149, 150):
            assert await journal(reader, "june", start) == blocks[start:]
        assert sorted(await reader.records()) == [b"later", b"record"]

    @pytest.mark.parametrize("run_id", ["a.b *>", "é 🙂" * 50])
    async def test_any_id_and_any_size_are_kept(self, opened, run_id):
        large = bytes(range(251)) * 9000
        await written(opened(), run_id, large, b"", record=large[1:], due=Due(1))
        storage = opened()
        assert await storage.decide(run_id, 1, large[2:])
        assert await journal(storage, run_id) == [large, b""]
        assert await storage.record(run_id) == large[1:]
        assert await storage.decisions(run_id) == {1: large[2:]}
        assert await storage.queue() == [run_id]

    async def test_one_has_a_run_at_a_time(self, opened):
        storages = [opened() for _ in range(4)]
        leases = await asyncio.gather(*(each.acquire("june") for each in storages * 2))
        [lease] = filter(None, leases)
        await lease.append(0, b"first", b"record", None)
        await lease.confirm()
        assert all([await each.is_held("june") for each in storages])
        await lease.release()
        assert not any([await each.is_held("june") for each in storages])
        await written(storages[-1], "june", b"second", start=1)

    async def test_a_position_is_written_once(self, opened):
        await written(storage := opened(), "june", b"first")
        lease = await storage.acquire("june")
        with pytest.raises(StatusException):
            await lease.append(0, b"other", b"other", None)
        await lease.release()
        assert (await journal(storage, "june"), await storage.record("june")) == (
            [b"first"],
            b"record",
        )

    async def test_the_first_decision_under_a_number_stays(self, opened):
        storages = [opened() for _ in range(3)]
        await written(storages[0], "june", b"")
        tries = [(each, n, b"%d" % at) for at, each in enumerate(storages) for n in range(4)]
        firsts = await asyncio.gather(*(each.decide("june", n, data) for each, n, data in tries))
        winners = [
            (n, data) for (_, n, data), is_first in zip(tries, firsts, strict=True) if is_first
        ]
        assert len(winners) == 4
        assert await opened().decisions("june") == dict(winners)

    async def test_a_run_is_queued_while_it_has_the_decisions_that_it_needs(self, opened):
        storage, other = opened(), opened()
        for run_id, due in (("waits", Due(2)), ("new", Due()), ("ended", None)):
            await written(storage, run_id, b"", due=due)
        for number, queue in enumerate((["new"], ["waits", "new"]), 1):
            await storage.decide("ended", number, b"yes")
            await storage.decide("waits", number, b"yes")
            assert await other.queue() == queue
        await written(other, "waits", b"", due=Due(3), start=1)
        await written(other, "new", b"", start=1)
        # The queue may list runs that were taken, until they are read.
        for run_id in await other.queue():
            await other.record(run_id)
        assert await other.queue() == await opened().queue() == []

    async def test_a_waiting_run_is_queued_at_its_time_or_by_a_decision(self, opened):
        storage, other = opened(), opened()
        for run_id, seconds in (("late", -60), ("decided", 3600), ("far", 3600), ("soon", 0.3)):
            await written(storage, run_id, b"", due=Due(1, time.time_ns() + int(seconds * 10**9)))
        assert await other.queue() in (["late"], ["late", "soon"])
        await storage.decide("decided", 1, b"yes")
        await asyncio.sleep(0.3)
        assert await other.queue() == await opened().queue() == ["late", "decided", "soon"]

    async def test_a_deleted_run_leaves_nothing_to_the_next_under_its_id(self, opened):
        storage, reader = opened(), opened()
        await written(storage, "june", b"a", b"b", due=Due())
        await written(storage, "july", b"c", record=b"july")
        await storage.decide("june", 1, b"yes")
        assert await journal(reader, "june") == [b"a", b"b"]
        lease = await storage.acquire("june")
        await lease.delete()
        await lease.release(is_last=True)
        assert (await reader.records(), await reader.queue()) == ([b"july"], [])
        await written(storage, "june", b"x", b"y", b"z")
        assert await journal(reader, "june", 2) == [b"z"]
        assert await reader.decisions("june") == {}
        assert await journal(reader, "july") == [b"c"]

    async def test_a_watcher_is_told_of_writes_and_decisions(self, opened):
        storage = opened()
        with storage.watching("june") as changed:
            for change in (written(storage, "june", b""), storage.decide("june", 1, b"yes")):
                changed.clear()
                await change
                await asyncio.wait_for(changed.wait(), 20)

    async def test_retention_is_kept_and_applied(self, opened):
        bank = Bank(flow.Store(opened()))
        await bank.run('flow one { run pay(who: "ada") }', run_id="old")
        with pytest.raises(flow.RunWaiting):
            await bank.run(PAYROLL, {"staff": ["bob"]})
        for seconds, left in ((3600, ["old", "june"]), (0.001, ["june"]), (None, ["june"])):
            await flow.Store(opened(), retention=seconds).prune()
            assert await opened().retention() == seconds
            assert [run.id for run in await bank.store.runs()] == left

    async def test_a_run_goes_on_through_another_connection(self, opened):
        bank, staff = Bank(flow.Store(opened())), {"staff": ["ada", "bob", "cy"]}
        await bank.stop_during("bob", PAYROLL, staff)
        bank.store = flow.Store(opened())
        with pytest.raises(flow.RunWaiting):
            await bank.run(PAYROLL, staff)
        await flow.Store(opened()).approve("june")
        paid = {"paid": ["paid ada", "paid bob", "paid cy", "paid boss"]}
        assert await bank.run(PAYROLL, staff) == await flow.Store(opened()).outputs("june") == paid
        assert bank.started == ["ada", "bob", "bob", "cy", "boss"]

    async def test_a_cancellation_reaches_the_holder(self, opened):
        bank = Bank(flow.Store(opened()))
        bank.held.add("ada")
        running = asyncio.create_task(bank.run(PAYROLL, {"staff": ["ada"]}))
        while not bank.started:
            await asyncio.sleep(0.01)
        await flow.Store(opened()).cancel("june", by="eve")
        with pytest.raises(StatusException, match="cancelled by eve"):
            await running

    async def test_a_supervisor_that_comes_late_does_not_mend_a_failed_run(self, opened):
        store = flow.Store(opened())
        bank, staff = Bank(QueueView(store)), {"staff": ["ada"]}
        await flow.register(PAYROLL, bank.registry.copy()).main.submit(
            staff, store=store, run_id="june"
        )
        bank.failing["ada"] = 1
        for words in ("is away", "has left the queue"):
            with pytest.raises(StatusException, match=words):
                await bank.run(PAYROLL, staff)
        assert bank.started == ["ada"]

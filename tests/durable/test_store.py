"""What the store keeps, and who may use it."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from flow_lsp import Action, flow
from tests.durable.harness import Bank, MemoryStorage
from tests.durable.runs import BONUS, PAIR, fails, main, skip_hours, waits


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.glob("runs.db*") if file.is_file())


async def test_a_second_run_under_an_id_is_refused_and_the_store_can_cancel_the_first(bank):
    bank.held = {"ada"}
    async with bank.start(PAIR) as first:
        while not bank.started:
            await asyncio.sleep(0.005)
        assert (await bank.store.get("june")).is_active
        await fails(bank.run(PAIR), "ABORTED", "another process")
        await fails(bank.store.delete("june"), "ABORTED")
        await bank.store.cancel("june", by="eve")
        await fails(first.wait(), "CANCELLED", "eve")
    await fails(bank.run(PAIR), "CANCELLED", "eve")
    assert (await bank.store.get("june")).state == "cancelled" and bank.started == ["ada"]


async def test_a_run_belongs_to_its_owner(bank):
    await bank.run(PAIR, owner="ada")
    await fails(bank.run(PAIR, owner="eve"), "ALREADY_EXISTS", "owner")
    assert [len(await bank.store.runs(owner=name)) for name in ("ada", "eve")] == [1, 0]


async def test_secrets_are_referred_to_and_may_change(bank, tmp_path, monkeypatch):
    source = main("""header "x-bank-token" as token
        e = run env_get(names: "BANK_DSN")
        a = run pay(who: strformat("%s %s", e.values.BANK_DSN, token))
        b = run pay(who: "bob") after a
        a.result -> said""")
    monkeypatch.setenv("BANK_DSN", "first-dsn-1234")
    await bank.stop_during("bob", source, headers={"x-bank-token": "first-token"})
    monkeypatch.setenv("BANK_DSN", "other-dsn-5678")
    outputs = await bank.run(source, headers={"x-bank-token": "other-token"})
    assert outputs == {"said": ["paid other-dsn-5678 other-token"]}
    assert bank.started == ["first-dsn-1234 first-token", "bob", "bob"]
    assert await bank.store.outputs("june") == {"said": ["paid *** ***"]}
    assert not any(part in stored_bytes(tmp_path) for part in (b"-dsn-", b"first-t", b"other-t"))


class Invoice(BaseModel):
    amount: Decimal
    due: date
    sent: datetime | None = None


async def test_values_come_back_as_they_were(bank):
    invoice = Invoice(amount="19.90", due=date(2027, 3, 1), sent=datetime(2027, 1, 2, tzinfo=UTC))
    seen = []

    @bank.registry.action
    async def find() -> Invoice:
        return invoice

    @bank.registry.action
    async def book(found: Invoice, action: Action) -> Decimal:
        seen.append(found)
        await bank.enter(action, "book")
        return found.amount

    source = main("f = run find()\nb = run book(found: f.result)\nb.result -> due", "out due: any")
    await bank.stop_during("book", source)
    for _ in range(2):
        assert str((await bank.run(source))["due"]) == "19.90"
    assert seen == [invoice, invoice]


async def test_a_full_disk_stops_the_run_before_the_next_call():
    bank = Bank(flow.Store(storage := MemoryStorage()))
    storage.writes_left = 1
    await fails(bank.run(PAIR.replace("= run", "= try run")), "RESOURCE_EXHAUSTED", "full")
    assert bank.started == ["ada"]


async def test_retention_is_kept_with_the_store_and_spares_runs_that_can_go_on(bank, tmp_path):
    bank.store = flow.Store(tmp_path / "runs.db", retention=3600)
    await bank.run(PAIR, run_id="old")
    await waits(bank, BONUS)
    await bank.store.close()
    skip_hours(2)
    bank.store = flow.Store(tmp_path / "runs.db")
    await bank.run(PAIR, run_id="new")
    assert [run.id for run in await bank.store.runs()] == ["june", "new"]
    await bank.store.close()


async def test_a_file_of_another_kind_or_version_is_refused_and_left_alone(bank, tmp_path):
    await bank.run(PAIR)
    await bank.store.close()
    for name, statement, words in (
        ("runs.db", "PRAGMA user_version = 2", "version 2"),
        ("other.db", "CREATE TABLE notes (text)", "another kind"),
    ):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
        await fails(flow.Store(tmp_path / name).runs(), "FAILED_PRECONDITION", words)
    (tmp_path / "text").write_text("no database " * 100)
    await fails(flow.Store(tmp_path / "text").runs(), "UNAVAILABLE", "not a database")


STORED = main(
    """c = try run pay(who: "away")
    t = try run pay(who: "slow") timeout 5ms after c
    d = run delegate(who: who) after t
    w = run wire(who: strformat("%s at %s", d.result, now()))
    c.status.code then t.status.code then w.result -> said""",
    "in who: string required\nout said: string stream",
)


async def test_a_store_of_version_1_still_resumes(bank, tmp_path):
    """`v1.sql` is a dump of that flow's run, as it waited for its approval."""
    with closing(sqlite3.connect(tmp_path / "runs.db")) as database:
        database.executescript(Path(__file__).with_name("v1.sql").read_text())
    [approval] = (await bank.store.get("june")).approvals
    await bank.store.approve("june")
    who = approval.arguments["who"]
    inputs = await bank.store.inputs("june")
    assert inputs == {"who": "Zoë"}
    outputs = await bank.run(STORED, inputs)
    assert outputs == {"said": ["UNAVAILABLE", "DEADLINE_EXCEEDED", f"paid {who}"]}
    assert bank.started == [who]

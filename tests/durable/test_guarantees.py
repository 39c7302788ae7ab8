import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel

from flow_lsp import Action, Limits, RunOptions, flow, testing
from flow_lsp.actions.standard import register_standard_actions
from flow_lsp.runtime.api.values import wall_clock
from flow_lsp.status import Status, StatusCode, StatusException
from tests.durable.harness import Bank, MemoryStorage
from tests.remote.hosts import session_with

HOUR = 3600 * 10**9
PAIR = """flow pair {
  out paid: string stream
  salary = run pay(who: "ada")
  refund = run pay(who: "bob") after salary
  salary.result then refund.result -> paid
}"""
BOTH = {"paid": ["paid ada", "paid bob"]}


@pytest.fixture
async def bank(tmp_path):
    store = flow.Store(tmp_path / "runs.db")
    yield Bank(store)
    await store.close()


def main(statements, outputs="out said: string stream"):
    return f"flow main {{\n{outputs}\n{statements}\n}}"


def skip_hours(hours):
    before = wall_clock.get()
    wall_clock.set(lambda: before() + hours * HOUR)


async def fails(work, code, *words):
    with pytest.raises(StatusException) as raised:
        await work
    assert raised.value.status.code.name == code, raised.value
    assert all(word in raised.value.status.message for word in words), raised.value


async def waits(bank, source, **options):
    with pytest.raises(flow.RunWaiting):
        await bank.run(source, **options)
    return (await bank.store.get("june")).approvals


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.glob("runs.db*") if file.is_file())


# Edits


@pytest.mark.parametrize(
    "edited",
    [
        PAIR.replace("salary", "wage"),
        PAIR.replace('"ada"', '"eve"'),
        PAIR.replace('pay(who: "ada")', 'post(who: "ada")'),
        PAIR.replace('"ada")', '"ada") with "x-amount": 5'),
        "flow pair { out paid: string stream\n 'none' -> paid }".replace("'", '"'),
    ],
)
async def test_a_finished_call_that_is_changed_or_gone_stops_the_run_before_any_call(bank, edited):
    await bank.stop_during("bob", PAIR)
    await fails(bank.run(edited), "FAILED_PRECONDITION", "salary")
    assert bank.started == ["ada", "bob"]
    assert await bank.run(PAIR) == BOTH == await bank.store.outputs("june")


@pytest.mark.parametrize("tail", ["", "retry 1"])
async def test_a_call_under_way_is_not_repeated_under_another_name_and_key(bank, tail):
    source = PAIR.replace("after salary", f"{tail} after salary")
    await bank.stop_during("bob", source)
    with pytest.raises(StatusException, match=r"FAILED_PRECONDITION.*`back` would repeat `refund`"):
        await bank.run(source.replace("refund", "back"))
    assert await bank.run(source) == BOTH
    assert bank.started == ["ada", "bob", "bob"] and bank.ledger[1] == bank.ledger[2]


async def test_a_call_under_way_may_be_replaced_by_another(bank):
    await bank.stop_during("bob", PAIR)
    await bank.run(PAIR.replace("refund", "back").replace("bob", "cy"))
    assert bank.started == ["ada", "bob", "cy"]


async def test_steps_may_be_added_and_finished_ones_reordered(bank):
    steps = 'X = run pay(who: "X")\nY = run pay(who: "Y") after X\nrun pay(who: "c") after a, b\n'
    await bank.stop_during("c", main(steps.replace("X", "a").replace("Y", "b"), ""))
    swapped = steps.replace("X", "b").replace("Y", "a")
    await bank.run(main(f'extra = run pay(who: "new")\n{swapped}', ""))
    assert sorted(bank.started) == ["a", "b", "c", "c", "new"]


# Streams


async def test_a_stream_that_no_call_has_used_starts_afresh_and_listeners_hear_of_it(bank):
    source = main("""b = run babble(name: "b")
        b.result -> said
        s = run sleep_for(duration: 20ms)
        run pay(who: "x") after s""")
    await bank.stop_during("b1", source, until="x")
    events = []
    assert await bank.run(source, listeners=[events.append]) == {"said": ["2.0", "2.1", "2.2"]}
    assert flow.CallReset("b") in events and bank.started.count("x") == 1
    stored = [
        (e.number, e.value, e.keep) for e in [e async for e in bank.store.follow("june", 1)][:-1]
    ]
    assert stored[:3] == [(2, "1.1", None), (3, None, 0), (4, "2.0", None)]


async def test_a_stream_that_calls_have_used_must_repeat_those_values(bank):
    source = main('b = run babble(name: "b")\nb.result | map pay(it) -> said')
    await bank.stop_during("b0", source, until="1.0")
    await fails(bank.run(source), "FAILED_PRECONDITION", "`b`", "other values")
    assert bank.started == ["b", "1.0", "b"]


async def test_a_ticker_goes_on_with_its_next_tick(bank):
    source = main("""t = run ticker(options: {every: 100ms, count: 3, immediate: true})
        t.ticks | map pay(text(it.number)) -> said""")
    await bank.stop_during("1", source)
    said = (await bank.run(source))["said"]
    assert said[:1] == ["paid 1"] and said[-1] == "paid 3" and len(said) == len(set(said))


async def test_a_long_stream_is_replayed_within_a_small_buffer(bank):
    @bank.registry.action
    async def rows() -> AsyncIterator[str]:
        for number in range(3000):
            yield f"{number:2000}"

    @bank.registry.action
    async def total(lines: AsyncIterator[str]) -> str:
        return str(sum([int(line) async for line in lines]))

    source = main("r = run rows()\nt = run total(lines: r.result)\np = run pay(who: t.result)\n"
                  "p.result -> said")  # fmt: skip
    limits = Limits(max_buffered_bytes=2 * 2**20)
    await bank.stop_during("4498500", source, limits=limits)
    assert await bank.run(source, limits=limits) == {"said": ["paid 4498500"]}


# Calls that start only once

POST = main('p = run post(who: "ada")\nq = run pay(who: p.result)\nq.result -> said')


async def test_a_call_in_doubt_is_settled_with_outputs_and_does_not_run_again(bank):
    await bank.stop_during("ada", POST)
    [approval] = await waits(bank, POST)
    assert (approval.step, approval.in_doubt, approval.arguments) == ("p", True, {"who": "ada"})
    await fails(bank.store.settle("june", {"receipt": "x"}), "INVALID_ARGUMENT", "`result`")
    await bank.store.settle("june", {"result": "by hand"}, by="eve", reason="seen on the statement")
    assert await bank.run(POST) == {"said": ["paid by hand"]}
    assert bank.started == ["ada", "by hand"]
    [decision] = (await bank.store.get("june")).decisions
    assert (decision.verdict, decision.by) == ("settled", "eve")


async def test_a_call_in_doubt_that_is_denied_fails_and_is_asked_about_again(bank):
    await bank.stop_during("ada", POST)
    await waits(bank, POST)
    await bank.store.deny("june")
    await fails(bank.run(POST), "PERMISSION_DENIED")
    await fails(bank.store.approve("june", 1), "FAILED_PRECONDITION", "has ended")
    [approval] = await waits(bank, POST)
    assert (approval.number, approval.in_doubt, bank.started) == (2, True, ["ada"])


async def test_an_append_is_in_doubt_and_a_replacement_is_not(bank, tmp_path):
    register_standard_actions(bank.registry, tmp_path, allow_write=True, current_directory=tmp_path)
    source = main(
        """c = run count_up(name: "c")
        run write_file(path: "f", content: c.result, options: {append: %s})""",
        "",
    )
    await bank.stop_during("c1", source % "true", until="c")
    [approval] = await waits(bank, source % "true")
    assert approval.action == "write_file" and approval.in_doubt
    await bank.stop_during("c1", source % "false", until="c", run_id="july")
    await bank.run(source % "false", run_id="july")
    assert (tmp_path / "f").read_text() == "c0c1c2"


@pytest.mark.parametrize("is_durable", [True, False])
async def test_retry_keeps_the_key_and_leaves_a_single_start_that_timed_out(bank, is_durable):
    source = main("""a = run pay(who: "ada") retry 2 backoff 1ms
        b = try run post(who: "bob") timeout 20ms retry 2 backoff 1ms after a
        b.status.code -> said""")
    bank.failing["ada"], bank.held = 1, {"bob"}
    plan = flow.register(source, bank.registry).main
    outputs = await (bank.run(source) if is_durable else plan.invoke())
    assert outputs == {"said": ["DEADLINE_EXCEEDED"]} and bank.started == ["ada", "ada", "bob"]
    assert bank.ledger[0] == bank.ledger[1] and bank.ledger[1][1] != bank.ledger[2][1]


async def test_a_flow_that_is_retried_does_not_repeat_a_single_start_unasked(bank):
    source = (
        main("run inner() retry 1 backoff 1ms", "")
        + """
        flow inner { a = run post(who: "ada")\n run pay(who: "bob") after a }"""
    )
    bank.failing["bob"] = 1
    [approval] = await waits(bank, source)
    assert (approval.step, approval.in_doubt, bank.started) == ("inner/a", True, ["ada", "bob"])


# Mending


async def test_mending_repeats_the_failed_and_the_cancelled_calls_and_not_the_covered(bank):
    source = main("""c = try run pay(who: "covered")
        a = run pay(who: "ada") after c
        b = run pay(who: "bob") after c
        c.status.code -> said""")
    bank.failing.update(["covered", "ada"])
    bank.held = {"bob"}
    await fails(bank.run(source), "UNAVAILABLE", "ada")
    assert (await bank.store.get("june")).state == "failed"
    bank.held = set()
    assert await bank.run(source) == {"said": ["UNAVAILABLE"]}
    assert sorted(bank.started) == ["ada", "ada", "bob", "bob", "covered"]


async def test_a_covered_failure_stays_even_if_the_flow_then_fails_with_it(bank):
    source = main('c = try run pay(who: "c")\nif not c.status.ok { fail c.status }', "")
    bank.failing["c"] = 1
    for _ in range(2):
        await fails(bank.run(source), "UNAVAILABLE")
    assert bank.started == ["c"]


async def test_a_run_that_a_timeout_failed_is_mended(bank):
    source = main('a = run pay(who: "ada") timeout 200ms\na.result -> said')
    bank.held = {"ada"}
    await fails(bank.run(source), "DEADLINE_EXCEEDED")
    bank.held = set()
    assert await bank.run(source) == {"said": ["paid ada"]}


async def test_a_failed_single_start_waits_for_a_decision(bank):
    bank.failing["ada"] = 1
    await fails(bank.run(POST), "UNAVAILABLE")
    await waits(bank, POST)
    await bank.store.approve("june")
    assert await bank.run(POST) == {"said": ["paid paid ada"]}


async def test_mending_reaches_the_call_that_failed_inside_a_handler(bank):
    source = main('d = run delegate(who: "a")\nd.result -> said')
    bank.failing["a by pay"] = 1
    await fails(bank.run(source), "UNAVAILABLE")
    assert await bank.run(source) == {"said": ["paid a"]}
    assert bank.started == ["a by pay", "a by pay", "a by post", "a"]


# Time

BONUS = main('w = try run wire(who: "boss") timeout 72h\nw.status.code -> said')
BY_WAIT = main('w = run wire(who: "boss")\nwait w timeout 72h\nw.status.code -> said')
RETRIED = main('w = try run wire(who: "boss") timeout 72h retry 2\nw.status.code -> said')


@pytest.mark.parametrize("source", [BONUS, BY_WAIT, RETRIED])
async def test_an_approval_that_came_in_time_counts_however_late_the_run_resumes(bank, source):
    await waits(bank, source)
    skip_hours(71)
    await bank.store.approve("june")
    skip_hours(100)
    assert await bank.run(source) == {"said": ["OK"]}


@pytest.mark.parametrize("is_approved", [True, False])
async def test_an_approval_that_comes_late_or_never_times_out(bank, is_approved):
    await waits(bank, BONUS)
    skip_hours(73)
    if is_approved:
        await bank.store.approve("june")
    assert await bank.run(BONUS) == {"said": ["DEADLINE_EXCEEDED"]} and not bank.started


async def test_an_approval_is_for_its_arguments(bank):
    await waits(bank, BONUS)
    await bank.store.approve("june")
    [approval] = await waits(bank, BONUS.replace("boss", "thief"))
    assert (approval.number, approval.arguments, bank.started) == (2, {"who": "thief"}, [])


async def test_an_approver_is_asked_and_its_decision_is_stored(bank):
    assert await bank.run(BONUS, approver=lambda _: True) == {"said": ["OK"]}
    assert [each.verdict for each in (await bank.store.get("june")).decisions] == ["approved"]


async def test_a_sleep_counts_the_time_without_a_process_and_a_timeout_does_not(bank):
    source = main("""s = run sleep_for(duration: 5h)
        a = run pay(who: "ada") timeout 1h
        b = run pay(who: "bob") after s, a
        b.result -> said""")
    await bank.stop_during("ada", source)
    skip_hours(6)
    assert await bank.run(source) == {"said": ["paid bob"]}


# The store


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


async def test_what_cannot_be_resumed_is_refused_at_the_start(bank):
    async def names():
        yield "ada"

    register_standard_actions(bank.registry, allow_run=True)
    await fails(bank.run(main("run shell_start()", "")), "FAILED_PRECONDITION", "a shell")
    shared = main('n = node("inbox")\nn -> said')
    await fails(bank.run(shared), "FAILED_PRECONDITION", "shared by its id")
    streamed = main("who -> said", "in who: string stream\nout said: string stream")
    await fails(bank.run(streamed, {"who": names()}), "INVALID_ARGUMENT", "iterator")
    assert await bank.store.runs() == []
    with pytest.raises(StatusException, match="needs both"):
        RunOptions(run_id="june")


async def test_a_run_that_an_aborted_output_failed_is_mended(bank):
    @bank.registry.action
    async def rows(action: Action) -> AsyncIterator[str]:
        await bank.enter(action, "rows")
        yield "one"
        if bank.started == ["rows"]:
            await action["result"].abort_with_status(Status(StatusCode.DATA_LOSS, "cut off"))
        else:
            yield "two"

    source = main("r = run rows()\nr.result -> said")
    await fails(bank.run(source), "DATA_LOSS")
    assert await bank.run(source) == {"said": ["one", "two"]}


async def test_the_key_reaches_a_peer_and_so_does_its_once(bank):
    source = main('a = call pay(who: "ada")\nb = call post(who: "bob") after a\nb.result -> said')
    async with session_with(bank.registry) as peer:
        plan = flow.loads(source).main
        bank.start = lambda *_, **__: plan.start(
            run_options=RunOptions(store=bank.store, run_id="june", peer=peer)
        )
        await bank.stop_during("ada", source)
        await bank.stop_during("bob", source)
        [approval] = await waits(bank, source)
    assert bank.started == ["ada", "ada", "bob"] and bank.ledger[0] == bank.ledger[1]
    assert approval.in_doubt


def test_a_virtual_clock_drives_a_durable_run(tmp_path):
    source = main("""s = run sleep_for(duration: 20h)
        a = run pay(who: "ada") timeout 1s after s
        a.result -> said""")
    bank = Bank(flow.Store(tmp_path / "runs.db"))

    async def run():
        async with bank.start(source) as running:
            outputs = await running.outputs()
        await bank.store.close()
        return outputs

    assert testing.run(run()) == {"said": ["paid ada"]}


@pytest.mark.parametrize("is_restarted", [True, False])
async def test_a_handler_that_is_retried_does_not_repeat_a_single_start_unasked(bank, is_restarted):
    source = main('run delegate(who: "a") retry 1 backoff 300ms', "")
    bank.failing["a"] = 1
    if is_restarted:
        await bank.stop_during("nothing", source, until="a")
    [approval] = await waits(bank, source)
    assert approval.in_doubt and bank.started.count("a by post") == 1


async def test_settling_follows_what_calls_have_used_and_refuses_another_type(bank):
    @bank.registry.action(once=True)
    async def drain(action: Action) -> AsyncIterator[str]:
        yield "first"
        await bank.enter(action, "drain")

    source = main("d = try run drain()\nd.result | map pay(it) -> said")
    await bank.stop_during("drain", source, until="first")
    await waits(bank, source)
    slip = bank.store.settle("june", {"result": [{"not": "text"}]})
    await fails(slip, "INVALID_ARGUMENT", "`result`")
    await bank.store.settle("june", {"result": ["second"]})
    assert await bank.run(source) == {"said": ["paid first", "paid second"]}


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


@pytest.mark.parametrize("action", ["pay", "wire"])
async def test_a_call_that_failed_all_its_attempts_is_mended_with_new_inputs(bank, action):
    source = main(f"""a = run {action}(who: "nobody") retry 2 backoff 1ms
        b = run pay(who: "last") after a
        a.result -> said""")
    bank.failing["nobody"], approved = 3, {"approver": lambda _: True}
    await fails(bank.run(source, **approved), "UNAVAILABLE")
    await bank.stop_during("last", mended := source.replace("nobody", "bob"), **approved)
    assert await bank.run(mended) == {"said": ["paid bob"]}
    assert bank.started == ["nobody"] * 3 + ["bob", "last", "last"]


async def test_a_failed_call_that_now_waits_for_a_new_step_keeps_its_past(bank):
    source = main('NEW\nd = run delegate(who: "d") AFTER\nd.result -> said')
    old = source.replace("NEW", "").replace("AFTER", "")
    new = source.replace("NEW", 'n = run pay(who: "new")').replace("AFTER", "after n")
    bank.failing["d"] = 1
    await fails(bank.run(old), "UNAVAILABLE")
    assert await bank.run(new) == {"said": ["paid d"]}
    assert bank.started == ["d by pay", "d by post", "d", "new", "d"]

    bank.failing["d"] = 1
    await fails(bank.run(old.replace("delegate", "post"), run_id="july"), "UNAVAILABLE")
    with pytest.raises(flow.RunWaiting):
        await bank.run(new.replace("delegate", "post"), run_id="july")


@pytest.mark.parametrize(
    "reader", ["write_stdout(content: w.result)", "tally(lines: w.result)", "pay(who: w.result)"]
)
async def test_a_run_is_stored_while_calls_wait_for_the_result_of_an_approval(bank, reader):
    @bank.registry.action
    def tally(lines: Iterator[str]) -> int:
        return len(list(lines))

    source = main(f'w = run wire(who: "boss")\nrun {reader}', "")
    await waits(bank, source)
    await bank.store.approve("june")
    await bank.run(source)

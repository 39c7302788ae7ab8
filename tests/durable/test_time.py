"""Approvals, timeouts and sleeps across a restart."""

from collections.abc import Iterator

import pytest

from flow_lsp import flow, testing
from tests.durable.harness import Bank
from tests.durable.runs import BONUS, main, skip_hours, waits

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

"""Running a failed run again."""

from collections.abc import AsyncIterator

import pytest

from flow_lsp import Action, flow
from flow_lsp.status import Status, StatusCode
from tests.durable.runs import POST, fails, main, waits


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

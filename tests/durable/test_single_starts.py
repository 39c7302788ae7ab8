"""Calls that may start only once, and how one in doubt is settled."""

from collections.abc import AsyncIterator

import pytest

from flow_lsp import Action, RunOptions, flow
from flow_lsp.actions.standard import register_standard_actions
from tests.durable.runs import POST, fails, main, waits
from tests.remote.hosts import session_with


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

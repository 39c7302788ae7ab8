"""Resuming after an edit of the flow, or in the middle of a stream."""

from collections.abc import AsyncIterator

import pytest

from flow_lsp import Limits, RunOptions, flow
from flow_lsp.actions.standard import register_standard_actions
from flow_lsp.status import StatusException
from tests.durable.runs import PAIR, fails, main

BOTH = {"paid": ["paid ada", "paid bob"]}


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

"""`retry`, and `timeout` for each attempt."""

import asyncio
from itertools import pairwise

import pytest

from flow_lsp import Limits, RunOptions, Status, StatusCode, testing
from flow_lsp.actions.standard import register_standard_actions
from tests.runtime.flows import MANY, ONE, fails


def unavailable():
    return Status(StatusCode.UNAVAILABLE, "not now").to_exception()


def add_down(host, **more):
    """An action that always fails. Gives the times of its attempts."""
    times = []

    async def down(action):
        times.append(asyncio.get_running_loop().time())
        raise unavailable()

    host.add("down", down, {"x": ONE}, {"y": ONE}, **more)
    return times


@pytest.mark.parametrize(
    ("tail", "expected", "longest"),
    [
        ("retry 10", [0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, 30], 30),
        ("retry 3 backoff 2m", [120, 120, 120], 120),
        ("retry 2 backoff 0s", [0, 0], 0),
    ],
)
def test_pauses_double_with_jitter_up_to_a_ceiling(host, tail, expected, longest):
    times = add_down(host)
    with fails("UNAVAILABLE"):
        testing.run(host.run(f"run down(x: 1) {tail}", timeout=None))
    pauses = [later - earlier for earlier, later in pairwise(times)]
    for pause, middle in zip(pauses, expected, strict=True):
        assert 0.75 * middle <= pause <= min(1.25 * middle, longest) + 1e-6


def test_calls_that_fail_together_do_not_come_back_together(host):
    times = add_down(host)
    testing.run(host.run("xs | try map down(it) parallel 9 retry 1 -> a", list(range(9))))
    assert len(set(times[9:])) == 9


async def test_an_output_that_a_failed_attempt_closed_is_open_for_the_next(host):
    async def shy(action):
        host.happened.append("attempt")
        if len(host.happened) == 1:
            await action["y"].close()
            await asyncio.sleep(0)
            raise unavailable()
        await action["y"].put("here")

    host.add("shy", shy, outputs={"y": MANY})
    assert await host.a("s = run shy() retry 1 backoff 0s\ns.y -> a") == ["here"]


async def test_values_pass_while_the_attempt_runs(host):
    body = """
        s = try run linger() retry 2
        n = node()
        s.early | first 1 -> n
        n -> a
        cancel s after n
    """
    assert await host.a(body) == ["started"]
    assert host.happened == ["linger ended"]


async def test_a_value_on_an_unread_output_counts_as_written(host):
    body = """
        s = try run stutter(key: "k") retry 3 backoff 0s
        n = run attempts(key: "k") after s
        n.made -> a
    """
    assert await host.a(body) == [1]


async def test_a_failed_input_is_not_retried(host):
    async def read(action):
        host.happened.append("attempt")
        await action["values"].next()

    host.add("read", read, {"values": MANY})
    body = """
        r = try run read() retry 5 backoff 0s
        pause = run nap(ms: 1)
        abort r.values UNAVAILABLE "the source is gone" after pause
        r.status.message -> a
    """
    assert await host.a(body) == ["the source is gone"]
    assert host.happened == ["attempt"]


async def test_a_passed_limit_is_not_retried(host):
    async def large(action):
        host.happened.append("attempt")
        await action["y"].put("x" * 5000)

    host.add("large", large, outputs={"y": ONE})
    with fails("RESOURCE_EXHAUSTED", "max_value_bytes"):
        await host.run("run large() retry 3 backoff 0s", limits=Limits(max_value_bytes=1000))
    assert host.happened == ["attempt"]


async def test_inputs_are_let_go_once_a_value_is_written(host):
    body = """
        c = run count-up(upto: 100000)
        e = run echo(values: c.numbers) retry 2
        e.same | count -> a
    """
    assert await host.a(body, limits=Limits(max_buffered_bytes=2**20)) == [100000]


def asking(answer):
    asked = []
    return asked, RunOptions(approver=lambda request: asked.append(request.name) or answer)


async def test_one_approval_covers_all_attempts(host):
    times, (asked, options) = add_down(host, confirm=True), asking(True)
    with fails("UNAVAILABLE"):
        await host.run("run down(x: 1) retry 2 backoff 0s", run_options=options)
    assert (len(times), asked) == (3, ["down"])


@pytest.mark.parametrize("call", ["down(x: 1)", "job()"])
async def test_a_refused_approval_is_not_asked_again(host, call):
    times, (asked, options) = add_down(host, confirm=True), asking(False)
    body = f"run {call} retry 2 backoff 0s on PERMISSION_DENIED"
    with fails("PERMISSION_DENIED", "denied"):
        await host.run(body, above="flow job {\nrun down(x: 1)\n}", run_options=options)
    assert (times, asked) == ([], ["down"])


async def test_attempts_share_an_id_and_start_from_the_same_headers(host):
    async def look(action):
        host.happened.append((action.id, action.get_header("x-try")))
        action.set_header("x-try", "changed")
        raise unavailable()

    host.add("look", look)
    await host.run('try run look() retry 1 backoff 0s with "x-try": "given"')
    assert host.happened == [(host.happened[0][0], b"given")] * 2


def test_a_tail_applies_to_each_use_in_its_stage(host):
    uses = '[unsteady(key: "p", fails: 2), unsteady(key: "q", fails: 2)]'
    assert testing.run(host.a(f"xs | map {uses} retry 2 -> a", [1])) == [[3, 3]]


def test_a_stages_timeout_bounds_each_attempt(host):
    body = "xs | map sluggish(key: it, stalls: 2) timeout 1s retry 2 -> a"
    assert testing.run(host.a(body, ["p", "q"])) == [3, 3]


async def test_each_attempt_is_a_step_inside_its_call(host):
    seen = []
    options = RunOptions(listeners=[seen.append])
    await host.run('run unsteady(key: "k", fails: 2) retry 5 backoff 0s', run_options=options)
    starts = [each for each in seen if type(each).__name__ == "StepStarted"]
    codes = {e.step: e.status.code.name for e in seen if type(e).__name__ == "StepEnded"}
    (call,) = (each.step for each in starts if (each.kind, each.name) == ("run", "unsteady"))
    attempts = [(each.parent, codes[each.step]) for each in starts if each.kind == "attempt"]
    assert attempts == [(call, "UNAVAILABLE"), (call, "UNAVAILABLE"), (call, "OK")]


def test_a_source_still_ends_when_its_readers_have(host):
    register_standard_actions(host.registry)
    body = "clock = run ticker() retry 2\nclock.ticks | first 2 | count -> a"
    assert testing.run(host.a(body)) == [2]

"""Stages, at their edges."""

import asyncio

import pytest

from flow_lsp import Duration
from flow_lsp.language.stages import STAGES
from flow_lsp.runtime.compiler.stages.pipeline import IMPLEMENTATIONS
from tests.runtime.flows import ONE, fails

SECOND = 10**9


def test_every_stage_of_the_language_is_implemented():
    assert IMPLEMENTATIONS.keys() == STAGES.keys()


@pytest.mark.parametrize(
    ("stages", "xs", "wanted"),
    [
        ("last 0", [1], []),
        ("last 2", list(range(1000)), [998, 999]),
        ("batch 0", [1, 2], [[1], [2]]),
        ("batch 300 | map len(it)", list(range(700)), [300, 300, 100]),
        ("window 3", [1, 2], []),
        ("window 300 | count", list(range(1000)), [701]),
        ("group it > 1", [1, 2, 0], [[1, 2], [0]]),
        ("chunk 3", ["aéé😀", "", b"abcd", 5], ["aé", "é", "😀", b"abc", b"d", 5]),
        ("truncate 1", ["éa", b"ab", [1, 2], {"z": 1, "a": 2}, 12], ["é", b"a", [1], {"z": 1}, 12]),
        ("flatten", [[[1], 2], 3], [[1], 2, 3]),
        ("distinct", [1, "1", 1.0], [1, 1.0]),
        ("json", ["[1]", b"2", " ", 3], [[1], 2, 3]),
        ("sort by it[0] desc", [[1, "a"], [2, "b"], [1, "c"]], [[2, "b"], [1, "a"], [1, "c"]]),
        ("scan 10 as t, t + it", [1, 2], [11, 13]),
        ("fold 10 as t, t + it", [], [10]),
        ("sum", [], [0]),
        ("sum", [Duration(SECOND), Duration(SECOND)], [Duration(2 * SECOND)]),
        ("avg", [], []),
        ("avg", [1, 3], [2.0]),
        ("avg", [Duration(SECOND), Duration(3 * SECOND)], [Duration(2 * SECOND)]),
        ("min it.k", [{"k": 2}, {"k": 1.0}, {"k": 1}], [1.0]),
        ('join "-"', [], [""]),
        ('mime "text/*"', ["a", b"b", 1], ["a"]),
        ('map it | mime "text/*"', ["a"], []),
        ('sort | last 1 | mime "text/*"', ["a"], ["a"]),
        ('flatten | mime "text/*"', ["a", ["b"], "c"], ["a", "c"]),
        ('max | mime "text/*"', ["a", "b"], ["b"]),
        ('max upper(it) | mime "text/*"', ["a", "b"], []),
        ('packb | mime "*msgpack"', ["a"], ["a"]),
    ],
)
async def test_what_a_stage_emits(host, stages, xs, wanted):
    assert repr(await host.a(f"xs | {stages} -> a", xs)) == repr(wanted)


@pytest.mark.parametrize("stage", ["window 0", "chunk 0"])
async def test_some_counts_cannot_be_zero(host, stage):
    with fails("INVALID_ARGUMENT", "at least 1"):
        await host.run(f"xs | {stage} -> a", ["a"])


@pytest.mark.parametrize(
    ("stage", "wanted"),
    [
        ("sum len(b64decode(it))", [3]),
        ("avg len(b64decode(it))", [1.5]),
        ("max len(b64decode(it))", [2]),
        ("fold 0 as t, t + len(b64decode(it))", [3]),
        ("scan 0 as t, t + len(b64decode(it))", [2, 3]),
        ("group len(b64decode(it)) == 1", [["YWI", "YQ"]]),
        ("sort by len(b64decode(it))", ["YQ", "YWI"]),
    ],
)
async def test_try_drops_the_value_in_any_stage(host, stage, wanted):
    assert await host.a(f"xs | try {stage} -> a", ["YWI", "%", "YQ"]) == wanted
    assert [entry.level for entry in host.log] == ["warning"]


async def test_try_on_a_stage_does_not_cover_what_is_upstream(host):
    with fails("INVALID_ARGUMENT"):
        await host.run("xs | map b64decode(it) | try map it -> a", ["%"])


async def test_pace_keeps_values_apart_after_a_pause(host):
    body = "d = run drip(gaps: xs)\nd.drops | pace 20ms | map now() -> a"
    instants = [each.nanoseconds for each in await host.a(body, [0, 70, 0, 0])]
    assert min(map(int.__sub__, instants[1:], instants)) >= 0.018 * SECOND


@pytest.mark.parametrize("form", ["%s", "for x in xs { %s }"])
async def test_timeout_fires_also_on_a_replayed_stream(host, form):
    with fails("DEADLINE_EXCEEDED", "5ms"):
        await host.run("l = run linger()\n" + form % "l.early | timeout 5ms -> a", [1])


@pytest.mark.parametrize(("order", "wanted"), [("", [0, 1, 2]), ("unordered", [2, 1, 0])])
async def test_parallel_runs_an_action_for_several_values_at_once(host, order, wanted):
    turns = [asyncio.Event() for _ in range(3)]

    async def last_first(action):
        number = await action["n"].consume()
        if number < 2:
            await turns[number + 1].wait()
            await asyncio.sleep(0.005)
        await action["m"].put(number)
        turns[number].set()

    host.add("late", last_first, {"n": ONE}, {"m": ONE})
    assert await host.a(f"xs | map late(it) parallel 3 {order} -> a", [0, 1, 2]) == wanted


async def test_an_entry_of_the_log_has_a_level_a_flow_and_a_line(host):
    await host.run('xs | logf error "%s!" it -> a\nif true { log 5 }', ["x"])
    entries = {(each.level, each.value, each.source, each.site.line) for each in host.log}
    assert entries == {("error", "x!", "main", 5), ("info", 5, "main", 6)}

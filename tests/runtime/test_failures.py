"""A failure points at the source, and a run that cannot go on says why."""

import asyncio
import gc
import time
import traceback

import pytest

from flow_lsp import AsyncNode, flow
from tests.runtime.flows import MANY, ONE, fails


async def test_a_failure_has_its_line_its_callers_and_its_cause(host):
    above = 'flow inner {\n  run crash(why: "no disk")\n}'
    with fails("UNKNOWN", "no disk") as caught:
        await host.run("run inner()", above=above)
    error = caught.value
    assert isinstance(error.__cause__, RuntimeError)
    assert [(site.flow, site.line) for site in error.sites] == [("inner", 8), ("main", 5)]
    assert flow.explain(error).splitlines()[:6] == [
        "error[UNKNOWN]: no disk",
        " --> test.flow:8:3",
        "  |",
        '8 |   run crash(why: "no disk")',
        "  |   ^^^^^^^^^^^^^^^^^^^^^^^^^ in `inner`",
        "  |",
    ]
    assert "run by `main` at test.flow:5:1" in "".join(traceback.format_exception(error))


async def test_the_operation_that_fails_is_what_is_underlined(host):
    with fails("INVALID_ARGUMENT") as caught:
        await host.run("xs | text | map b64decode(it) | count -> a", ["%"])
    assert caught.value.sites[0].text == "b64decode(it)"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("n = node()\ng = run gather(items: n)\ng.all -> n", ["`n`", "`g.all`", "its handler"]),
        ("n = node()\nn -> n  # flow: ignore[flow.barrier.deadlock]", ["`n -> n` (line 6)"]),
        ('n = node("nobody")\nn -> a', ["`nobody`", "nothing will write or close"]),
        ("n = node()\ne = run echo(values: n)\nfor x in e.same parallel 2 { x -> n }", ["`n`"]),
    ],
)
async def test_a_stalled_run_fails_and_names_the_cycle(host, body, words):
    with fails("FAILED_PRECONDITION", "deadlock", *words):
        await host.run(body)


async def test_a_run_that_a_caller_can_wake_is_not_stalled(host):
    node = AsyncNode.create()
    run = asyncio.create_task(host.a("n = node(xs)\nn -> a", [node.get_id()]))
    await asyncio.sleep(0.1)
    await node.finalize("late")
    assert await run == ["late"]


async def test_a_run_that_a_handlers_task_can_wake_is_not_stalled(host):
    async def converse(action):
        async def greet():
            await asyncio.sleep(0.1)
            await action["said"].finalize("hello")

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(greet())
            await action["last"].put(await action["heard"].consume())

    host.add("converse", converse, {"heard": MANY}, {"said": MANY, "last": ONE})
    assert await host.a("c = run converse()\nc.said -> c.heard\nc.last -> a") == ["hello"]


@pytest.mark.parametrize("start", ["task", "timer", "thread"])
async def test_a_stall_is_told_from_background_work_without_walking_the_heap(
    host, monkeypatch, start
):
    loop, greetings = asyncio.get_running_loop(), []

    async def converse(action):
        def greet():
            greetings.append(loop.create_task(action["said"].finalize("hello")))

        async def greet_later():
            await asyncio.sleep(0.1)
            greet()

        def greet_from_thread():
            time.sleep(0.1)
            loop.call_soon_threadsafe(greet)

        if start == "timer":
            loop.call_later(0.1, greet)
        else:
            work = greet_later() if start == "task" else asyncio.to_thread(greet_from_thread)
            greetings.append(loop.create_task(work))
        await action["last"].put(await action["heard"].consume())

    monkeypatch.delattr(gc, "get_objects")
    host.add("converse", converse, {"heard": MANY}, {"said": MANY, "last": ONE})
    assert await host.a("c = run converse()\nc.said -> c.heard\nc.last -> a") == ["hello"]
    with fails("FAILED_PRECONDITION", "deadlock", "its handler"):
        await host.run("n = node()\ng = run gather(items: n)\ng.all -> n", timeout=5)


def test_a_source_with_an_error_names_its_place():
    with pytest.raises(flow.FlowSyntaxError) as caught:
        flow.loads("flow a {\n  out x: string\n  é -> x\n}", "a.flow")
    error = caught.value
    assert (error.source_name, error.line, error.column) == ("a.flow", 3, 3)
    assert str(error) == f"a.flow:3:3: {error.message}"

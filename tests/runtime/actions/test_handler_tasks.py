"""A handler has a task of its own from its first line, however a flow calls it."""

import asyncio
from contextvars import ContextVar

import anyio
import httpx
import pytest

from flow_lsp import ActionRegistry, RunOptions, flow, testing
from tests.runtime.flows import fails

CALLS = {
    "parallel": "xs | map work(it) parallel 3 -> ys",
    "in-order": "xs | map work(it) -> ys",
    "in-an-expression": "xs | map [work(it)][0] parallel 3 -> ys",
    "retried": "xs | map work(it) retry 1 on ABORTED parallel 3 -> ys",
    "statement": "for x in xs parallel 3 {\nstep = run work(n: x)\nstep.result -> ys\n}",
}
XS = [0, 1, 2, 3, 4, 5]
tenant = ContextVar("tenant")


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


def plan_of(call, work):
    registry = ActionRegistry()
    registry.action(work, name="work")
    source = f"flow main {{\nin xs: integer stream\nout ys: any stream\n{call}\n}}"
    return flow.register(source, registry)["main"]


@pytest.fixture(params=["plain", "traced", "durable"])
async def options(request, tmp_path):
    store = flow.Store(tmp_path / "runs.db")
    yield {
        "plain": RunOptions(),
        "traced": RunOptions(trace=tmp_path / "trace.jsonl"),
        "durable": RunOptions(store=store, run_id="one"),
    }[request.param]
    await store.close()


@pytest.fixture
def results(call, options):
    async def results(work):
        outputs = await plan_of(call, work).invoke(xs=XS, run_options=options, timeout=60)
        return sorted(outputs["ys"])

    return results


async def test_the_task_is_new_and_ends_with_the_call(results):
    tasks = {}

    async def work(n: int) -> bool:
        tasks[n] = asyncio.current_task()
        if n % 2:
            await asyncio.sleep(0)
        return asyncio.current_task() is tasks[n]

    assert await results(work) == [True] * 6
    assert len({*tasks.values()} - {None, asyncio.current_task()}) == 6
    assert all(task.done() for task in tasks.values())


async def test_cancelling_the_task_of_an_earlier_call_harms_nobody(results):
    ended = []

    async def work(n: int) -> int:
        assert not any(task.cancel() for task in ended)
        await asyncio.sleep(0)
        ended.append(asyncio.current_task())
        return n

    assert await results(work) == XS


async def test_a_handler_that_cancels_its_task_fails_only_its_call(options):
    async def work(n: int) -> int:
        if n == 1:
            asyncio.current_task().cancel()
        await asyncio.sleep(0)
        return n

    plan = plan_of("xs | try map work(it) parallel 3 -> ys", work)
    assert await plan.invoke(xs=XS, run_options=options) == {"ys": [0, 2, 3, 4, 5]}
    assert not asyncio.current_task().cancelling()


async def test_a_timeout_entered_before_the_first_wait_ends_only_its_block(results):
    async def work(n: int) -> int:
        try:
            async with asyncio.timeout(0 if n % 2 else None):
                await (asyncio.Event().wait() if n % 2 else asyncio.sleep(0.001))
        except TimeoutError:
            return -n
        return n

    assert await results(work) == [-5, -3, -1, 0, 2, 4]


async def test_a_task_group_cancels_only_its_own_handler(results):
    async def broken():
        raise KeyError

    async def work(n: int) -> int:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(broken() if n % 2 else asyncio.sleep(0.001))
                if n % 2:
                    await asyncio.Event().wait()
        except* KeyError:
            n = -n
        return n

    assert await results(work) == [-5, -3, -1, 0, 2, 4]


async def test_a_cancel_scope_of_anyio_belongs_to_its_handler(results):
    async def work(n: int) -> int:
        with anyio.move_on_after(0 if n % 2 else None) as scope:
            await (anyio.sleep_forever() if n % 2 else anyio.sleep(0.001))
        return -n if scope.cancelled_caught else n

    assert await results(work) == [-5, -3, -1, 0, 2, 4]


async def test_httpx_times_out_one_request_and_answers_the_others(results):
    async def answer(reader, writer):
        if b"/slow" not in await reader.readuntil(b"\r\n\r\n"):
            writer.write(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n")
        await reader.read()
        writer.close()

    async def work(n: int) -> int:
        try:
            path, seconds = ("/slow", 0.01) if n == 1 else ("/", None)
            timeout = httpx.Timeout(None, read=seconds)
            return (await client.get(path, timeout=timeout)).status_code
        except httpx.ReadTimeout:
            return 0

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with httpx.AsyncClient(base_url=url, trust_env=False, verify=False) as client:
            assert await results(work) == [0, *[204] * 5]


async def test_a_handler_inherits_context_variables_and_keeps_its_changes(results):
    async def work(n: int) -> str:
        inherited = tenant.get()
        tenant.set(n)
        await asyncio.sleep(0)
        return f"{inherited} {tenant.get() == n}"

    tenant.set("ada")
    assert await results(work) == ["ada True"] * 6
    assert tenant.get() == "ada"


async def test_a_cancelled_run_waits_for_its_handlers_to_clean_up(call, options):
    started, cleaned, has_started = [], [], asyncio.Event()

    async def work(n: int) -> int:
        started.append(n)
        has_started.set()
        try:
            return await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.001)
            cleaned.append(n)

    async with plan_of(call, work).start(xs=XS, run_options=options) as run:
        await has_started.wait()
        run.cancel()
        with fails("CANCELLED"):
            await run.wait()
        assert sorted(cleaned) == sorted(started) and len(started) <= 3


def test_the_virtual_clock_times_a_handler_from_its_first_line(call):
    async def work(n: int) -> float:
        clock = asyncio.get_running_loop().time
        start = clock()
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(3600):
                await asyncio.sleep(7200)
        return round(clock() - start)

    assert testing.run(plan_of(call, work).invoke(xs=XS)) == {"ys": [3600] * 6}


async def test_the_loops_task_factory_makes_each_task(call):
    made = []

    def factory(loop, work, **options):
        made.append(task := asyncio.Task(work, loop=loop, **options))
        return task

    async def work(n: int) -> bool:
        return asyncio.current_task() in made

    asyncio.get_running_loop().set_task_factory(factory)
    assert await plan_of(call, work).invoke(xs=XS) == {"ys": [True] * 6}


async def test_a_loop_that_starts_tasks_eagerly_gives_the_same(call):
    async def work(n: int) -> int:
        if n % 2:
            await asyncio.sleep(0)
        return n

    # Python 3.11 has no such factory, and None is the default.
    asyncio.get_running_loop().set_task_factory(getattr(asyncio, "eager_task_factory", None))
    assert sorted((await plan_of(call, work).invoke(xs=XS, timeout=10))["ys"]) == XS

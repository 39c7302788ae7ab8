"""`concurrency` and `rate`."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from flow_lsp import ActionRegistry, ActionSchema, Status, StatusCode, flow, testing
from tests.runtime.flows import fails


class Work:
    """Registers `work`, which sleeps, and records its starts and the most that ran at once."""

    def __init__(self, registry, seconds=1.0, **limits):
        self.starts, self.running, self.peak = [], set(), 0

        @registry.action(**limits)
        async def work(n: int) -> int:
            self.starts.append((n, round(asyncio.get_running_loop().time(), 6)))
            self.running.add(token := object())
            self.peak = max(self.peak, len(self.running))
            try:
                await asyncio.sleep(seconds)
            finally:
                self.running.remove(token)
            return n


EACH = "xs | map work(it) parallel 50 -> a"


def test_calls_wait_in_order_across_runs(host):
    work = Work(host.registry, concurrency=2)

    async def main():
        return await asyncio.gather(host.a(EACH, [0, 1, 2]), host.a(EACH, [3, 4, 5]))

    assert testing.run(main()) == [[0, 1, 2], [3, 4, 5]]
    assert [at for _, at in work.starts] == [0, 0, 1, 1, 2, 2]
    assert [n for n, _ in work.starts if n < 3] == [0, 1, 2]


@pytest.mark.parametrize(("rate", "gap"), [("10/s", 0.1), ("120/m", 0.5), ("1/2s", 2)])
def test_a_rate_spaces_starts_evenly(host, rate, gap):
    work = Work(host.registry, rate=rate)
    for _ in range(2):  # Each virtual clock starts at 0.
        work.starts.clear()
        testing.run(host.a(EACH, list(range(12))))
        assert work.starts == [(n, pytest.approx(n * gap)) for n in range(12)]


def test_each_attempt_takes_a_turn_and_a_pause_holds_no_place(host):
    starts = []

    @host.registry.action(concurrency=1, rate="1/s")
    async def work(n: int) -> int:
        starts.append((n, asyncio.get_running_loop().time()))
        if len(starts) == 1:
            raise Status(StatusCode.UNAVAILABLE, "not now").to_exception()
        return n

    assert testing.run(host.a("xs | map work(it) parallel 2 retry 1 -> a", [0, 1])) == [0, 1]
    assert starts == [(0, 0), (1, pytest.approx(1)), (0, pytest.approx(2))]


def test_threads_and_copies_of_a_registry_share_a_limit():
    registry = ActionRegistry()
    work = Work(registry, 0.002, concurrency=2)
    source = f"flow main {{\nin xs: integer stream\nout a: integer stream\n{EACH}\n}}"
    plans = [flow.register(source, registry.copy())["main"] for _ in range(3)]

    async def run(plan):
        return (await plan.invoke(xs=list(range(10)), timeout=60))["a"]

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda plan: asyncio.run(run(plan)), plans))
    assert (results, work.peak) == ([list(range(10))] * 3, 2)


def test_a_call_that_gives_up_leaves_the_queue(host):
    work = Work(host.registry, concurrency=1)
    body = """
        run work(n: 1)
        late = try run work(n: 2) timeout 500ms
        run work(n: 3)
        late.status.code -> a
    """
    assert testing.run(host.a(body)) == ["DEADLINE_EXCEEDED"]
    assert work.starts == [(1, 0), (3, 1)]


def test_a_call_without_its_arguments_holds_no_place(host):
    Work(host.registry, concurrency=1)
    body = """
        n = node()
        second = run work(n: n)
        first = run work(n: 7)
        first.result -> n
        second.result -> a
    """
    assert testing.run(host.a(body)) == [7]


def test_streams_that_need_more_places_than_there_are_fail_as_a_deadlock(host):
    @host.registry.action(concurrency=1)
    async def relay(values: AsyncIterator[int]) -> AsyncIterator[int]:
        async for value in values:
            yield value

    body = """
        n = node()
        second = run relay(values: n)
        first = run relay(values: xs)
        first.result -> n
        second.result -> a
    """
    with fails("FAILED_PRECONDITION", "deadlock", "`concurrency`"):
        testing.run(host.a(body, [1]))


async def test_a_thread_that_outlasts_its_timeout_keeps_its_place(host):
    may_end, has_started, started = threading.Event(), threading.Event(), []

    @host.registry.action(concurrency=1)
    def block(n: int) -> int:
        started.append(n)
        has_started.set()
        may_end.wait(60)
        return n

    first = host.registry.make_action("block").run()
    await first["n"].finalize(1)
    await asyncio.to_thread(has_started.wait, 60)
    first.cancel()
    with fails("DEADLINE_EXCEEDED"):
        await host.run("run block(n: 2) timeout 50ms")
    may_end.set()
    assert await host.a("xs | map block(it) -> a", [3]) == [3]
    assert started == [1, 3]


def test_register_takes_limits_and_leaves_its_schema_alone(host):
    schema, starts = ActionSchema("tick"), []
    host.registry.register(
        "tick", schema, lambda _: starts.append(asyncio.get_running_loop().time()), rate="1/s"
    )
    testing.run(host.run("run tick()\nrun tick()"))
    assert (starts, schema) == ([0, 1], ActionSchema("tick"))


@pytest.mark.parametrize(
    "limits",
    [{"concurrency": n} for n in (0, -1, 1.5, True, "4")]
    + [{"rate": rate} for rate in (10, "10", "0/s", "-1/s", "10/0s", "ten/s", "10/week", "")],
)
def test_a_limit_that_means_nothing_is_refused(limits):
    with fails("INVALID_ARGUMENT", f"`{next(iter(limits))}` of `work`"):
        Work(ActionRegistry(), **limits)

import asyncio
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import pytest

from flow_lsp import ActionRegistry, StatusCode, StatusException, flow, testing


def elapsed(work):
    async def timed():
        result = await work
        return result, asyncio.get_running_loop().time()

    return testing.run(timed())


def test_a_timeout_of_ten_minutes_passes_on_the_clock_alone():
    registry = ActionRegistry()

    @registry.action
    async def slow() -> str:
        await asyncio.sleep(3600)

    source = """flow main {
      out code: string
      s = try run slow() timeout 600s
      (status s).code -> code
    }"""
    outputs, seconds = elapsed(flow.register(source, registry)["main"].invoke())
    assert outputs == {"code": "DEADLINE_EXCEEDED"}
    assert seconds == pytest.approx(600, abs=1)


def test_now_follows_the_clock_from_its_start():
    source = """flow main {
      out times: string stream
      [1, 2] | flatten | pace 1h | map text(now()) -> times
    }"""
    start = datetime(2031, 5, 6, tzinfo=UTC)
    outputs = testing.run(flow.loads(source)["main"].invoke(), start=start)
    assert outputs["times"] == ["2031-05-06T00:00:00Z", "2031-05-06T01:00:00Z"]


def test_the_clock_waits_for_a_thread_that_works_but_not_for_one_that_reads():
    registry = ActionRegistry()

    @registry.action
    def total(values: Iterator[int]) -> int:
        time.sleep(0.05)
        return sum(values)

    source = """flow main {
      out sum: integer
      t = run total(values: [1, 2, 3] | flatten | pace 1h) timeout 3h
      t.result -> sum
    }"""
    outputs, seconds = elapsed(flow.register(source, registry)["main"].invoke())
    assert (outputs, round(seconds)) == ({"sum": 6}, 7200)


def test_a_process_is_not_timed_out_by_a_jump():
    async def printed():
        async with asyncio.timeout(600):
            child = await asyncio.create_subprocess_exec(
                sys.executable, "-c", "print(1)", stdout=asyncio.subprocess.PIPE
            )
            return (await child.communicate())[0].strip()

    assert testing.run(printed()) == b"1"


def test_a_handler_that_waits_for_ever_meets_the_limit_of_time():
    registry = ActionRegistry()

    @registry.action
    async def stuck() -> None:
        await asyncio.Event().wait()

    with pytest.raises(StatusException) as raised:
        testing.run(flow.register("flow main { run stuck() }", registry)["main"].invoke())
    assert raised.value.status.code is StatusCode.DEADLINE_EXCEEDED

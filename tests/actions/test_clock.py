import time
from datetime import datetime, timedelta

import pytest

from flow_lsp import Duration
from tests.actions.calling import fails, outputs_of

STOP = {"command": "stop"}


def soon():
    return {"x-a11-deadline": time.time_ns() // 10**6 + 30}


@pytest.mark.parametrize("duration", ["20ms", 0.02, "0.02", Duration(20 * 10**6)])
async def test_sleeping(host, duration):
    woke = (await host.run("sleep_for", duration=duration))["woke"]
    assert woke["elapsed_ms"] >= 19 and woke["interrupted"] is False
    assert abs(datetime.fromisoformat(woke["at"]).timestamp() - time.time()) < 30


@pytest.mark.parametrize("duration", ["soon", "-1s", -1, True, [1], float("nan")])
async def test_what_is_not_a_duration(host, duration):
    with fails("INVALID_ARGUMENT", "`duration`"):
        await host.run("sleep_for", duration=duration)


async def test_a_stop_or_a_deadline_wakes_a_sleeper(host):
    for ending in {"control_events": [STOP]}, {"headers": soon()}:
        assert (await host.run("sleep_for", duration="forever", **ending))["woke"]["interrupted"]
    with fails("INVALID_ARGUMENT", "`control_events.command` must be"):
        await host.run("sleep_for", duration=60, control_events=[{"command": "halt"}])


@pytest.mark.parametrize(
    ("options", "count"),
    [({"count": 2}, 2), ({"for": "30ms"}, 3), ({"for": 0.03, "immediate": True}, 4)],
)
async def test_ticks_keep_to_their_schedule(host, options, count):
    outputs = await host.run("ticker", options={"every": "10ms", "catch_up": True, **options})
    assert (outputs["count"], outputs["skipped"]) == (count, 0)
    assert [tick["number"] for tick in outputs["ticks"]] == list(range(1, count + 1))
    due = [datetime.fromisoformat(tick["scheduled"]) for tick in outputs["ticks"]]
    assert due == [due[0] + timedelta(milliseconds=10 * n) for n in range(count)]


async def test_missed_ticks_are_skipped(host):
    action = await host.start("ticker", options={"every": "10ms", "count": 20})
    await action["ticks"].next()
    time.sleep(0.06)
    outputs = await outputs_of(action)
    assert outputs["count"] == 20 and outputs["skipped"] >= 4


async def test_a_ticker_ends_well_when_stopped_or_out_of_time(host):
    options = {"every": "1h", "immediate": True}
    action = await host.start("ticker", options=options, left_open=["control_events"])
    await action["ticks"].next()
    await action["control_events"].put(STOP)
    assert (await outputs_of(action))["count"] == 1
    assert (await host.run("ticker", options={"every": "1h"}, headers=soon()))["count"] == 0
    with fails("INVALID_ARGUMENT", "at least `1ms`"):
        await host.run("ticker", options={"every": 0})

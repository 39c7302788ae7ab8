"""Python's dates in a flow: each hint leads to a flow that checks and runs."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from flow_lsp import StatusException
from tests.rules.test_python_types import findings, registry_of, run

REGISTRY = registry_of("""
    class Visit(BaseModel):
        on: date
    registry.register_type(Visit, "shop.Visit")

    @registry.action
    def day(on: date) -> date: return on

    @registry.action
    def clock(at: time) -> time: return at
""")
MOMENT = 'time("2031-06-01T09:30:00Z")'
flow_of = "flow main {{\n out o: any\n {}\n}}".format


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("d = run day(on: VALUE)\n d.result -> o", "2031-06-01"),
        ("c = run clock(at: VALUE)\n c.result -> o", "09:30:00"),
        ("1 | map day(VALUE) -> o", "2031-06-01"),
        ("shop.Visit{on: VALUE} | map it.on -> o", "2031-06-01"),
    ],
)
def test_the_hint_for_a_time_in_place_of_a_date_mends_the_flow(body, result):
    [found] = findings(REGISTRY, flow_of(body.replace("VALUE", MOMENT)))
    [advice] = re.findall(r"`(strformat.*)`", found.hint)
    mended = flow_of(body.replace("VALUE", advice).replace("VALUE", MOMENT))
    assert findings(REGISTRY, mended) == []
    assert str(run(REGISTRY, mended)) == result


@pytest.mark.parametrize("source", [MOMENT, '"2031-06-01" | map day(it)'])
def test_the_hint_for_a_part_of_a_time_gives_that_part(source):
    [found] = findings(REGISTRY, flow_of(f"{source} | map it.month -> o"))
    [advice] = re.findall(r"`(strformat.*)`", found.hint)
    assert run(REGISTRY, flow_of(f"{source} | map {advice.replace('VALUE', 'it')} -> o")) == "06"


@pytest.mark.parametrize(
    ("body", "meant"),
    [
        ('"2031-06-01" as date -> o', "time"),
        ('date("2031-06-01") -> o', "time"),
        ("5 as timedelta -> o", "duration"),
        ("today() -> o", "now"),
    ],
)
def test_pythons_names_for_times_are_answered_with_ours(body, meant):
    [found] = findings(REGISTRY, flow_of(body))
    assert found.hint == f"did you mean `{meant}`?"


@pytest.mark.parametrize("digits", ["20310601", " 19991231 ", "203106010930", "20310601093000"])
def test_a_date_without_hyphens_is_not_taken_for_seconds(digits):
    assert findings(REGISTRY, flow_of(f'time("{digits}") -> o')) != []
    with pytest.raises(StatusException, match="is not a time"):
        run(REGISTRY, flow_of(f'"{digits}" as any | map time(it) -> o'))


def test_times_and_durations_become_pythons():
    source = flow_of('[time("1938072600") + 1500ns, 36h] -> o')
    moment, length = run(REGISTRY, source)
    assert moment.to_datetime() == datetime(2031, 6, 1, 9, 30, 0, 1, tzinfo=UTC)
    assert length.to_timedelta() == timedelta(hours=36)

import pytest

from flow_lsp.language.constants import Duration
from flow_lsp.language.readings import (
    FOREVER,
    duration_text,
    read_duration,
    read_instant,
    read_number,
)

SECOND = 10**9


@pytest.mark.parametrize(
    ("text", "number"),
    [(" -12\n", -12), ("+3", 3.0), ("1e3", 1000.0), ("0x10", 16.0), (".5", 0.5), ("5.", 5.0)],
)
def test_numbers(text, number):
    assert repr(read_number(text)) == repr(number)


@pytest.mark.parametrize("text", ["", "12kg", "1_0", "٣", "1e", "0x", "- 1"])
def test_not_numbers(text):
    assert read_number(text) is None


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("1h15m", "1h15m"),
        ("2m 5s", "2m5s"),
        ("0.5h", "30m"),
        ("1m30", "1m30s"),
        ("-1m30s", "-1m30s"),
        ("1500us", "1ms500us"),
        ("1m5us", "1m"),
        ("59s1ns", "59s1ns"),
        ("0", "0s"),
        ("infinite", "forever"),
    ],
)
def test_durations(text, written):
    assert duration_text(read_duration(text)) == written


def test_durations_are_exact():
    assert read_duration("1000000000.000000001s") == Duration(SECOND * SECOND + 1)
    assert read_duration("inf") == FOREVER


@pytest.mark.parametrize("text", ["", "soon", "1w", "1H", "1m-5s", "-"])
def test_not_durations(text):
    assert read_duration(text) is None


@pytest.mark.parametrize(
    ("text", "nanoseconds"),
    [
        ("1970-01-02", 86400 * SECOND),
        ("1970-01-01 00:00:01", SECOND),
        ("1970-01-01T02:00:00+02:00", 0),
        ("1969-12-31T23:59:59.0000000019Z", 1 - SECOND),
        ("2031-02-29", None),
        ("2032-02-29T08:00", None),
    ],
)
def test_instants(text, nanoseconds):
    assert read_instant(text) == nanoseconds

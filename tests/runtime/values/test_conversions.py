from decimal import Decimal
from math import inf, nan

import pytest

from flow_lsp.language.readings import FOREVER
from flow_lsp.runtime.values.conversions import (
    decimal,
    displayed,
    duration,
    instant,
    integer,
    number,
    text,
    truth,
    utf8,
)
from flow_lsp.runtime.values.kinds import Chunk, Instant
from tests.runtime.values.calling import at, fails, same, secs


@pytest.mark.parametrize(
    ("value", "is_true", "written", "amount"),
    [
        (True, True, "true", 1),
        (0, False, "0", 0),
        (2**70, True, "1180591620717411303424", 2**70),
        (1e20, True, "1e+20", 1e20),
        (" 2.5", True, " 2.5", 2.5),
        (b"12", True, "12", 12),
        (secs(0), True, "0s", 0.0),
        (FOREVER, True, "forever", inf),
        (at(-1.5), True, "1969-12-31T23:59:58.500000Z", -1.5),
        (Instant(1), True, "1970-01-01T00:00:00.000000Z", 1e-9),
        (Instant(253402300800 * 10**9), True, "10000-01-01T00:00:00Z", 253402300800.0),
        (Decimal("1E-7"), True, "0.0000001", Decimal("1E-7")),
        (Decimal("0.00"), False, "0.00", Decimal("0.00")),
    ],
)
def test_truth_text_and_number(value, is_true, written, amount):
    assert same((truth(value), text(value), number(value)), (is_true, written, amount))


def test_integers_are_exact():
    assert integer("9007199254740993") == 9007199254740993
    assert integer(-7.9) == -7


def test_other_values_count_as_seconds():
    assert duration("1e3") == secs(1000)
    assert duration(at(5)) == secs(5)
    assert duration(inf) == FOREVER
    assert instant(1700000000.123) == Instant(1700000000_123_000_000)
    assert instant("90") == at(90)
    assert instant("1970-01-01") == at(0)


@pytest.mark.parametrize(
    ("value", "is_true", "written"),
    [
        (None, False, ""),
        ("", False, ""),
        ([], False, "[]"),
        ({"b": [secs(1), b"x"], "a": "é"}, True, '{"a": "\\u00e9", "b": ["1s", "x"]}'),
        (Chunk(b"12"), True, "12"),
    ],
)
def test_what_has_a_text_and_no_number(value, is_true, written):
    assert (truth(value), text(value)) == (is_true, written)
    for convert in (number, integer, decimal, duration, instant):
        with fails():
            convert(value)


@pytest.mark.parametrize(
    ("convert", "value", "message"),
    [
        (number, "12kg", "the text `12kg` is not a number"),
        (number, "", "the empty text is not a number"),
        (number, list(range(10**6)), "the list `[0, 1, 2, 3, 4, 5, 6, 7, ...]` is not a number"),
        (number, {"a": ["x", None]}, 'the object `{a: ["x", null]}` is not a number'),
        (integer, nan, "`nan` is not a finite number"),
        (decimal, inf, "`inf` is not a decimal"),
        (decimal, "1e999999999", "is not a decimal"),
        (duration, "1w", "the text `1w` is not a duration such as `1h30m`"),
        (duration, "nan", "the text `nan` is not a duration"),
        (instant, b"soon", "`soon` is not a time"),
        (text, [b"a\xff"], "the bytes are not UTF-8: invalid start byte at byte 1"),
        (utf8, "a\ud800", "UTF-8 cannot hold the lone surrogate `\\ud800`"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_failure_shows_the_value(convert, value, message):
    with fails(saying=message):
        convert(value)


def test_bytes_that_are_not_text_can_still_be_looked_at():
    assert displayed(b"a\xff") == "a\\xff"
    assert displayed([b"\xff"]) != displayed([b"\xfe"])

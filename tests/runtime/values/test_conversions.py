from math import inf, nan

import pytest

from flow_lsp.language.readings import FOREVER
from flow_lsp.runtime.values.conversions import duration, instant, integer, number, text, truth
from flow_lsp.runtime.values.kinds import Chunk, Instant
from tests.runtime.values.calling import at, no_guess, same, secs


@pytest.mark.parametrize(
    ("value", "is_true", "written", "amount"),
    [
        (None, False, "", 0),
        (True, True, "true", 1),
        (0, False, "0", 0),
        (2**70, True, "1180591620717411303424", 2**70),
        (1e20, True, "1e+20", 1e20),
        (" 2.5", True, " 2.5", 2.5),
        ("", False, "", 0),
        (b"12", True, "12", 12),
        ([], False, "[]", 0),
        ({"b": [secs(1), b"x"], "a": "é"}, True, '{"a": "\\u00e9", "b": ["1s", "x"]}', 2),
        (secs(0), True, "0s", 0.0),
        (FOREVER, True, "forever", inf),
        (at(-1.5), True, "1969-12-31T23:59:58.500000Z", -1.5),
        (Instant(1), True, "1970-01-01T00:00:00.000000Z", 1e-9),
        (Instant(253402300800 * 10**9), True, "10000-01-01T00:00:00Z", 253402300800.0),
        (Chunk(b""), True, "", 0),
        (Chunk(b"a\xff"), True, "a\ufffd", 2),
    ],
)
def test_truth_text_and_number(value, is_true, written, amount):
    assert same((truth(value), text(value), number(value, no_guess)), (is_true, written, amount))


def test_integers_are_exact():
    assert integer("9007199254740993", no_guess) == 9007199254740993
    assert integer(-7.9, no_guess) == -7


def test_other_values_count_as_seconds():
    assert duration("1e3", no_guess) == secs(1000)
    assert duration(at(5), no_guess) == secs(5)
    assert duration(inf, no_guess) == FOREVER
    assert instant(1700000000.123, no_guess) == Instant(1700000000_123_000_000)
    assert instant("90", no_guess) == at(90)
    assert instant("", no_guess) == instant("1970-01-01", no_guess) == at(0)


@pytest.mark.parametrize(
    ("convert", "value", "result", "sentence"),
    [
        (number, "12kg", 0, "`12kg` is not a number, so it counts as 0"),
        (integer, nan, 0, "`nan` is not a finite number, so it counts as 0"),
        (duration, "1d", secs(0), "`1d` is not a duration, so it counts as 0s"),
        (duration, "nan", secs(0), "`nan` is not a duration, so it counts as 0s"),
        (instant, b"soon", at(0), "`soon` is not a time, so it counts as 1970-01-01T00:00:00Z"),
    ],
)
def test_a_guess_is_never_silent(convert, value, result, sentence):
    guesses = []
    assert convert(value, guesses.append) == result
    assert guesses == [sentence]

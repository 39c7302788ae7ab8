from datetime import date
from decimal import ROUND_UP, Decimal, localcontext
from math import inf, nan

import pytest

from flow_lsp.language.readings import FOREVER
from flow_lsp.runtime.values.kinds import Chunk, Instant
from flow_lsp.runtime.values.operators import (
    OPERATORS,
    average,
    part,
    spread_items,
    spread_pairs,
)
from tests.runtime.values.calling import at, fails, same, secs


@pytest.mark.parametrize(
    ("left", "operator", "right", "result"),
    [
        (1, "==", True, True),
        ("1", "==", 1, False),
        (None, "!=", False, True),
        (secs(1), "==", 1, False),
        (secs(1), "==", at(1), False),
        (b"a", "==", "a", False),
        ({"a": [1], "b": 2}, "==", {"b": 2.0, "a": [True]}, True),
        ([], "==", {}, False),
        ([nan], "==", [nan], False),
        (Chunk(b"a"), "==", Chunk(b"a"), True),
        ("2", "<", 10, True),
        ("10", "<", "2", True),
        ("10s", "<", secs(9), False),
        (b"\xfe", "<", b"\xff", True),
        (secs(9), "<=", secs(10), True),
        (Instant(10**18 + 1), ">", Instant(10**18), True),
        (secs(120), ">", 100, True),
        (None, ">=", 0, False),
        (2, "in", [1, 2.0], True),
        ([1], "in", [[1.0]], True),
        (nan, "in", [nan], False),
        (1, "in", {"1": 0}, True),
        (1, "in", {1: None}, True),
        ("1", "in", {1: None}, True),
        ("01", "in", {1: None}, False),
        (True, "in", {"1": 0, "true": 0}, False),
        ([], "in", {"1": 0}, False),
        (4, "in", "a4", True),
        ("é", "in", "café".encode(), True),
        (1, "in", 1, False),
        ("4", "+", "5", 9),
        (True, "+", True, 2),
        (2, "+", 0.5, 2.5),
        (2**63, "+", 1, 2**63 + 1),
        (10**400, "-", 0.5, inf),
        (Decimal("0.10"), "+", "0.20", Decimal("0.30")),
        (0.3, "-", Decimal("0.10"), Decimal("0.20")),
        (Decimal("1.5"), "+", secs(1), secs(2.5)),
        ([{"a": Decimal("0.10")}], "==", [{"a": 0.1}], True),
        (0.1, "in", [Decimal("0.1")], True),
        (Decimal("0.1"), "in", [0.1], True),
        (Decimal("0.1"), "<=", 0.1, True),
        (Decimal("0.1"), "<", "0.10000000000000000001", True),
        (Decimal("0.1"), "<", nan, False),
        (Decimal("NaN"), ">=", 1, False),
        (2, "+", secs(0.5), secs(2.5)),
        (secs(60), "-", "15s", secs(45)),
        (FOREVER, "-", secs(1), FOREVER),
        (at(9), "-", at(4), secs(5)),
        (at(9), "-", 4, at(5)),
        ("1m", "+", at(1), at(61)),
    ],
)
def test_operators(left, operator, right, result):
    assert same(OPERATORS[operator](left, right), result)


@pytest.mark.parametrize(("left", "operator"), [(at(1), "+"), (secs(1), "-"), (1, "-")])
def test_what_cannot_be_done_with_an_instant(left, operator):
    with fails():
        OPERATORS[operator](left, at(1))


def test_plus_never_concatenates_and_says_so():
    with fails(saying="the text `a` is not a number"):
        OPERATORS["+"]("a", "b")


def test_a_hosts_decimal_context_changes_nothing():
    with localcontext(prec=2, rounding=ROUND_UP):
        assert same(OPERATORS["+"](Decimal("100.01"), 1), Decimal("101.01"))
        assert same(average(Decimal("100.01"), 2), Decimal("50.005"))


def test_a_hosts_keys_are_found_by_their_text():
    assert [part({7: "a"}, key) for key in (7, "7", "07", 8)] == ["a", "a", None, None]
    assert part({date(2032, 1, 1): "a"}, "2032-01-01") == "a"


def test_parts():
    keys = [0, -1, True, 3, -4, 1.0, "0", None]
    assert [part(["x", "y", "z"], key) for key in keys] == ["x", "z", "y", *[None] * 5]
    assert [part({"a": 1}, key) for key in ("a", "b", 0, [])] == [1, None, None, None]
    assert part("text", 0) is None
    assert part(Chunk(b"a"), "data") is None


def test_spreads():
    assert [spread_items(v) for v in ([1], None, "s", {})] == [[1], [], ["s"], [{}]]
    assert [spread_pairs(v) for v in ({"a": 1}, [1], None)] == [{"a": 1}, {}, {}]


def test_averages():
    assert same([average(total, 2) for total in (4, secs(3), FOREVER)], [2.0, secs(1.5), FOREVER])

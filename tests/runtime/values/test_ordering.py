import random
from decimal import Decimal
from math import nan

import pytest

from flow_lsp.runtime.values.ordering import extreme, sort_key, sorted_positions
from tests.runtime.values.calling import at, fails, same, secs


def ordered(values, descending=False):
    order, refusals = sorted_positions(list(map(sort_key, values)), descending=descending)
    return [values[position] for position in order], [each.status.message for _, each in refusals]


@pytest.mark.parametrize(
    "values",
    [
        [False, 0.5, 2],
        ["10", "2"],
        [1, "2", "10"],
        [0.1, Decimal("0.10000000000000000001"), "0.2"],
        [secs(9), "10s", 11],
        ["1970-01-01", at(10)],
        [[], [9], [9, "a"], [10]],
        [["a", 1], ["b", "x"]],
        [[[1], 9], [[1, 0], 0], [[2]]],
    ],
)
def test_values_in_order(values):
    assert same(ordered(values[::-1]), (values, []))
    assert same(ordered(values, descending=True), (values[::-1], []))


@pytest.mark.parametrize(("descending", "numbers"), [(False, [1, 2]), (True, [2, 1])])
def test_null_and_nan_come_last_either_way(descending, numbers):
    assert same(ordered([None, 1, nan, 2], descending)[0], [*numbers, None, nan])
    assert ordered([[None], [1], [2]], descending)[0] == [[n] for n in (*numbers, None)]


def test_ties_keep_their_order_when_descending():
    assert same(ordered([1, 2, 1.0, "1"], descending=True)[0], [2, 1, 1.0, "1"])


def test_what_has_no_place_is_set_aside():
    refusals = ["the text `pear` is not a number", "`2` cannot be ordered beside a list"]
    assert ordered([2, "pear", 1, [0]]) == ([1, 2], refusals)
    with fails(saying="`pear` is not a number"):
        extreme(1, "pear", descending=False)
    with fails(saying="has no order"):
        sort_key([{"a": 1}])


def test_lists_are_ordered_as_python_orders_them():
    source = random.Random(13)

    def some(levels):
        return (
            [some(levels - 1) for _ in range(source.randrange(4))]
            if levels
            else source.randrange(3)
        )

    for descending in (False, True):
        values = [some(3) for _ in range(300)]
        assert ordered(values, descending) == (sorted(values, reverse=descending), [])

import pytest

from flow_lsp.language.constants import Bounds, Duration
from flow_lsp.language.constraints import broken_constraint
from flow_lsp.language.types import Constraints

SECOND, MINUTE = Duration(10**9), Duration(60 * 10**9)


@pytest.mark.parametrize(
    ("constraint", "value", "reason"),
    [
        ({"bounds": Bounds(1, 5)}, 1, None),
        ({"bounds": Bounds(1, 5)}, 5.0, None),
        ({"bounds": Bounds(1, 5)}, 0, "must be between 1 and 5, not 0"),
        ({"bounds": Bounds(1, None)}, float("nan"), "must be at least 1, not NaN"),
        ({"bounds": Bounds(None, 3)}, "ÅÄÖ", None),
        ({"bounds": Bounds(None, 3)}, "ÅÄ".encode(), "must have at most 3 bytes, not 4"),
        ({"bounds": Bounds(1, None)}, [], "must have at least 1 item, not 0"),
        ({"bounds": Bounds(2, 2)}, {"a": 1}, "must have 2 keys, not 1"),
        ({"bounds": Bounds(None, SECOND)}, MINUTE, "must be at most 1s, not 1m"),
        ({"bounds": Bounds(None, 60)}, MINUTE, None),
        ({"one_of": [1, 2]}, 2.0, None),
        ({"one_of": [1, 2]}, "1", 'must be `1` or `2`, not `"1"`'),
        ({"matching": "b+$"}, "abb", None),
        ({"matching": "b+$"}, "ba", "must match `b+$`, and `ba` does not"),
        ({"unique": True}, [1, "1", [1], {"a": 1}, None, 0], None),
        ({"unique": True}, [1, 1.0], "must have unique items, but has `1.0` twice"),
    ],
)
def test_reasons(constraint, value, reason):
    assert broken_constraint(Constraints(**constraint), value) == reason


def test_key_order_does_not_make_objects_unique():
    items = [{"a": [1], "b": 2}, {"b": 2, "a": [True]}]
    assert "twice" in broken_constraint(Constraints(unique=True), items)


def test_a_malformed_expression_is_named():
    assert "not a regular expression" in broken_constraint(Constraints(matching="("), "")

import pytest

from flow_lsp.base.status import StatusCode
from flow_lsp.runtime.values.operators import equal, spread_items
from flow_lsp.runtime.values.sizes import size_of
from tests.runtime.values.calling import call, fails, values_limited_to

EXHAUSTED = StatusCode.RESOURCE_EXHAUSTED


def nested(levels, copies):
    value = []
    for _ in range(levels):
        value = [value] * copies
    return value


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("replace", ["a" * 40, "a", "b" * 40]),
        ("join", [[""] * 40, "b" * 40]),
        ("strformat", ["%1$s" * 40, "b" * 40]),
        ("b64encode", ["a" * 900]),
        ("text", [["é" * 500]]),
        ("to_chunk", [["a" * 40] * 40]),
    ],
)
def test_growth_stops_at_the_limit(name, arguments):
    assert call(name, *arguments)
    with values_limited_to(1000), fails(EXHAUSTED, "`max_value_bytes`, which is 1,000"):
        call(name, *arguments)


def test_a_list_cannot_be_doubled_for_ever():
    with values_limited_to(1000), fails(EXHAUSTED):
        spread_items([0] * 1000)


@pytest.mark.parametrize("template", ["%999999999s", "%.999999999f", "%.999999999d"])
def test_a_huge_slot_is_refused(template):
    with fails(EXHAUSTED, "max_value_bytes"):
        call("strformat", template, 1)


@pytest.mark.parametrize(
    ("levels", "copies", "reason"), [(100, 2, "max_value_bytes"), (10_000, 1, "too deeply")]
)
def test_a_value_too_large_to_write_out(levels, copies, reason):
    value = nested(levels, copies)
    assert size_of(value) > 0
    with fails(EXHAUSTED, reason):
        call("text", value)
    with fails(EXHAUSTED, reason):
        equal(value, nested(levels, copies))


@pytest.mark.parametrize(
    "value",
    [
        "a" * 10**6,
        bytearray(10**6),
        {"id": 1, "page": {"parts": ("a" * 10**6,)}},
        [{"meta": {"body": "a" * 1000}}] * 1000,
    ],
    ids=["text", "host", "nested", "long"],
)
def test_size_is_near_the_payload(value):
    assert 10**6 <= size_of(value) < 1.5 * 10**6

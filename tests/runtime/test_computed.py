"""What the conformance cases leave out of conditionals, keys and the defaults of inputs."""

from datetime import timedelta
from decimal import Decimal

import pytest

from flow_lsp import ActionRegistry, Limits, StatusException, flow
from flow_lsp.llm import runner


def plan(body, registry=None):
    source = f"flow f {{\nin xs: any stream\nin c: any\nout got: any stream\n{body}\n}}"
    return flow.register(source, registry or ActionRegistry())["f"]


async def got(body, xs=(), registry=None, **inputs):
    return (await plan(body, registry).invoke(xs=list(xs), timeout=20, **inputs))["got"]


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ('decimal("1") / 3', "0." + "3" * 28),
        (f'decimal("1") / {2**100}', f"0.{5**100:0100}"),
        ('decimal("0.00") * -1', "0.00"),
        ('round(decimal("-0.001"), 2)', "0.00"),
        ('decimal("7.5") % -2', "-0.5"),
        ("round(1250, -2)", "1300"),
        ("round(7, 2)", "7"),
        ('1h / "15m"', "4.0"),
        ('"2" * 1h', "2h"),
        ("abs(-90s)", "1m30s"),
        ("- -2", "2"),
    ],
)
async def test_arithmetic(expression, text):
    assert await got(f"text({expression}) -> got") == [text]


async def test_a_number_cannot_grow_without_bound():
    with pytest.raises(StatusException, match="RESOURCE_EXHAUSTED"):
        await got("xs | fold 3 as n, n * n -> got", range(40))


async def test_a_pipeline_in_the_other_arm_does_not_run():
    registry, seen = ActionRegistry(), []

    @registry.action
    def note(n: int) -> int:
        seen.append(n)
        return n

    body = "(xs | map note(it) | sum) if c else 0 -> got"
    assert (await got(body, [1, 2], registry, c=False), seen) == ([0], [])
    chosen = "(xs | map note(it) | sum) if note(it) else 0"
    body = f"[0, 1, 1, 1] | flatten | map {chosen} parallel 3 -> got"
    assert await got(body, [5, 6], registry) == [0, 11, 11, 11]
    assert sorted(seen) == [0, 1, 1, 1, 5, 6]


async def test_an_arm_does_not_wait_for_what_the_other_reads():
    body = """slow = try run late()
    "now" if c else slow.value -> got
    cancel slow after got
    }
    flow late {
    out value: string
    ["a", "b"] | flatten | pace 1h | last 1 -> value"""
    assert await got(body, c=True) == ["now"]


async def test_an_arm_reads_a_name_part_way_through_a_batch():
    assert await got("xs | map c if it > 2 else it -> got", range(5), c="x") == [0, 1, 2, "x", "x"]


async def test_an_inner_pipeline_sees_the_accumulator_and_computed_keys():
    body = "xs | scan 0 as total, (it | flatten | map it + total | max) -> got"
    assert await got(body, [[1, 2], [3]]) == [2, 5]
    body = "xs | map (c[it] | flatten | sum) -> got"
    assert await got(body, ["a", "b"], c={"a": [1, 2], "b": []}) == [3, 0]


async def test_equal_keys_of_different_kinds_are_one():
    keys = [0.1, Decimal("0.10"), 2, Decimal("2.0"), float("nan"), float("nan")]
    assert await got("xs | group by it | map len(it.values) -> got", keys) == [2, 2, 1, 1]


async def test_try_drops_a_repeated_key():
    body = "xs | try index by it[0] into got | map keys(it) -> got"
    refused, keys = await got(body, [["a", 1], ["a", 2]])
    assert (refused["value"], keys) == (["a", 2], ["a"])


@pytest.mark.parametrize("stage", ["group by it % 3", "distinct by it", "index by it"])
async def test_keys_count_against_the_limits(stage):
    options = flow.RunOptions(limits=Limits(max_buffered_bytes=2**16, max_value_bytes=2**16))
    with pytest.raises(StatusException, match="this stage would hold more"):
        await plan(f"xs | {stage} | count -> got").invoke(xs=[*range(50_000)], run_options=options)


async def test_a_users_action_wins_over_a_new_function_however_the_flow_is_loaded():
    registry = ActionRegistry()

    @registry.action
    def floor(n: int) -> str:
        return f"floor {n}"

    source = "flow f {\nout got: any stream\n2 | map [floor(it), ceil(it)] -> got\nfloor(2) -> _\n}"
    for program in (flow.register(source, registry.copy()), flow.loads(source)):
        assert (await program["f"].invoke(registry=registry))["got"] == [["floor 2", 2]]
    assert (await flow.loads(source)["f"].invoke())["got"] == [[2, 2]]


async def test_a_default_has_its_type_and_shows_in_the_schema():
    registry = ActionRegistry()
    ports = 'in rate: decimal default 0.1\nin language: string default "en" "Which one."'
    ports += "\nin gap: duration default 1d"
    source = f"flow f {{\n{ports}\nout got: list\n[rate, language, gap] -> got\n}}"
    rate, language, gap = (await flow.register(source, registry)["f"].invoke())["got"]
    assert (rate, language, gap.seconds) == (Decimal("0.1"), "en", timedelta(1).total_seconds())
    [tool] = runner.get_tool_definitions(registry, ["f"])
    shown = tool["input_schema"]["properties"]
    assert shown["language"] == {"type": "string", "default": "en", "description": "Which one."}
    assert (shown["gap"]["default"], tool["input_schema"].get("required", [])) == ("24h", [])

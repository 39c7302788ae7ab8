"""A typed function in a stage is called without ports, unless something looks at the call."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
from pydantic import BaseModel, Field

from flow_lsp import ActionRegistry, Limits, RunOptions, Status, StatusCode, flow, testing
from flow_lsp.runtime.compiler import direct_calls
from flow_lsp.status import StatusException
from tests.runtime.flows import fails

registry = ActionRegistry()
INNER = "flow inner { in n: integer\n out o: any stream\n n | map same(it) -> o }"


class Order(BaseModel):
    id: int
    prices: list[int] = []


@dataclass
class Box:
    items: list[Any]


KEPT = Box([])


@registry.action
async def same(value: Any) -> Any:
    return value


@registry.action
async def positive(n: Annotated[int, Field(gt=0)]) -> int:
    await asyncio.sleep(0)
    return n


@registry.action
async def defaults(a: int = 7, b: int | None = 8, c: list[int] = []) -> str:  # noqa: B006
    c.append(1)
    return f"{a} {b} {c}"


@registry.action
async def spoil(order: Order) -> int:
    order.prices.append(1)
    return len(order.prices)


@registry.action
async def look_up(id: int) -> Order:
    if id == 2:
        raise Status(StatusCode.NOT_FOUND, "no such order").to_exception()
    return Order(id=10 // id)


@registry.action
async def reused(n: int) -> Box:
    KEPT.items[:] = [n]
    return KEPT


@registry.action
async def silent(n: int) -> None:
    return n


@registry.action
async def long(n: int) -> str:
    return "x" * 10**n


@registry.action
async def nested(n: int) -> Any:
    return await flow.register(INNER, registry.copy())["inner"].invoke(n=n)


def plan_of(statements, actions=registry):
    source = f"flow main {{\nin xs: any stream\nout a: any stream\n{statements}\n}}"
    return flow.register(source, actions.copy())["main"]


@pytest.fixture
def direct(monkeypatch):
    """The activations of the direct calls that have ended."""
    ended, conclude = [], direct_calls.DirectCall.conclude
    monkeypatch.setattr(
        direct_calls.DirectCall, "conclude", lambda call: (ended.append(call.owner), conclude(call))
    )
    return ended


async def outcome(statements, xs, **options):
    log = []
    try:
        given = RunOptions(log=lambda entry: log.append(str(entry)), **options)
        return (await plan_of(statements).invoke(xs=xs, run_options=given))["a"], log
    except StatusException as error:
        return error.status.code.name, flow.explain(error)


@pytest.mark.parametrize("width", ["", "parallel 3"])
@pytest.mark.parametrize(
    ("stage", "xs", "limits", "wanted"),
    [
        ("map same(it)", [1, None, [2], {"k": "v"}], {}, [1, None, [2], {"k": "v"}]),
        ("where same(it)", [1, 0, "", "x"], {}, [1, "x"]),
        ("map positive(it)", [1, "2", 3.0], {}, [1, 2, 3]),
        ("map positive(it)", [1, 0], {}, "INVALID_ARGUMENT"),
        ("map positive(it)", [1, None], {}, "INVALID_ARGUMENT"),
        ("map positive(it + 1)", [1, "x"], {}, "INVALID_ARGUMENT"),
        ("try map positive(it - 1)", [2, None, 1, "x", 2.5, 3], {}, [1, 2]),
        ("map positive(positive(it) + 1)", [1, 2], {}, [2, 3]),
        ("map defaults(a: it)", [1, None], {}, ["1 8 [1]", "7 8 [1]"]),
        ("map defaults(b: it)", [1, None], {}, ["7 1 [1]", "7 None [1]"]),
        ("map spoil(it)", [Order(id=1)] * 2, {}, [1, 1]),
        ("map spoil(it)", [{"id": 1, "prices": ["5"]}], {}, [2]),
        ("map look_up(it)", [1, 2], {}, "NOT_FOUND"),
        ("map look_up(it)", [1, 0], {}, "UNKNOWN"),
        ("try map look_up(it)", [2, 1, 0, 5], {}, [Order(id=10), Order(id=2)]),
        ("map reused(it)", [1, 2, 3], {}, [Box([1]), Box([2]), Box([3])]),
        ("map silent(it)", [1], {}, [None]),
        ("try map long(it)", [1, 4], {"max_value_bytes": 5000}, "RESOURCE_EXHAUSTED"),
        ("map nested(it)", [1], {}, [{"o": [1]}]),
        ("map nested(it)", [1], {"max_call_depth": 2}, "RESOURCE_EXHAUSTED"),
    ],
)
async def test_it_gives_what_a_call_through_ports_gives(direct, stage, width, xs, limits, wanted):
    statements, limits = f"xs | {stage} {width} -> a", Limits(**limits)
    guarded = await outcome(statements, xs, limits=limits, guards=[lambda action: None])
    assert guarded[0] == wanted and not direct
    assert await outcome(statements, xs, limits=limits) == guarded and direct


@pytest.mark.parametrize(
    "registered", [{"confirm": True}, {"concurrency": 1}, {"rate": "1000/s"}], ids=str
)
async def test_an_action_that_the_gate_holds_is_never_direct(direct, registered):
    held = ActionRegistry()
    held.action(same, **registered)
    options = RunOptions(approver=lambda request: True)
    plan = plan_of("xs | map same(it) parallel 2 -> a", held)
    assert await plan.invoke(xs=[1, 2], run_options=options) == {"a": [1, 2]} and not direct


async def test_calls_count_as_live_steps():
    limits = Limits(max_live_steps=5)
    code, told = await outcome("xs | map positive(it) parallel 9 -> a", [1] * 9, limits=limits)
    assert code == "RESOURCE_EXHAUSTED" and "max_live_steps" in told
    assert asyncio.all_tasks() == {asyncio.current_task()}


def slow_actions(started):
    actions = ActionRegistry()

    @actions.action
    async def slow(n: int) -> int:
        started.append(n)
        return await asyncio.sleep(max(n, 1), n)

    return actions


def test_two_parallel_stages_work_at_the_same_time():
    async def seconds():
        plan = plan_of("xs | map slow(it) parallel 4 | map slow(it) parallel 4 -> a", actions)
        clock = asyncio.get_running_loop().time
        start = clock()
        assert await plan.invoke(xs=[1] * 20) == {"a": [1] * 20}
        return round(clock() - start)

    actions = slow_actions([])
    assert testing.run(seconds()) == 6


def test_no_call_starts_once_the_reader_has_had_enough():
    started = []
    plan = plan_of("xs | map slow(it) parallel 3 | first 3 -> a", slow_actions(started))
    assert testing.run(plan.invoke(xs=[1] * 9)) == {"a": [1] * 3} and len(started) == 3


def test_a_timeout_names_the_stage_whose_call_is_running():
    plan = plan_of("xs\n| map slow(it) parallel 2\n-> a", slow_actions([]))
    with fails("DEADLINE_EXCEEDED") as caught:
        testing.run(plan.invoke(xs=[100], timeout=5))
    assert "slow(it)" in caught.value.sites[0].text and caught.value.sites[0].line == 5


def test_a_deadlock_is_found_when_the_last_thing_to_end_is_a_call_that_nobody_waits_for():
    statements = """
        stuck = node("nobody")
        for x in (xs | map slow(it) parallel 2) {
          stuck | count -> a
        }"""
    with fails("FAILED_PRECONDITION", "deadlock"):
        testing.run(plan_of(statements, slow_actions([])).invoke(xs=[1, 50], timeout=1000))

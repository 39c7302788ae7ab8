"""Calls through a gateway: what crosses, and how each ends."""

import asyncio
import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from pydantic import BaseModel, Field

from flow_lsp import (
    Action,
    ActionRegistry,
    Chunk,
    Duration,
    Instant,
    Limits,
    RunOptions,
    flow,
    llm,
    to_chunk,
)
from tests.remote import toys
from tests.remote.hosts import called, fails, session_with, started, until


@pytest.fixture
def theirs():
    return toys.build()


@pytest.fixture
async def session(theirs):
    async with session_with(theirs) as session:
        yield session


class Parcel(BaseModel):
    order: toys.Order
    sent_at: datetime = Field(alias="sentAt")


async def test_an_action_is_started_on_the_peer(session, theirs):
    action = Action(theirs.get_schema("double")).bind_session(session).call()
    await action["n"].finalize(21)
    assert await action["result"].consume() == 42
    assert (await action.wait()).get_status().is_ok()


async def test_values_cross_as_they_are(session):
    order = toys.Order(item="kettle", photo=b"\xff\0")
    values = [
        *(None, True, 0, -(2**63) - 1, 10**40, 1.0, math.inf, "", "é😀", "\ud800", b"", b"\xff"),
        *([], {}, {"a": [{"b": b"x", "c": Duration(-5)}]}, {1: "one"}, {"a": ["\udc00", 2**70]}),
        *(Duration(10**30), Instant(7), Chunk(b"\0", "image/png"), order),
        Parcel(order=order, sentAt=datetime(2030, 1, 2, 3, 4)),
        llm.Interaction(content=[to_chunk({"text": "hi"})], usage_metadata={"input_tokens": 3}),
        *(datetime.now(UTC), date(2030, 1, 1), timedelta(-3, 1, 1), Decimal("0.10"), uuid4()),
    ]
    same = (await called(session, "echo", values=values))["same"]
    assert same == values and list(map(type, same)) == list(map(type, values))
    assert math.isnan((await called(session, "echo", values=[math.nan]))["same"][0])


async def test_a_model_reaches_a_typed_function_as_its_class():
    theirs = ActionRegistry()

    @theirs.action
    async def pack(order: toys.Order) -> toys.Order:
        return toys.Order(item=f"boxed {order.item}")

    async with session_with(theirs) as session:
        packed = await called(session, "pack", order={"item": "cup"})
        assert packed["result"] == [{"item": "boxed cup", "photo": b""}]
        action = await started(session, "pack", order=toys.Order(item="cup"))
        assert await action["result"].consume() == toys.Order(item="boxed cup")


async def test_media_types_cross(session):
    source = """flow f {
      in xs: any stream
      out packed: any stream
      (xs | packb) then xs | mime "application/x-msgpack" -> packed
    }"""
    assert await session.run(source, xs=[1, 2]) == {"packed": [1, 2]}
    async with session.start(source.replace("(xs | packb) then ", ""), xs=["plain"]) as run:
        assert await run.outputs() == {"packed": []}


async def test_large_values_are_split_and_stay_in_order(session):
    values = [1, bytes(range(256)) * 20_000, 2, "é" * 3_000_000, *([b"x" * 300_000] * 20), 3]
    assert (await called(session, "echo", values=values))["same"] == values


async def test_a_long_header_crosses(session):
    sent = {"X-Note": b"\xff" * 3_000_000}
    assert await called(session, "header", name="x-note", headers=sent) == {
        "result": [*sent.values()]
    }


async def test_a_value_past_the_hosts_limit_fails_that_call_alone(theirs):
    options = RunOptions(limits=Limits(max_value_bytes=1000))
    async with session_with(theirs, options=options) as session:
        for size in (2000, 5_000_000):
            with fails("RESOURCE_EXHAUSTED", "max_value_bytes"):
                await called(session, "echo", values=[bytes(size)])
        assert await called(session, "double", n=1) == {"result": [2]}


async def test_a_value_that_holds_itself_fails_its_call(session):
    (endless := []).append(endless)
    with fails("RESOURCE_EXHAUSTED", "contains itself"):
        await called(session, "echo", values=[endless])


async def test_streams_go_both_ways_at_once(session):
    action = session.action("echo").call()
    for number in range(3):
        await action["values"].put(number)
        assert await action["same"].next() == number
    await action["values"].close()
    await action.wait()


async def test_a_status_comes_after_the_values_before_it(session):
    action = await started(session, "falter", how="status")
    assert await action["some"].next() == "before"
    with fails("DATA_LOSS", "torn") as caught:
        await action["some"].next()
    assert caught.value.status.details == [{"page": 7}]


async def test_an_aborted_port_is_not_a_failed_action(session):
    action = await (await started(session, "falter", how="abort")).wait()
    with fails("DATA_LOSS"):
        await action["some"].consume()


async def test_an_exception_crosses_as_its_text_alone(session):
    with fails("UNKNOWN") as caught:
        await called(session, "falter", how="raise")
    assert caught.value.status.message == "no such shelf" and caught.value.__cause__ is None


async def test_under_try_the_outputs_end_well(session):
    source = """flow f {
      out some: any stream
      out code: string
      step = try call falter(how: "status")
      step.some -> some
      (status step).code -> code
    }"""
    result = await flow.loads(source).main.invoke(run_options=RunOptions(peer=session))
    assert result == {"some": ["before"], "code": "DATA_LOSS"}


async def test_cancelling_and_timeouts_stop_the_handler(session, theirs):
    action = await started(session, "tick")
    await action["numbers"].next()
    action.cancel()
    await until(lambda: theirs.seen["stopped"] == 1)
    program = flow.loads("flow f { call tick() timeout 100ms }")
    with fails("DEADLINE_EXCEEDED"):
        await program.main.invoke(run_options=RunOptions(peer=session))
    await until(lambda: theirs.seen["stopped"] == 2)


async def test_leaving_the_session_ends_its_calls(theirs):
    async with session_with(theirs) as session:
        action = await started(session, "tick")
        await action["numbers"].next()
    with fails("UNAVAILABLE"):
        await action.wait()
    with fails("UNAVAILABLE"):
        await called(session, "double", n=1)
    assert theirs.seen["stopped"] == 1


async def test_an_unknown_action_or_port_is_not_found(session):
    for described in (toys.schema("triple"), toys.schema("double", ["m"], ["result"])):
        with fails("NOT_FOUND"):
            await Action(described).bind_session(session).call().wait()
    with fails("FAILED_PRECONDITION", "bind_session"):
        Action(toys.schema("double")).call()


async def test_a_handler_calls_its_own_caller_back():
    theirs, mine = ActionRegistry(), toys.build()

    @theirs.action
    async def quadruple(n: int, action: Action) -> int:
        first = Action(mine.get_schema("double")).bind_session(action.get_session())
        second = action.make_nested("double")
        await first.call()["n"].finalize(n)
        await second.call()["n"].finalize(await first["result"].consume())
        return await second["result"].consume()

    async with session_with(theirs, mine) as session:
        assert await called(session, "quadruple", n=3) == {"result": [12]}


async def test_a_stalled_reader_holds_back_its_writer_and_no_other_stream(session, theirs):
    action = await started(session, "side_by_side")
    await action["heavy"].next()
    for number in range(3000):
        assert await action["light"].next() == number
    assert await called(session, "double", n=1) == {"result": [2]}
    assert theirs.seen["heavy"] * 2**16 < 8 * 2**20
    held_at = theirs.seen["heavy"]
    for _ in range(300):
        await action["heavy"].next()
    assert theirs.seen["heavy"] > max(held_at, 300)


async def test_a_stalled_reader_holds_back_a_chain_of_streams(session):
    written = 0

    async def blocks():
        nonlocal written
        while True:
            written += 1
            yield bytes(2**16)

    source = """flow f {
      in xs: bytes stream
      out ys: any stream
      step = run echo(values: xs)
      step.same -> ys
    }"""
    async with session.start(source, xs=blocks()) as run:
        await run["ys"].next()
        await asyncio.sleep(0.8)
        assert written * 2**16 < 16 * 2**20


async def test_a_reader_that_waits_for_the_same_call_is_not_waited_for(session):
    action = await started(session, "first_heavy", blocks=100)
    await action["heavy"].next()
    assert await action["light"].next(timeout=20) == "last"
    assert len([block async for block in action["heavy"]]) == 99

    action = session.action("echo").call()
    await action["values"].put(0)
    await action["same"].next()
    async with asyncio.timeout(20):
        for _ in range(100):
            await action["values"].put(bytes(2**16))
    await action["values"].close()
    assert len([block async for block in action["same"]]) == 100


async def test_a_reader_that_has_not_started_stalls_nothing(session):
    action = await (await started(session, "first_heavy", blocks=100)).wait(20)
    assert len([block async for block in action["heavy"]]) == 100

import asyncio
import functools
import sqlite3
import threading
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, NamedTuple, TypedDict

import pytest
from pydantic import BaseModel, Field

from flow_lsp import Action, ActionRegistry, Duration, StatusCode, StatusException, flow


@pytest.fixture
def registry():
    return ActionRegistry()


async def run(registry, body, out="out: any", **inputs):
    program = flow.register(f"flow main {{\n out {out}\n {body}\n}}", registry)
    return (await program["main"].invoke(timeout=10, **inputs))["out"]


async def failure_of(registry, body):
    with pytest.raises(StatusException) as raised:
        await run(registry, body)
    return raised.value


class Line(BaseModel):
    sku: str
    count: int = Field(1, ge=1)


def test_parameters_are_inputs_and_the_docstring_is_the_description(registry):
    @registry.action
    async def price(
        lines: AsyncIterator[Line], rate: Annotated[float, Field(description="VAT.")] = 0.2
    ) -> float:
        """Add up an order.

        Postage is not included.
        """

    schema = registry.get_schema("price")
    assert schema.description == "Add up an order.\n\nPostage is not included."
    ports = {**schema.inputs, **schema.outputs}.values()
    assert [(p.name, p.typeinfo, p.unary, p.required, p.description) for p in ports] == [
        ("lines", Line, False, True, ""),
        ("rate", float, True, False, "VAT."),
        ("result", float, True, False, ""),
    ]


async def test_the_function_stays_callable_and_takes_other_names(registry):
    @registry.action(name="word-count", output="words")
    def count(text: str) -> int:
        return len(text.split())

    assert count("a b") == 2
    assert await run(registry, 'c = run word-count(text: "a b c")\n c.words -> out') == 3


async def test_a_default_stands_in_for_nothing_and_for_null(registry):
    @registry.action
    async def pad(text: str | None, width: int = 4, tags: list[str] = Field(default_factory=list)):  # noqa: B008
        return [text, width, tags]

    assert await run(registry, "p = run pad(text: null, width: null)\n p.result -> out") == [
        None,
        4,
        [],
    ]


async def test_arguments_become_their_python_types(registry):
    @dataclass
    class Box:
        side: float

    class Label(TypedDict):
        text: str

    got = []

    @registry.action
    async def take(
        line: Line, box: Box, labels: list[Label], at: datetime, wait: timedelta, own: Duration,
        path: Path,
    ) -> None:  # fmt: skip
        got.extend([line, box, labels, at, wait, own, path])

    await run(
        registry,
        'run take(line: {sku: "a"}, box: {side: 2}, labels: [{text: "x"}], wait: 90s, own: 1s,'
        ' at: time("2030-01-02T00:00:00Z"), path: "a/b")\n 1 -> out',
    )
    assert got == [
        Line(sku="a"),
        Box(2.0),
        [{"text": "x"}],
        datetime(2030, 1, 2, tzinfo=UTC),
        timedelta(seconds=90),
        Duration(10**9),
        Path("a/b"),
    ]


async def test_one_class_stands_for_another_with_the_same_fields(registry):
    @dataclass
    class Row:
        sku: str

    @registry.action
    def rows() -> list[Row]:
        return [Row("a")]

    @registry.action
    def first(lines: list[Line]) -> int:
        return lines[0].count

    body = "r = run rows()\n f = run first(lines: r.result)\n f.result -> out"
    assert await run(registry, body) == 1


async def test_an_argument_that_does_not_fit_is_named_by_its_path(registry):
    @registry.action
    def anything():
        return [{"sku": "a"}, {"sku": "b", "count": 0}]

    @registry.action
    def total(lines: list[Line]) -> int: ...

    error = await failure_of(
        registry, "a = run anything()\n t = run total(lines: a.result)\n t.result -> out"
    )
    assert error.status.code is StatusCode.INVALID_ARGUMENT
    assert "`lines[1].count` is refused: Input should be greater" in error.status.message


async def test_async_and_plain_generators_stream_through_each_other(registry):
    @registry.action
    def numbers(up_to: int) -> Iterator[int]:
        yield from range(up_to)

    @registry.action
    async def doubled(values: AsyncIterator[int]) -> AsyncIterator[int]:
        async for value in values:
            yield value * 2

    @registry.action
    def total(values: Iterator[int]) -> int:
        return sum(values)

    body = """n = run numbers(up_to: 500)
      d = run doubled(values: n.result)
      t = run total(values: d.result)
      t.result -> out"""
    assert await run(registry, body) == 499 * 500


async def test_more_plain_functions_stream_at_once_than_a_pool_has_threads(registry):
    together = threading.Barrier(40)

    @registry.action
    def relay(values: Iterator[int]) -> Iterator[int]:
        together.wait(5)
        yield from (value + 1 for value in values)

    steps = [f"s{n + 1} = run relay(values: s{n}.result)" for n in range(39)]
    body = "\n".join(["s0 = run relay(values: 0)", *steps, "s39.result -> out"])
    assert await run(registry, body, "out: integer stream") == [40]


async def test_a_plain_generator_stays_in_one_thread_that_is_not_the_loops(registry):
    @registry.action
    def rows() -> Iterator[bool]:
        database = sqlite3.connect(":memory:")
        for _ in database.execute("select 1 union select 2"):
            yield threading.current_thread() is threading.main_thread()
        database.close()

    assert (
        await run(registry, "r = run rows()\n r.result -> out", "out: bool stream") == [False] * 2
    )


class Split(NamedTuple):
    head: str
    rest: AsyncIterator[str]


async def test_a_named_tuple_is_several_outputs(registry):
    @registry.action
    async def split(text: str) -> Split:
        head, *others = text.split()

        async def rest():
            for word in others:
                yield word

        return Split(head, rest())

    body = 's = run split(text: "a b c")\n s.rest then s.head -> out'
    assert await run(registry, body, "out: string stream") == ["b", "c", "a"]


class Sorted(NamedTuple):
    even: int | None
    odd: int | None


async def test_yielded_named_tuples_are_several_streams(registry):
    @registry.action
    def sort_out(up_to: int) -> Iterator[Sorted]:
        for n in range(up_to):
            yield Sorted(None, n) if n % 2 else Sorted(n, None)

    body = "s = run sort_out(up_to: 5)\n s.even then s.odd -> out"
    assert await run(registry, body, "out: integer stream") == [0, 2, 4, 1, 3]


async def test_a_parameter_of_the_type_action_is_no_port(registry):
    @registry.action
    def tenant(action: Action) -> str:
        return action.get_header("x-tenant", decode=True)

    assert registry.get_schema("tenant").inputs == {}
    assert (
        await run(registry, 't = run tenant() with "x-tenant": "acme"\n t.result -> out') == "acme"
    )


async def test_a_method_and_a_wrapped_function_are_actions(registry):
    class Counter:
        step = 2

        async def add(self, n: int) -> int:
            return n + self.step

    def logged(function):
        return functools.wraps(function)(lambda **given: function(**given))

    registry.action(Counter().add)
    registry.action(logged(Counter().add), name="again")
    body = "[1, 2] | flatten | map again(add(it)) -> out"
    assert await run(registry, body, "out: integer stream") == [5, 6]


@pytest.mark.parametrize("error", [KeyError("lost"), StopIteration()])
async def test_an_exception_in_a_thread_fails_the_run_and_is_its_cause(registry, error):
    @registry.action
    def broken() -> int:
        raise error

    failure = await failure_of(registry, "b = run broken()\n b.result -> out")
    assert failure.status.code is StatusCode.UNKNOWN
    assert type(error).__name__ in repr(failure.__cause__)


async def test_cancelling_closes_a_plain_generator_in_its_thread(registry):
    closed = threading.Event()

    @registry.action
    def endless() -> Iterator[int]:
        try:
            while True:
                yield 1
        finally:
            closed.set()

    program = flow.register(
        "flow main {\n out out: integer stream\n e = run endless()\n e.result -> out\n}", registry
    )
    async with program["main"].start() as started:
        assert await anext(aiter(started["out"])) == 1
    assert await asyncio.to_thread(closed.wait, 5)


def spread(*values: int): ...
def waits(values: AsyncIterator[int]): ...
async def blocks(values: Iterator[int]): ...
def undefined(value: "Nowhere"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (spread, "`values` of `spread` cannot be given by name"),
        (waits, "must be an `Iterator`, since this is a plain function"),
        (blocks, "must be an `AsyncIterator`, since this is an async function"),
        (undefined, "'Nowhere' is not defined"),
        (functools.partial(spread), "give it one with `name=`"),
    ],
)
def test_a_function_that_cannot_be_an_action_is_refused_at_once(registry, function, reason):
    with pytest.raises(StatusException, match=reason):
        registry.action(function)
    assert registry.list_registered_actions() == []

"""`InputPort`, `OutputPort` and `Header` on a typed function, and `action_from_callable`."""

import enum
from collections.abc import AsyncIterator
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

import a11
import pytest
from pydantic import BaseModel, Field

from flow_lsp import (
    Action,
    ActionHeaderSchema,
    ActionRegistry,
    AsyncNode,
    Header,
    InputPort,
    OutputPort,
    StatusCode,
    StatusException,
    action_from_callable,
    flow,
)


class Mode(enum.Enum):
    LIVE = "live"


class Order(BaseModel):
    total: Decimal


async def ran(function, body, headers=None, **options):
    registry = ActionRegistry()
    registry.action(function, name="it", **options)
    source = f"flow f {{\n out got: any stream\n {body}\n}}"
    return (await flow.register(source, registry).main.invoke(headers=headers))["got"]


async def started(function, headers=(), **inputs):
    schema, handler = action_from_callable(function)
    action = Action(schema, handler=handler)
    for name, value in dict(headers).items():
        action.set_header(name, value)
    for name in schema.inputs:
        await action[name].finalize(inputs.get(name))
    return await action.run().wait()


def test_the_options_describe_the_action():
    async def size(text: str) -> int:
        """Not this."""

    tenant = {"x-tenant": ActionHeaderSchema("x-tenant", "Whose.")}
    output = OutputPort(name="letters", description="How many.", mimetype="text/x-count")
    options = {"name": "length", "description": "This.", "output": output, "headers": tenant}
    registry = ActionRegistry()
    registry.action(**options)(size)
    for schema in (registry.get_schema("length"), action_from_callable(size, **options)[0]):
        port = schema.outputs["letters"]
        assert (schema.name, schema.description, schema.headers) == ("length", "This.", tenant)
        assert (port.type, port.description, port.unary) == ("text/x-count", "How many.", True)


@pytest.mark.parametrize(
    "body",
    ['s = run it(url: "a")\n s.result -> got', '"a" | map it(url: it) -> got'],
    ids=["run", "stage"],
)
async def test_an_input_may_be_renamed_or_optional(body):
    async def fetch(
        target: Annotated[str, InputPort(name="url"), Field(min_length=1)],
        tries: Annotated[int, InputPort(required=False)] = Field(description="How many."),
    ) -> str:
        return f"{target} {tries}"

    registry = ActionRegistry()
    registry.action(fetch)
    body = body.replace(" it(", " fetch(")
    plan = flow.register(f"flow f {{\n out got: string\n {body}\n}}", registry).main
    assert await plan.invoke() == {"got": "a None"}
    with pytest.raises(StatusException, match="`url`"):
        await started(fetch, url="")


async def test_a_result_that_is_declared_a_stream_is_one_in_a_stage_too():
    async def one(n: int) -> int:
        return n

    async def several(n: int) -> AsyncIterator[int]:
        yield n

    registry = ActionRegistry()
    registry.action(one, output=OutputPort(unary=False))
    registry.action(several)
    source = "flow f {\n out got: any stream\n 1 | map %s(it) -> got\n}"
    got = [await flow.register(source % f, registry).main.invoke() for f in ("one", "several")]
    assert got[0] == got[1]


async def test_nodes_are_handed_over_and_closed_afterwards():
    async def split(
        lines: Annotated[AsyncNode, InputPort(mimetype="text/plain")],
        words: Annotated[AsyncNode, OutputPort(typeinfo=str)],
        total: Annotated[AsyncNode, OutputPort(name="size")],
        unwritten: Annotated[AsyncNode, OutputPort()],
    ) -> None:
        found = [word async for line in lines for word in line.split()]
        for word in found:
            await words.put(word)
        await total.finalize(len(found))

    body = 's = run it(lines: ["a b", "c"] | flatten)\n s.words then s.size then s.unwritten -> got'
    assert await ran(split, body) == ["a", "b", "c", 3]
    with pytest.raises(StatusException, match="`lines`"):
        await started(split, lines={"not": "text"})


async def test_a_node_gets_values_of_its_port_s_type():
    async def total(price: Annotated[AsyncNode, InputPort(typeinfo=Decimal, unary=True)]) -> str:
        return repr(await price.consume())

    assert await ran(total, "s = run it(price: 1.1)\n s.result -> got") == ["Decimal('1.1')"]
    with pytest.raises(StatusException, match="needs a value for `price`"):
        await started(total)


@pytest.mark.parametrize(
    ("annotation", "raw", "expected"),
    [
        (str, b"12", "12"),
        (str | None, b"null", "null"),
        (str, "é".encode(), "é"),
        (bytes, b"\xff\x00", b"\xff\x00"),
        (bytes, b"[1]", b"[1]"),
        (int, b"3", 3),
        (bool, b"true", True),
        (Decimal, b"1.10", Decimal("1.10")),
        (date, b"2031-05-06", date(2031, 5, 6)),
        (Mode, b"live", Mode.LIVE),
        (Mode, b'"live"', Mode.LIVE),
        (list[str], b'["a"]', ["a"]),
        (Order, b'{"total": "2.50"}', Order(total="2.50")),
        (int | str, b"3", 3),
        (Any, b"{}", {}),
        (Any, b"word", "word"),
    ],
)
async def test_a_header_is_read_as_its_parameter_s_type(annotation, raw, expected):
    seen = []

    def read(x_given: Annotated[annotation, Header()]) -> None:
        seen.append(x_given)

    await started(read, {"X-Given": raw})
    assert repr(seen) == repr([expected])


async def test_what_stands_in_for_a_header():
    async def read(
        fixed: Annotated[list[int], Header(default=[3])],
        made: Annotated[list[int], Header(default_factory=list)],
        maybe: Annotated[str | None, Header()],
        day: Annotated[date, Header(default=date(2031, 5, 6))],
        own: Annotated[str, Header(name="X-Own")] = "secret",
    ) -> list:
        made.append(1)
        return [fixed, made, maybe, day.day, own]

    for _ in range(2):
        assert await (await started(read))["result"].consume() == [[3], [1], None, 6, "secret"]
    published = {name: h.default for name, h in action_from_callable(read)[0].headers.items()}
    assert published == {"fixed": b"[3]", "made": None, "maybe": None, "day": None, "x-own": None}


@pytest.mark.parametrize("headers", [{}, {"x-pin": "hunter2"}, {"x-pin": "[" * 100_000}])
async def test_a_missing_or_unfit_header_is_named_and_not_shown(headers):
    async def read(x_pin: Annotated[int, Header()]) -> None: ...

    with pytest.raises(StatusException, match="the header `x-pin`") as raised:
        await started(read, headers)
    assert raised.value.status.code is StatusCode.INVALID_ARGUMENT
    assert "hunter2" not in flow.explain(raised.value)


async def whose(n: int, x_user: Annotated[str, Header()]) -> str:
    return x_user


@pytest.mark.parametrize("clause", ['with "X-User": "ada"', 'forward headers "x-u*"'])
async def test_a_flow_sends_a_header(clause):
    body = f"s = run it(n: 1) {clause}\n s.result -> got"
    assert await ran(whose, body, {"x-user": "ada"}) == ["ada"]


@pytest.mark.parametrize(
    "body", ["run whose(n: 1)", 'run whose(n: 1) forward headers "y-*"', "1 | map whose(it) -> _"]
)
def test_a_call_that_cannot_get_a_header_does_not_check(body):
    registry = ActionRegistry()
    registry.action(whose)
    with pytest.raises(flow.FlowSyntaxError, match="needs the header `x-user`"):
        flow.register(f"flow f {{\n {body}\n}}", registry)


async def test_an_inherited_header_reaches_a_function_in_a_stage():
    async def key(n: int, x_a11_llm_api_key: Annotated[str, Header()]) -> str:
        return x_a11_llm_api_key

    registry = ActionRegistry()
    registry.action(key)
    plan = registry.flow("flow f {\n out got: string\n 1 | map key(it) -> got\n}")
    assert await plan.invoke(headers={"x-a11-llm-api-key": "k"}) == {"got": "k"}


@pytest.mark.parametrize(
    ("declaration", "said"),
    [
        ("async def f(o: Annotated[AsyncNode, OutputPort()]) -> str: ...", "must return `None`"),
        ("async def f(o: Annotated[AsyncNode, OutputPort()]): yield 1", "must return `None`"),
        ("async def f(o: Annotated[str, OutputPort()]): ...", "must be an `AsyncNode`"),
        ("def f(o: AsyncNode): ...", "only an async function"),
        ("def f(a: Annotated[str, InputPort(name='x')], x: str): ...", "both take `x`"),
        ("def f(a: Annotated[str, Header(name='X')], x: Annotated[str, Header()]): ...", "both"),
        ("def f(a: Annotated[str, InputPort(), Header()]): ...", "at most one"),
        ("def f(a: Annotated[str, InputPort(unary=False)]): ...", "takes one value"),
        ("def f(a: Annotated[str, Header()] | None): ...", "inside a union"),
        ("def f(a: Annotated[str, Header]): ...", r"needs `Header\(...\)`"),
        ("def f(a: Annotated[str, a11.Header()]): ...", "imported from `flow_lsp`"),
        ("def f(a: str = Header()): ...", "in `Annotated`"),
        ("def f() -> Annotated[str, OutputPort()]: ...", "`output=`"),
        ("async def f(a: AsyncIterator[str] | None): ...", "cannot be `None`"),
    ],
)
def test_what_cannot_be_ports_is_refused(declaration, said):
    names = {**globals(), "a11": a11, "AsyncIterator": AsyncIterator}
    exec(declaration, names)
    with pytest.raises(StatusException, match=said):
        action_from_callable(names["f"])


def test_a_header_has_one_default():
    with pytest.raises(TypeError, match="not both"):
        Header(default=1, default_factory=int)

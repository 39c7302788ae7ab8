import asyncio
from datetime import date
from decimal import Decimal
from typing import Annotated, NamedTuple

import pytest
from pydantic import BaseModel, Field

from flow_lsp import ActionRegistry, RunOptions, flow, testing
from flow_lsp.chat import Chat
from flow_lsp.chat.graph import (
    Call,
    CallableModel,
    Flow,
    FlowRunner,
    Join,
    LLMRequest,
    Map,
    Merge,
    Message,
    Prices,
    Route,
    node_model,
)
from flow_lsp.ui.drawings import Drawing, for_the_page
from tests.builders.graphs import final, graph
from tests.chat.common import fails


def only(step, **options):
    return graph("").node("n", step, **options).end("n")


class Seat(BaseModel):
    row: int


class Sold(NamedTuple):
    seat: Seat
    on: date


@pytest.fixture
def registry():
    registry = ActionRegistry()
    registry.action(lambda what: f"paid for {what}", name="pay", confirm=True)

    @registry.action
    def sell(row: int, day: date) -> Sold:
        return Sold(Seat(row=row), day)

    return registry


async def test_values_keep_their_types(registry):
    class Sale(BaseModel):
        day: date = Field(alias="Day")
        price: Decimal = Decimal("0.10")
        sold: dict = {}
        seat: Seat | None = None

    built = Flow("sale", state=Sale).edge("sell", "note").end("note")
    built.node("sell", Call("sell", lambda s: {"row": 3, "day": s.day}, "sold"))
    built.node("note", lambda s: {"seat": s.sold["seat"], "price": s.price * 3})
    state = await final(built, registry, Day="2030-01-02")
    sold = {"seat": {"row": 3}, "on": date(2030, 1, 2)}
    assert state == Sale(Day=sold["on"], price="0.30", sold=sold, seat=Seat(row=3))


def test_a_map_keeps_its_order_and_its_width(registry):
    running, widths = set(), []

    @registry.action
    async def nap(seconds: int) -> int | None:
        running.add(seconds)
        widths.append(len(running))
        await asyncio.sleep(seconds)
        running.remove(seconds)
        return seconds or None

    built = only(Map("items", tool="nap", into="items"), concurrency=2)
    state = testing.run(final(built, registry, items=[9, {"seconds": 1}, 0, 2]))
    assert (state.items, max(widths)) == ([9, 1, None, 2], 2)
    assert testing.run(final(built, registry, items=None)).items == []


@pytest.mark.parametrize(
    ("built", "why"),
    [
        (only(lambda s: {"ntoe": ""}), "`n` sets `ntoe`, which `Trail` lacks (did you mean `note`"),
        (only(lambda s: {"note": 7}), "what the node `n` gave does not fit `Trail`: `note`"),
        (only(lambda s: "note"), "the node `n` gave a `str`"),
        (only(Call("sell", {"rows": 1})), "`sell` has no input `rows`"),
        (only(Call("sell", {"row": 1})), "`sell` needs a value for `day`"),
        (only(Call("sell", lambda s: 7)), "must be an object"),
        (graph("ab").route("a", Route(lambda s: "x", {"y": "b"})).end("b"), "gave `x`, and its"),
    ],
)
async def test_a_mistake_in_a_run_is_named(registry, built, why):
    with fails("INVALID_ARGUMENT", why):
        await final(built, registry)


async def test_constant_arguments_are_checked_before_any_node_runs(registry):
    ran = []
    built = graph("", "ab").node("a", ran.append).node("b", Call("sell", {"row": 1})).end("b")
    with fails("INVALID_ARGUMENT", "the node `b` calls `sell` wrongly", "`day`"):
        await final(built, registry)
    assert ran == []


async def test_a_wrong_start_is_refused():
    with fails("INVALID_ARGUMENT", "the start does not fit `Trail`: `note`"):
        await final(graph("a").end("a"), note=7)


async def test_changing_the_state_itself_has_no_effect():
    assert (await final(only(lambda s: s.items.append(2)), items=[1])).items == [1]


async def test_a_tool_is_approved_once_for_its_arguments(registry):
    built, asked = only(Call("pay", {"what": "tea"}, "note")), []
    options = RunOptions(approver=lambda request: asked.append(request.arguments) or True)
    assert (await FlowRunner(registry, run_options=options).run(built)).state.note == "paid for tea"
    assert asked == [{"what": "tea"}]
    with fails("PERMISSION_DENIED", "`pay`"):
        await final(built, registry)


async def test_in_a_turn_it_shares_the_approver_the_cost_and_the_state(registry):
    def shout(request):
        usage = {"input_tokens": 3, "output_tokens": 2}
        return {"text": " ".join(each.content for each in request.messages).upper(), "usage": usage}

    async def word(state, ctx):
        ctx.state["paid"] = True
        request = LLMRequest([Message.system("we"), Message.user(state.note)])
        return {"note": (await node_model(ctx).generate(request)).text}

    built = graph("", "pw").node("p", Call("pay", {"what": "tea"}, "note")).node("w", word).end("w")

    async def agent(message, session):
        model = CallableModel(shout, provider="home", model="loud")
        runner = FlowRunner(session.executor, model=model, trace_state=True)
        yield (await runner.run(built, ctx=session.context())).state.note

    table = {"models": {"loud": {"provider": "home", "input": 10**6, "output": 2 * 10**6}}}
    events, traced = [], []
    options = RunOptions(
        approver=lambda request: True,
        prices=Prices.empty().merged(table),
        listeners=[events.append],
    )
    conversation = Chat(agent, registry=registry, run_options=options).create()
    turn = await conversation.send("Tea", on_record=traced.append)
    assert (turn.reply, turn.usage.cost, conversation.state) == (
        "WE PAID FOR TEA",
        7,
        {"paid": True},
    )
    assert [each.name for each in events if isinstance(each, flow.ToolAnswered)] == ["pay"]
    [diagram] = [each for each in for_the_page(traced) if isinstance(each, Drawing)][-1].flows
    assert [node.action for node in diagram.nodes if node.approval] == ["builder.tool-pay"]
    logged = [each.value for each in events if isinstance(each, flow.Logged)]
    assert logged[0] == {"p": {"note": "paid for tea"}}


async def test_without_a_model_a_node_has_none():
    assert (await final(only(lambda s, ctx: {"note": repr(node_model(ctx))}))).note == "None"


@pytest.mark.parametrize(("own", "key"), [({}, b"k"), ({"x-a11-llm-provider": "vllm"}, None)])
async def test_a_turn_lends_its_key_only_for_its_own_provider(own, key):
    keys = []
    built = only(lambda s, ctx: keys.append(ctx.action.get_header("x-a11-llm-api-key")))

    async def agent(message, session):
        yield (await FlowRunner(headers=own).run(built)).state.note

    headers = {"x-a11-llm-provider": "openai", "x-a11-llm-api-key": "k"}
    await Chat(agent, headers=headers).create().send("Hello")
    assert keys == [key]


@pytest.mark.parametrize("step", [Call("go"), Call("go", lambda s: 1 / 0)])
async def test_nothing_runs_after_a_failure(registry, step):
    ran = []
    registry.action(lambda: ran.append("tool"), name="go")
    built = graph("", "ab bc").node("a", (lambda s: None) if step.args else (lambda s: 1 / 0))
    built.node("b", step).node("c", ran.append).end("c")
    with fails("UNKNOWN", "division by zero"):
        await final(built, registry)
    assert ran == []


async def test_an_object_is_the_one_argument_of_a_tool_that_takes_an_object(registry):
    @registry.action
    def row_of(seat: Seat) -> int:
        return seat.row

    items = [Seat(row=1), {"row": 2}, {"seat": {"row": 3}}]
    built = only(Map("items", tool="row_of", into="items"))
    assert (await final(built, registry, items=items)).items == [1, 2, 3]


async def test_append_joins_each_kind_of_field():
    class Notes(BaseModel):
        maybe: Annotated[list[int], Merge.append] | None = [1]
        text: Annotated[str, Merge.append] = "a"
        table: Annotated[dict[str, int], Merge.append] = {"a": 1}
        tags: Annotated[set[str], Merge.append] = {"a"}

    added = {"maybe": [2], "text": "b", "table": {"b": 2}, "tags": {"b"}}
    state = await final(Flow("notes", state=Notes).node("n", lambda s: added).end("n"))
    assert state == Notes(maybe=[1, 2], text="ab", table={"a": 1, "b": 2}, tags={"a", "b"})


async def test_a_join_takes_one_name_and_only_a_function():
    built = graph(["first"]).node("j", Join("first", lambda s: {"note": "!"})).edge("first", "j")
    assert (await final(built.end("j"))).note == "!"
    with fails("INVALID_ARGUMENT", "must be a function"):
        only(Join(["a"], fn={"note": "!"}))

import asyncio
import json
from decimal import Decimal
from typing import Any, Literal

import pydantic
import pytest

import flow_lsp
from flow_lsp import Status, StatusCode, flow, testing
from flow_lsp.llm import Interaction, Role, register_model_steps, runner
from flow_lsp.llm.toolbox import Toolbox
from flow_lsp.testing import ScriptedModel, ToolCall
from tests.llm.turns import ALLOWED, fails

OSLO = ToolCall("get_weather", {"city": "Oslo"})


async def results_of(host, *calls, allowed="*"):
    model = ScriptedModel(calls, "Done.").register(host.registry)
    outputs = await host.ask(headers={} if allowed is None else {ALLOWED: allowed})
    assert outputs["text"] == ["Done."]
    return [result.text for result in model.requests[1].messages[-1].results]


@pytest.mark.parametrize("allowed", [None, "", "erase", "get", "get.weather", "weather", "ge.*"])
async def test_what_is_not_listed_is_refused_to_the_model(host, allowed):
    [result] = await results_of(host, OSLO, allowed=allowed)
    assert result.startswith("PERMISSION_DENIED") and host.ran == []


@pytest.mark.parametrize("allowed", ["get_weather", "a, get_*", "*", "get_.*", "a|get_weather"])
async def test_names_globs_and_regular_expressions_allow(host, allowed):
    assert await results_of(host, OSLO, allowed=allowed) == ["22°C in Oslo"]


async def test_a_malformed_pattern_fails_the_turn(host):
    with fails("INVALID_ARGUMENT", "`get_(` is not a pattern"):
        await results_of(host, OSLO, allowed="get_(")


async def test_the_tools_port_narrows_the_offer_and_cannot_widen_it(host):
    model = ScriptedModel("a", "b").register(host.registry)
    tools = runner.get_tool_definitions(host.registry, ["get_weather", "erase"])
    await host.ask(headers={ALLOWED: "get_weather, flow_actions"}, tools=tools)
    await host.ask(headers={ALLOWED: "get_weather, flow_actions"})
    offers = [{tool["name"] for tool in request.tools} for request in model.requests]
    assert offers == [{"get_weather"}, {"get_weather", "flow_actions"}]
    assert "`erase` may not be used" in host.heard(flow.Logged)[0].message


class Seat(pydantic.BaseModel):
    row: int = pydantic.Field(ge=1)
    side: Literal["window", "aisle"] = "aisle"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "`book` needs a value for `seat`"),
        ({"seat": None}, "`book` needs a value for `seat`"),
        ({"seet": {"row": 1}}, "did you mean `seat`"),
        ({"seat": {"row": "one"}}, "`seat.row` is refused: Input should be a valid integer"),
        ({"seat": {"row": 0}}, "greater than or equal to 1"),
        ({"seat": {"row": 1, "side": "roof"}}, "`seat.side` is refused"),
        ("[1]", "not one JSON object"),
        ('{"a": ' * 5000, "not one JSON object"),
    ],
    ids=lambda given: str(given)[:20],
)
async def test_bad_arguments_go_back_and_nothing_runs(host, arguments, words):
    @host.registry.action
    def book(seat: Seat, note: str = "") -> str:
        host.ran.append(seat)
        return "booked"

    good = ToolCall("book", {"seat": {"row": 3}, "note": None})
    bad, booked = await results_of(host, ToolCall("book", arguments), good)
    assert bad.startswith("INVALID_ARGUMENT") and words in bad
    assert booked == "booked" and host.ran == [Seat(row=3)]


async def test_a_flow_is_a_tool(host):
    source = """
    struct Stop {
      town: string required "Where."
    }
    flow tour {
      describe "The weather along a route."
      in  stops:   Stop stream required
      in  pause:   duration
      out reports: string stream
      out seconds: number
      stops | map get_weather(it.town) -> reports
      seconds(pause) -> seconds
    }
    """
    flow.register(source, host.registry)
    [definition] = runner.get_tool_definitions(host.registry, ["tour"])
    schema = definition["input_schema"]
    assert definition["description"] == "The weather along a route."
    assert schema["properties"]["stops"]["items"]["required"] == ["town"]
    calls = [
        ToolCall("tour", {"stops": [{"town": "A"}, {"town": "B"}], "pause": "1m"}),
        ToolCall("tour", {"stops": {"town": "C"}, "pause": "2s"}),
    ]
    assert list(map(json.loads, await results_of(host, *calls, allowed="tour"))) == [
        {"reports": ["22°C in A", "22°C in B"], "seconds": 60},
        {"reports": "22°C in C", "seconds": 2},
    ]


async def test_two_ports_may_define_one_name_differently(host):
    def port(kind):
        stated = {"$ref": "#/$defs/Id", "$defs": {"Id": {"type": kind}}}
        return {"type": "application/json", "unary": True, "json_schema": stated}

    schema = flow_lsp.ActionSchema("pair", inputs={"a": port("string"), "b": port("integer")})
    host.registry.register("pair", schema, lambda action: None)
    calls = ToolCall("pair", {"a": "x", "b": 1}), ToolCall("pair", {"a": 1, "b": "x"})
    good, bad = await results_of(host, *calls)
    assert good == "{}" and "`a` must be a string" in bad


async def test_a_failed_or_missing_tool_goes_back(host):
    @host.registry.action
    def broken() -> str:
        raise RuntimeError("the line is down")

    results = await results_of(host, ToolCall("broken"), ToolCall("absent"), OSLO)
    assert results == [
        "UNKNOWN: the line is down",
        "NOT_FOUND: there is no tool `absent`",
        "22°C in Oslo",
    ]
    answered = {event.name: event.status.code for event in host.heard(flow.ToolAnswered)}
    assert answered["broken"] is StatusCode.UNKNOWN and answered["get_weather"] is StatusCode.OK


async def test_a_failed_flow_is_a_result_even_at_a_limit(host):
    flow.register(
        "flow spin { out n: integer stream\n repeat max 99 { index -> n } }", host.registry
    )
    host.options = flow_lsp.RunOptions(limits=flow_lsp.Limits(max_loop_passes=5))
    [result] = await results_of(host, ToolCall("spin"))
    assert result.startswith("RESOURCE_EXHAUSTED")


async def test_large_and_endless_results_are_bounded(host):
    @host.registry.action
    def large() -> str:
        return "é" * 100_000

    async def endless(action):
        while True:
            await action["text"].put("x" * 100_000)

    schema = flow_lsp.ActionSchema("endless", outputs={"text": {"type": str}})
    host.registry.register("endless", schema, endless)
    cut, stopped = await results_of(host, ToolCall("large"), ToolCall("endless"))
    assert len(cut.encode()) < 132_000 and "the result has 200,000 bytes" in cut
    assert stopped.startswith("RESOURCE_EXHAUSTED")


def test_parallel_calls_run_together(host):
    testing.fake(host.registry, "get_weather", {"report": "fine"}, delay=60)

    async def timed():
        assert await results_of(host, OSLO, OSLO, OSLO) == ["fine"] * 3
        return asyncio.get_running_loop().time()

    assert testing.run(timed()) == pytest.approx(60, abs=1)


def test_a_deadline_cancels_the_tools(host):
    slow = testing.fake(host.registry, "get_weather", delay=600)
    ScriptedModel(OSLO).register(host.registry)
    headers = {ALLOWED: "*", "x-a11-deadline": 5000}
    with fails("DEADLINE_EXCEEDED"):
        testing.run(host.ask(headers=headers), start=flow_lsp.Instant(0))
    assert slow.calls[0].cancelled
    assert host.heard(flow.ToolAnswered)[0].status.code is StatusCode.CANCELLED


async def test_rounds_are_bounded(host):
    ScriptedModel(*[OSLO] * 10).register(host.registry)
    with fails("RESOURCE_EXHAUSTED", "after 2 rounds"):
        await host.ask(headers={ALLOWED: "*"}, config={"max_tool_rounds": 2})
    assert len(host.ran) == 2


async def test_a_tool_is_a_step_of_the_run_behind_its_guards(host):
    def guard(action):
        if action.schema.name == "erase":
            raise Status(StatusCode.PERMISSION_DENIED, "not approved").to_exception()

    host.options = flow_lsp.RunOptions(guards=[guard], listeners=[host.events.append])
    results = await results_of(host, ToolCall("erase", {"what": "all"}), OSLO)
    assert results == ["PERMISSION_DENIED: not approved", "22°C in Oslo"]
    steps = {event.name: event for event in host.heard(flow.StepStarted)}
    turn = steps["interact_with_llm"].step
    assert steps["get_weather"].parent == turn
    assert {event.step for event in host.heard(flow.ToolCalled | flow.ModelUsed)} == {turn}
    assert host.heard(flow.ToolCalled)[1].arguments == {"city": "Oslo"}


async def test_an_application_runs_the_calls_of_its_own_provider(host):
    asked = Interaction(
        role=Role.ASSISTANT,
        action_calls=[{"id": "1", "name": "get_weather"}, {"id": "2", "name": "erase"}],
        action_inputs={
            "1": [{"id": "city", "data": flow_lsp.to_chunk("Oslo")}],
            "2": [{"id": "what", "data": "all"}],
        },
    )
    caller = flow_lsp.Action(flow_lsp.ActionSchema("app")).set_header(ALLOWED, "get_*")
    executed = await runner.execute_actions_from_interaction(asked, caller, host.registry)
    assert executed.text("1") == "22°C in Oslo" and host.ran == [("get_weather", "Oslo")]
    assert flow_lsp.from_chunk(executed.outputs["1"][0].data) == "22°C in Oslo"
    assert executed.errors["2"].code is StatusCode.PERMISSION_DENIED

    model = ScriptedModel("Mild.").register(host.registry)
    await host.ask(["Weather?", asked, executed.to_interaction(asked.id)])
    results = model.requests[0].messages[-1].results
    assert [result.text for result in results] == [executed.text("1"), executed.text("2")]


async def test_an_action_without_a_handler_is_a_tool_if_the_peer_has_it(host):
    schema = flow_lsp.ActionSchema("remote", outputs={"text": {"type": str}})
    host.registry.register("remote", schema)

    class Peer:
        def describe(self, name):
            return schema if name == "remote" else None

        async def perform(self, action):
            await action["text"].put("from afar")

    [alone] = await results_of(host, ToolCall("remote"))
    host.options = flow_lsp.RunOptions(peer=Peer())
    assert alone.startswith("FAILED_PRECONDITION")
    assert await results_of(host, ToolCall("remote")) == ["from afar"]


async def test_a_server_uses_a_toolbox_outside_any_run(host):
    caller = flow_lsp.Action(flow_lsp.ActionSchema("server")).set_header(ALLOWED, "get_weather")
    toolbox, heard = Toolbox(caller, host.registry, host.options), []
    assert [tool.definition["name"] for tool in toolbox.tools()] == ["get_weather"]
    outcome = await toolbox.call(OSLO, lambda port, value: heard.append((port, value)))
    assert outcome.outputs == {"report": ["22°C in Oslo"]}
    assert heard == [("report", "22°C in Oslo")]
    assert [step.name for step in host.heard(flow.StepStarted)] == ["get_weather"]


async def test_a_required_argument_that_allows_null_takes_it(host):
    @host.registry.action
    def board(seat: Seat | None) -> str:
        return "standing" if seat is None else "seated"

    assert await results_of(host, ToolCall("board", {"seat": None})) == ["standing"]


async def test_a_model_is_not_asked_for_what_a_class_computes_nor_told_what_it_excludes(host):
    class Ticket(pydantic.BaseModel):
        row: int
        pin: str = pydantic.Field("1234", exclude=True)

        @pydantic.computed_field
        def deck(self) -> int:
            return self.row // 10

    @host.registry.action
    def stamp(ticket: Ticket) -> Ticket:
        return ticket

    (tool,) = runner.get_tool_definitions(host.registry, ["stamp"])
    assert "deck" not in json.dumps(tool)
    (told,) = await results_of(host, ToolCall("stamp", {"ticket": {"row": 31}}))
    assert json.loads(told) == {"result": {"row": 31, "deck": 3}}


def test_a_model_is_shown_the_limits_of_a_struct():
    fields = "n: integer 1..5\n tags: string[] unique ..3\n cups: integer one of [1, 2]"
    registry = flow_lsp.ActionRegistry()
    flow.register(f"struct Order {{\n {fields}\n}}\nflow take {{ in order: Order }}", registry)
    (tool,) = runner.get_tool_definitions(registry, ["take"])
    assert tool["input_schema"]["properties"]["order"]["properties"] == {
        "n": {"type": "integer", "minimum": 1, "maximum": 5},
        "tags": {"type": "array", "items": {"type": "string"}, "maxItems": 3, "uniqueItems": True},
        "cups": {"type": "integer", "enum": [1, 2]},
    }


async def test_a_decimal_keeps_every_digit_through_a_tool(host):
    @host.registry.action
    def refund(amount: Decimal, rate: Any) -> list[Any]:
        return [amount, type(rate).__name__]

    call = ToolCall("refund", '{"amount": 12345678901234567890.10, "rate": 1.50}')
    assert await results_of(host, call) == ['{"result":[12345678901234567890.10,"float"]}']


async def test_an_extracted_decimal_keeps_every_digit(host):
    register_model_steps(host.registry)
    ScriptedModel('{"due": 12345678901234567890.10, "rate": 1.50}').register(host.registry)
    source = """
    struct Bill { due: decimal required
                  rate: number required }
    flow main {
      out bill: string
      found = run extract(interactions: "a bill", type: "Bill")
      found.result | text -> bill
    }"""
    outputs = await flow.register(source, host.registry).main.invoke()
    assert outputs == {"bill": '{"due": 12345678901234567890.10, "rate": 1.5}'}

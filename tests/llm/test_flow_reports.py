"""What a model that writes flows is told: of types, of its source, and of the run."""

import json
from typing import Literal

import pytest
from pydantic import AliasChoices, BaseModel, Field, create_model

from flow_lsp.llm import runner
from flow_lsp.testing import ScriptedModel, ToolCall
from tests.llm.turns import ALLOWED


class Address(BaseModel):
    postcode: str = Field(pattern="^[0-9]{5}$")


class Customer(BaseModel):
    """Someone who has bought."""

    tier: Literal["bronze", "platinum"]
    seats: int = Field(ge=1, le=7350)
    email: str | None
    addresses: list[Address] = []
    referrer: "Customer | None" = None


async def told(host, tool, **arguments):
    model = ScriptedModel(ToolCall(tool, arguments), "Done.").register(host.registry)
    await host.ask(headers={ALLOWED: "flow_*, erase, get_weather, shop_*"})
    return model.requests[1].messages[-1].results[0].text


async def ran(host, *lines):
    source = "\n".join(["flow f {", "out o: any stream", *lines, "}"])
    return await told(host, "flow_run", source=source)


async def test_each_type_is_given_once_with_its_nulls_choices_and_ranges(host):
    namesake = create_model("Customer", number=int)

    @host.registry.action
    def shop_find(like: Customer, order: Literal["up", "down"] = "up") -> list[Customer] | None: ...

    @host.registry.action
    def shop_old(like: Customer | None) -> namesake: ...

    listing = json.loads(await told(host, "flow_actions"))
    ports = [
        port["type"]
        for action in listing["actions"]
        if action["action"].startswith("shop_")
        for port in action["inputs"] + action["outputs"]
    ]
    assert ports == [
        "Customer",
        'string one of ["up", "down"]',
        "list[Customer] or null",
        "Customer or null",
        "Customer2",
    ]
    assert listing["types"] == {
        "Customer": {
            "description": "Someone who has bought.",
            "fields": {
                "tier": {"type": 'string one of ["bronze", "platinum"]', "required": True},
                "seats": {"type": "integer 1..7350", "required": True},
                "email": {"type": "string or null", "required": True},
                "addresses": {"type": "list[Address]", "default": []},
                "referrer": {"type": "Customer or null", "default": None},
            },
        },
        "Customer2": {"fields": {"number": {"type": "integer", "required": True}}},
        "Address": {
            "fields": {"postcode": {"type": 'string matching "^[0-9]{5}$"', "required": True}}
        },
    }


@pytest.mark.parametrize(
    "field", [Field(alias="userId"), Field(validation_alias=AliasChoices("userId", "uid"))]
)
async def test_a_required_field_with_an_alias_is_required_under_one_name(host, field):
    user = create_model("User", user_id=(int, field))

    @host.registry.action
    def shop_greet(who: user) -> int:
        return who.user_id

    [tool] = runner.get_tool_definitions(host.registry, ["shop_greet"])
    schema = tool["input_schema"]["properties"]["who"]
    assert list(schema["properties"]) == schema["required"] == ["userId"]
    assert await told(host, "shop_greet", who={"userId": 7}) == '{"result":7}'


async def test_a_warning_stops_a_models_flow_and_not_a_programs(host):
    source = """flow f {
      out o: any stream
      e = run erase(what: "x")
      e.result | where 1 == "a" -> o  # flow: ignore[flow.type.never-equal]
    }"""
    text = await told(host, "flow_run", source=source)
    assert text.startswith("INVALID_ARGUMENT: nothing was run") and "never-equal" in text
    assert host.ran == []
    assert await host.call("flow_run", {ALLOWED: "erase"}, source=source) == {"o": []}


async def test_the_warnings_of_the_run_and_its_dropped_values_come_with_the_result(host):
    lines = (
        '["1", "x", "x"] | flatten | try map number(it) -> o',
        'if true { log warning "low stock" }',
    )
    outputs = json.loads(await ran(host, *lines, 'if true { log "all well" }'))
    assert (outputs["result"], outputs["dropped"]) == ({"o": [1]}, 2)
    dropped, logged = sorted(outputs["warnings"])
    assert dropped.startswith("line 3: a value was dropped") and dropped.endswith("(2 times)")
    assert logged == "line 4: low stock"


async def test_a_long_result_does_not_hide_a_warning(host):
    host.registry.action(lambda: "x" * 200_000, name="shop_dump")
    text = await ran(
        host, "d = run shop_dump()", "d.result -> o", 'if true { log warning "low stock" }'
    )
    assert "low stock" in text and "[Cut: " in text


async def test_a_failure_lists_the_calls_that_had_finished(host):
    text = await ran(
        host,
        'done = for x in ["a", "b"] | flatten { run erase(what: x) }',
        'w = run get_weather(city: "Oslo") after done',
        "w.report | map number(it) -> o",
        "never = run erase(what: w.report | map text(number(it)))",
        "never.result -> o",
    )
    assert text.startswith("INVALID_ARGUMENT") and "`erase` on line 3 (2 times)" in text
    assert "`get_weather` on line 4" in text and "on line 6" not in text

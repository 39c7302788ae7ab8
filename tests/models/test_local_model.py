import asyncio

import pytest

from flow_lsp import flow, llm
from tests.llm.turns import ALLOWED, Host, fails

STEADY = {"temperature": 0, "parallel_tool_calls": False, "max_tokens": 200}

ERASING = """flow main {
  in in_what: string
  out out_result: string

  erase = run erase(what: in_what)
  erase.result -> out_result
}
"""
ASKING = "Write a flow that runs {} with the input {}, and outputs its {}."
LESSON = [ASKING.format("erase", "what", "result"), {"role": "model", "content": ERASING}]


@pytest.fixture
def host():
    return Host()


async def test_it_calls_an_action_and_answers_from_the_result(host, local_model):
    headers = local_model.headers | {ALLOWED: "get_weather"}
    result = await host.ask("What is the weather in Lisbon?", headers, config=STEADY)
    assert host.ran == [("get_weather", "Lisbon")]
    assert "22" in "".join(result["text"]) and len(result["text"]) > 1
    assert [bool(each.action_calls) for each in result["turn"]] == [True, False, False]
    assert [used.output_tokens > 0 for used in host.heard(flow.ModelUsed)] == [True, True]


async def test_the_second_turn_sees_the_first(host, local_model):
    told = "My dog is called Biscuit. Say OK."
    first = await host.ask(told, local_model.headers, config=STEADY)
    said = [told, *first["turn"], "What is my dog called?"]
    assert "Biscuit" in "".join((await host.ask(said, local_model.headers, config=STEADY))["text"])


async def test_under_our_grammar_it_writes_a_flow_that_checks_and_runs(host, local_model):
    said = [*LESSON, ASKING.format("get_weather", "city", "report")]
    config = STEADY | {"grammar": llm.flow_grammar(host.registry)}
    source = "".join((await host.ask(said, local_model.headers, config=config))["text"])
    headers = {ALLOWED: "get_weather"}
    result = await host.call("flow_run", headers, source=source, inputs={"in_city": "Oslo"})
    assert list(result.values()) == ["22°C in Oslo"]


async def test_under_our_grammar_it_cannot_name_what_does_not_exist(host, local_model):
    said = [*LESSON, LESSON[0]]
    config = STEADY | {"grammar": llm.flow_grammar(host.registry, ["get_weather"])}
    free = await host.ask(said, local_model.headers, config=STEADY | {"stop": "}"})
    assert "run erase(" in "".join(free["text"])
    source = "".join((await host.ask(said, local_model.headers, config=config))["text"])
    assert "erase" not in source and flow.loads(source).names == ["main"]


async def test_an_answer_at_the_limit_of_tokens_fails_and_is_counted(host, local_model):
    with fails("OUT_OF_RANGE"):
        await host.ask("Tell a long story.", local_model.headers, config={"max_tokens": 3})
    assert [used.output_tokens for used in host.heard(flow.ModelUsed)] == [3]


async def test_cancelling_stops_the_server_writing(host, local_model):
    config = {"max_tokens": 3000, "extra_body": {"ignore_eos": True}}
    async with host.start("Tell a long story.", local_model.headers, config=config) as run:
        await run["text"].next()
        assert local_model.is_writing()
    async with asyncio.timeout(10):
        while local_model.is_writing():
            await asyncio.sleep(0.1)

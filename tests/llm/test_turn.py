import subprocess
import sys

import pytest

import flow_lsp
from flow_lsp import Status, StatusCode, flow, llm
from flow_lsp.llm import Interaction, LlmHeaders, Role, runner
from flow_lsp.testing import ScriptedModel, Thought, ToolCall
from tests.llm.turns import ALLOWED, KEY, fails

CHAT = """
flow chat {
  in  history:  string required
  in  question: string required
  out reply:    string stream
  out turn:     a11.sdk.Interaction stream

  earlier = node(history)
  asked = node()
  question | map a11.sdk.Interaction{
    role: "user",
    content: [to_chunk({role: "user", content: [{type: "text", text: it}]})]
  } -> asked
  model = run interact_with_llm(interactions: earlier then asked, config: {})
  model.text_output -> reply
  asked then model.new_interactions -> turn
}
"""


async def test_an_application_drives_the_action_itself(mock):
    async def tide(action):
        await action["height"].finalize(f"2 m at {await action['port'].consume()}")

    ports = [{name: {"type": str, "required": True}} for name in ("port", "height")]
    registry = flow_lsp.ActionRegistry()
    registry.register("tide", flow_lsp.ActionSchema("tide", "The tide.", *ports), tide)
    mock.will([ToolCall("tide", {"port": "Brest"})], ["It is ", "2 m."])
    turn = flow_lsp.Action(llm.INTERACT_WITH_LLM_SCHEMA).bind_handler(llm.interact_with_llm)
    turn.bind_registry(registry).set_header(LlmHeaders.PROVIDER.value, "gemini")
    turn.set_header(LlmHeaders.MODEL.value, "m").set_header(LlmHeaders.API_KEY.value, KEY)
    turn.set_header(LlmHeaders.ALLOWED_LLM_ACTIONS.value, "tide").run()
    await turn["interactions"].finalize(Interaction(role=Role.USER, content="Tide?"))
    await turn["config"].finalize()
    await turn["tools"].finalize(runner.get_tool_definitions(registry, ["tide"])[0])
    assert [piece async for piece in turn["text_output"]] == ["It is ", "2 m."]
    await turn.wait()
    assert "2 m at Brest" in mock.requests[1].text


async def test_a_flow_builds_interactions_and_the_next_turn_sees_them(host):
    model = ScriptedModel([Thought("Hm."), "Hello, Ann."], "Ann.").register(host.registry)
    chat, kept = flow.register(CHAT, host.registry)["chat"], []
    for question in ("I am Ann.", "Who am I?"):
        history = flow_lsp.AsyncNode.create()
        for interaction in kept:
            await history.put(interaction)
        await history.close()
        kept += (await chat.invoke(history=history.id, question=question))["turn"]
    said = [(message.role, message.text) for message in model.requests[1].messages]
    assert said == [("user", "I am Ann."), ("model", "Hello, Ann."), ("user", "Who am I?")]
    assert kept[3].previous_interaction_id == kept[2].id


@pytest.mark.parametrize(
    "said",
    [
        "Hi",
        flow_lsp.to_chunk("Hi"),
        {"role": "user", "content": "Hi", "unknown": 1, "model": None},
        {"content": [{"role": "user", "parts": [{"text": "Hi"}]}]},
        {"content": [{"data": '"Hi"', "metadata": {"mimetype": "application/json"}}]},
    ],
)
async def test_the_ways_to_say_something(host, said):
    ScriptedModel(lambda request: request.messages[0].text).register(host.registry)
    assert (await host.ask(said))["text"] == ["Hi"]


async def test_instructions_are_gathered_once_each(host):
    model = ScriptedModel("Yes.").register(host.registry)
    asked = {"content": "?", "system_instructions": ["Be kind."]}
    await host.ask([{"role": "system", "content": "Be brief."}, asked, asked])
    assert model.requests[0].instructions == "Be brief.\n\nBe kind."


async def test_a_call_that_history_left_open_gets_a_result(host):
    model = ScriptedModel("Yes.").register(host.registry)
    await host.ask(["a", {"role": "model", "action_calls": [{"id": "1", "name": "erase"}]}, "b"])
    assert model.requests[0].messages[2].results[0].status.code is StatusCode.CANCELLED
    assert host.ran == []


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"said": []}, "nothing for the model to answer"),
        ({"said": 3}, "not an integer"),
        ({"said": {"role": "judge"}}, "`role` of an interaction"),
        ({"said": {"content": [{"type": "image_url", "image_url": {"url": "x"}}]}}, "not fetched"),
        ({"config": "hot"}, "must be an object"),
        ({"config": {"temperature": "hot"}}, "`config.temperature`"),
        ({"tools": "erase"}, "`input_schema`"),
    ],
)
async def test_bad_inputs_are_named(host, inputs, words):
    ScriptedModel("Yes.").register(host.registry)
    with fails("INVALID_ARGUMENT", words):
        await host.ask(**inputs)


async def test_a_script_can_fail_or_run_out(host):
    ScriptedModel(["Half", Status(StatusCode.UNAVAILABLE, "cut")]).register(host.registry)
    with fails("UNAVAILABLE", "cut"):
        await host.ask()
    with fails("FAILED_PRECONDITION", "too few answers for 2 requests", "`Hello?`"):
        await host.ask()


async def test_a_model_with_the_flow_tools_is_taught_the_language_once(host):
    model = ScriptedModel("a", "b", "c").register(host.registry)
    taught = {"role": "system", "content": f"Help.\n{flow.REFERENCE}"}
    await host.ask(headers={ALLOWED: "erase"})
    await host.ask(headers={ALLOWED: "flow_*"})
    await host.ask([taught, "?"], headers={ALLOWED: "flow_*"})
    assert [r.instructions.count(flow.REFERENCE) for r in model.requests] == [0, 1, 1]


WITHOUT_THE_EXTRA = """
import asyncio, sys
sys.modules["pydantic_ai"] = None
from flow_lsp.testing import ScriptedModel, ToolCall
from tests.llm.turns import ALLOWED, Host, fails

host = Host()
headers = {"x-a11-llm-provider": "vllm", "x-a11-llm-model": "m", ALLOWED: "*"}
with fails("FAILED_PRECONDITION", "flow-lsp[llm]"):
    asyncio.run(host.ask(headers=headers))
source = 'flow f { out r: string\\n "Oslo" | map get_weather(it) -> r }'
ScriptedModel(ToolCall("flow_run", {"source": source}), "Done.").register(host.registry)
asyncio.run(host.ask(headers=headers))
assert host.ran == [("get_weather", "Oslo")]
"""


def test_only_a_provider_needs_the_extra(pytestconfig):
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA]
    subprocess.run(command, cwd=pytestconfig.rootpath, check=True, timeout=60)

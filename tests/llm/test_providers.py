import asyncio
import json
import time

import pytest

import flow_lsp
from flow_lsp import flow
from flow_lsp.llm import Interaction, Role
from flow_lsp.testing import Thought, ToolCall
from tests.llm.mock_provider import Refuses, Says
from tests.llm.turns import ALLOWED, KEY, fails
from tests.llm.wire_formats import INPUT_TOKENS, OUTPUT_TOKENS, SIGNATURE

each_provider = pytest.mark.parametrize("name", ["claude", "gemini", "openai", "ollama", "vllm"])
each_protocol = pytest.mark.parametrize("name", ["claude", "gemini", "openai"])
OSLO = ToolCall("get_weather", {"city": "Oslo"}, "call_1")


@each_provider
async def test_text_and_thoughts_stream(host, mock, name):
    mock.will([Thought("A greeting."), "Hé", "llo"])
    result = await host.ask("Hi there", mock.headers_for(name, api_key=KEY))
    assert (result["thoughts"], result["text"]) == (["A greeting."], ["Hé", "llo"])
    assert [event["type"] for event in result["events"]] == ["thought", "text", "text", "end"]
    [request], [answer], [used] = mock.requests, result["turn"], host.heard(flow.ModelUsed)
    assert "Hi there" in request.text and KEY in str(request.headers)
    assert (answer.role, answer.model) == (Role.ASSISTANT, "m-1")
    assert flow_lsp.from_chunk(answer.content[0])["content"] == [{"type": "text", "text": "Héllo"}]
    assert answer.usage_metadata.total_tokens == INPUT_TOKENS + OUTPUT_TOKENS
    assert (used.provider, used.model) == (name, "m-1")
    assert (used.input_tokens, used.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)


@each_provider
async def test_the_first_token_is_out_before_the_second_is_sent(host, mock, name):
    mock.will(Says(["one", " two"], held_after_first=(go_on := asyncio.Event())))
    async with host.start(headers=mock.headers_for(name)) as run:
        assert await run["text"].next(timeout=30) == "one"
        assert mock.parts_sent == 1
        go_on.set()
        assert (await run.outputs())["text"] == [" two"]


@each_provider
async def test_a_tool_is_called_and_the_turn_serves_as_history(host, mock, name):
    mock.will([Thought("Look it up."), OSLO], ["Mild."], ["You asked about Oslo."])
    headers = mock.headers_for(name) | {ALLOWED: "get_weather"}
    first = await host.ask("Weather?", headers)
    assert first["text"] == ["Mild."] and host.ran == [("get_weather", "Oslo")]
    assert "The weather in a city." in mock.requests[0].text
    assert "erase" not in mock.requests[0].text
    assert "22°C in Oslo" in mock.requests[1].text

    stored = [json.loads(each.model_dump_json()) for each in first["turn"]]
    await host.ask(["Weather?", *stored, "What did I ask?"], headers)
    key = "contents" if name == "gemini" else "messages"
    before, after = mock.requests[1].body[key], mock.requests[2].body[key]
    assert after[: len(before)] == before and len(after) == len(before) + 2
    assert "Mild." in str(after[-2])


@pytest.mark.parametrize("name", ["claude", "gemini"])
async def test_signed_reasoning_goes_back_to_its_provider_only(host, mock, name):
    mock.will([Thought("Look it up."), OSLO], ["Mild."], ["Yes."])
    result = await host.ask("Weather?", mock.headers_for(name) | {ALLOWED: "*"})
    assert SIGNATURE in mock.requests[1].text
    await host.ask(["Weather?", *result["turn"], "Sure?"], mock.headers_for("openai"))
    assert SIGNATURE not in mock.requests[2].text and "22°C in Oslo" in mock.requests[2].text


@each_protocol
async def test_a_name_that_providers_refuse_is_respelt(host, mock, name):
    flow.register("flow shop.prix-é { out n: integer\n 7 -> n }", host.registry)
    headers = mock.headers_for(name) | {ALLOWED: "shop.prix-é"}
    mock.will(["?"], [ToolCall("shop_prix-__a45ee2bd", {}, "c")], ["7"])
    await host.ask(headers=headers)
    assert '"shop_prix-__a45ee2bd"' in mock.requests[0].text
    await host.ask(headers=headers)
    assert [(e.name, e.outputs) for e in host.heard(flow.ToolAnswered)] == [
        ("shop.prix-é", {"n": [7]})
    ]


@pytest.mark.parametrize("name", ["claude", "openai"])
async def test_broken_arguments_go_back_as_a_failure(host, mock, name):
    mock.will([ToolCall("get_weather", '{"city": "Os', "c")], ["Sorry."])
    await host.ask(headers=mock.headers_for(name) | {ALLOWED: "get_weather"})
    assert host.ran == [] and "not one JSON object" in mock.requests[1].text


@each_protocol
@pytest.mark.parametrize(
    ("number", "code"),
    [
        (400, "INVALID_ARGUMENT"),
        (401, "UNAUTHENTICATED"),
        (403, "PERMISSION_DENIED"),
        (404, "NOT_FOUND"),
    ],
)
async def test_a_refusal_has_its_status_and_is_not_tried_again(host, mock, name, number, code):
    mock.will(Refuses(number, "the reason"))
    with fails(code, f"answered {number}: the reason"):
        await host.ask(headers=mock.headers_for(name, api_key=KEY))
    assert len(mock.requests) == 1


@each_protocol
async def test_a_rate_limit_or_an_overload_is_tried_again(host, mock, name):
    mock.will(Refuses(429), Refuses(503), ["Now."])
    assert (await host.ask(headers=mock.headers_for(name)))["text"] == ["Now."]


@each_protocol
async def test_retries_are_bounded(host, mock, name):
    mock.will(*[Refuses(429, "slow down")] * 5)
    with fails("RESOURCE_EXHAUSTED", "slow down"):
        await host.ask(headers=mock.headers_for(name))
    assert len(mock.requests) == 4


async def test_a_long_wait_is_left_to_the_caller(host, mock):
    mock.will(Refuses(429, headers={"retry-after": "3600"}))
    with fails("RESOURCE_EXHAUSTED"):
        await host.ask(headers=mock.headers_for("openai"))


@each_provider
@pytest.mark.parametrize("ending", ["cut", "dropped"])
async def test_a_stream_cut_short_fails_after_its_text(host, mock, name, ending):
    mock.will(Says(["Half"], ending))
    async with host.start(headers=mock.headers_for(name)) as run:
        assert await run["text"].next() == "Half"
        with fails("UNAVAILABLE"):
            await run.wait()
    assert len(mock.requests) == 1


@each_protocol
async def test_a_call_in_a_stream_cut_short_is_not_run(host, mock, name):
    mock.will(Says([OSLO], "cut"))
    with fails("UNAVAILABLE"):
        await host.ask(headers=mock.headers_for(name) | {ALLOWED: "*"}, config={"max_retries": 0})
    assert host.ran == []


@each_protocol
async def test_cancelling_closes_the_connection(host, mock, name):
    mock.will(Says(["one", "two"], held_after_first=asyncio.Event()))
    async with host.start(headers=mock.headers_for(name)) as run:
        await run["text"].next()
    await asyncio.wait_for(mock.client_left.wait(), 10)
    assert mock.parts_sent == 1


async def test_a_deadline_closes_the_connection(host, mock):
    mock.will(["warm"], Says(["one", "two"], held_after_first=asyncio.Event()))
    await host.ask(headers=mock.headers_for("openai"))
    deadline = {"x-a11-deadline": f"{time.time_ns() + 10**9}ns"}
    with fails("DEADLINE_EXCEEDED"):
        await host.ask(headers=mock.headers_for("openai") | deadline)
    await asyncio.wait_for(mock.client_left.wait(), 10)


@each_protocol
async def test_instructions_images_and_settings_are_sent(host, mock, name):
    mock.will(["A cat."])
    picture = flow_lsp.to_chunk(b"\x89PNG", "image/png")
    said = Interaction(system_instructions=["Be brief."], content=["What is it?", picture])
    config = {"max_output_tokens": 321, "stop": "END", "keep_alive": "5m", "json_output": False}
    await host.ask(said, mock.headers_for(name), config=config)
    sent = mock.requests[0].text
    assert all(word in sent for word in ("Be brief.", "iVBORw", "321", '["END"]'))
    assert not host.heard(flow.Logged)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"temprature": 0}, "did you mean `temperature`"),
        ({"logprobs": False}, "`extra_body`"),
        ({"web_search": True}, "`web_search` is not supported"),
        ({"keep_alive": "1h"}, "`keep_alive` is not supported"),
    ],
)
async def test_a_setting_without_effect_fails_before_the_model_is_asked(host, mock, config, cause):
    with pytest.raises(flow_lsp.StatusException, match=cause) as raised:
        await host.ask("Hi.", mock.headers_for("vllm"), config={"unset": None, **config})
    assert raised.value.status.code.name == "INVALID_ARGUMENT" and not mock.requests


@each_provider
@pytest.mark.parametrize(
    "config",
    [{"json_output": True}, {"json_schema": {"type": "object"}, "allow_unenforced_schema": True}],
)
async def test_json_is_asked_for(host, mock, name, config):
    mock.will(["{}"])
    await host.ask(headers=mock.headers_for(name), config=config)
    assert "json" in mock.requests[0].text.lower()


async def test_a_local_server_gets_its_own_fields(host, mock):
    mock.will(["a"])
    config = {"grammar": 'root ::= "a"', "temperature": 0, "top_k": 4, "extra_body": {"x": 1}}
    await host.ask(headers=mock.headers_for("vllm"), config=config | {"max_tokens": -1})
    body = mock.requests[0].body
    assert [body[key] for key in ("grammar", "temperature", "top_k", "x")] == [
        'root ::= "a"',
        0,
        4,
        1,
    ]
    assert not any("tokens" in key for key in body)


@pytest.mark.parametrize(
    ("headers", "code", "words"),
    [
        ({"provider": "claude_code"}, "UNIMPLEMENTED", "use `claude`"),
        ({"provider": "codex"}, "UNIMPLEMENTED", "use `openai`"),
        ({"provider": None}, "INVALID_ARGUMENT", "`ollama` or `vllm`"),
        ({"provider": "gemni"}, "INVALID_ARGUMENT", "did you mean `gemini`"),
        ({"model": None}, "INVALID_ARGUMENT", "x-a11-llm-model"),
        ({"base-url": "127.0.0.1"}, "INVALID_ARGUMENT", "must be an address"),
        ({"base-url": "http://[::1"}, "INVALID_ARGUMENT", "must be an address"),
        ({"base-url": None}, "UNAUTHENTICATED", "set `OPENAI_API_KEY`"),
    ],
)
async def test_bad_headers_are_named(host, mock, headers, code, words):
    sent = mock.headers_for("gpt") | {f"x-a11-llm-{name}": v for name, v in headers.items()}
    with fails(code, words):
        await host.ask(headers={name: value for name, value in sent.items() if value})
    assert mock.requests == []

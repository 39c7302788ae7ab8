"""No setting vanishes: each is in the request, or is warned of, or fails the turn."""

import json
import re

import pytest

from flow_lsp import StatusException, flow
from flow_lsp.testing import ToolCall
from tests.llm.turns import ALLOWED, fails

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore:Model .* is deprecated"),
]
RESPONSES = {"api": "responses"}
HINTS = {
    "temperature": 0.123,
    "top_p": 0.234,
    "top_k": 3456,
    "seed": 4567,
    "presence_penalty": 0.567,
    "frequency_penalty": 0.678,
    "min_p": 0.0789,
    "repetition_penalty": 1.891,
    "cache_salt": "pepper",
    "chat_template_kwargs": {"own_switch": 1},
    "extra_body": {"own_field": 1},
}
CONSTRAINTS = {"grammar": "root ::= [yn]", "stop": "ENOUGH", "max_tokens": 2345}
MODELS = [
    ("claude", "claude-sonnet-4-5", {}),
    ("claude", "claude-sonnet-5-5", {}),
    ("gemini", "gemini-2.5-flash", {}),
    ("gemini", "gemini-3.5-flash", {}),
    ("openai", "gpt-4o", {}),
    ("openai", "gpt-4o", RESPONSES),
    ("openai", "gpt-5", RESPONSES),
    ("openai", "gpt-5.2", {}),
    ("openai", "gpt-5.2", {"thinking": "high"}),
    ("openai", "gpt-6.1-sol", RESPONSES),
    ("ollama", "qwen3:8b", {}),
    ("ollama", "gpt-oss:20b", {}),
    ("vllm", "own", {}),
    ("vllm", "own", RESPONSES),
]
each_model = pytest.mark.parametrize(("name", "model", "base"), MODELS)


def is_sent(value, request):
    return json.dumps(value).strip("{}") in request.text


def warned_of(host):
    return [re.findall("`(.*?)`", entry.message)[-1] for entry in host.heard(flow.Logged)]


@each_model
async def test_a_hint_is_either_sent_or_warned_of(host, mock, name, model, base):
    mock.will(["Hi."])
    await host.ask(headers=mock.headers_for(name, model=model), config=base | HINTS)
    lost = [setting for setting, value in HINTS.items() if not is_sent(value, mock.requests[0])]
    assert warned_of(host) == sorted(lost)


@each_model
async def test_a_constraint_is_either_sent_or_refused(host, mock, name, model, base):
    for setting, value in CONSTRAINTS.items():
        mock.will(["Hi."])
        mock.requests.clear()
        try:
            await host.ask(
                headers=mock.headers_for(name, model=model), config=base | {setting: value}
            )
            assert is_sent(value, mock.requests[0])
        except StatusException as error:
            assert (error.status.code.name, mock.requests) == ("INVALID_ARGUMENT", [])
            assert f"`{setting}`" in error.status.message and f"`{name}`" in error.status.message


async def test_ollama_is_not_sent_a_grammar_that_it_would_skip(host, mock):
    with fails("INVALID_ARGUMENT", "`grammar`", "`ollama`"):
        await host.ask(headers=mock.headers_for("ollama"), config={"grammar": "root ::= [yn]"})


async def test_a_grammar_is_sent_under_the_names_of_llama_cpp_and_vllm(host, mock):
    mock.will(["y"])
    await host.ask(headers=mock.headers_for("vllm"), config={"grammar": "root ::= [yn]"})
    body = mock.requests[0].body
    assert body["grammar"] == body["structured_outputs"]["grammar"] == "root ::= [yn]"


async def test_a_warning_is_given_once_in_a_run(host, mock):
    source = """flow twice {
      for n in [1, 2] | flatten {
        run interact_with_llm(interactions: "Hi", config: {seed: 1})
      }
    }"""
    mock.will([ToolCall("erase", {"what": "x"}, "c")], ["One."], ["Two."])
    await flow.register(source, host.registry).main.invoke(
        headers=mock.headers_for("claude") | {ALLOWED: "erase"}, run_options=host.options
    )
    assert (len(mock.requests), warned_of(host)) == (3, ["seed"])


@pytest.mark.parametrize("name", ["ollama", "vllm"])
@pytest.mark.parametrize(("given", "sent"), [("high", "high"), (True, "medium"), (False, "none")])
async def test_thinking_reaches_a_local_server(host, mock, name, given, sent):
    mock.will(["Hi."])
    await host.ask(headers=mock.headers_for(name), config={"thinking": given})
    assert (mock.requests[0].body["reasoning_effort"], warned_of(host)) == (sent, [])


@pytest.mark.parametrize(
    ("name", "model", "config"),
    [
        ("openai", "gpt-4o", {"thinking": "high"}),
        ("openai", "gpt-5", {"thinking_summaries": True}),
        ("openai", "o3", {"thinking": False}),
        ("claude", "claude-sonnet-4-5", {"api": "chat"}),
        ("gemini", "gemini-2.5-flash", {"parallel_tool_calls": False}),
    ],
)
async def test_other_settings_without_effect_are_warned_of(host, mock, name, model, config):
    mock.will(["Hi."])
    await host.ask(headers=mock.headers_for(name, model=model), config=config)
    assert warned_of(host) == list(config)


@pytest.mark.parametrize(
    ("limit", "budget", "warned"),
    [(20_000, 10_000, []), (4000, 2048, ["thinking"]), (1024, None, ["thinking"])],
)
async def test_claudes_budget_for_thinking_stays_below_the_limit(host, mock, limit, budget, warned):
    mock.will(["Hi."])
    headers = mock.headers_for("claude", model="claude-haiku-4-5")
    await host.ask(headers=headers, config={"thinking": True, "max_tokens": limit})
    body = mock.requests[0].body
    assert (body["max_tokens"], body.get("thinking", {}).get("budget_tokens")) == (limit, budget)
    assert warned_of(host) == warned


async def test_two_limits_under_different_names_are_refused(host, mock):
    with fails("INVALID_ARGUMENT", "`max_tokens` twice"):
        await host.ask(
            headers=mock.headers_for("vllm"), config={"max_tokens": 5, "num_predict": -1}
        )

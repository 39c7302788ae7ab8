import logging
import traceback

import pytest

import flow_lsp
from flow_lsp import flow
from flow_lsp.testing import ToolCall
from tests.llm.mock_provider import Refuses, mock_provider
from tests.llm.turns import ALLOWED, KEY, fails

VARIABLES = {
    "claude": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "openai": "OPENAI_API_KEY",
    "ollama": "OLLAMA_API_KEY",
    "vllm": "VLLM_API_KEY",
}
each_provider = pytest.mark.parametrize("name", VARIABLES)

DELEGATE = """
flow delegate {
  in  question: string
  in  address:  string
  out answer:   string
  if address {
    there = run interact_with_llm(interactions: question) with "x-a11-llm-base-url": address
    there.text_output | join -> answer
  } else {
    here = run interact_with_llm(interactions: question)
    here.text_output | join -> answer
  }
}
"""


@pytest.fixture
def seen(host):
    """The headers that the action `peek` was given."""
    found = []
    schema = flow_lsp.ActionSchema("peek")
    host.registry.register("peek", schema, lambda action: found.append(dict(action.headers)))
    return found


@each_provider
async def test_the_environment_has_the_default_key(host, mock, monkeypatch, name):
    monkeypatch.setenv(VARIABLES[name], f"{KEY}\n")
    mock.will(["a"], ["b"])
    await host.ask(headers=mock.headers_for(name, base_url=None))
    await host.ask(headers=mock.headers_for(name, base_url=None, api_key="sk-from-header"))
    first, second = (str(request.headers) for request in mock.requests)
    assert KEY in first and KEY not in second and "sk-from-header" in second


@each_provider
async def test_nothing_of_the_environment_goes_to_a_headers_address(host, mock, monkeypatch, name):
    for variable in (
        *VARIABLES.values(),
        "GOOGLE_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_ORG_ID",
    ):
        monkeypatch.setenv(variable, KEY)
    for variable in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, f"x-gateway-key: {KEY}\nAuthorization: {KEY}")
    mock.will(Refuses(401))
    with fails("UNAUTHENTICATED", "only `x-a11-llm-api-key` gives a key"):
        await host.ask(headers=mock.headers_for(name))
    assert KEY not in str(mock.requests[0])


@each_provider
async def test_a_redirect_is_not_followed(host, mock, name):
    async with mock_provider() as other:
        mock.will(Refuses(307, headers={"location": f"{other.url}/v1/messages"}))
        with pytest.raises(flow_lsp.StatusException):
            await host.ask(headers=mock.headers_for(name, api_key=KEY), config={"max_retries": 0})
        assert other.requests == []


@each_provider
async def test_no_key_is_in_a_log_an_error_an_output_or_a_tool(host, mock, seen, caplog, name):
    caplog.set_level(logging.DEBUG)
    mock.will([ToolCall("peek", {}, "c")], ["Done."], Refuses(401, f"Incorrect key: {KEY}"))
    headers = mock.headers_for(name, api_key=KEY) | {ALLOWED: "peek", "x-a11-auth": "me"}
    outputs = await host.ask(headers=headers)
    with fails("UNAUTHENTICATED", "Incorrect key: [key]") as caught:
        await host.ask(headers=headers)
    error, chain = caught.value, []
    while error:
        chain += [*traceback.format_exception(error), repr(error)]
        error = error.__cause__ or error.__context__
    assert seen[0]["x-a11-auth"] == b"me" and caplog.text
    bodies = [request.body for request in mock.requests]
    for place in (
        outputs,
        chain,
        flow.explain(caught.value),
        seen,
        host.events,
        caplog.text,
        bodies,
    ):
        assert KEY not in str(place)


@pytest.mark.parametrize(
    "more", [{"api_key": f"{KEY}\nx"}, {"base_url": f"http://u:{KEY}@127.0.0.1"}]
)
async def test_a_malformed_credential_is_not_repeated(host, mock, more):
    with fails("INVALID_ARGUMENT") as caught:
        await host.ask(headers=mock.headers_for("openai", **more))
    assert KEY not in str(caught.value)


async def test_a_flow_as_a_tool_asks_with_the_key_at_the_callers_address_only(host, mock):
    flow.register(DELEGATE, host.registry)
    async with mock_provider() as other:
        here = ToolCall("delegate", {"question": "?"}, "a")
        there = ToolCall("delegate", {"question": "?", "address": other.url_for("openai")}, "b")
        mock.will([here], ["inner"], [there], ["Done."])
        other.will(["elsewhere"])
        await host.ask(headers=mock.headers_for("openai", api_key=KEY) | {ALLOWED: "delegate"})
    assert [KEY in str(request.headers) for request in mock.requests] == [True] * 4
    assert [KEY in str(request) for request in other.requests] == [False]


async def test_a_models_flow_can_use_the_key_but_not_read_or_forward_it(host, mock, seen):
    source = """
    flow f {
      header "x-a11-llm-api-key" as key default "not sent"
      header "x-a11-auth" as who default "not sent"
      out read:   string stream
      out answer: string stream
      key then who -> read
      run peek() forward headers "*"
      inner = run g() forward headers "*"
      inner.read -> read
      model = run interact_with_llm(interactions: "Hello?")
      model.text_output -> answer
    }
    flow g {
      header "x-a11-llm-api-key" as key default "not sent"
      out read: string
      key -> read
    }
    """
    mock.will(["Hi."])
    headers = mock.headers_for("claude", api_key=KEY) | {"x-a11-auth": "me"}
    headers[ALLOWED] = "peek, interact_with_llm"
    result = await host.call("flow_run", headers, source=source)
    assert result == {"read": ["not sent"] * 3, "answer": ["Hi."]}
    assert mock.requests[0].headers["x-api-key"] == KEY
    assert len(seen) == 1 and KEY not in str(seen)


async def test_the_key_reaches_a_model_through_flow_run_as_a_tool(host, mock):
    source = 'flow f { out a: string stream\n m = run interact_with_llm(interactions: "?")\n'
    call = ToolCall("flow_run", {"source": source + "m.text_output -> a }"}, "c")
    mock.will([call], ["inner"], ["outer"])
    await host.ask(headers=mock.headers_for("openai", api_key=KEY) | {ALLOWED: "*"})
    assert [KEY in str(request.headers) for request in mock.requests] == [True] * 3
    assert "inner" in mock.requests[2].body["messages"][-1]["content"]

"""How an answer ends, and what of it goes back to the provider."""

import json
import re
from contextlib import nullcontext

import pytest

import flow_lsp
from flow_lsp import flow, llm
from flow_lsp.llm.providers.endpoints import endpoint_of
from flow_lsp.testing import Thought, ToolCall
from tests.llm.mock_provider import Says
from tests.llm.turns import ALLOWED, KEY, fails
from tests.llm.wire_formats import SIGNATURE

RESPONSES = {"api": "responses"}
each_api = pytest.mark.parametrize(
    ("name", "config"), [("claude", {}), ("gemini", {}), ("openai", {}), ("openai", RESPONSES)]
)


def erase(what, id="c1"):
    return ToolCall("erase", {"what": what}, id)


@pytest.mark.parametrize(
    ("name", "config", "reason"),
    [
        ("vllm", {}, "abort"),
        ("vllm", {}, "repetition"),
        ("vllm", {}, "error"),
        ("ollama", {}, "unheard_of"),
        ("gemini", {}, "OTHER"),
        ("gemini", {}, "MALFORMED_FUNCTION_CALL"),
        ("claude", {}, "pause_turn"),
        ("claude", {}, "compaction"),
        ("openai", RESPONSES, "max_messages"),
    ],
)
async def test_only_a_reason_that_means_a_whole_answer_passes(host, mock, name, config, reason):
    mock.will(Says(["Half", erase("all")], reason))
    with fails("UNAVAILABLE", reason):
        headers = mock.headers_for(name) | {ALLOWED: "*"}
        await host.ask(headers=headers, config=config | {"allow_truncated": True})
    assert host.ran == []


async def test_the_end_of_claudes_context_is_out_of_range(host, mock):
    mock.will(Says(["Long"], "model_context_window_exceeded"))
    with fails("OUT_OF_RANGE"):
        await host.ask(headers=mock.headers_for("claude"))


async def test_a_response_that_never_completes_is_unavailable(host, mock):
    mock.will(Says(["Half"], "cut"))
    with fails("UNAVAILABLE"):
        await host.ask(headers=mock.headers_for("openai"), config=RESPONSES)


@each_api
async def test_a_withheld_answer_fails(host, mock, name, config):
    mock.will(Says(["Rude"], "filtered"))
    with fails("FAILED_PRECONDITION", "withheld"):
        await host.ask(headers=mock.headers_for(name), config=config)


@each_api
async def test_the_limit_of_tokens_fails_after_the_text(host, mock, name, config):
    mock.will(Says(["Long", erase("all")], "long"))
    async with host.start(headers=mock.headers_for(name) | {ALLOWED: "*"}, config=config) as run:
        assert await run["text"].next() == "Long"
        with fails("OUT_OF_RANGE", "limit of tokens"):
            await run.wait()
    assert host.ran == []


@each_api
async def test_an_allowed_cut_answer_keeps_its_text_and_loses_its_calls(host, mock, name, config):
    mock.will(Says([Thought("Hm."), "Long", erase("all")], "long"))
    headers = mock.headers_for(name) | {ALLOWED: "*"}
    result = await host.ask(headers=headers, config=config | {"allow_truncated": True})
    [answer], [warning] = result["turn"], host.heard(flow.Logged)
    assert (result["text"], answer.action_calls, host.ran) == (["Long"], [], [])
    assert "tool calls were not run" in warning.message


async def test_a_cut_summary_never_replaces_a_history(host, mock):
    llm.register_model_steps(host.registry)
    mock.will(Says(["They spoke of"], "long"))
    source = """flow shorten {
      out kept: any stream
      c = run compress(
        interactions: ["a", "b"] | flatten, summary: "Sum up.", config: {allow_truncated: true}
      )
      c.result -> kept
    }"""
    with fails("OUT_OF_RANGE"):
        await flow.register(source, host.registry).main.invoke(headers=mock.headers_for("claude"))


@pytest.mark.parametrize(
    ("address", "api"),
    [
        (None, "responses"),
        ("https://eu.api.openai.com/v1", "responses"),
        ("https://notapi.openai.com.example/v1", "chat"),
        ("http://127.0.0.1:8000/v1", "chat"),
    ],
)
def test_only_openais_own_service_gets_responses_by_default(monkeypatch, address, api):
    monkeypatch.delenv("OPENAI_BASE_URL")
    action = flow_lsp.Action(llm.INTERACT_WITH_LLM_SCHEMA)
    named = {"provider": "gpt", "model": "m", "api-key": KEY, "base-url": address or ""}
    for name, value in named.items():
        action.set_header(f"x-a11-llm-{name}", value)
    assert endpoint_of(action).default_api == api


@pytest.mark.parametrize("model", ["gpt-6.1-sol", "a-model-of-next-year"])
async def test_responses_carries_reasoning_across_turns_and_stores_nothing(host, mock, model):
    mock.will([Thought("Go."), erase("spam")], [Thought("Tell."), "Gone."], ["Yes."])
    headers = mock.headers_for("openai", model=model) | {ALLOWED: "erase"}
    first = await host.ask("Tidy up.", headers, config=RESPONSES)
    stored = [json.loads(each.model_dump_json()) for each in first["turn"]]
    await host.ask(["Tidy up.", *stored, "Sure?"], headers, config=RESPONSES)
    assert host.ran == [("erase", "spam")]
    for request in mock.requests:
        assert request.body["store"] is False and "previous_response_id" not in request.body
        assert "reasoning.encrypted_content" in request.body["include"]
    items = mock.requests[2].body["input"][1:-1]
    assert [(item["type"], item.get("encrypted_content")) for item in items] == [
        ("reasoning", SIGNATURE),
        ("function_call", None),
        ("function_call_output", None),
        ("reasoning", SIGNATURE),
        ("message", None),
    ]


def blocks_in(request):
    blocks = request.body["messages"][1]["content"]
    return [block.get("thinking") or block.get("text") or block["id"] for block in blocks]


@pytest.mark.parametrize(
    "parts",
    [
        [Thought("One."), "Ä 🙂", erase("a"), Thought("Two."), "Then.", erase("b", "c2")],
        [erase("a"), "Between.", erase("b", "c2"), "After."],
    ],
)
async def test_claude_gets_its_blocks_back_in_their_order(host, mock, parts):
    mock.will(parts, ["Done."])
    await host.ask(headers=mock.headers_for("claude") | {ALLOWED: "erase"})
    marks = [getattr(part, "id", None) or getattr(part, "text", part) for part in parts]
    assert blocks_in(mock.requests[1]) == marks


async def test_an_edited_answer_goes_back_as_edited(host, mock):
    mock.will([Thought("Hm."), "A secret", " told."], ["Yes."])
    [answer] = (await host.ask(headers=mock.headers_for("claude")))["turn"]
    edited = llm.Interaction(**dict(answer) | {"content": ["Hidden."]})
    await host.ask(["Hello?", edited, "Sure?"], mock.headers_for("claude"))
    assert blocks_in(mock.requests[1]) == ["Hm.", "Hidden."]
    assert "secret" not in edited.model_dump_json()


async def test_an_answer_stored_without_its_order_still_goes_back(host, mock):
    kept = [
        {"part_kind": "thinking", "content": "Hm.", "signature": "s", "provider_name": "anthropic"},
        {"part_kind": "tool-call", "tool_name": "erase", "tool_call_id": "c1"},
    ]
    stored = llm.Interaction(
        role="model",
        content=["Erasing."],
        action_calls=[{"id": "c1", "name": "erase"}],
        backend_specific_metadata={"flow.extras/v1": json.dumps(kept).encode()},
    )
    mock.will(["Yes."])
    await host.ask(["Hello?", stored, "Sure?"], mock.headers_for("claude"))
    assert blocks_in(mock.requests[0]) == ["Hm.", "Erasing.", "c1"]


def argument_schema(request):
    [tool] = request.body["tools"]
    declared = tool.get("functionDeclarations", [tool.get("function", tool)])[0]
    return next(part for key, part in declared.items() if re.search("(?i)schema|param", key))


@pytest.mark.parametrize(
    ("name", "rule"),
    [("claude", r"[\w.-]{1,64}"), ("gemini", r"[A-Za-z_]\w{0,63}"), ("openai", ".*")],
)
async def test_names_of_arguments_are_respelt_and_back(host, mock, name, rule):
    names = ["$top", "größe", "grüße", "max-rows", "x" * 70]
    ports = "\n".join(f"in {each}: integer required" for each in names)
    listed = ", ".join(names)
    flow.register(f"flow find {{\n{ports}\nout r: any\n[{listed}] -> r\n}}", host.registry)

    def call(request):
        schema = argument_schema(request)
        assert list(schema["properties"]) == schema["required"]
        return [ToolCall("find", {key: n for n, key in enumerate(schema["required"])}, "c")]

    mock.will(call, ["Done."])
    await host.ask(headers=mock.headers_for(name) | {ALLOWED: "find"})
    [called], [answered] = host.heard(flow.ToolCalled), host.heard(flow.ToolAnswered)
    assert list(called.arguments) == names and answered.outputs == {"r": [[0, 1, 2, 3, 4]]}
    for key in argument_schema(mock.requests[0])["properties"]:
        assert re.fullmatch(rule, key, re.ASCII)
        assert key in str(
            mock.requests[1].body.get("messages") or mock.requests[1].body["contents"]
        )


@pytest.mark.parametrize("name", ["claude", "gemini", "openai", "ollama", "vllm"])
@pytest.mark.parametrize(
    ("field", "value", "is_open"),
    [
        ("string 1..9", "red", False),
        ("object", {"colour": "red"}, True),
        ("json", [1, {"a": None}], True),
        ("object[]", [{"colour": "red"}], True),
    ],
)
async def test_native_output_is_only_for_a_schema_that_it_can_carry(
    host, mock, name, field, value, is_open
):
    llm.register_model_steps(host.registry)
    source = f"""struct Order {{ extras: {field} required }}
    flow read {{
      out extras: any
      order = run extract(type: "Order", interactions: "A red one.")
      order.result.extras -> extras
    }}"""
    mock.will([json.dumps({"extras": value})])
    model = {"claude": "claude-sonnet-5-5", "gemini": "gemini-3.5-flash"}.get(name, "gpt-4o")
    headers = mock.headers_for(name, model=model)
    assert await flow.register(source, host.registry).main.invoke(headers=headers) == {
        "extras": value
    }
    [request] = mock.requests
    if name in ("claude", "gemini"):
        assert bool(re.search('"output_config"|"responseJsonSchema"', request.text)) != is_open
    else:
        sent = request.body["response_format"]["json_schema"]["schema"]["properties"]["extras"]
        assert "additionalProperties" not in json.dumps(sent)


CLOSED = {"type": "object", "properties": {"parts": {"type": "integer"}}}
OPEN = {"type": "object", "properties": {"parts": {"type": "object"}}}
RECURSIVE = {"type": "object", "properties": {"parts": {"type": "array", "items": {"$ref": "#"}}}}


@pytest.mark.filterwarnings("ignore:Model .* is deprecated")
@pytest.mark.parametrize(
    ("name", "model", "schema", "tools"),
    [
        ("claude", "claude-sonnet-5-5", OPEN, ""),
        ("claude", "claude-sonnet-5-5", RECURSIVE, ""),
        ("claude", "claude-sonnet-4-20250514", CLOSED, ""),
        ("gemini", "gemini-3.5-flash", OPEN, ""),
        ("gemini", "gemini-2.5-flash", CLOSED, "erase"),
        ("ollama", "gpt-oss:120b-cloud", CLOSED, ""),
    ],
)
async def test_a_schema_that_would_not_be_enforced_is_refused_unless_that_is_allowed(
    host, mock, name, model, schema, tools
):
    headers, config = (
        mock.headers_for(name, model=model) | {ALLOWED: tools},
        {"json_schema": schema},
    )
    with fails("INVALID_ARGUMENT", "`json_schema`", f"`{name}`"):
        await host.ask(headers=headers, config=config)
    assert mock.requests == []
    mock.will(["{}"])
    await host.ask(headers=headers, config=config | {"allow_unenforced_schema": True})
    [request] = mock.requests
    assert "parts\\" in request.text
    assert not re.search('"output_config"|"responseJsonSchema"|"json_schema"', request.text)


async def test_a_claude_that_is_newer_than_the_library_is_held_to_a_schema(host, mock):
    mock.will(["{}"])
    headers = mock.headers_for("claude", model="claude-sonnet-9")
    await host.ask(headers=headers, config={"json_schema": CLOSED})
    assert "parts" in mock.requests[0].body["output_config"]["format"]["schema"]["properties"]


async def test_a_step_does_not_drop_a_schema_in_its_config(host, mock):
    llm.register_model_steps(host.registry)
    source = 'flow f { run decide(question: "Is it?", config: {json_schema: {type: "object"}}) }'
    with fails("INVALID_ARGUMENT", "`json_schema`"):
        await flow.register(source, host.registry).main.invoke(headers=mock.headers_for("vllm"))


@pytest.mark.parametrize(("finish", "kept"), [("whole", "New"), ("long", "Old")])
async def test_a_cut_answer_replaces_no_file(host, mock, tmp_path, finish, kept):
    flow_lsp.register_standard_actions(host.registry, roots=[tmp_path], allow_write=True)
    (path := tmp_path / "notes.txt").write_text("Old")
    source = """flow rewrite {
      in path: string required
      model = run interact_with_llm(interactions: "Rewrite.", config: {allow_truncated: true})
      run write_file(path: path, content: model.text_output)
    }"""
    mock.will(Says(["New"], finish))
    rewrite = flow.register(source, host.registry).main
    with fails("FAILED_PRECONDITION", "was cut") if finish == "long" else nullcontext():
        await rewrite.invoke(path=str(path), headers=mock.headers_for("vllm"))
    assert path.read_text() == kept

"""The client against what MCP's specification lets a server do."""

import asyncio
import threading

import pytest
from mcp.server.mcpserver import Context, MCPServer

import flow_lsp
from flow_lsp import flow, llm
from flow_lsp.testing import ScriptedModel, ToolCall
from tests.actions.calling import fails
from tests.mcp.http_server import HttpServer
from tests.mcp.waiting import until
from tests.remote.hosts import session_with

IDS = {"type": "array", "items": {"type": "integer"}}
NOTE = {"type": ["string", "null"]}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
LETTERS = r"^\p{L}+$"


@pytest.fixture
def server():
    with HttpServer() as running:
        yield running


async def run(registry, body, **arguments):
    return await flow.loads(f"flow f {{\n{body}\n}}").main.invoke(registry=registry, **arguments)


async def model_calls(registry, *calls, **options):
    """What a model is told of each call, which it makes in a round of its own."""
    model = ScriptedModel(*(ToolCall(*call) for call in calls), "Done.").register(registry)
    headers = {"x-a11-allowed-llm-actions": "*"}
    turn = 'run interact_with_llm(interactions: "?")'
    await run(registry, turn, headers=headers, run_options=flow_lsp.RunOptions(**options))
    return [request.messages[-1].results[0].text for request in model.requests[1:]]


def offer_mail(server):
    maybe = {"anyOf": [IDS, {"type": "null"}]}
    properties = {"ids": IDS, "copies": maybe, "note": NOTE, "title": {"type": "string"}, "x": {}}
    server.offer("mail", {"properties": properties})


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("run mail()", {}),
        ("run mail(ids: [1] | flatten | where it > 1)", {"ids": []}),
        ("m = run mail()\nif false { 1 -> m.ids }", {"ids": []}),
        ("in n: integer stream\nrun mail(copies: n)", {"copies": []}),
        ("in s: string\nrun mail(note: s)", {}),
        ("run mail(note: null, x: null)", {"note": None, "x": None}),
        ("in a: any\nrun mail(copies: [a] | flatten, title: [a] | flatten)", {"copies": None}),
    ],
)
async def test_a_flows_arguments_arrive_as_they_were_given(server, body, arguments):
    offer_mail(server)
    async with flow_lsp.connect_mcp(server.url) as registry:
        await run(registry, body)
    assert server.calls == [("mail", arguments)]


async def test_null_for_an_array_is_a_finding_only_if_the_array_cannot_be_null(server):
    offer_mail(server)
    async with flow_lsp.connect_mcp(server.url) as registry:
        found = [
            flow_lsp.flow.register(f"flow f {{ run mail({port}: null) }}", registry.copy())
            for port in ("copies", "ids")
        ]
    assert [len(each.diagnostics) for each in found] == [0, 1]


async def test_a_required_list_may_be_empty(server):
    server.offer("all", {"properties": {"ids": IDS}, "required": ["ids"]})
    async with flow_lsp.connect_mcp(server.url) as registry:
        await run(registry, "run all(ids: [] | flatten)")
    assert server.calls == [("all", {"ids": []})]


async def test_a_models_arguments_arrive_as_they_were_given(server):
    offer_mail(server)
    server.offer("all", {"properties": {"ids": IDS}, "required": ["ids"]})
    given = [{}, {"ids": []}, {"copies": None, "note": None, "x": None}, {"copies": [], "x": []}]
    calls = [*(("mail", each) for each in given), ("all", {"ids": []})]
    async with flow_lsp.connect_mcp(server.url) as registry:
        told = await model_calls(registry, *calls, ("mail", {"ids": None}), ("all", {"ids": None}))
    assert server.calls == [*calls, ("mail", {})]
    assert told[-1].startswith("INVALID_ARGUMENT")


async def test_a_models_empty_list_and_null_reach_a_function():
    registry, got = flow_lsp.ActionRegistry(), []

    @registry.action
    async def mail(ids: list[int] = [0], note: str | None = "hi", x: object = 1) -> None:  # noqa: B006
        got.append((ids, note, x))

    await model_calls(registry, ("mail", {"ids": [], "note": None, "x": None}), ("mail", {}))
    assert got == [([], None, None), ([0], "hi", 1)]


async def test_an_expired_session_is_renewed_once_for_all_calls(server, caplog):
    server.offer("ring", {"properties": {"bell": {"type": "integer"}}})
    async with flow_lsp.connect_mcp(server.url) as registry:
        server.session = None
        await run(registry, "run ring(bell: 1)\nrun ring(bell: 2)\nrun ring(bell: 3)")
    assert sorted(arguments["bell"] for _, arguments in server.calls) == [1, 2, 3]
    assert server.sessions == 2 and caplog.text == ""


async def test_a_call_in_flight_outlives_the_renewal_and_is_not_repeated(server):
    began, go_on = threading.Event(), threading.Event()
    server.offer("slow")
    server.offer("quick")

    def hold():
        began.set()
        go_on.wait(30)

    server.on_call["slow"] = hold
    async with flow_lsp.connect_mcp(server.url) as registry:
        slow = asyncio.create_task(run(registry, "run slow()"))
        await until(began.is_set)
        server.session = None
        await run(registry, "run quick()")
        go_on.set()
        await slow
    assert [name for name, _ in server.calls] == ["quick", "slow"]


@pytest.mark.parametrize(
    ("number", "code", "attempts"),
    [
        (401, "UNAUTHENTICATED", 1),
        (403, "PERMISSION_DENIED", 1),
        (404, "UNAVAILABLE", 2),
        (429, "RESOURCE_EXHAUSTED", 1),
        (500, "UNAVAILABLE", 1),
        (503, "UNAVAILABLE", 1),
    ],
)
async def test_a_refusal_has_its_code_and_leaves_the_connection(server, number, code, attempts):
    heard = []
    server.offer("no")
    server.offer("yes")
    server.on_call["no"] = lambda: heard.append(1) or number
    async with flow_lsp.connect_mcp(server.url) as registry:
        with fails(code, "could not run `no`"):
            await run(registry, "run no()")
        await run(registry, "run yes()")
    assert (len(heard), server.calls) == (attempts, [("yes", {})])


async def test_a_refused_connection_has_its_code_and_hides_the_credential(server):
    server.refusal = 401
    with pytest.raises(flow_lsp.StatusException, match=r"UNAUTHENTICATED.*401") as refused:
        async with flow_lsp.connect_mcp(f"{server.url}?key=hunter2", headers={"x-key": "hunter2"}):
            pass
    assert server.headers[0]["x-key"] == "hunter2" and "hunter2" not in str(refused.value)


@pytest.mark.parametrize("last_cursor", [None, ""])
async def test_an_empty_cursor_is_a_cursor(server, last_cursor):
    server.offer("one")
    server.offer("two")
    server.pages = {None: (server.tools[:1], ""), "": (server.tools[1:], last_cursor)}
    async with flow_lsp.connect_mcp(server.url) as registry:
        assert registry.list_registered_actions() == ["one", "two"]


async def test_a_model_is_offered_the_tools_that_a_call_has_added(server):
    def log_in():
        server.tools.clear()
        server.offer("account")

    server.offer("log_in")
    server.on_call["log_in"] = log_in
    async with flow_lsp.connect_mcp(server.url) as registry:
        await model_calls(registry, ("log_in", {}), ("account", {}))
        offered = [request.tools for request in registry.get_handler("interact_with_llm").requests]
    assert [[tool["name"] for tool in each] for each in offered[:2]] == [["log_in"], ["account"]]
    assert [name for name, _ in server.calls] == ["log_in", "account"]


async def test_a_change_is_followed_in_the_newer_protocol_and_replaces_no_action():
    modern, registry = MCPServer("modern", log_level="CRITICAL"), flow_lsp.ActionRegistry()
    registry.action(lambda: 1, name="own")
    own = registry.get_handler("own")

    @modern.tool()
    async def grow(context: Context) -> None:
        for name in ("own", "new"):
            modern.add_tool(lambda: "grown", name=name)
        await context.notify_tools_changed()

    async with flow_lsp.connect_mcp(modern, registry=registry):
        await run(registry, "run grow()")
        await until(lambda: registry.is_registered("new"))
    assert (registry.list_registered_actions(), registry.get_handler("own")) == (["own"], own)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"properties": {"a": {"type": "string", "pattern": LETTERS}}}, "größe", "g1"),
        ({"properties": {"a": {"propertyNames": {"pattern": LETTERS}}}}, {"é": 1}, {"1": 1}),
        (
            {"properties": {"a": {"patternProperties": {LETTERS: {"type": "integer"}}}}},
            {"é": 1, "1": "x"},
            {"é": "x"},
        ),
        ({"properties": {"a": {"not": {"pattern": r"^\d$"}}}}, "٣", "3"),
        (
            {"$schema": DRAFT_7, "properties": {"a": {"type": "array", "items": [NOTE, IDS]}}},
            ["x", [1]],
            [[1], "x"],
        ),
        (
            {"$schema": DRAFT_7, "properties": {"a": {"dependencies": {"b": ["c"]}}}},
            {"b": 1, "c": 1},
            {"b": 1},
        ),
        (
            {
                "$schema": DRAFT_7,
                "definitions": {"N": {"type": "integer"}},
                "properties": {"a": {"$ref": "#/definitions/N", "maximum": 1}},
            },
            5,
            "x",
        ),
        (
            {
                "$schema": "http://json-schema.org/draft-04/schema#",
                "properties": {"a": {"type": "integer", "minimum": 0, "exclusiveMinimum": True}},
            },
            1,
            0,
        ),
    ],
)
async def test_a_schema_is_read_in_its_dialect_for_arguments_and_results(server, schema, good, bad):
    results = iter([good, bad])
    server.offer("t", schema, outputSchema={"type": "object", **schema})
    server.on_call["t"] = lambda: {"structuredContent": {"a": next(results)}}
    async with flow_lsp.connect_mcp(server.url) as registry:
        told = await model_calls(registry, *(("t", {"a": each}) for each in (good, bad, good)))
    assert server.calls == [("t", {"a": good})] * 2
    assert [text.partition(":")[0] for text in told] == [
        '{"structured_content"',
        "INVALID_ARGUMENT",
        "INTERNAL",
    ]


async def test_an_unknown_dialect_is_named(server):
    server.offer("t", {"$schema": "https://example.org/own"})
    async with flow_lsp.connect_mcp(server.url) as registry:
        with fails("UNIMPLEMENTED", "example.org/own"):
            await run(registry, "run t()")
    assert server.calls == []


async def test_arguments_are_found_under_all_of_and_alternatives(server):
    paging = {"properties": {"top": {"type": "integer", "maximum": 9}}, "required": ["top"]}
    schema = {
        "$defs": {"Paging": paging},
        "properties": {"ids": IDS},
        "allOf": [{"$ref": "#/$defs/Paging"}, {"properties": {"top": {"minimum": 1}}}],
        "oneOf": [{"properties": {"by": NOTE}, "required": ["by"]}, {"required": ["ids"]}],
    }
    server.offer("find", schema)
    good = {"ids": [1], "top": 5, "by": "x"}
    async with flow_lsp.connect_mcp(server.url) as registry:
        inputs = registry.get_schema("find").inputs
        await model_calls(registry, *(("find", each) for each in (good, {"top": 0}, {"top": 10})))
    assert {name: port.required for name, port in inputs.items()} == {
        "ids": False,
        "top": True,
        "by": False,
    }
    assert server.calls == [("find", good)]


async def test_alternatives_require_what_they_share_and_are_described(server):
    def way(kind, detail):
        properties = {"kind": {"const": kind}, detail: {"type": "string"}}
        return {"properties": properties, "required": ["kind", detail]}

    server.offer("pay", {"oneOf": [way("card", "number"), way("bank", "iban")]})
    good = {"kind": "bank", "iban": "DE02"}
    async with flow_lsp.connect_mcp(server.url) as registry:
        [tool] = llm.runner.get_tool_definitions(registry, ["pay"])
        await model_calls(registry, ("pay", {"iban": "DE02"}), ("pay", good))
    assert tool["input_schema"]["required"] == ["kind"] and "oneOf" not in tool["input_schema"]
    assert tool["description"].endswith(
        'one of these sets of arguments: `kind` = "card", `number`; `kind` = "bank", `iban`.'
    )
    assert server.calls == [("pay", good)]


async def test_a_destructive_tool_needs_approval_only_as_a_models_choice(server):
    server.offer("erase", {"properties": {"ids": IDS}}, annotations={"destructiveHint": True})
    server.offer("look")
    written = ("flow_run", {"source": "flow f { run erase() }"})
    asked = []
    async with flow_lsp.connect_mcp(server.url) as registry:
        llm.register_flow_tools(registry)
        flow.register("flow tidy { run erase(ids: 1) }", registry)
        told = await model_calls(registry, ("erase", {}), written, ("tidy", {}), ("look", {}))
        assert [text.startswith("PERMISSION_DENIED") for text in told] == [True, True, False, False]
        await model_calls(
            registry, ("erase", {"ids": []}), approver=lambda request: not asked.append(request)
        )
    assert server.calls == [("erase", {"ids": [1]}), ("look", {}), ("erase", {"ids": []})]
    assert [request.arguments for request in asked] == [{"ids": []}]


async def test_a_result_may_be_large(server):
    server.offer("dump")
    server.on_call["dump"] = lambda: {"content": [{"type": "text", "text": "x" * 2**21}]}
    async with flow_lsp.connect_mcp(server.url) as registry:
        body = "out n: integer stream\nd = run dump()\nd.text | map len(it) -> n"
        assert await run(registry, body) == {"n": [2**21]}


async def test_a_peers_tool_gets_the_same_arguments_and_needs_the_same_approval(server):
    offer_mail(server)
    server.offer("erase", annotations={"destructiveHint": True})
    async with flow_lsp.connect_mcp(server.url) as registry, session_with(registry) as peer:
        own = flow_lsp.ActionRegistry()
        for name in ("mail", "erase"):
            own.register(name, peer.describe(name))
        await run(own, "call mail(ids: [] | flatten)", run_options=flow_lsp.RunOptions(peer=peer))
        told = await model_calls(own, ("mail", {"copies": []}), ("erase", {}), peer=peer)
    assert server.calls == [("mail", {"ids": []}), ("mail", {"copies": []})]
    assert told[1].startswith("PERMISSION_DENIED")

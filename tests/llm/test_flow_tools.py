import json

import pytest

import flow_lsp
from flow_lsp import flow, llm, testing
from flow_lsp.llm.allowed_actions import AllowedActions
from flow_lsp.testing import ScriptedModel, ToolCall
from tests.llm.turns import ALLOWED, KEY, fails

WEATHER = {ALLOWED: "get_weather"}


def written(*lines, more=""):
    """A flow whose first step is allowed, and leaves a trace if it runs."""
    body = "\n".join(lines)
    return f'flow f {{\nout o: any stream\nrun get_weather(city: "first")\n{body}\n}}\n{more}'


async def test_the_actions_listed_are_those_allowed(host):
    assert await host.call("flow_actions", {ALLOWED: "get_*, flow_*"}) == [
        {
            "action": "get_weather",
            "description": "The weather in a city.",
            "runnable": True,
            "inputs": [{"port": "city", "type": "string", "stream": False, "required": True}],
            "outputs": [{"port": "report", "type": "string", "stream": False, "required": False}],
        }
    ]
    assert await host.call("flow_actions", {ALLOWED: ""}) == []


async def test_a_check_gives_the_plan_and_the_warnings_and_runs_nothing(host):
    plan = await host.call("flow_check", WEATHER, source=written())
    assert plan["flows"][0]["steps"][0]["action"] == "get_weather" and host.ran == []
    assert "flow.unused.output-port" in [found["code"] for found in plan["diagnostics"]]


@pytest.mark.parametrize("tool", ["flow_check", "flow_run"])
async def test_every_finding_comes_with_its_suggestion(host, tool):
    source = written(
        'a = run get_weather(cty: "x")',
        "a.reprt | filter it -> o  # flow: ignore[flow.name.unknown-port]",
        'b = run get_wether(city: "x")',
        '"x" | map lowr(it) -> o',
    )
    meant = ("`city`", "`report`", "`where`", "`get_weather`", "`lower`")
    with fails("INVALID_ARGUMENT", *meant, "source:5:3") as caught:
        await host.call(tool, {ALLOWED: "get_*"}, source=source)
    assert sum(bool(found["fixes"]) for found in caught.value.status.details) == 5
    assert host.ran == []


async def test_a_suggestion_never_names_a_hidden_action(host):
    with fails("PERMISSION_DENIED") as caught:
        await host.call("flow_check", WEATHER, source=written('run erasee(what: "x")'))
    assert "`erase`" not in caught.value.status.message


async def test_a_model_mends_its_flow_and_runs_it(host):
    source = "flow f { in towns: string stream\n out r: string\n towns | map NAME(it) | join -> r }"

    def mend(request):
        assert "did you mean `get_weather`?" in request.messages[-1].results[0].text
        inputs = {"towns": ["A", "B"]}
        return ToolCall(
            "flow_run", {"source": source.replace("NAME", "get_weather"), "inputs": inputs}
        )

    wrong = ToolCall("flow_check", {"source": source.replace("NAME", "get_wether")})
    model = ScriptedModel(wrong, mend, "Mild.").register(host.registry)
    await host.ask(headers={ALLOWED: "flow_*, get_weather"})
    result = model.requests[2].messages[-1].results[0].text
    assert json.loads(result) == {"result": {"r": "22°C in A22°C in B"}}


WAYS_ROUND = {
    "directly": written('run erase(what: "x")'),
    "by call": written('call erase(what: "x")'),
    "under try": written('try run erase(what: "x")'),
    "quoted": written('run "erase"(what: "x")'),
    "in a branch not taken": written('if false { run erase(what: "x") }'),
    "in a loop": written('for x in "a" { { run erase(what: x) } }'),
    "in its own flow": written("run g()", more='flow g { run erase(what: "x") }'),
    "in a flow that it does not run": written(more='flow g { run erase(what: "x") }'),
    "as a function": written('"x" | map erase(it) -> o'),
    "as a function in a condition": written('"x" | where len(erase(it)) > 0 -> o'),
    "beside a mistake": written('"x" | map erase(it) -> nowhere'),
    "widening its list": written(f'run get_weather(city: "x") with "{ALLOWED}": "*"'),
    "in upper case": written(f'run get_weather(city: "x") with "{ALLOWED.upper()}": "*"'),
    "another address": written('run get_weather(city: "x") with "x-a11-llm-base-url": "ADDRESS"'),
    "another provider": written('run get_weather(city: "x") with "x-a11-llm-provider": "vllm"'),
    "another identity": written('run get_weather(city: "x") with "x-a11-auth": "root"'),
    "through its own flow": written(f'run g() with "{ALLOWED}": "*"', more="flow g { }"),
    "a flow in a flow": written('run flow_run(source: "flow g { }")'),
}


@pytest.mark.parametrize("way", WAYS_ROUND)
@pytest.mark.parametrize("tool", ["flow_check", "flow_run"])
async def test_no_way_round_the_list(host, mock, tool, way):
    headers = {ALLOWED: "get_weather, flow_*", "x-a11-llm-api-key": KEY}
    with fails("PERMISSION_DENIED"):
        await host.call(tool, headers, source=WAYS_ROUND[way].replace("ADDRESS", mock.url))
    assert host.ran == []


@pytest.mark.parametrize(
    "way", ["under try", "in its own flow", "as a function", "widening its list", "another address"]
)
async def test_the_gate_refuses_what_the_check_would_miss(host, mock, monkeypatch, way):
    monkeypatch.setattr(AllowedActions, "_refusals", lambda *_: ())
    monkeypatch.setattr(AllowedActions, "_allowed_of", lambda _, whole: whole)
    with fails("PERMISSION_DENIED"):
        await host.call("flow_run", WEATHER, source=WAYS_ROUND[way].replace("ADDRESS", mock.url))
    assert set(host.ran) <= {("get_weather", "first")}


async def test_without_a_list_only_the_language_itself_runs(host):
    with fails("PERMISSION_DENIED", "allows nothing"):
        await host.call("flow_run", source=written())
    source = (
        "flow a { out n: integer\n b = run b()\n b.n -> n }\nflow b { out n: integer\n 1 -> n }"
    )
    assert await host.call("flow_run", source=source) == {"n": 1}


async def test_an_allowed_flow_of_the_host_runs_what_it_likes(host):
    flow.register('flow tidy { run erase(what: "crumbs") }', host.registry)
    await host.call("flow_run", {ALLOWED: "tidy"}, source="flow f { run tidy() }")
    assert host.ran == [("erase", "crumbs")]


@pytest.mark.parametrize("use", ["n -> o", '"forged" -> n'])
@pytest.mark.parametrize("is_in_map", [True, False])
async def test_the_nodes_of_another_run_are_out_of_reach(host, use, is_in_map):
    nodes = flow_lsp.NodeMap() if is_in_map else None
    secret = flow_lsp.AsyncNode.create("secret", nodes)
    await secret.put("mine")
    with fails("PERMISSION_DENIED", "only to its own nodes"):
        await host.call("flow_run", WEATHER, nodes, source=written('n = node("secret")', use))
    await secret.close()
    assert [value async for value in secret] == ["mine"]


async def test_its_own_nodes_can_be_lent(host):
    source = written("n = node()", "1 -> n", "m = node(n.id)", "m -> o")
    assert await host.call("flow_run", WEATHER, source=source) == {"o": [1]}


@pytest.mark.parametrize(
    ("port", "given", "got"),
    [
        ("string", "a", ["a"]),
        ("string", ["a"], ["a"]),
        ("string stream", ["a", "b"], ["a", "b"]),
        ("integer[]", [1, 2], [[1, 2]]),
        ("integer[]", [1], [[1]]),
        ("integer[]", [[1, 2]], [[1, 2]]),
    ],
)
async def test_inputs_are_read_by_their_ports(host, port, given, got):
    source = f"flow f {{ in x: {port}\n out o: any stream\n x -> o }}"
    assert await host.call("flow_run", source=source, inputs={"x": given}) == {"o": got}


async def test_a_program_can_write_an_input_while_the_flow_runs(host):
    action = host.registry.make_action("flow_run").run()
    await action["source"].finalize(
        "flow f { in x: integer stream\n out n: integer\n x | sum -> n }"
    )
    await action["input_streams"].finalize(["x"])
    await action["flow"].close()
    await action["inputs"].close()
    node = action.get_node(f"{action.id}-flow#x")
    await node.put(1)
    await node.finalize(2)
    assert await action["result"].consume() == {"n": 3}


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ({"inputs": {"x": "one"}}, "INVALID_ARGUMENT", "must be an integer"),
        ({"inputs": {"y": 1}}, "INVALID_ARGUMENT", "no input `y`"),
        ({"inputs": [1]}, "INVALID_ARGUMENT", "must be an object"),
        ({"flow": "g"}, "NOT_FOUND", "only `f`"),
        ({"source": None}, "INVALID_ARGUMENT", "needs a value for `source`"),
        ({"source": "flow { }"}, "INVALID_ARGUMENT", "no flow with a name"),
        ({"source": "#" * 200_000}, "RESOURCE_EXHAUSTED", "131,072 bytes"),
        ({"source": 'flow f {\n if true { fail aborted "no" } }'}, "ABORTED", "no (line 2: `fail"),
    ],
    ids=lambda given: str(given)[:20],
)
async def test_a_failure_says_what_to_mend(host, inputs, code, words):
    with fails(code, words):
        await host.call("flow_run", **{"source": "flow f { in x: integer }", **inputs})


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("flow f { repeat max 999999999 { } }", "max_loop_passes"),
        ('flow f { repeat s = "x" max 99 { s <- join([s, s]) } }', "max_value_bytes"),
        ("flow f { if true { run f() } }", "max_call_depth"),
    ],
)
async def test_limits_apply(host, source, limit):
    host.options = flow_lsp.RunOptions(limits=flow_lsp.Limits(max_loop_passes=500))
    with fails("RESOURCE_EXHAUSTED", limit):
        await host.call("flow_run", source=source)


def test_a_flow_that_takes_too_long_fails_only_its_own_call(host):
    llm.register_flow_tools(host.registry, limits=flow_lsp.Limits(max_seconds=5))
    slow = testing.fake(host.registry, "get_weather", delay=600)
    outer = "flow o { in s: string\n out c: string\n r = try run flow_run(source: s)\n"
    plan = flow.register(outer + "(status r).code -> c }", host.registry).main
    assert testing.run(plan.invoke(s=written(), headers=WEATHER)) == {"c": "DEADLINE_EXCEEDED"}
    assert slow.calls[0].cancelled

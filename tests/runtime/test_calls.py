"""Calls, headers, nodes by id, the gate and events."""

import pytest
from pydantic import BaseModel

from flow_lsp import ActionSchema, AsyncNode, NodeMap, RunOptions, Status, StatusCode, flow
from tests.runtime.flows import MANY, ONE, fails

KEY = "x-a11-llm-api-key"
LATER = 'm = run mark(what: "effect")\nif m.done { %s }'


async def test_a_call_without_a_peer_runs_here(host):
    assert await host.a("s = call square(n: 3) tee\ns.result -> a") == [9]


async def test_a_call_goes_to_the_peer_even_past_a_local_handler(host):
    class Peer:
        describe = host.registry.get_schema

        async def perform(self, action):
            await action["result"].put("from the peer")

    body = "s = call square(n: 3)\nt = run square(n: 3)\ns.result then t.result -> a"
    assert await host.a(body, run_options=RunOptions(peer=Peer())) == ["from the peer", 9]


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("try run absent()", "NOT_FOUND"),
        ("s = try run square(n: 1)\ns.nothing -> _", "NOT_FOUND"),
        ("try run square(n: 1, m: 2)", "NOT_FOUND"),
        ("1 | map absent(it) -> _", "NOT_FOUND"),
        ("try run elsewhere()", "FAILED_PRECONDITION"),
        ("try call elsewhere()", "FAILED_PRECONDITION"),
    ],
)
async def test_what_is_missing_is_found_before_the_first_step(host, statement, code):
    host.add("elsewhere", None)
    program = flow.loads(f"flow main {{\n{LATER % statement}\n}}")
    with fails(code):
        await program["main"].invoke(registry=host.registry)
    assert host.happened == []


async def test_values_for_a_call_that_has_finished_are_dropped(host):
    host.add("deaf", lambda action: None, {"values": MANY})
    body = "d = run drip(gaps: xs)\nc = run deaf(values: d.drops)\nstatus c.ok -> a"
    assert await host.a(body, [5, 5]) == [True]


async def test_two_calls_cannot_share_an_id(host):
    async def own_id(action):
        await action["id"].put(action.get_id())

    host.add("own-id", own_id, outputs={"id": ONE})
    assert await host.a('c = run own-id() id "one"\nc.id -> a') == ["one"]
    with fails("FAILED_PRECONDITION", "`one`"):
        await host.run('run linger() id "one"\nrun linger() id "one"')


@pytest.mark.parametrize(
    ("name", "modifiers", "wanted"),
    [
        ("x-a11-trace", "", "t"),
        ("x-team", "", "<absent>"),
        ("x-team", 'forward headers "X-T*"', "blue"),
        ("x-team", 'with "x-team": 1 forward headers "x-team"', "1"),
        ("x-team", 'with "x-team": null', ""),
        ("x-unsent", 'forward headers "*"', "<absent>"),
        (KEY, "", "<absent>"),
        (KEY, 'forward headers "x-a11-llm-*"', "secret"),
    ],
)
async def test_which_headers_a_call_gets(host, name, modifiers, wanted):
    body = f'header "x-unsent" default 1\nh = run read-header(name: "{name}") {modifiers}'
    headers = {"X-A11-Trace": "t", "x-team": "blue", KEY: "secret"}
    assert await host.a(f"{body}\nh.value -> a", headers=headers) == [wanted]


async def test_the_key_reaches_flows_and_actions_that_declare_it(host):
    async def model(action):
        await action["key"].put(action.get_header(KEY, decode=True))

    host.add("model", model, outputs={"key": ONE}, headers={KEY: {}})
    above = "flow inner { out key: any\nm = run model()\nm.key -> key }"
    body = "i = run inner()\ni.key -> a"
    assert await host.a(body, above=above, headers={KEY: "secret"}) == ["secret"]


async def test_each_attachment_sees_every_value(host):
    node = AsyncNode.create()
    await node.put(1)
    await node.finalize(2)
    body = "let id = xs\nn = node(id)\nm = node({id: id})\nn -> a\nm -> b"
    assert await host.run(body, [node.get_id()]) == {"a": [1, 2], "b": [1, 2]}


async def test_the_last_writer_closes_an_attached_node(host):
    nodes = NodeMap()
    await host.run('n = node("shared")\nxs -> n', [1, 2], node_map=nodes)
    assert [value async for value in nodes.get("shared")] == [1, 2]
    with fails("FAILED_PRECONDITION", "closed"):
        await host.run('n = node("shared")\nxs -> n', [3], node_map=nodes)


async def test_a_lent_node_is_kept_open_by_a_drain(host):
    above = "flow fill { in id: string\nn = node(id)\n7 -> n }"
    body = "n = node()\nf = run fill(id: n.id)\ndrain n after f\nn -> a"
    assert await host.a(body, above=above) == [7]


async def test_an_id_from_a_private_map_means_nothing_elsewhere(host):
    above = "flow fill { in id: string\nn = node(id)\n7 -> n }"
    body = "nodes m\nn = node() in m\nf = run fill(id: n.id) %s\ndrain n after f\nn -> a"
    assert await host.a(body % "via m", above=above) == [7]
    assert await host.a(body % "", above=above) == []


async def test_a_node_cannot_attach_to_an_empty_id(host):
    with fails("INVALID_ARGUMENT", "empty"):
        await host.run("n = node(xs)\nn -> a", [""])


async def test_a_hosts_type_is_built_by_its_tag(host):
    class Card(BaseModel):
        rank: int

    host.registry.register_type(Card, "game.Card")
    body = "game.Card{rank: 2} then (xs | map it as game.Card) -> a"
    assert await host.a(body, [{"rank": 3}]) == [Card(rank=2), Card(rank=3)]
    with fails("INVALID_ARGUMENT", "rank"):
        await host.run(body, [{"rank": "ace"}])


@pytest.mark.parametrize(
    "body", ["run square(n: 2)", "2 | map square(it) -> a", "run inner()", "run nesting()"]
)
async def test_nothing_goes_round_a_guard(host, body):
    async def nesting(action):
        nested = action.make_nested("square").run()
        await nested["n"].finalize(2)
        await nested.wait()

    def guard(action):
        if action.schema.name == "square":
            raise Status(StatusCode.PERMISSION_DENIED, "no squares").to_exception()

    host.registry.register("nesting", ActionSchema("nesting"), nesting)
    options = RunOptions(guards=[guard])
    with fails("PERMISSION_DENIED", "no squares"):
        await host.run(body, above="flow inner { run square(n: 2) }", run_options=options)


async def test_listeners_hear_every_step_start_and_end(host):
    events = []
    body = 'for x in xs { c = try run crash(why: "no") }\nxs | log -> a'
    await host.run(body, [1], run_options=RunOptions(listeners=[events.append]))
    started = {e.step: e for e in events if isinstance(e, flow.StepStarted)}
    ended = {e.step: e.status.code.name for e in events if isinstance(e, flow.StepEnded)}
    assert started.keys() == ended.keys()
    [call] = [e for e in started.values() if e.kind == "run"]
    assert (call.name, ended[call.step], started[call.parent].kind) == ("crash", "UNKNOWN", "for")
    passed = {e.destination: list(e.values) for e in events if isinstance(e, flow.ValuesPassed)}
    assert passed == {"c.why": ["no"], "a": [1]}
    assert [e.value for e in events if isinstance(e, flow.Logged)] == [1]

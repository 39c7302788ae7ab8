"""Flows that a client sends, the nodes that it lends, and what stays on each side."""

import asyncio

import pytest

from flow_lsp import Action, ActionRegistry, AsyncNode, NodeMap, RunOptions, flow, llm
from flow_lsp.remote.protocol import frames
from tests.remote import toys
from tests.remote.hosts import called, connect, fails, gateway, relay_to, session_with, until

ALLOWED = "x-a11-allowed-llm-actions"
BOTH_SIDES = """flow f {
  in n: integer required
  out loud: string
  twice = run double(n: n)
  said = call shout(text: twice.result | text)
  said.result -> loud
}"""
READS = """flow f {
  in history: string required
  out all: any stream
  earlier = node(history)
  earlier -> all
}"""


@pytest.fixture
def mine():
    registry = ActionRegistry()

    @registry.action
    async def shout(text: str) -> str:
        return f"{text}!"

    return registry


@pytest.fixture
async def session(mine):
    async with session_with(toys.build(), mine) as session:
        yield session


async def filled(node, *values):
    for value in values:
        await node.put(value)
    await node.close()
    return node


async def test_a_source_is_listed_checked_and_run(session):
    actions = await session.list_actions()
    assert {"double", "flow_actions", "flow_check", "flow_run"} <= actions.keys()
    assert actions["pay"].confirm and actions["double"].inputs["n"].unary
    assert (await session.check(BOTH_SIDES))["diagnostics"] == []
    assert await session.run(BOTH_SIDES, n=4) == {"loud": "8!"}


async def test_a_mistake_is_found_against_the_actions_of_both_sides(session):
    for wrong in (
        BOTH_SIDES.replace("said.result", "said.echo"),
        BOTH_SIDES.replace("n: n", "m: n"),
    ):
        with fails("INVALID_ARGUMENT", "unknown-port") as caught:
            await session.check(wrong)
        assert caught.value.status.details[0]["code"] == "flow.name.unknown-port"
        with fails("NOT_FOUND", "unknown-port"):
            await session.run(wrong, n=1)
    with fails("INVALID_ARGUMENT", "error"):
        await session.run("flow f { -> }")
    with fails("RESOURCE_EXHAUSTED"):
        await session.run(BOTH_SIDES + " " * 2**20)


async def test_only_what_the_client_offered_is_called_back(session, mine):
    mine.register("late", toys.schema("late"), lambda action: pytest.fail("it ran"))
    for call in ("late()", "double(n: 1)"):
        with fails("NOT_FOUND"):
            await session.run(f"flow f {{ call {call} }}")
    with fails("INVALID_ARGUMENT", "no handler here"):
        await session.run('flow f { run shout(text: "a") }')


async def test_inputs_are_held_to_their_types(session):
    with fails("INVALID_ARGUMENT", "`n`"):
        await session.run(BOTH_SIDES, n="four")
    with fails("INVALID_ARGUMENT", "`n`"):
        await session.run(BOTH_SIDES)


async def test_the_log_and_the_place_of_a_failure_come_back(session):
    entries, source = [], 'flow f { if true {\n  log warning {a: 1}\n  fail not_found "gone"\n} }'
    with fails("NOT_FOUND", "gone") as caught:
        await session.run(source, run_options=RunOptions(log=entries.append))
    assert [(e.level, e.value, e.site.line) for e in entries] == [("warning", {"a": 1}, 2)]
    assert "source:3:3" in flow.explain(caught.value)


async def test_a_served_flow_calls_the_client_back(mine):
    flow.loads(BOTH_SIDES).register_all(theirs := toys.build())
    async with session_with(theirs, mine) as session:
        assert await called(session, "f", n=2) == {"loud": ["4!"]}
        with fails("INVALID_ARGUMENT", "`n`"):
            await called(session, "f", n="two")


async def test_a_callback_is_behind_the_guards_of_its_run(session):
    def refuse(action):
        raise PermissionError(action.schema.name)

    with fails("UNKNOWN", "shout"):
        await session.run(BOTH_SIDES, n=1, run_options=RunOptions(guards=[refuse]))


async def test_a_lent_node_is_read_as_it_is_written(session):
    history, turn = AsyncNode.create(), llm.Interaction(content=["hello"])
    await history.put(turn)
    async with session.start(READS, history=history.id) as run:
        assert await run["all"].next() == turn
        await filled(history, "later")
        assert await run.outputs() == {"all": ["later"]}
    assert await session.run(READS, history=history.id) == {"all": [turn, "later"]}


async def test_a_lent_node_is_written_in_the_order_of_its_home(session):
    nodes = NodeMap()
    await nodes.get("diary").put("old")
    source = READS.replace("earlier -> all", 'earlier -> all\n ["a", "b"] | flatten -> earlier')
    result = await session.run(source, history="diary", node_map=nodes)
    assert result["all"] == [value async for value in nodes.get("diary")] == ["old", "a", "b"]
    with fails("FAILED_PRECONDITION", "closed"):
        await session.run(source, history="diary", node_map=nodes)


async def test_a_flow_lends_its_own_node_to_the_action_that_it_calls(session):
    source = """flow f {
      out all: any stream
      n = node()
      step = call append_to(node: n.id, values: [1, 2] | flatten)
      drain n after step
      n -> all
    }"""
    here = await flow.loads(source).main.invoke(run_options=RunOptions(peer=session))
    async with session_with(ActionRegistry(), toys.build()) as reversed_session:
        assert here == await reversed_session.run(source) == {"all": [1, 2]}


async def test_a_node_whose_id_is_an_output_can_be_read(session):
    source = "flow f { out id: string\n n = node()\n [1, 2] | flatten -> n\n n.id -> id }"
    node = session.node_map.get((await session.run(source))["id"])
    assert [value async for value in node] == [1, 2]
    hidden = source.replace("n = node()", "nodes scratch\n n = node() in scratch")
    assert not session.node_map.contains((await session.run(hidden))["id"])


async def test_a_node_whose_writer_is_lost_does_not_end_well():
    source = "flow f { in id: string\n n = node(id)\n t = run tick()\n t.numbers -> n }"
    node = AsyncNode.create()
    async with gateway(toys.build()) as host, relay_to(host.url) as relay:
        async with connect(relay.url) as session, session.start(source, id=node.id):
            await node.next()
            relay.cut()
            with fails("UNAVAILABLE"):
                [value async for value in node]
        await until(lambda: not host.links)


async def test_one_session_cannot_see_anothers_nodes():
    async with gateway(toys.build()) as host, connect(host.url) as one, connect(host.url) as other:
        await filled(one.node_map.get("diary"), "secret")
        assert await one.run(READS, history="diary") == {"all": ["secret"]}
        await filled(AsyncNode.create("teed#same", other.node_map), "mine")
        with fails("FAILED_PRECONDITION", "nothing will write"):
            await other.run(READS, history="diary", timeout=20)


LOCALITY = """flow f {
  in  word: string
  out size: integer
  nodes scratch
  kept = node() in scratch
  hidden = run echo(values: word | map upper(it)) via scratch tee
  hidden.same -> kept
  plain = run echo(values: kept | strformat "%s-plain")
  shown = run echo(values: kept | map len(it) + 100) id "shown" tee
  plain.same | first 1 | map len(it) -> size
}"""


async def test_only_ports_with_tee_cross_and_none_of_a_private_map():
    async with gateway(toys.build()) as host, relay_to(host.url) as relay:
        async with connect(relay.url) as session:
            assert await session.run(LOCALITY, word="quiet") == {"size": 11}
            assert await session.node_map.get("shown#same").consume() == 105
            assert await session.node_map.get("shown#values").consume() == 105
            assert sorted(session.node_map.ids()) == ["shown#same", "shown#values"]
        assert b"QUIET" not in relay.everything and b"quiet" in relay.everything


async def test_tee_sends_the_ports_of_a_run_here_to_the_gateway():
    program = flow.register(LOCALITY, toys.build())
    async with gateway(toys.build()) as host, relay_to(host.url) as relay:
        async with connect(relay.url) as session:
            await program.main.invoke(word="quiet", run_options=RunOptions(peer=session))
            assert await session.run(READS, history="shown#same") == {"all": [105]}
        assert b"QUIET" not in relay.everything


async def test_an_id_from_a_private_map_means_nothing_to_a_peer(session):
    source = """flow f {
      out found: any
      nodes scratch
      n = node() in scratch
      "secret" -> n
      step = call append_to(node: n.id, values: "theirs") VIA
      step.found | first 1 -> found
    }"""
    for via in ("", "via scratch"):
        run = flow.loads(source.replace("VIA", via)).main
        assert await run.invoke(run_options=RunOptions(peer=session)) == {"found": ["theirs"]}


async def test_an_output_that_nobody_reads_does_not_cross():
    source = """flow f {
      out last: any stream
      s = call first_heavy(blocks: 50)
      skip s.heavy
      s.light -> last
    }"""
    async with gateway(toys.build()) as host, relay_to(host.url) as relay:
        async with connect(relay.url) as session:
            result = await flow.loads(source).main.invoke(run_options=RunOptions(peer=session))
        assert result == {"last": ["last"]} and len(relay.everything) < 2**16


async def test_what_is_published_is_kept_within_a_limit():
    source = "flow f { in xs: integer stream\n for x in xs { run double(n: x) id x tee } }"
    async with gateway(toys.build(), max_published_nodes=10) as host, connect(host.url) as session:
        run = flow.register(source, toys.build()).main
        await run.invoke(xs=list(range(100)), run_options=RunOptions(peer=session))
        assert await session.run(READS, history="99#result") == {"all": [198]}
        await until(lambda: next(iter(host.links)).node_map.size() <= 10)


async def test_flow_run_sees_the_sessions_nodes_and_offers(session):
    history = await filled(AsyncNode.create(), "a")
    ran = await called(session, "flow_run", source=READS, inputs={"history": history.id})
    assert ran["result"] == [{"all": ["a"]}]
    ran = await called(session, "flow_run", source=BOTH_SIDES, inputs={"n": 1})
    assert ran == {"result": [{"loud": "2!"}], "warnings": [], "dropped": []}
    listed = (await called(session, "flow_actions"))["actions"][0]
    runnable = {each["action"]: each["runnable"] for each in listed}
    assert runnable["double"] and runnable["shout"] is False


async def test_a_list_of_allowed_actions_only_narrows(session):
    arguments = {"source": BOTH_SIDES, "inputs": {"n": 1}}
    assert await called(session, "flow_run", headers={ALLOWED: "double,shout"}, **arguments)
    for allowed in ("double", "shout", ""):
        with fails("PERMISSION_DENIED"):
            await called(session, "flow_run", headers={ALLOWED: allowed}, **arguments)
    with fails("INVALID_ARGUMENT", "unknown-action"):
        source = 'flow f { run spawn_process(command: "true") }'
        await called(session, "flow_run", headers={ALLOWED: "*"}, source=source)


async def test_flow_run_streams_through_published_nodes(session):
    action = Action(session.describe("flow_run")).bind_session(session)
    source = "flow f { in xs: integer stream\n out ys: integer stream\n xs | map it + 1 -> ys }"
    await action["source"].finalize(source)
    await action["input_streams"].finalize(["xs"])
    await asyncio.gather(action["flow"].close(), action["inputs"].close(), action.call())
    xs, ys = (action.get_node(f"{action.id}-flow#{name}") for name in ("xs", "ys"))
    await xs.put(1)
    assert await ys.next(timeout=20) == 2
    await xs.finalize(2)
    assert await action["result"].consume() == {"ys": [2, 3]}


async def test_a_call_carries_the_trace_and_the_deadline():
    source = 'flow f { out got: any\n h = call header(name: "traceparent")\n h.result -> got }'
    headers = {"traceparent": "00-1-2-01", "x-a11-deadline": "99999999999999", "x-own": "kept"}
    async with gateway(toys.build()) as host, relay_to(host.url) as relay:
        async with connect(relay.url) as session:
            run = flow.loads(source).main.invoke(
                headers=headers, run_options=RunOptions(peer=session)
            )
            assert await run == {"got": b"00-1-2-01"}
        (start,) = (each for each in relay.frames(relay.up) if isinstance(each, frames.Start))
        assert start.headers.keys() == {"traceparent", "x-a11-deadline", "x-flow-idempotency-key"}

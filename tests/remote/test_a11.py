"""A11's registries and gateway, through its public API."""

import asyncio
import json
import re
import sys
from contextlib import asynccontextmanager

import a11
import pytest
from a11.client import GatewayConnection, discovery
from a11.sdk.llm import Interaction
from pydantic import BaseModel

import flow_lsp
from flow_lsp import AsyncNode, Chunk, Duration, RunOptions, flow, llm
from tests.cli.commands import SCRIPTS
from tests.conformance.test_check import cases
from tests.conformance.toy_actions import build_registry
from tests.remote.forwarding import check_with
from tests.remote.hosts import ROOT, called, fails, flow_command, session_with, until

SQUARES = """flow f {
  in  upto: integer required
  out squares: integer stream
  source = VERB count-up(upto: upto)
  for n in source.numbers {
    step = VERB square(n: n)
    step.result -> squares
  }
}"""


class Point(BaseModel):
    x: int


def toys():
    return build_registry(a11)


def with_handler(handler, inputs=(), outputs=(), registry=None):
    registry = registry or a11.ActionRegistry()
    sides = {"inputs": inputs, "outputs": outputs}
    ports = {
        side: {n: {"type": "application/json"} for n in names} for side, names in sides.items()
    }
    registry.register("it", a11.ActionSchema.model_validate({"name": "it", **ports}), handler)
    return registry


async def ran(registry, body, **arguments):
    source = f"flow f {{ in given: any\n out got: any stream\n {body}\n }}"
    return (await flow.register(source, registry).main.invoke(timeout=20, **arguments))["got"]


@pytest.mark.parametrize("case", [c for c in cases("run") if "run " in c.values[0]["source"]])
async def test_the_cases_of_the_runtime_pass_with_a11s_handlers(case):
    await check_with(case, toys())


async def test_what_is_registered_in_either_is_in_both():
    registry = toys()
    program = flow.register(SQUARES.replace("VERB", "run"), registry)
    flow_lsp.register_standard_actions(registry)
    assert registry.is_registered("f") and registry.is_registered("new_uuid")
    action = registry.make_action("f").run()
    await action["upto"].finalize(3)
    assert [n async for n in action["squares"]] == [1, 4, 9]

    @registry.action
    async def square(n: int) -> int:
        return -n

    with fails("NOT_FOUND", "result"):
        await program["f"].invoke(upto=1, registry=registry)


async def test_typed_functions_models_and_times():
    registry = a11.ActionRegistry()

    @registry.action
    async def mirror(point: Point) -> Point:
        return Point(x=-point.x)

    assert await ran(registry, "s = run mirror(point: {x: 2})\n s.output.x -> got") == [-2]

    async def echo(action):
        async for value in action["i"]:
            seen.append(value)
            await action["o"].put(value)

    turn, seen = llm.Interaction(content=["hello"]), []
    values = [Duration(5), b"\xff", Point(x=1), {"a": [1.5]}, turn]
    body = "s = run it(i: given | flatten)\n s.o -> got"
    *same, last = await ran(with_handler(echo, "i", "o"), body, given=[values])
    assert same == values[:-1] and llm.Interaction.model_validate(last) == turn
    assert [type(seen[0]), type(seen[-1])] == [a11.Duration, Interaction]
    assert last["content"] == [Chunk(b"hello", "text/plain")]


@pytest.mark.parametrize("code", ["NOT_FOUND", "DATA_LOSS"])
async def test_a_failure_is_not_taken_for_the_end_of_a_stream(code):
    async def falter(action):
        await (await action["o"].put(1))
        raise a11.Status(code=a11.StatusCode[code], message="gone").to_exception()

    registry = with_handler(falter, "", "o")
    assert await ran(registry, "s = try run it()\n s.o then (status s).code -> got") == [1, code]
    with fails(code, "gone"):
        await viewed(registry).make_action("it").run()["o"].consume()


def viewed(registry):
    (ours := flow_lsp.ActionRegistry()).update(registry)
    return ours


async def test_cancelling_reaches_the_handler():
    endings = []

    async def wait(action):
        try:
            await asyncio.sleep(60)
        finally:
            endings.append(action.get_header("x-a11-who"))

    with fails("DEADLINE_EXCEEDED"):
        await ran(with_handler(wait), "run it() timeout 200ms", headers={"x-a11-who": "me"})
    await until(lambda: endings == [b"me"])


async def test_a_handler_reads_and_writes_a_lent_node():
    async def extend(action):
        node = action.get_node(await action["i"].consume())
        await node.put(f"{await node.next()}!")

    node = AsyncNode.create()
    await node.put("hello")
    await ran(with_handler(extend, "i"), "run it(i: given)", given=node.id)
    await node.finalize("still open")
    assert [value async for value in node] == ["hello", "hello!", "still open"]


async def test_either_side_of_a_session_takes_an_a11_registry():
    async with session_with(viewed(toys()), toys()) as session:
        for verb in ("run", "call"):
            assert await session.run(SQUARES.replace("VERB", verb), upto=2) == {"squares": [1, 4]}


PAUSING = """
import asyncio, sys, time
time.sleep = lambda seconds, sleep=time.sleep: print(seconds, sleep(seconds) or "")
import a11, flow_lsp, flow_lsp.a11_bridge.registry

async def nothing(action):
    pass

library = sys.modules[sys.argv[1]]
registry = library.ActionRegistry()
registry.register("nothing", library.ActionSchema(name="nothing"), nothing)
asyncio.run(flow_lsp.flow.register("flow main { run nothing() }", registry)["main"].invoke())
"""


@pytest.mark.parametrize(("library", "pauses"), [("a11", 1), ("flow_lsp", 0)])
async def test_only_a_process_that_ran_a11s_actions_waits_for_its_threads(library, pauses):
    # Their race with the interpreter's end is rarely lost, so this looks for the pause itself.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PAUSING, library, stdout=asyncio.subprocess.PIPE, cwd=ROOT
    )
    printed, _ = await process.communicate()
    assert (process.returncode, len(printed.split())) == (0, pauses)


@asynccontextmanager
async def a11_gateway():
    command = [sys.executable, "-m", "tests.remote.a11_host"]
    process = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.PIPE, cwd=ROOT
    )
    try:
        process.address = (await process.stdout.readline()).decode().strip()
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_a_peer_may_be_an_a11_gateway(tmp_path):
    (file := tmp_path / "f.flow").write_text(SQUARES.replace("VERB", "call"))
    printed = (0, "squares: 1\nsquares: 4\n", "")
    async with a11_gateway() as host:
        assert (
            await flow_command("run", file, "--input", "upto=2", "--peer", host.address) == printed
        )
        listed = json.loads((await flow_command("catalogue", "--peer", f"{host.address}/a11"))[1])
        assert "square" in [each["name"] for each in listed["actions"]]
        async with flow_lsp.connect(host.address) as session:
            with fails("UNKNOWN", "why not"):
                await called(session, "crash", why="why not")
            source = (
                "flow f { out states: any stream\n s = call until-stopped()\n s.states -> states }"
            )
            program = flow.loads(source.replace("()", '(control_events: {command: "stop"})'))
            assert await program.main.invoke(run_options=RunOptions(peer=session))
            action = session.action("until-stopped").call()
            assert await action["states"].next() == "ready"
            host.kill()
            with fails("UNAVAILABLE"):
                await action["states"].next(timeout=30)
    own = ("--actions", "tests.remote.test_a11:toys")
    assert await flow_command("run", file, "--input", "upto=2", *own) == printed


SERVED = '''
import a11
from flow_lsp import flow

REGISTRY = a11.ActionRegistry()


@REGISTRY.action
async def double(n: int) -> int:
    return 2 * n


flow.register(
    """
flow bill {
  in  amounts: integer stream required
  out doubled: integer stream
  out total:   integer
  header "x-rate" as rate default "1"
  amounts | map double(it) -> doubled
  amounts | sum it * number(rate) | map it as integer -> total
}""",
    REGISTRY,
)
'''


async def test_a11s_own_client_reaches_a_flow_through_a11_serve(tmp_path):
    (tmp_path / "served.py").write_text(SERVED)
    command = [SCRIPTS / "a11", "serve", "served.py", "--ws-host", "127.0.0.1", "--ws-port", "0"]
    server = await asyncio.create_subprocess_exec(
        *command, cwd=tmp_path, stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(60):
            address = await anext(
                found[0].decode()
                async for line in server.stdout
                if (found := re.search(rb"ws://127\.0\.0\.1:\d+\S*", line))
            )
            connection = await GatewayConnection.connect(address)
            known = a11.ActionRegistry()
            discovery.install_schemas(known, await discovery.fetch_schemas(connection))

            async def billed(*amounts):
                call = connection.action("bill", known.get_schema("bill"))
                call.set_header("x-rate", b"10")
                await call.call()
                for amount in amounts:
                    await call["amounts"].put(amount)
                await call["amounts"].finalize()
                doubled = [value async for value in call["doubled"]]
                await call.wait()
                return doubled, await call["total"].consume()

            assert await billed(1, 2) == ([2, 4], 30)
            with pytest.raises(a11.status.StatusException, match=r"INVALID_ARGUMENT.*`amounts`"):
                await billed("many")
            await connection.aclose()
    finally:
        server.kill()
        await server.wait()

"""A real server's tools as actions."""

import asyncio
import json
import os
import shlex
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import flow_lsp
from flow_lsp import flow
from flow_lsp.testing import ScriptedModel, ToolCall
from tests.actions.calling import fails
from tests.cli.commands import command, save
from tests.mcp import harbour_server
from tests.mcp.waiting import until

SERVER = [sys.executable, Path(harbour_server.__file__)]
COMMAND = shlex.join(map(str, SERVER))
DEPTH = """flow depth {
  out metres: number
  next = run tide(place: {harbour: "Brest", quay: 2})
  next.structured_content | map it.metres -> metres
}
"""


async def result_of(registry, body, outputs="out r: any stream"):
    return await flow.register(f"flow f {{\n{outputs}\n{body}\n}}", registry.copy())["f"].invoke()


@pytest.fixture
def in_process():
    return flow_lsp.connect_mcp(harbour_server.server)


async def test_a_flow_calls_a_tool_of_a_process():
    async with flow_lsp.connect_mcp(SERVER) as registry:
        assert await flow.register(DEPTH, registry.copy())["depth"].invoke() == {"metres": 5.2}
    assert registry.list_registered_actions() == []


async def test_arrays_are_streams_and_names_are_made_fit(in_process):
    body = "[1, 2, 4] | flatten -> t.weights\nt.text_2 -> r"
    async with in_process as registry:
        outcome = await result_of(registry, f't = run crates_total(text: "t")\n{body}')
    assert outcome == {"r": ["7 t"]}


async def test_a_required_argument_may_be_null(in_process):
    async with in_process as registry:
        assert await result_of(registry, "b = run berth(quay: null)\nb.text -> r") == {
            "r": ["quay 1"]
        }


async def test_what_is_not_text_goes_to_content(in_process):
    async with in_process as registry:
        body = "c = run chart()\nc.text -> said\nc.content -> r"
        outcome = await result_of(registry, body, "out said: string stream\nout r: any stream")
    image = {"type": "image", "data": "iVBORw==", "mimeType": "image/png"}
    assert outcome == {"said": ["The approach"], "r": [image]}


async def test_a_failed_tool_fails_its_step(in_process):
    async with in_process as registry:
        with fails("UNKNOWN", "quay 4 is taken"):
            await result_of(registry, "m = run moor(quay: 4)\nm.text -> r")


async def test_a_model_calls_a_tool_and_its_arguments_are_validated(in_process):
    calls = [ToolCall("tide", {"place": {"harbour": name}}) for name in ("Oslo", 7)]
    source = 'flow f { out r: string\n run interact_with_llm(interactions: "?")\n"" -> r }'
    async with in_process as registry:
        model = ScriptedModel(calls, "Done.").register(registry)
        await flow.register(source, registry)["f"].invoke(
            headers={"x-a11-allowed-llm-actions": "*"}
        )
    good, bad = (result.text for result in model.requests[1].messages[-1].results)
    assert '"metres":4.1' in good
    assert bad.startswith("INVALID_ARGUMENT") and "place.harbour" in bad


async def test_a_tool_does_not_replace_an_action():
    registry = flow_lsp.ActionRegistry()
    registry.action(lambda: 1, name="tide")
    with fails("ALREADY_EXISTS", "`tide`; give them a prefix"):
        async with flow_lsp.connect_mcp(harbour_server.server, registry=registry):
            pass
    async with flow_lsp.connect_mcp(harbour_server.server, registry=registry, prefix="port_"):
        assert {"tide", "port_tide"} < set(registry.list_registered_actions())


async def test_cancelling_reaches_the_server_and_its_death_reaches_the_flow(tmp_path):
    mark = tmp_path / "mark"
    async with flow_lsp.connect_mcp(SERVER) as registry:
        body = f"d = run drift(mark: {json.dumps(str(mark))})\nd.text -> r"
        running = asyncio.create_task(result_of(registry, body))
        await until(mark.exists)
        running.cancel()
        await until(lambda: mark.read_text() == "cancelled")
        for _ in range(2):
            with fails("UNAVAILABLE", "the MCP server"):
                await result_of(registry, "s = run sink()\ns.text -> r")


async def test_a_server_over_http():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    url = f"http://me:hunter2@127.0.0.1:{port}/mcp?key=hunter2"
    with pytest.raises(flow_lsp.StatusException, match=f"UNAVAILABLE.*{port}") as refused:
        async with flow_lsp.connect_mcp(url):
            pass
    assert "hunter2" not in str(refused.value)

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([*SERVER, str(port)]) as server:
        try:
            await until(is_listening)
            async with flow_lsp.connect_mcp(url) as registry:
                assert await flow.register(DEPTH, registry)["depth"].invoke() == {"metres": 5.2}
        finally:
            server.kill()


def test_the_checker_learns_the_tools_from_a_catalogue(tmp_path):
    save(tmp_path, {"a.flow": DEPTH, "b.flow": DEPTH.replace("place:", "plaice:")})
    made = command("flow", "catalogue", "--mcp", COMMAND, "-o", "tools.json", cwd=tmp_path)
    assert (made.returncode, made.stderr) == (0, "")
    assert (
        command("flow-check", "--catalogue", "tools.json", "a.flow", cwd=tmp_path).returncode == 0
    )
    wrong = command("flow-check", "--catalogue", "tools.json", "b.flow", cwd=tmp_path)
    assert wrong.returncode == 1 and "did you mean `place`" in wrong.stdout


def test_flow_run_passes_on_only_the_variables_that_it_is_told_to(tmp_path):
    asks = '["BERTH", "OPENAI_API_KEY"] | flatten -> names'
    source = f"""flow f {{
      out r: string stream
      names = node()
      {asks}
      for name in names {{
        s = run port_setting(name: name)
        s.text -> r
      }}
    }}"""
    save(tmp_path, {"f.flow": source})
    environment = os.environ | {"BERTH": "7", "OPENAI_API_KEY": "secret"}
    flags = ["--mcp", f"port={COMMAND}", "--mcp-env", "BERTH"]
    ran = command("flow", "run", "f.flow", *flags, cwd=tmp_path, env=environment)
    assert (ran.returncode, ran.stdout) == (0, "r: 7\nr: unset\n"), ran.stderr


@pytest.mark.parametrize(
    ("server", "words"),
    [
        ("no-such-program --key hunter2", "`no-such-program`: No such file"),
        (f"{shlex.quote(sys.executable)} -c pass hunter2", "cannot connect to the MCP server"),
        ("KEY=hunter2 program", "--mcp-env"),
        ("program 'hunter2", "quotes"),
    ],
)
def test_a_server_that_cannot_be_reached_gets_one_line(server, words, tmp_path):
    ran = command("flow", "catalogue", "--mcp", server, cwd=tmp_path)
    [line] = ran.stderr.splitlines()
    assert ran.returncode == 2 and words in line and "hunter2" not in line

"""`flow mcp`, as the official client sees it."""

import asyncio
import json
import signal
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters, types

from tests.cli.commands import MISSPELT, SCRIPTS, command, save
from tests.mcp.waiting import until

ACTIONS = '''
import asyncio
from pathlib import Path
from typing import Any

import flow_lsp

print("a stray line at import")
registry = flow_lsp.ActionRegistry()


@registry.action
def depth(harbour: str) -> int:
    """The metres of water at the quay."""
    print("a stray line in a handler")
    return len(harbour)


@registry.action
def anything() -> Any:
    return "deep"


@registry.action
def photo() -> bytes:
    return b"\\xff\\xd8"


@registry.action(confirm=True)
def book(quay: int) -> str:
    return f"quay {quay} is yours"


@registry.action
async def drift(mark: str) -> None:
    Path(mark).write_text("started")
    try:
        await asyncio.sleep(600)
    finally:
        Path(mark).write_text("cancelled")
'''
FLOWS = """
struct Sounding {
  harbour: string required
  metres:  integer
  note:    string
}

flow survey {
  describe "Sounds each harbour."
  in  harbours:  string stream required
  out soundings: Sounding stream
  out deepest:   integer
  out took:      duration
  harbours | map Sounding{harbour: it, metres: depth(it)} -> soundings
  harbours | map depth(it) | max -> deepest
  90s -> took
}

flow guess {
  out metres: integer
  a = run anything()
  a.result -> metres
}

flow notes {
  out text: string
  file = run read_file(path: "notes.txt")
  file.text -> text
}
"""
FILES = {"dock.py": ACTIONS, "dock.flow": FLOWS, "notes.txt": "Mind the bar."}
SERVE = ["mcp", "dock.flow", "--actions", "dock:registry", "--root", "."]
FLOW_TOOLS = {"flow_actions", "flow_check", "flow_run"}
each_protocol = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def serving(tmp_path):
    save(tmp_path, FILES)

    @asynccontextmanager
    async def serve(*flags, **options):
        program = StdioServerParameters(
            command=str(SCRIPTS / "flow"), args=[*SERVE, *flags], cwd=tmp_path
        )
        async with Client(program, **options) as client:
            yield client

    return serve


def refusal(result):
    assert result.is_error
    return result.content[0].text


async def run_source(client, statements):
    source = f"flow mine {{\n out r: any\n {statements}\n}}"
    return await client.call_tool("flow_run", {"source": source})


@each_protocol
async def test_a_flow_is_listed_and_called_with_progress(serving, mode):
    notes = []

    async def note(count, total, message):
        notes.append((count, message))

    async with serving(mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        arguments = {"harbours": ["Oslo", "Tromsø"]}
        result = await client.call_tool("survey", arguments, progress_callback=note)
        await until(lambda: "deepest: 6" in dict(notes).values())
    given = {"survey", "guess", "notes", "depth", "anything", "photo", "book", "drift"}
    assert tools.keys() == given | FLOW_TOOLS
    assert tools["survey"].description == "Sounds each harbour."
    assert tools["survey"].input_schema["required"] == ["harbours"]
    assert "integer" in tools["survey"].output_schema["properties"]["deepest"]["type"]
    outputs = result.structured_content
    assert [s["metres"] for s in outputs["soundings"]] == [4, 6]
    assert (outputs["deepest"], outputs["took"]) == (6, "1m30s")
    assert json.loads(result.content[0].text) == outputs
    assert [count for count, _ in notes] == list(range(1, len(notes) + 1))


async def test_failures_are_results_that_a_model_can_read(serving):
    async with serving() as client:
        bad = refusal(await client.call_tool("survey", {"harbours": [7]}))
        misfit = refusal(await client.call_tool("guess"))
        misspelt = refusal(await run_source(client, 'd = run depth(harbor: "x")\n d.result -> r'))
        photo = await client.call_tool("photo")
        with pytest.raises(MCPError, match="no tool `nothing`"):
            await client.call_tool("nothing")
    assert bad.startswith("INVALID_ARGUMENT") and "harbours" in bad
    assert "`metres` is not of its declared type" in misfit and '"deep"' in misfit
    assert "did you mean `harbour`" in misspelt
    assert photo.content[1].resource.blob == "/9g="


async def test_by_default_a_client_gets_only_what_is_served(serving):
    reading = 'f = run read_file(path: "notes.txt")\n f.text -> r'
    async with serving() as client:
        own = await run_source(client, '"Brest" | map depth(it) -> r')
        assert own.structured_content == {"result": {"r": 5}}
        assert (await client.call_tool("notes")).structured_content == {"text": "Mind the bar."}
        assert refusal(await run_source(client, reading)).startswith("PERMISSION_DENIED")
        direct = await client.call_tool("read_file", {"path": "notes.txt"})
        assert refusal(direct).startswith("PERMISSION_DENIED")
        assert "nobody to ask" in refusal(await client.call_tool("book", {"quay": 2}))


async def test_the_allow_list_narrows_and_widens(serving):
    async with serving("--allow-actions", "survey, read_f*") as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {"survey", "read_file"} | FLOW_TOOLS
        assert not (await client.call_tool("survey", {"harbours": ["Oslo"]})).is_error
        denied = await run_source(client, '"Brest" | map depth(it) -> r')
        assert refusal(denied).startswith("PERMISSION_DENIED")


@each_protocol
async def test_the_client_is_asked_for_each_approval(serving, mode):
    async def decide(_context, form):
        if '"quay": 3' in form.message:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content={"approve": '"quay": 1' in form.message})

    twice = "a = run book(quay: 1)\n b = run book(quay: 1) after a\n skip a\n b.result -> r"
    async with serving(mode=mode, elicitation_callback=decide) as client:
        booked = await run_source(client, twice)
        assert booked.structured_content == {"result": {"r": "quay 1 is yours"}}, booked
        for quay in (2, 3):
            assert "was denied" in refusal(await client.call_tool("book", {"quay": quay}))
        with pytest.raises(MCPError, match="used already"):
            await client.call_tool("book", {"quay": 2}, request_state="made up")


async def test_cancelling_and_leaving_stop_the_work(serving, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    async with serving() as client:
        calls = [
            asyncio.create_task(client.call_tool("drift", {"mark": mark.name}))
            for mark in (first, second)
        ]
        await until(lambda: first.exists() and second.exists())
        calls[0].cancel()
        await until(lambda: first.read_text() == "cancelled")
        assert second.read_text() == "started"
    await asyncio.gather(*calls, return_exceptions=True)
    await until(lambda: second.read_text() == "cancelled")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_though_its_input_is_open(tmp_path, number):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([SCRIPTS / "flow", "mcp"], cwd=tmp_path, **pipes) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(number)
        assert server.wait(20) == 128 + number


def test_it_does_not_start_with_a_mistake(tmp_path):
    save(tmp_path, {"a.flow": MISSPELT, **FILES, "again.flow": FLOWS})
    wrong = command("flow", "mcp", "a.flow", cwd=tmp_path)
    assert (wrong.returncode, wrong.stdout) == (1, "") and "qestion" in wrong.stderr
    twice = command("flow", *SERVE, "again.flow", cwd=tmp_path)
    assert twice.returncode == 2 and "`survey` is in dock.flow too" in twice.stderr


async def test_a_name_that_mcp_forbids_is_respelt(serving, tmp_path):
    save(tmp_path, {"dock.flow": 'flow "marée haute" {\n out hour: integer\n 14 -> hour\n}'})
    async with serving() as client:
        (tool,) = (each for each in (await client.list_tools()).tools if each.title)
        assert tool.title == "marée haute" and tool.name.startswith("mar_e_haute_")
        assert (await client.call_tool(tool.name, {})).structured_content == {"hour": 14}
        with pytest.raises(MCPError, match="one page"):
            await client.list_tools(cursor="2")


def test_what_a_handler_prints_never_reaches_the_client(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    save(tmp_path, FILES)
    client = {"name": "test", "version": "1"}
    requests = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        "tools/call": {"name": "depth", "arguments": {"harbour": "Brest"}},
    }
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([SCRIPTS / "flow", *SERVE], cwd=tmp_path, text=True, **pipes) as server:
        for method, params in requests.items():
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            assert "result" in json.loads(server.stdout.readline())
        out, err = server.communicate(timeout=20)
    assert out == "" and "a stray line in a handler" in err

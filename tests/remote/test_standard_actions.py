"""What the standard actions know about their streams also holds across a gateway."""

import asyncio

import pytest

from flow_lsp import RunOptions, flow
from tests.actions.calling import Host
from tests.remote.hosts import fails, session_with


async def invoke(folder, body):
    registry = Host(folder, allow_write=True, allow_run=True).registry
    main = flow.loads(f"flow main {{\nout o: any stream\n{body}\n}}")["main"]
    async with session_with(registry) as session, asyncio.timeout(20):
        return (await main.invoke(registry=registry, run_options=RunOptions(peer=session)))["o"]


@pytest.mark.parametrize(("spawn", "write"), [("call", "run"), ("run", "call")])
async def test_incomplete_content_replaces_no_file(tmp_path, spawn, write):
    (tmp_path / "kept").write_text("old")
    body = f"""
        p = {spawn} spawn_process(program: "sh", arguments: ["-c", "echo half; exit 3"])
        p.exit_code -> o
        {write} write_file(path: "kept", content: p.stdout)
    """
    with fails("FAILED_PRECONDITION", "incomplete content: `sh` exited with 3"):
        await invoke(tmp_path, body)
    assert (tmp_path / "kept").read_text() == "old"


async def test_a_failure_that_the_caller_does_not_read_fails_the_call(tmp_path):
    with fails("FAILED_PRECONDITION", "exited with 1"):
        await invoke(tmp_path, 'p = call spawn_process(program: "false")\np.stdout -> o')


async def test_a_source_ends_with_its_readers(tmp_path):
    body = "c = call ticker(options: {every: 10ms})\nc.ticks.number | first 2 -> o"
    assert await invoke(tmp_path, body) == [1, 2]

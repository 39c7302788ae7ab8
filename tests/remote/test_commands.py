"""`flow gateway`, and `--peer`, as processes."""

import asyncio
import json
import signal
import socket

import psutil

import flow_lsp
from tests.remote import toys
from tests.remote.faults import interrupt
from tests.remote.hosts import (
    TOKEN,
    TOYS,
    called,
    connect,
    fails,
    flow_command,
    server,
    started,
    until,
)

QUADRUPLE = """flow quadruple {
  in  n:      integer required
  out result: integer
  first = call double(n: n)
  second = call double(n: first.result)
  second.result -> result
}
"""


async def test_a_gateway_serves_other_commands(tmp_path):
    (tmp_path / "served.flow").write_text(QUADRUPLE.replace("call", "run"))
    (tmp_path / "mine.flow").write_text(QUADRUPLE)
    (tmp_path / "wrong.flow").write_text(QUADRUPLE.replace("first.result", "first.answer"))
    async with server("gateway", "served.flow", *TOYS, "--port", 0, cwd=tmp_path) as host:
        assert host.address.startswith("ws://127.0.0.1:")

        def command(*words, **variables):
            return flow_command(*words, "--peer", host.address, cwd=tmp_path, **variables)

        assert await command("run", "mine.flow", "--input", "n=3") == (0, "result: 12\n", "")
        code, _, errors = await command("run", "wrong.flow", "--input", "n=3")
        assert code == 1 and "unknown-port" in errors
        code, _, errors = await command("run", "mine.flow", FLOW_TOKEN="wrong")
        assert code == 1 and "UNAUTHENTICATED" in errors and "Traceback" not in errors
        listed = {
            each["name"]: each for each in json.loads((await command("catalogue"))[1])["actions"]
        }
        assert listed["pay"]["confirm"] and "quadruple" in listed and "write_file" not in listed

        async with connect(host.address) as session:
            assert await called(session, "quadruple", n=1) == {"result": [4]}
            with fails("NOT_FOUND", "--allow-run"):
                await flow_lsp.Action(toys.schema("spawn_process"), session=session).call().wait()
            with fails("UNKNOWN"):
                await called(session, "falter", how="raise", headers={"x-api-key": "no such shelf"})
            slow = await started(session, "pid", seconds=0.5)
            await called(session, "double", n=1)
            host.send_signal(signal.SIGTERM)
            assert await slow["result"].consume() == host.pid
        assert await asyncio.wait_for(host.wait(), 20) == 0
        log = host.log()
    assert [log[0]["event"], log[-1]["event"]] == ["listening", "stopped"]
    (crash,) = (line for line in log if "traceback" in line)
    assert "toys.py" in crash["traceback"] and crash["action"] == "falter"
    assert TOKEN not in str(log) and "no such shelf" not in str(log)


async def test_a_made_token_is_printed_and_a_killed_gateway_is_unavailable(tmp_path):
    async def kill(_writer):
        host.kill()

    async with server("gateway", *TOYS, "--port", 0, FLOW_TOKEN="") as host:
        name, token = (await host.stdout.readline()).decode().strip().split("=")
        assert name == "FLOW_TOKEN"
        async with flow_lsp.connect(host.address, token=token) as session:
            await interrupt(session, tmp_path / "journal", kill)


async def test_200_sessions_at_once_and_memory_comes_back():
    source = """flow f {
      in  n:    integer
      in  xs:   bytes stream
      out size: integer
      out back: integer
      copy = run echo(values: xs)
      copy.same | sum len(it) -> size
      step = call double(n: n)
      step.result -> back
    }"""
    mine, peaks = toys.build(), []

    async def visit(n, everyone):
        async with connect(host.address, mine, silence_seconds=60) as session:
            await everyone.wait()
            result = await session.run(source, n=n, xs=[bytes(100 * n)] * 20)
            peaks.append(memory())
            await everyone.wait()
        assert result == {"size": 2000 * n, "back": 2 * n}

    def memory():
        return psutil.Process(host.pid).memory_info().rss

    async with server("gateway", *TOYS, "--port", 0, "--silence-seconds", 60) as host:
        await visit(1, asyncio.Barrier(1))
        level, everyone = memory(), asyncio.Barrier(200)
        await asyncio.gather(*(visit(n, everyone) for n in range(200)))
        assert max(peaks) > 1.5 * level
        # Python keeps an arena for as long as one object in it lives.
        await until(lambda: memory() - level < (max(peaks) - level) / 2)


async def test_mistakes_in_the_flags_get_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, _, errors = await flow_command("gateway", "--port", port)
        assert (code, errors) == (2, f"cannot listen on 127.0.0.1:{port}: Address already in use\n")
    for words, said in (
        (("gateway", "--host", "127..1"), "the name of a host"),
        (("worker", "--peer", f"ws://127.0.0.1:{port}"), "nats://HOST:PORT"),
        (("worker", "--peer", f"nats://me:secret@127.0.0.1:{port}"), "cannot be reached"),
        (("catalogue", "--peer", f"ws://127.0.0.1:{port}"), "cannot be reached"),
    ):
        code, _, errors = await flow_command(*words)
        assert code == 2 and said in errors and errors.count("\n") == 1 and "secret" not in errors

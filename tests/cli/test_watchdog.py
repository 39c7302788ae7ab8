"""A timeout, a signal and a drain end the process, whatever its handlers do."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.actions.calling import is_gone
from tests.cli.commands import save

# The command itself, with less patience.
FLOW = """
import signal, sys
from flow_lsp.cli import watchdog
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Tests that run under nohup pass it on as ignored.
watchdog.GRACE_SECONDS = 0.3
from flow_lsp.cli.main import main
sys.exit(main())
"""
ACTIONS = """
import asyncio, os, re, sqlite3, subprocess, sys, threading, time
from flow_lsp import ActionRegistry

registry = ActionRegistry()

def started(note=0):
    os.write(1, b"%d\\n" % note)

@registry.action
async def deaf() -> None:
    started()
    while True:
        try:
            await asyncio.sleep(300)
        except asyncio.CancelledError:
            pass

@registry.action
async def in_thread() -> None:
    started()
    await asyncio.to_thread(time.sleep, 300)

@registry.action
async def in_c() -> None:
    started()
    endless = "with recursive c as (select 1 union all select 1 from c) select count(*) from c"
    sqlite3.connect("").execute(endless)

@registry.action
async def loud() -> None:
    started()
    print("x" * 10**6, file=sys.stderr)

@registry.action
def holds_the_gil() -> None:
    re.match("(a+)+b", "a" * 99)

@registry.action
async def leaves_a_thread() -> None:
    threading.Thread(target=time.sleep, args=[300]).start()

@registry.action
async def blocks() -> None:
    await asyncio.sleep(0.1)
    started(subprocess.Popen(["sleep", "300"]).pid)
    time.sleep(300)
"""


@contextmanager
def started(folder, body, *arguments):
    save(folder, {"flow.toml": "", "app.py": ACTIONS, "main.flow": f"flow main {{\n{body}\n}}"})
    command = [sys.executable, "-c", FLOW, *arguments, "--actions", "app:registry"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"FLOW_TOKEN": "t"}, **pipes) as p:
        try:
            yield p
        finally:
            p.kill()


@pytest.mark.parametrize("action", ["deaf", "in_thread", "loud", "holds_the_gil"])
def test_a_timeout_ends_the_process(tmp_path, action):
    with started(tmp_path, f"run {action}()", "run", "main.flow", "--timeout", "300ms") as process:
        assert process.wait(30) == 1
        assert action in ("loud", "holds_the_gil") or "DEADLINE_EXCEEDED" in process.stderr.read()


def test_a_run_that_succeeded_keeps_its_status(tmp_path):
    with started(tmp_path, "run leaves_a_thread()", "run", "main.flow", "--timeout=2") as process:
        assert (process.wait(30), process.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("action", "number"),
    [("deaf", signal.SIGINT), ("in_c", signal.SIGTERM), ("loud", signal.SIGHUP)],
)
def test_a_signal_ends_the_process(tmp_path, action, number):
    with started(tmp_path, f"run {action}()", "run", "main.flow") as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(30) == 128 + number


def test_a_killed_run_leaves_no_child_and_no_draft(tmp_path):
    body = 'b = run blocks()\nrun write_file(path: "out", content: "a" then (status b))'
    with started(tmp_path, body, "run", "main.flow", "--allow-write") as process:
        child = int(process.stdout.readline())
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    for _ in range(500):
        if not is_gone(child):
            time.sleep(0.01)
    assert is_gone(child) and not list(tmp_path.glob(".flow-*"))


@pytest.mark.parametrize("action", ["deaf", "in_c"])
def test_a_drain_ends_the_process(tmp_path, action):
    with started(tmp_path, "", "gateway", "--port=0", "--drain-seconds=0.1") as gateway:
        url = gateway.stdout.readline().split()[-1]
        with started(tmp_path / "client", f"call {action}()", "run", "main.flow", "--peer", url):
            gateway.stdout.readline()
            gateway.terminate()
            assert gateway.wait(30) == 0

"""Time the editor in a workspace of 1,000 flow files and 5,000 Python files.

A keystroke is set beside one in a lone file. A saved change of an action, until every one of its
closed callers shows the problem, is set beside one `flow-check` of the workspace.
"""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import psutil
from documents import document
from large_project import FILES as PYTHON_FILES
from large_project import write_project
from peer import Client, Json, command_line
from server import SESSION_SECONDS, Typist

FLOW_FILES = 1000
KEYSTROKES = 60
ROUNDS = 3
PAUSES = {"in a burst": 0.0, "after a pause": 0.15}
"""In a pause, the server starts to look at the closed files."""

# By action, one flow file in how many calls it.
CALLERS = {"rare": 20, "common": 1}
ACTION = """from flow_lsp import ActionRegistry

registry = ActionRegistry()


@registry.action
def {name}({parameter}: str) -> str:
    return {parameter}
"""


def write_flows(root: Path) -> None:
    (root / "main.flow").unlink()
    for name in CALLERS:
        (root / f"{name}.py").write_text(ACTION.format(name=name, parameter="key"))
    for n in range(FLOW_FILES):
        calls = "".join(f'  run {a}(key: "a")\n' for a, step in CALLERS.items() if n % step == 0)
        text = document(40, seed=n).replace("tidy", f"flow-{n}")
        path = root / f"package_{n // 20}" / f"{n}.flow"
        path.write_text(f"{text}\nflow caller-{n} {{\n{calls}}}\n", encoding="utf-8")


@contextmanager
def session(root: Path) -> Iterator[tuple[Client, psutil.Process]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command_line("flow-lsp"), stdin=pipe, stdout=pipe) as server:
        watchdog = threading.Timer(SESSION_SECONDS, server.kill)
        watchdog.start()
        client = Client(server)
        client.request("initialize", {"rootUri": root.as_uri(), "capabilities": {}})
        try:
            yield client, psutil.Process(server.pid)
        finally:
            watchdog.cancel()
            server.kill()


def wait_until_idle(server: psutil.Process) -> None:
    while server.cpu_percent(0.3) > 10:
        pass


def saved_change(client: Client, path: Path, parameter: str, callers: int) -> float:
    """The milliseconds until each caller has gained its error, or lost it again."""
    told: set[str] = set()

    def is_last(message: Json) -> bool:
        if message.get("method") == "textDocument/publishDiagnostics":
            codes = {each["code"] for each in message["params"]["diagnostics"]}
            if ("flow.name.unknown-port" in codes) == (parameter != "key"):
                told.add(message["params"]["uri"])
        return len(told) == callers

    path.write_text(ACTION.format(name=path.stem, parameter=parameter))
    changes = [{"uri": path.as_uri(), "type": 2}]
    client.send(method="workspace/didChangeWatchedFiles", params={"changes": changes})
    return client.wait(f"diagnostics of {callers} callers", is_last)[1]


def flow_check(root: Path, callers: int) -> float:
    start = perf_counter()
    command = ["flow-check", "--no-cache", "--format", "json"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    elapsed = (perf_counter() - start) * 1000
    if done.stdout.count("flow.name.unknown-port") != callers:
        sys.exit(f"FAIL flow-check: wanted {callers} errors, got {done.stdout[:400]!r}")
    return elapsed


def time_changes(root: Path, client: Client, server: psutil.Process) -> None:
    for name, step in CALLERS.items():
        path, callers, pairs = root / f"{name}.py", FLOW_FILES // step, []
        for _ in range(ROUNDS):
            wait_until_idle(server)
            shown = saved_change(client, path, "number", callers)
            wait_until_idle(server)
            pairs.append((shown, flow_check(root, callers)))
            saved_change(client, path, "key", callers)
        ours, whole = (median(side) for side in zip(*pairs, strict=True))
        print(f"a saved action shows in its {callers} callers: {ours:.0f} ms", end="")
        print(f", cold flow-check {whole:.0f} ms, ratio {ours / whole:.2f}")


def time_keystrokes(among: Typist, alone: Typist) -> None:
    for manner, pause in PAUSES.items():
        pairs = []
        for _ in range(KEYSTROKES):
            sleep(pause)
            lone = alone.press()
            sleep(pause)
            pairs.append((lone, among.press()))
        lone, many = (median(side) for side in zip(*pairs, strict=True))
        print(f"keystroke {manner}: {many:.2f} ms, alone {lone:.2f} ms, ratio {many / lone:.2f}")


def main() -> None:
    print(f"{FLOW_FILES} flow files and {PYTHON_FILES} Python files:")
    with tempfile.TemporaryDirectory() as large, tempfile.TemporaryDirectory() as empty:
        root = Path(large)
        write_project(root)
        write_flows(root)
        with session(root) as (client, server), session(Path(empty)) as (lone_client, _):
            among = Typist(client, root / "typed.flow")
            alone = Typist(lone_client, Path(empty, "typed.flow"))
            time_changes(root, client, server)
            wait_until_idle(server)
            time_keystrokes(among, alone)


if __name__ == "__main__":
    main()

"""The server with one flow of 10,000 lines, with a generated Python file, and beside a build."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil
from peer import Client, command_line, place

KEYSTROKES = 20
KEYSTROKE_SECONDS = 0.08
EVENTS = 1000
STEPS = "".join(f"  s{n} = run read_file(path: name)\n  s{n}.lines -> said\n" for n in range(5000))
LARGE_FLOW = f"flow a {{\n  in name: string required\n  out said: string stream\n{STEPS}  \n}}\n"
MODEL = "class M{0}(BaseModel):\n    name: str\n    size: int = {0}\n\n    def next(self):\n"
MODEL += "        return [self.size + 1, self.name]\n\n\n"
ACTION = "registry = ActionRegistry()\n@registry.action\ndef pick(key: str) -> M7: ...\n"


@contextmanager
def session(flow: str, python: str = "") -> Iterator[tuple[Client, psutil.Process, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        root, pipe = Path(folder), subprocess.PIPE
        (root / "flow.toml").touch()
        (root / "app.py").write_text(python)
        with subprocess.Popen(command_line("flow-lsp"), stdin=pipe, stdout=pipe) as server:
            client, path = Client(server), root / "a.flow"
            try:
                client.request("initialize", {"rootUri": root.as_uri(), "capabilities": {}})
                opened = {"uri": path.as_uri(), "languageId": "flow", "version": 0, "text": flow}
                client.send(method="textDocument/didOpen", params={"textDocument": opened})
                client.request("workspace/symbol", {"query": "a"})
                yield client, psutil.Process(server.pid), path
            finally:
                server.kill()


def cpu_seconds(client: Client, process: psutil.Process, path: Path) -> float:
    """Once the server has checked the newest text."""
    client.request("textDocument/foldingRange", {"textDocument": {"uri": path.as_uri()}})
    return sum(process.cpu_times()[:2])


def typing() -> None:
    with session(LARGE_FLOW) as (client, process, path):
        file, line = {"uri": path.as_uri()}, LARGE_FLOW.count("\n") - 2

        def press(column: int, key: str) -> None:
            at = place(line, column)
            change = {"range": {"start": at, "end": at}, "text": key}
            params = {"textDocument": {**file, "version": column}, "contentChanges": [change]}
            client.send(method="textDocument/didChange", params=params)

        start = cpu_seconds(client, process, path)
        press(1, " ")
        one = cpu_seconds(client, process, path) - start
        waits: dict[str, list[float]] = {"hover": [], "completion": []}
        for column, key in enumerate("s7.lines | map upper"[:KEYSTROKES], 3):
            press(column, key)
            feature, asked = list(waits)[column % 2], time.perf_counter()
            params = {"textDocument": file, "position": place(line, column + 1)}
            client.request(f"textDocument/{feature}", params)
            waits[feature].append(time.perf_counter() - asked)
            time.sleep(KEYSTROKE_SECONDS)
        total = cpu_seconds(client, process, path) - start - one
        print(f"one keystroke in 10,000 lines: {one:.2f} s of CPU")
        print(f"{KEYSTROKES} quick ones, with a request after each: {total:.2f} s of CPU")
        for feature, times in waits.items():
            print(f"  {feature}: {1000 * median(times):.0f} ms, at most {1000 * max(times):.0f}")


def generated_file() -> None:
    head = "from pydantic import BaseModel\nfrom flow_lsp import ActionRegistry\n"
    python = head + "".join(map(MODEL.format, range(40_000))) + ACTION
    with session('flow a {\n  run pick(key: "a")\n}\n', python) as (client, process, path):
        start = cpu_seconds(client, process, path)
        print(f"{len(python) / 1e6:.1f} MB of Python: {process.memory_info().rss / 2**20:.0f} MiB")
        for number in range(EVENTS):
            event = {"uri": path.with_name("node_modules").as_uri() + f"/{number}/a.js", "type": 1}
            client.send(method="workspace/didChangeWatchedFiles", params={"changes": [event]})
        each = 1000 * (cpu_seconds(client, process, path) - start) / EVENTS
        print(f"a change in node_modules: {each:.2f} ms of CPU")


if __name__ == "__main__":
    typing()
    generated_file()

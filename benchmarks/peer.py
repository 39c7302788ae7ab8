#!/usr/bin/env python3
"""Time two Flow checkers, or two Flow language servers, side by side.

The sides take turns on the same generated documents. A figure is a median and
a ratio is ours over the peer's, so under 1 is better. The documents hold planted
unknown names, and a side that misses one or invents an error fails the run.
"""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from documents import document

SESSION_SECONDS = 120
EDITS_PER_SESSION = 5
UNKNOWN = "flow.name.unknown"
# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """import os, sys, time
start = time.perf_counter()
_, status, use = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
figures = time.perf_counter() - start, use.ru_utime + use.ru_stime, use.ru_maxrss
print("\\n", os.waitstatus_to_exitcode(status), *figures, file=sys.stderr)"""

Json = dict[str, Any]
Samples = Generator[tuple[str, float], None, None]
Workload = tuple[int, int, bool]  # Files, lines in each, and whether they make one flow.


class BenchError(Exception):
    """A side gave a wrong answer, or none."""


def planted(lines: int, one_flow: bool, seed: int, name: str) -> tuple[list[str], int]:
    """Return a document's lines, and the index of one mid-way that reads the unknown `name`."""
    text = document(lines, one_flow=one_flow, seed=seed).split("\n")
    pipes = [i for i, line in enumerate(text) if line.startswith("  lines | ")]
    at = min(pipes, key=lambda i: abs(i - lines // 2))
    text[at] = f"  {name} -> report"
    return text, at


def reported_errors(output: str) -> list[tuple[str, int, str]]:
    """List the file, line and code of each error in a run of JSON envelopes."""
    errors, position, decoder = [], 0, json.JSONDecoder()
    while (position := output.find("{", position)) >= 0:
        envelope, position = decoder.raw_decode(output, position)
        errors += [
            (envelope["source"], item["range"]["start"]["line"], item["code"])
            for item in envelope["diagnostics"]
            if item["severity"] == "error"
        ]
    return sorted(errors)


def time_check(command: list[str], workload: Workload, seed: int, folder: Path) -> Samples:
    """Check new files in one new process."""
    files, lines, one_flow = workload
    wanted = []
    for number in range(files):
        text, at = planted(lines, one_flow, seed * files + number, f"zq{number}")
        wanted.append((f"{number:04}.flow", at + 1, UNKNOWN))
        (folder / wanted[-1][0]).write_text("\n".join(text), encoding="utf-8")
    argv = [sys.executable, "-IS", "-c", LAUNCHER, *command, *(name for name, _, _ in wanted)]
    result = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=True)
    status, wall, cpu, peak = result.stderr.split()[-4:]
    if (found := reported_errors(result.stdout)) != wanted or status != "1":
        raise BenchError(f"wanted exit 1 and {wanted!s:.200}, got {status} and {found!s:.200}")
    yield "wall ms", float(wall) * 1000
    yield "cpu ms", float(cpu) * 1000
    yield "peak MiB", int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


class Client:
    """Speaks LSP to a server process over its standard streams."""

    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        assert server.stdin and server.stdout
        self._to, self._from, self._last_id = server.stdin, server.stdout, 0
        self.sent_at = 0.0

    def send(self, **message: Any) -> None:
        """Write a message, starting the clock once it is encoded."""
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.sent_at = perf_counter()
        self._to.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._to.flush()

    def wait(self, what: str, fits: Callable[[Json], bool]) -> tuple[Json, float]:
        """Return the first message that fits, and the milliseconds since the last `send`."""
        start, message = self.sent_at, dict[str, Any]()
        while True:
            length = 0
            while header := self._from.readline().strip().lower():
                if header.startswith(b"content-length:"):
                    length = int(header.partition(b":")[2])
            if not length:
                raise BenchError(f"no {what}; the last message was {message!s:.400}")
            message = json.loads(self._from.read(length))
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=None)
            elif fits(message):
                return message, (perf_counter() - start) * 1000

    def request(self, method: str, params: Json) -> tuple[Any, float]:
        """Return a request's result and the milliseconds it took."""
        self._last_id += 1
        self.send(id=self._last_id, method=method, params=params)
        answer, ms = self.wait(f"answer to {method}", lambda m: m.get("id") == self._last_id)
        return answer.get("result"), ms

    def wait_for_error(self, name: str, line: int) -> float:
        """Wait for diagnostics whose only error is the unknown `name` on `line`."""
        wanted = [(UNKNOWN, {"start": place(line, 2), "end": place(line, 2 + len(name))}, True)]

        def fits(message: Json) -> bool:
            return message.get("method") == "textDocument/publishDiagnostics" and wanted == [
                (item.get("code"), item["range"], name in item["message"])
                for item in message["params"]["diagnostics"]
                if item.get("severity", 1) == 1
            ]

        return self.wait(f"lone error for `{name}` on line {line + 1}", fits)[1]


def place(line: int, character: int) -> Json:
    return {"line": line, "character": character}


def edit_session(client: Client, path: Path, text: list[str], at: int) -> Samples:
    """Open a document, then repeatedly lengthen its unknown name, ask about it and move it."""
    started, name, version = perf_counter(), text[at].split()[0], 1
    file = {"uri": path.as_uri()}
    abilities = {"textDocument": {"publishDiagnostics": {"versionSupport": True}}}
    hello = {"processId": None, "rootUri": path.parent.as_uri(), "capabilities": abilities}
    sync = client.request("initialize", hello)[0]["capabilities"]["textDocumentSync"]
    incremental = (sync["change"] if isinstance(sync, dict) else sync) == 2
    client.send(method="initialized", params={})
    opened = {**file, "languageId": "flow", "version": version, "text": "\n".join(text)}
    client.send(method="textDocument/didOpen", params={"textDocument": opened})
    client.wait_for_error(name, at)
    yield "start ms", (perf_counter() - started) * 1000

    def press(key: str, column: int) -> None:
        nonlocal version
        version += 1
        text[at : at + 1] = (text[at][:column] + key + text[at][column:]).split("\n")
        change: Json = {"text": key if incremental else "\n".join(text)}
        if incremental:
            change["range"] = {"start": place(at, column), "end": place(at, column)}
        params = {"textDocument": {**file, "version": version}, "contentChanges": [change]}
        client.send(method="textDocument/didChange", params=params)

    def ask(feature: str, column: int, *wanted: str) -> tuple[str, float]:
        params = {"textDocument": file, "position": place(at, column)}
        result, ms = client.request(f"textDocument/{feature}", params)
        if not all(word in json.dumps(result) for word in wanted):
            raise BenchError(f"wanted {wanted} from {feature}, got {result!s:.400}")
        return f"{feature} ms", ms

    for _ in range(EDITS_PER_SESSION):
        press("x", 2 + len(name))
        name += "x"
        yield "keystroke ms", client.wait_for_error(name, at)
        target = text[at].index("report")
        yield ask("completion", target, '"report"', '"totals"')
        yield ask("hover", target + 1, "report", "string")
        press("\n", 0)
        at += 1
        yield "new line ms", client.wait_for_error(name, at)


def time_lsp(command: list[str], workload: Workload, seed: int, folder: Path) -> Samples:
    """Run one editing session in one new server."""
    text, at = planted(workload[1], workload[2], seed, "zq")
    path = folder / "bench.flow"
    path.write_text("\n".join(text), encoding="utf-8")
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe) as server:
        watchdog = threading.Timer(SESSION_SECONDS, server.kill)
        watchdog.start()
        try:
            yield from edit_session(Client(server), path, text, at)
        finally:
            watchdog.cancel()
            server.kill()


def side_samples(options: argparse.Namespace, side: str, workload: Workload, seed: int) -> Samples:
    """Time one side in a new folder, and end the run if it answers wrongly."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield from options.timer(getattr(options, side), workload, seed, Path(folder))
        except (BenchError, OSError, ValueError, LookupError, TypeError) as error:
            sys.exit(f"FAIL {side}, {label(workload)}: {type(error).__name__}: {error}")


def label(workload: Workload) -> str:
    files, lines, one_flow = workload
    return f"{files} x {lines} lines" + (", one flow" if one_flow else "")


def measure(options: argparse.Namespace, workload: Workload) -> Iterator[Json]:
    """Yield a row for each figure of one workload."""
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(options.rounds):
        order = ("peer", "ours") if seed % 2 else ("ours", "peer")
        with (
            closing(side_samples(options, order[0], workload, seed)) as first,
            closing(side_samples(options, order[1], workload, seed)) as second,
        ):
            # Taking turns at every sample lets a busy machine slow both sides alike.
            for pair in zip(first, second, strict=True):
                for side, (figure, value) in zip(order, pair, strict=True):
                    samples[figure][side].append(value)
    for figure, sides in samples.items():
        ours, peer = median(sides["ours"]), median(sides["peer"])
        figures = {"ours": ours, "peer": peer, "ratio": ours / peer}
        yield {"workload": label(workload), "figure": figure, **figures}


def command_line(text: str) -> list[str]:
    """Split a command, and find its program before the working directory changes."""
    program, *arguments = shlex.split(text)
    if (found := shutil.which(program)) is None:
        raise argparse.ArgumentTypeError(f"cannot find the program {program}")
    return [str(Path(found).absolute()), *arguments]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True, metavar="{check,lsp}")
    for mode, timer, ours, peer in (
        (
            "check",
            time_check,
            "flow-check --no-cache --format json",
            "a11 flow check --format json",
        ),
        ("lsp", time_lsp, "flow-lsp", "a11-flow serve --protocol lsp"),
    ):
        sub = modes.add_parser(mode, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        small = [(1, 40, False), (1000, 40, False)] if mode == "check" else [(1, 100, False)]
        sub.set_defaults(timer=timer, small=small)
        sub.add_argument("--ours", type=command_line, default=ours, help="our command")
        sub.add_argument("--peer", type=command_line, default=peer, help="the peer's command")
        sub.add_argument("--rounds", type=int, default=5, help="processes per side and workload")
        sub.add_argument("--lines", type=int, nargs="*", default=[1000, 10000], help="large sizes")
        sub.add_argument("--json", action="store_true", help="print the rows as a JSON list")
    options = parser.parse_args()
    large = [(1, lines, one_flow) for lines in options.lines for one_flow in (False, True)]
    rows = (row for workload in options.small + large for row in measure(options, workload))
    if options.json:
        print(json.dumps(list(rows), indent=2))
        return
    if options.timer is time_check:
        print("Cold: each sample checks new files.")
    print(f"{'workload':28}{'figure':14}{'ours':>10}{'peer':>10}{'ratio':>8}")
    for row in rows:
        print("{workload:28}{figure:14}{ours:10.2f}{peer:10.2f}{ratio:8.3f}".format(**row))


if __name__ == "__main__":
    main()

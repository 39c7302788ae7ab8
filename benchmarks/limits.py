"""Give each command extreme input, under a cap on memory and time, at a size and ten times that.

A row fails if a command prints a traceback, dies, or passes a cap. `growth` is the ratio of the
two CPU times, less that of an empty flow, so about 10 is linear. It is left out where the smaller
input takes too little time to tell. Each time is the least of some rounds.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

CAP_BYTES = 4 * 2**30
CAP_SECONDS = 120
COMMANDS = {
    "check": ["check", "--no-cache"],
    "fmt": ["fmt", "--check"],
    "run": ["run", "-q"],
    "graph": ["graph", "--format=json"],
}
Files = dict[str, str]


def in_flow(statements: str) -> Files:
    return {"a.flow": f"flow first {{\n  out r: any stream\n  {statements}\n}}\n"}


def chain(depth: int) -> Files:
    calls = [f"next = run f{n + 1}()\n  next.r -> r" for n in range(depth)] + ["1 -> r"]
    flows = (f"flow f{n} {{\n  out r: integer\n  {body}\n}}\n" for n, body in enumerate(calls))
    return {"a.flow": "\n".join(flows)}


def circle(length: int) -> Files:
    def record(n: int) -> object:
        onward = {"$ref": f"#/$defs/T{(n + 1) % length}"}
        return {"type": "object", "properties": {"left": onward, "right": onward}}

    schema = {"$ref": "#/$defs/T0", "$defs": {f"T{n}": record(n) for n in range(length)}}
    port = {"name": "tree", "type": "application/json", "json_schema": schema}
    catalogue = {"format": "flow.catalogue/v1", "actions": [{"name": "grow", "outputs": [port]}]}
    return in_flow("g = run grow()\n  g.tree | map it.left.right -> r") | {
        "flow.toml": 'catalogues = ["c.json"]',
        "c.json": json.dumps(catalogue),
    }


SHAPES: dict[str, tuple[Callable[[int], Files], int]] = {
    "bytes in a string": (lambda n: in_flow(f'"{"x" * n}" | map len(it) -> r'), 10**6),
    "bytes in a comment": (lambda n: in_flow(f"1 -> r # {'x' * n}"), 10**8),
    "items on a line": (lambda n: in_flow(f"[{'1, ' * n}1] | map len(it) -> r"), 330_000),
    "nested brackets": (lambda n: in_flow(f"{'[' * n}1{']' * n} -> r"), 120),
    "far too many brackets": (lambda n: in_flow(f"{'[' * n}1{']' * n} -> r"), 100_000),
    "unclosed brackets": (lambda n: in_flow("(" * n), 100_000),
    "stages": (lambda n: in_flow(f"1{' | map it + 1' * n} -> r"), 50_000),
    "terms of a sum": (lambda n: in_flow(f"1{' + 1' * n} -> r"), 10_000),
    "statements": (lambda n: in_flow("\n  ".join(["1 -> r"] * n)), 50_000),
    "unknown names": (lambda n: in_flow("\n  ".join(f"x{i} -> r" for i in range(n))), 20_000),
    "flows deep": (chain, 1000),
    "too many flows deep": (chain, 10_000),
    "`$ref`s in a circle": (circle, 10_000),
}


def capped() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))


def measured(command: list[str], files: Files) -> tuple[float, int, str]:
    """CPU seconds, peak MiB, and the first line that a failing command printed."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        for name, text in ({"flow.toml": ""} | files).items():
            Path(folder, name).write_text(text)
        words = [sys.executable, "-m", "flow_lsp", *command, "a.flow"]
        child = subprocess.Popen(words, cwd=folder, stdout=output, stderr=output, preexec_fn=capped)
        _, status, use = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        said = output.read().decode()
    if child.returncode not in (0, 1, 2) or "Traceback" in said:
        sys.exit(f"{command} ended with {child.returncode}:\n{said[-500:]}")
    first = said.partition("\n")[0][:70] if child.returncode else "done"
    return use.ru_utime + use.ru_stime, use.ru_maxrss // 1024, first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, nargs="+", default=list(SHAPES))
    parser.add_argument("--command", choices=COMMANDS, nargs="+", default=list(COMMANDS))
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()

    def best(command: str, files: Files) -> tuple[float, int, str]:
        return min(measured(COMMANDS[command], files) for _ in range(options.rounds))

    print(f"{'input':34}{'command':8}{'CPU s':>7}{'MiB':>6}{'growth':>8}  outcome")
    for name in options.command:
        idle = best(name, in_flow("1 -> r"))[0]
        for shape in options.shape:
            make, size = SHAPES[shape]
            small = best(name, make(size // 10))[0] - idle
            seconds, peak, outcome = best(name, make(size))
            growth = f"{(seconds - idle) / small:.1f}" if small > 0.1 else ""
            title = f"{size:,} {shape}"
            print(f"{title:34}{name:8}{seconds:7.2f}{peak:6}{growth:>8}  {outcome}", flush=True)


if __name__ == "__main__":
    main()

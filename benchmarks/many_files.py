"""Time `flow-check` of 1,000 files beside `a11 flow check`, with and without our cache.

Before each round one file gets a new mistake, and a side that misses any mistake fails the run.
In the linked project each file also runs a Python action and a flow of another file, which A11
does not look up. The sides take turns. A figure is a median, and a ratio is ours over A11's.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from peer import LAUNCHER, UNKNOWN, command_line, planted, reported_errors

FILES = 1000
LINES = 40
ROUNDS = 7
PEER = "A11"
SIDES = {
    PEER: "a11 flow check",
    "warm, one file changed": "flow-check",
    "cold, --no-cache": "flow-check --no-cache",
    "cold, filling the cache": "flow-check --cache-dir emptied",
}
ACTIONS = "from flow_lsp import ActionRegistry\n\nregistry = ActionRegistry()\n" + "".join(
    f"\n\n@registry.action\ndef look_up_{n}(key: str) -> str:\n    return key\n" for n in range(50)
)
LINK = """
flow link-{number} {{
  in  key:   string required
  out found: string
  looked = run look_up_{action}(key: key)
  {ending}.{port} -> found
}}
"""


def write_file(root: Path, number: int, seed: int, *, linked: bool) -> tuple[str, int, str]:
    """Gives the error that the file has."""
    lines, at = planted(LINES, False, seed, f"zq{seed}")
    text = "\n".join(lines)
    if linked:
        shared = f"next = run link-{number % 50}(key: looked.result)\n  next"
        ending, port = ("looked", "result") if number < 50 else (shared, "found")
        text += LINK.format(number=number, action=number % 50, ending=ending, port=port)
    name = f"{number:04}.flow"
    (root / name).write_text(text, encoding="utf-8")
    return name, at + 1, UNKNOWN


def seconds(side: str, root: Path, wanted: list[tuple[str, int, str]]) -> tuple[float, float]:
    """Wall time, and the CPU time of all its processes."""
    shutil.rmtree(root / "emptied", ignore_errors=True)
    command = [*command_line(SIDES[side]), "--format", "json", *(name for name, _, _ in wanted)]
    variables = {k: v for k, v in os.environ.items() if not k.startswith("FLOW_")}
    argv = [sys.executable, "-IS", "-c", LAUNCHER, *command]
    done = subprocess.run(argv, cwd=root, env=variables, capture_output=True, text=True, check=True)
    status, wall, cpu, _ = done.stderr.split()[-4:]
    if (found := reported_errors(done.stdout)) != wanted or status != "1":
        sys.exit(f"FAIL {side}: exit {status}, and these differ: {set(found) ^ set(wanted)!s:.400}")
    return float(wall), float(cpu)


def measure(root: Path, *, linked: bool) -> dict[str, list[tuple[float, float]]]:
    (root / "flow.toml").touch()
    if linked:
        (root / "actions.py").write_text(ACTIONS)
    wanted = [write_file(root, number, number, linked=linked) for number in range(FILES)]
    seconds("warm, one file changed", root, wanted)
    samples = defaultdict(list)
    for turn in range(ROUNDS):
        changed = FILES // 2 + turn
        wanted[changed] = write_file(root, changed, FILES + turn, linked=linked)
        for side in reversed(SIDES) if turn % 2 else SIDES:
            samples[side].append(seconds(side, root, wanted))
    return samples


def main() -> None:
    for linked in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            samples = measure(Path(folder), linked=linked)
        title = f"{FILES} {'linked' if linked else 'separate'} files"
        print(f"{title:28}{'wall ms':>10}{'ratio':>8}{'cpu ms':>10}{'ratio':>8}")
        medians = {side: [*map(median, zip(*samples[side], strict=True))] for side in SIDES}
        for side, figures in medians.items():
            pairs = zip(figures, medians[PEER], strict=True)
            print(f"  {side:26}" + "".join(f"{a * 1000:10.0f}{a / b:8.2f}" for a, b in pairs))


if __name__ == "__main__":
    main()

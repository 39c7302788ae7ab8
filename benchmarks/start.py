"""Time `flow run` of a small flow beside `a11 flow run`, each in a new process.

The sides take turns, with their bytecode compiled. A figure is the median of the turns, and a wrong
output fails the run. Both commands must be on the PATH.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

SOURCE = """
flow greet {
  in  name:  string required
  out reply: string
  strformat("Hello, %s", name) | map upper(it) -> reply
}
"""
SIDES = (["flow"], ["a11", "flow"])


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(side: list[str], folder: str) -> tuple[float, float]:
    """Of CPU, and by the wall clock."""
    command = [*side, "run", "greet.flow", "--input", "name=ada"]
    cpu, wall = cpu_of_children(), perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.stdout != "reply: HELLO, ADA\n":  # A11 can crash on exit, after it has printed.
        sys.exit(f"{side[0]} failed:\n{done.stdout}{done.stderr}")
    return cpu_of_children() - cpu, perf_counter() - wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=11, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "greet.flow").write_text(SOURCE)
        turns = [[seconds(side, folder) for side in SIDES] for _ in range(options.turns)]
    print(f"{'flow run, seconds':20}{'flow-lsp':>10}{'A11':>10}{'ratio':>10}")
    for at, title in enumerate(("of CPU", "by the clock")):
        ours, theirs = (median(turn[side][at] for turn in turns) for side in (0, 1))
        print(f"{title:20}{ours:10.3f}{theirs:10.3f}{ours / theirs:10.2f}")


if __name__ == "__main__":
    main()

"""Time checking one flow in a project of 5,000 Python files, beside `a11 flow check`.

One file in fifty declares an action. The flow runs one of them with a misspelt port, so our side
must have found the declaration. A11 reads no Python here, and has nothing to report.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

FILES = 5000
ROUNDS = 7
FINDING = "flow.name.unknown-port"
FILLER = "".join(
    f'\n\ndef step_{n}(rows):\n    """Keep some rows."""\n    return [r for r in rows if r > {n}]\n'
    for n in range(40)
)
DECLARATION = """from flow_lsp import ActionPortSchema, ActionSchema

SCHEMA = ActionSchema(
    name="action-{n}",
    inputs={{"text": ActionPortSchema(name="text", type="text/plain", required=True)}},
    outputs={{"words": ActionPortSchema(name="words", type="text/plain")}},
)
"""
FLOW = """flow main {
  in  text:  string required
  out words: string stream
  step = run action-2500(text: text)
  step.word -> words
}
"""


def write_project(root: Path) -> None:
    (root / "pyproject.toml").write_text('[project]\nname = "large"\n')
    (root / "main.flow").write_text(FLOW)
    for n in range(FILES):
        path = root / f"package_{n // 100}" / f"module_{n}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text((DECLARATION.format(n=n) if n % 50 == 0 else "import os\n") + FILLER)


def seconds(command: list[str], root: Path, wanted: str) -> float:
    start = perf_counter()
    done = subprocess.run([*command, "main.flow"], cwd=root, capture_output=True, text=True)
    elapsed = perf_counter() - start
    if wanted not in done.stdout:
        sys.exit(f"FAIL {command[0]}: wanted {wanted!r}, got {done.stdout + done.stderr!r}")
    return elapsed


def changed(root: Path) -> Path:
    with open(root / "main.flow", "a") as file:
        file.write("# An edit.\n")
    return root


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_project(root)
        sleep(2)  # The cache does not trust the stamp of a file that is younger.
        seconds(["flow-check"], root, FINDING)
        rounds = [
            (
                seconds(["flow-check", "--no-cache"], root, FINDING),
                seconds(["flow-check"], changed(root), FINDING),
                seconds(["a11", "flow", "check"], root, "no problems found"),
            )
            for _ in range(ROUNDS)
        ]
    cold, warm, peer = (median(side) * 1000 for side in zip(*rounds, strict=True))
    for state, ours in (("cold", cold), ("warm, the flow changed", warm)):
        figures = f"{ours:.0f} wall ms, peer {peer:.0f}, {ours / peer:.3f}"
        print(f"1 flow among {FILES} Python files, {state}: {figures}")


if __name__ == "__main__":
    main()

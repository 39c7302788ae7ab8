"""Time the runtime beside A11's, each in a process of its own, and print the ratios.

  pipeline  values a second through `map` and `where`
  actions   values a second from one Python action into another
  loop      calls a second of one Python action for each value, `parallel 8`
  invoke    milliseconds for a flow that only copies its input to its output
  memory    peak MiB of `actions` for 100,000 and for 1,000,000 values (ours only)
  traced    `pipeline` with a trace file, beside the same without (ours only)

The sides take turns. A figure is the best of the turns, each the median of its rounds, by the
wall clock. A wrong output fails the run.
"""

import argparse
import asyncio
import json
import resource
import subprocess
import sys
import tempfile
from importlib import import_module
from statistics import median
from time import perf_counter
from types import ModuleType
from typing import Any

INVOCATIONS = 200
UNITS = {"pipeline": "values/s", "actions": "values/s", "loop": "calls/s", "invoke": "ms"}
SOURCE = """
flow pipeline {
  in  xs: integer stream
  out ys: integer stream
  xs | map it + 1 | where it > 0 -> ys
}

flow actions {
  in  upto: integer
  out ys:   integer stream
  source = run count-from-zero(upto: upto)
  sink = run digest(items: source.numbers)
  sink.summary -> ys
}

flow loop {
  in  xs: integer stream
  out ys: integer stream
  for x in xs parallel 8 {
    step = run echo(value: x)
    step.same -> ys
  }
}

flow trivial {
  in  xs: integer stream
  out ys: integer stream
  xs -> ys
}
"""


async def count_from_zero(action: Any) -> None:
    numbers = action["numbers"]
    for number in range(await action["upto"].consume()):
        await numbers.put(number)


async def digest(action: Any) -> None:
    """Write how many values came, then how many of them equalled their position."""
    count = in_place = 0
    async for item in action["items"]:
        in_place += item == count
        count += 1
    await action["summary"].put(count)
    await action["summary"].put(in_place)


async def echo(action: Any) -> None:
    await action["same"].finalize(await action["value"].consume())


class Bench:
    """The benchmark's flows, compiled by one implementation."""

    def __init__(self, lib: ModuleType, flow: ModuleType) -> None:
        def port(name: str, unary: bool) -> dict[str, Any]:
            kind = "application/json"
            return {name: lib.ActionPortSchema(name=name, type=kind, typeinfo=int, unary=unary)}

        self._registry = lib.ActionRegistry()
        for name, handler, inputs, outputs in (
            ("count-from-zero", count_from_zero, port("upto", True), port("numbers", False)),
            ("digest", digest, port("items", False), port("summary", False)),
            ("echo", echo, port("value", True), port("same", True)),
        ):
            schema = lib.ActionSchema(name=name, inputs=inputs, outputs=outputs)
            self._registry.register(name, schema, handler)
        self._program = flow.register(SOURCE, self._registry, "bench.flow")

    async def _seconds(self, name: str, wanted: list[int], **inputs: Any) -> float:
        start = perf_counter()
        outputs = await self._program[name].invoke(**inputs, registry=self._registry)
        seconds = perf_counter() - start
        got = sorted(outputs["ys"]) if name == "loop" else outputs["ys"]
        if got != wanted:
            raise ValueError(f"flow {name}: wanted {wanted!s:.100}, got {got!s:.100}")
        return seconds

    async def pipeline(self, size: int, **options: Any) -> float:
        xs = [n if n % 4 else -n for n in range(size)]
        wanted = [x + 1 for x in xs if x >= 0]
        return size / await self._seconds("pipeline", wanted, xs=xs, **options)

    async def traced(self, size: int) -> float:
        from flow_lsp import RunOptions

        with tempfile.TemporaryDirectory() as folder:
            return await self.pipeline(size, run_options=RunOptions(trace=f"{folder}/trace.jsonl"))

    async def actions(self, size: int) -> float:
        return size / await self._seconds("actions", [size, size], upto=size)

    async def loop(self, size: int) -> float:
        return size / await self._seconds("loop", list(range(size)), xs=list(range(size)))

    async def invoke(self, size: int) -> float:
        return 1000 * median([await self._seconds("trivial", [n], xs=[n]) for n in range(size)])


def peak_mib() -> float:
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit, 1)


async def measure(package: str, options: argparse.Namespace) -> dict[str, float]:
    bench = Bench(import_module(package), import_module(f"{package}.flow"))
    sizes = {"loop": options.calls, "invoke": INVOCATIONS}
    figures = {}
    for name in [options.only] if options.only else UNITS:
        run, size = getattr(bench, name), sizes.get(name, options.values)
        await run(10)  # The first run pays for lazy imports and thread pools.
        figures[name] = median([await run(size) for _ in range(options.rounds)])
    return {**figures, "peak_mib": peak_mib()}


def in_new_process(python: str, package: str, *flags: object) -> dict[str, float]:
    command = [python, __file__, "--measure", package, *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:  # A11 can crash on exit, after it has printed.
        sys.exit(f"{package} failed:\n{done.stderr}")
    figures: dict[str, float] = json.loads(done.stdout)
    return figures


def compare(options: argparse.Namespace) -> None:
    flags = ["--values", options.values, "--calls", options.calls, "--rounds", options.rounds]
    flags += ["--only", options.only] if options.only else []
    ours, theirs = [], []
    for _ in range(options.turns):
        ours.append(in_new_process(sys.executable, "flow_lsp", *flags))
        theirs.append(in_new_process(options.peer_python, "a11", *flags))
    print(f"{'':20}{'flow-lsp':>14}{'A11':>14}{'ratio':>10}")
    for name in [options.only] if options.only else UNITS:
        best, digits = (min, 3) if name == "invoke" else (max, 0)
        our, their = (best(turn[name] for turn in side) for side in (ours, theirs))
        title = f"{name}, {UNITS[name]}"
        print(f"{title:20}{our:14,.{digits}f}{their:14,.{digits}f}{our / their:10.2f}")
    if options.only:
        return
    turns = [in_new_process(sys.executable, "flow_lsp", "--only=traced") for _ in ours]
    kept = max(turn["traced"] for turn in turns) / max(turn["pipeline"] for turn in ours)
    print(f"with a trace, the pipeline keeps {kept:.2f} of its throughput")
    for values in (100_000, 1_000_000):
        streamed = in_new_process(sys.executable, "flow_lsp", "--only=actions", "--values", values)
        print(f"memory for {values:,} values: {streamed['peak_mib']} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has a11-kit")
    parser.add_argument("--only", choices=[*UNITS, "traced"])
    parser.add_argument("--values", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--calls", type=int, default=2000, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--turns", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--measure", choices=["flow_lsp", "a11"], help="print one side as JSON")
    options = parser.parse_args()
    if options.only == "traced" and options.measure != "flow_lsp":
        parser.error("`--only traced` needs `--measure flow_lsp`")
    if options.measure:
        print(json.dumps(asyncio.run(measure(options.measure, options))), flush=True)
    else:
        compare(options)


if __name__ == "__main__":
    main()

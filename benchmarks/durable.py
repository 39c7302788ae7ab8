"""CPU time and peak memory of a durable run, and of resuming it, each in a process of its own."""

import asyncio
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from flow_lsp import ActionRegistry, RunOptions, flow

SOURCE = """
flow bills {
  in  calls: integer required
  out total: integer
  all = run numbers(below: calls)
  last = run wire(total: all.result | map pay(it) parallel 64 | sum)
  last.result -> total
}
"""
registry = ActionRegistry()


@registry.action
async def numbers(below: int) -> AsyncIterator[int]:
    for number in range(below):
        yield number


@registry.action
async def pay(amount: int) -> int:
    return amount


@registry.action(confirm=True)
async def wire(total: int) -> int:
    return total


async def measure(path: str, calls: int, phase: str) -> None:
    store, plan, total = flow.Store(path), flow.register(SOURCE, registry).main, None
    if phase == "resume":
        await store.approve("bills")
    start, options = time.process_time(), RunOptions(store=store, run_id="bills")
    with suppress(flow.RunWaiting):
        total = (await plan.invoke(calls=calls, run_options=options))["total"]
    seconds = time.process_time() - start
    if total != (sum(range(calls)) if phase == "resume" else None):
        raise SystemExit(f"wrong total {total}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{phase:6} {calls:7,} calls: {seconds:5.1f} s, {peak} MiB")
    await store.close()


if __name__ == "__main__":
    if sys.argv[1:]:
        asyncio.run(measure(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            for size in ("10000", "100000"):
                for each in ("run", "resume"):
                    command = [sys.executable, __file__, f"{folder}/{size}.db", size, each]
                    subprocess.run(command, check=True)

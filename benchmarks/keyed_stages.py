"""Time `group by` and `index by` over 100,000 values and over 1,000,000.

`growth` is the ratio of the two CPU times, so about 10 is linear. Each time is the least of some
rounds. A bare Python `dict` shows what a table costs once it outgrows the processor's caches.
A wrong output fails the run.
"""

import argparse
import asyncio
import gc
from time import process_time

from flow_lsp import flow

SIZES = 100_000, 1_000_000
CASES = {
    "`group by`, 100 keys": "group by it % 100 | sum len(it.values)",
    "`group by`, a key for each value": "group by it | sum len(it.values)",
    "`index by`": "index by it | map len(it)",
}


async def cpu_seconds(stages: str, size: int) -> float:
    source = f"flow keyed {{\nin xs: integer stream\nout n: integer\nxs | {stages} -> n\n}}"
    plan, values = flow.loads(source).main, list(range(size))
    gc.collect()
    began = process_time()
    outputs = await plan.invoke(xs=values)
    seconds = process_time() - began
    assert outputs == {"n": size}, outputs
    return seconds


def bare_dict_seconds(size: int) -> float:
    values, began = list(range(size)), process_time()
    table = {str(value): value for value in values}
    seconds = process_time() - began
    assert len(table) == size
    return seconds


def show(name: str, small: float, large: float) -> None:
    print(f"{name:34}{small:>8.3f} s{large:>10.3f} s{large / small:>8.1f}")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = range(parser.parse_args().rounds)
    print(f"{'':34}{SIZES[0]:>10,}{SIZES[1]:>12,}{'growth':>8}")
    for name, stages in CASES.items():
        show(name, *[min([await cpu_seconds(stages, n) for _ in rounds]) for n in SIZES])
    show("a bare `dict`", *[min(bare_dict_seconds(n) for _ in rounds) for n in SIZES])


if __name__ == "__main__":
    asyncio.run(main())

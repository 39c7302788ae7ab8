"""One job, written for each thing that a Python team might pick. Prints calls a second.

The job takes some orders, eight at a time: it looks up a typed record for each and then bills it.
That is two calls for each order, and a wrong total fails the run.

  asyncio            by hand, with the same pydantic validation: the limit
  flow               typed actions in a flow
  langgraph          a graph that fans out with `Send`
  flow-durable       the flow, with a journal in SQLite
  langgraph-sqlite   the graph, with a checkpoint written before each step goes on
  dbos               a durable workflow on SQLite, with a step for each call

Each side has a process of its own, and they take turns. A figure is the median of the turns, and a
ratio is the median of those of each turn.
"""

import argparse
import asyncio
import operator
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import perf_counter, process_time
from typing import Annotated, Any, NamedTuple, TypedDict
from uuid import uuid4

from pydantic import BaseModel, validate_call

Job = Callable[[list[int]], Awaitable[int]]
AT_ONCE = 8
SOURCE = """
flow bills {
  in  ids:   integer stream
  out total: integer
  ids | map look_up(it) parallel 8 | map bill(it) parallel 8 | sum -> total
}
"""


class Order(BaseModel):
    id: int
    customer: str
    prices: list[int]


async def look_up(id: int) -> Order:
    await asyncio.sleep(0)
    return Order(id=id, customer="Ada", prices=[id, 1, 2])


async def bill(order: Order) -> int:
    await asyncio.sleep(0)
    return sum(order.prices)


async def pooled(ids: list[int], each: Callable[[int], Awaitable[int]]) -> int:
    remaining = iter(ids)

    async def work() -> int:
        return sum([await each(id) for id in remaining])

    return sum(await asyncio.gather(*(work() for _ in range(AT_ONCE))))


def by_hand(folder: Path) -> Job:
    first, second = validate_call(look_up), validate_call(bill)

    async def each(id: int) -> int:
        return await second(await first(id))

    return lambda ids: pooled(ids, each)


def with_flow(folder: Path, durable: bool = False) -> Job:
    from flow_lsp import ActionRegistry, RunOptions, flow

    registry = ActionRegistry()
    registry.action(look_up)
    registry.action(bill)
    plan = flow.register(SOURCE, registry)["bills"]
    store = flow.Store(folder / "runs.db") if durable else None

    async def job(ids: list[int]) -> int:
        options = RunOptions(store=store, run_id=str(uuid4())) if durable else RunOptions()
        return (await plan.invoke(ids=ids, run_options=options))["total"]

    return job


class Bills(TypedDict):
    ids: list[int]
    total: Annotated[int, operator.add]


def with_langgraph(folder: Path, durable: bool = False) -> Job:
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command, Send

    async def first(id: int) -> Any:
        return Command(goto=Send("bill", (await look_up(id)).model_dump()))

    async def second(order: dict[str, Any]) -> Any:
        return {"total": await bill(Order(**order))}

    graph = StateGraph(Bills).add_node("look_up", first).add_node("bill", second)
    graph.add_conditional_edges(START, lambda state: [Send("look_up", id) for id in state["ids"]])

    async def job(ids: list[int]) -> int:
        config = {"max_concurrency": AT_ONCE, "configurable": {"thread_id": str(uuid4())}}
        if not durable:
            return (await graph.compile().ainvoke({"ids": ids}, config))["total"]
        async with AsyncSqliteSaver.from_conn_string(str(folder / "graph.db")) as saver:
            compiled = graph.compile(checkpointer=saver)
            return (await compiled.ainvoke({"ids": ids}, config, durability="sync"))["total"]

    return job


def with_dbos(folder: Path) -> Job:
    from dbos import DBOS

    url = f"sqlite:///{folder}/dbos.db"
    DBOS(config={"name": "bills", "system_database_url": url, "log_level": "ERROR"})
    first, second = DBOS.step()(look_up), DBOS.step()(bill)

    @DBOS.workflow()
    async def job(ids: list[int]) -> int:
        total = 0
        for at in range(0, len(ids), AT_ONCE):
            orders = await asyncio.gather(*map(first, ids[at : at + AT_ONCE]))
            total += sum(await asyncio.gather(*map(second, orders)))
        return total

    DBOS.launch()
    return job


JOBS: dict[str, Callable[[Path], Job]] = {
    "asyncio": by_hand,
    "flow": with_flow,
    "flow-durable": lambda folder: with_flow(folder, durable=True),
    "langgraph": with_langgraph,
    "langgraph-sqlite": lambda folder: with_langgraph(folder, durable=True),
    "dbos": with_dbos,
}
RIVALS = {"flow": ("asyncio", "langgraph"), "flow-durable": ("langgraph-sqlite", "dbos")}
"""Each of ours, with those that keep as much of a run as it does."""


class Turn(NamedTuple):
    """Calls for each second of CPU, and for each by the wall clock."""

    cpu: float
    wall: float


async def take_turns(side: str, folder: Path) -> None:
    """Do the job once for each number of orders on standard input, and print its `Turn`."""
    job = JOBS[side](folder)
    for orders in map(int, sys.stdin):
        ids = list(range(orders))
        cpu, wall = process_time(), perf_counter()
        total = await job(ids)
        cpu, wall = process_time() - cpu, perf_counter() - wall
        if total != sum(ids) + 3 * orders:
            sys.exit(f"{side} gave the wrong total {total}")
        print(2 * orders / cpu, 2 * orders / wall, flush=True)


def turn_of(process: "subprocess.Popen[str]", orders: int) -> Turn:
    assert process.stdin and process.stdout
    print(orders, file=process.stdin, flush=True)
    if not (line := process.stdout.readline()):
        sys.exit(f"{process.args!r} failed")
    return Turn(*map(float, line.split()))


def compare(ours: str, orders: int, turns: int, rivals_python: str) -> None:
    with ExitStack() as stack:
        processes = {}
        for side in (ours, *RIVALS[ours]):
            python = sys.executable if side in (ours, "asyncio") else rivals_python
            command, pipe = [python, __file__, "--side", side], subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
            processes[side] = stack.enter_context(process)
            turn_of(process, AT_ONCE)  # The first turn pays for lazy imports.
        taken = [
            {side: turn_of(process, orders) for side, process in processes.items()}
            for _ in range(turns)
        ]
    print(f"{f'{orders} orders':18}{'of CPU':>10}{'ours over it':>14}", end="")
    print(f"{'by the clock':>14}{'ours over it':>14}")
    for side in processes:
        cpu, wall = (median(turn[side][at] for turn in taken) for at in (0, 1))
        over = [median(turn[ours][at] / turn[side][at] for turn in taken) for at in (0, 1)]
        print(f"{side:18}{cpu:10,.0f}{over[0]:14.2f}{wall:14,.0f}{over[1]:14.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--rivals-python", default=sys.executable, help="a Python that has rivals.txt installed")
    add("--orders", type=int, default=1000, help="a tenth for durable runs (default: %(default)s)")
    add("--turns", type=int, default=9, help="default: %(default)s")
    add("--side", choices=JOBS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(take_turns(options.side, Path(folder)))
        return
    print("Typed calls a second")
    compare("flow", options.orders, options.turns, options.rivals_python)
    compare("flow-durable", max(options.orders // 10, 1), options.turns, options.rivals_python)


if __name__ == "__main__":
    main()

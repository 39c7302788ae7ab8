"""If it checks, it runs; and a run that is stopped anywhere leaves nothing behind.

Set FLOW_SEEDS to try more seeds than a quick run does.
"""

import asyncio
import os
import random
from collections import Counter
from contextlib import suppress

import psutil
import pytest

import flow_lsp
from flow_lsp import RunOptions, StatusException, flow, register_standard_actions, testing
from tests.runtime.generating import INPUTS, Author, fits, registry_of

SEEDS = int(os.environ.get("FLOW_SEEDS", 100))
DOUBTS = {"flow.barrier.deadlock", "flow.sequence.too-many-values"}
"""Warnings that a run may fail."""
SILENT = RunOptions(log=lambda entry: None)


async def outcome_of(seed, careless):
    source, ports = Author(seed, careless=careless).document()
    try:
        program = flow.register(source, registry_of(flow_lsp))
    except flow.FlowSyntaxError:
        return "refused"
    try:
        outputs = await program["main"].invoke(INPUTS, run_options=SILENT)
    except StatusException as error:
        message = error.status.message
        # The checker cannot know whether an action answers before its stream input has ended.
        is_unknowable = "its handler" in message or "took longer than 1h" in message
        is_foretold = not DOUBTS.isdisjoint(found["code"] for found in program.diagnostics)
        is_meant = message == "odd"
        # Only the data decide whether a stream that is read as a value has one left.
        is_meant |= " is null, and " in message or " needs a value for " in message
        assert is_meant or is_foretold or (careless and is_unknowable), f"{error}\n{source}"
        return "failed"
    for port in ports:
        values = outputs[port.name] if port.many else [outputs[port.name]]
        assert all(fits(value, port.type) for value in values), f"{port}\n{source}"
    return "ran"


@pytest.mark.parametrize(("careless", "share_that_runs"), [(False, 0.6), (True, 0.2)])
def test_a_flow_that_checks_clean_runs(careless, share_that_runs):
    outcomes = Counter(testing.run(outcome_of(seed, careless)) for seed in range(SEEDS))
    assert outcomes["ran"] > SEEDS * share_that_runs


PIECES = [
    'p# = run spawn_process(program: "sh", arguments: ["-c", "sleep 600 & echo $!; wait"])\n'
    "p#.stdout_lines then p#.pid -> pids",
    'p# = run spawn_process(program: "cat", stdin: t.ticks)\np#.pid -> pids',
    'run write_file(path: "copy#", content: t.ticks)',
    'r# = run read_file(path: "large")\nr#.lines | pace 1ms -> _',
    'run shell_execute(command: "sleep 600")',
    'for tick in t.ticks parallel 3 { run sleep_for(duration: "1h") }',
    "t.ticks | map slow(it) parallel 4 -> _",
    'try { run write_file(path: "tried#", content: t.ticks | pace 1s) }',
    "run slow(tick: 1)",
]
SLOW = """
flow slow {
  in tick: any required
  out said: string stream
  p = run spawn_process(program: "sleep", arguments: ["600"])
  p.stdout_lines -> said
}
"""


def leftovers(folder):
    process = psutil.Process()
    here = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(folder)]
    return {
        "tasks": asyncio.all_tasks() - {asyncio.current_task()},
        "files": sorted(os.listdir(folder)),
        "descriptors": process.num_fds(),
        "processes": [*process.children(recursive=True), *here],
    }


async def stop_somewhere(seed, folder):
    chance = random.Random(seed)
    pieces = (piece.replace("#", str(n)) for n, piece in enumerate(chance.sample(PIECES, 4)))
    how, events = chance.choice(["cancel", "task", "fail", "timeout"]), chance.randint(1, 60)
    statements = "\n".join(pieces)
    source = f"""flow main {{
        out pids: any stream
        t = run ticker(options: {{every: "1ms"}})
        for tick in t.ticks {{ if {str(how == "fail").lower()} and index > {events} {{ fail }} }}
        {statements}
    }}{SLOW}"""
    registry = flow_lsp.ActionRegistry()
    register_standard_actions(registry, current_directory=folder, allow_write=True, allow_run=True)

    def listen(event):
        nonlocal events
        events -= 1
        if events == 0 and how in ("cancel", "task"):
            (run if how == "cancel" else task).cancel()

    async def to_the_end():
        async with run:
            await run.wait()

    timeout = chance.uniform(0, 0.06) if how == "timeout" else 60
    options = RunOptions(listeners=[listen])
    run = flow.register(source, registry)["main"].start(timeout=timeout, run_options=options)
    task = asyncio.create_task(to_the_end())
    with suppress(asyncio.CancelledError), pytest.raises(StatusException) as caught:
        await task
    if how != "task":
        wanted = {"cancel": "CANCELLED", "fail": "INTERNAL", "timeout": "DEADLINE_EXCEEDED"}
        assert caught.value.status.code.name == wanted[how], flow.explain(caught.value)


async def test_a_run_that_is_stopped_anywhere_leaves_nothing_behind(tmp_path):
    (tmp_path / "large").write_text("line\n" * 200_000)
    before = leftovers(tmp_path)
    for seed in range(SEEDS // 5):
        await stop_somewhere(seed, tmp_path)
        assert leftovers(tmp_path) == before, seed

"""The interpreter's settings belong to the host."""

import gc
import subprocess
import sys
from threading import Event, Thread

import pytest

from flow_lsp.base.bulk import bulk_work

DEEP = {
    "loops": "for x in xs {\n" * 125 + "1 -> a" + "\n}" * 125,
    "blocks": "try {\n" * 125 + "1 -> a" + "\n}" * 125,
    "branches": "if xs {\n" * 125 + "1 -> a" + "\n}" * 125,
    "pipelines": "(" * 125 + "xs" + " | map it + 1)" * 125 + " -> a",
    "reads": "xs | " + "map (xs | " * 62 + "count" + ")" * 62 + " -> a",
    "operators": "(false or true and not 0 == 1 + " * 125 + "xs" + " as int)" * 125 + " -> a",
    "objects": "len(" + "{k: " * 124 + "xs" + "}.k" * 124 + ") -> a",
}


def source_of(body):
    return f"flow f {{\nin xs: integer\nout a: any stream\n{body}\n}}"


def settings():
    return sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold()


def test_the_deepest_flows_run_and_leave_the_settings_alone():
    program = """
import asyncio, gc, sys
def settings():
    return sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold()
before = settings()
from flow_lsp import flow
for source in sys.argv[1:]:
    assert len(asyncio.run(flow.loads(source)["f"].invoke(xs=1))["a"]) == 1
    assert settings() == before
"""
    subprocess.run([sys.executable, "-c", program, *map(source_of, DEEP.values())], check=True)


@pytest.mark.parametrize("command", ["describe", "graph"])
def test_the_deepest_flows_can_be_shown(command, tmp_path):
    path = tmp_path / "deep.flow"
    flows = (source_of(body).replace("flow f", f"flow {name}") for name, body in DEEP.items())
    path.write_text("\n".join(flows))
    subprocess.run([sys.executable, "-m", "flow_lsp", command, path], check=True)


def test_the_last_of_overlapping_threads_restores_the_settings():
    before, entered, released = settings(), Event(), Event()

    def work():
        with bulk_work():
            entered.set()
            released.wait()

    thread = Thread(target=work)
    with bulk_work():
        raised = sys.getrecursionlimit()
        thread.start()
        entered.wait()
    meanwhile = sys.getrecursionlimit()
    released.set()
    thread.join()
    assert meanwhile == raised > before[0]
    assert settings() == before


def test_a_limit_that_the_host_sets_meanwhile_stays():
    before = sys.getrecursionlimit()
    try:
        with bulk_work():
            sys.setrecursionlimit(5555)
        assert sys.getrecursionlimit() == 5555
    finally:
        sys.setrecursionlimit(before)

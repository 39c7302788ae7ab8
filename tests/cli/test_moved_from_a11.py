"""A project of A11's, before and after its imports are changed."""

import json

import pytest

from tests.cli.commands import command, save

ACTIONS = """
from collections.abc import AsyncIterator
import LIBRARY as a11

registry = a11.ActionRegistry()

@registry.action
async def greet(name: str, title: str | None, others: AsyncIterator[str]) -> str:
    return " ".join([title or "Dear", name, *[other async for other in others]])
"""
FLOW = """flow hello {
  out said: string
  step = run greet(name: "Ada")
  step.output -> said
}
"""


@pytest.fixture
def run(tmp_path):
    save(tmp_path, {"flow.toml": 'actions = ["app:registry"]', "hello.flow": FLOW})
    return lambda *words: command(*words, cwd=tmp_path)


def test_the_checker_and_the_run_follow_a11s_registry(run, tmp_path):
    save(tmp_path, {"app.py": ACTIONS.replace("LIBRARY", "a11")})
    assert run("flow-check", "--strict").returncode == 0
    assert run("flow", "run", "hello.flow").stdout == "said: Dear Ada\n"

    save(tmp_path, {"hello.flow": FLOW.replace(".output", ".result")})
    assert "write `output`" in run("flow-check").stdout
    assert "write `output`" in run("flow", "run", "hello.flow").stderr


def test_the_fixes_make_a_moved_flow_run_as_before(run, tmp_path):
    save(tmp_path, {"app.py": ACTIONS.replace("LIBRARY", "flow_lsp")})
    said = run("flow-check", "--fix").stdout
    assert (tmp_path / "hello.flow").read_text() == FLOW.replace(".output", ".result")
    assert "A11 takes `title` and `others` for optional" in said
    assert "add `title: null, others: [] | flatten` to its arguments" in said

    given = FLOW.replace(".output", ".result").replace("(", "(title: null, others: [] | flatten, ")
    [fix] = json.loads(run("flow-check", "--format=json").stdout)["diagnostics"][0]["fixes"]
    assert [edit["text"] for edit in fix["edits"]] == ["title: null, others: [] | flatten, "]
    save(tmp_path, {"hello.flow": given})
    assert run("flow-check", "--strict").returncode == 0
    assert run("flow", "run", "hello.flow").stdout == "said: Dear Ada\n"

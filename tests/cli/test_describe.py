import json

import pytest

from tests.cli.commands import MISSPELT, command

SOURCE = """
struct Hit {
  url: string required "Where it is."
}
flow ask {
  describe "Answers."
  header "x-user" as user
  in  hits:   Hit stream
  out answer: string stream "In pieces."
  step = try run search(query: user) timeout 5s
  ended = wait step
  for hit in hits {
    if hit.url == "" { log "blank" } else if ended.ok { hit.url -> answer, _ }
  }
  log "done" after ended
}
"""


@pytest.fixture(autouse=True)
def _outside_any_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_text_shows_ports_headers_and_steps():
    assert command("flow", "describe", "-", input=SOURCE).stdout.splitlines() == [
        "struct Hit",
        "  field  url: string required  # Where it is.",
        "",
        "flow ask",
        "  Answers.",
        "  input  hits: Hit stream",
        "  output answer: string stream  # In pieces.",
        "  header x-user",
        "  run    step = search (try; timeout 5s)",
        "  pipe   user -> step.query  # string, at most one value",
        "  wait   ended = step",
        "  for    hits",
        '    if     hit.url == ""',
        '      log    "blank"',
        "    else   if ended.ok",
        "      pipe   hit.url -> answer  # string, one value",
        '  log    "done" (after ended)',
    ]


def test_json_is_a_plan():
    plan = json.loads(command("flow", "describe", "-", "--format", "json", input=SOURCE).stdout)
    (flow,) = plan["flows"]
    assert (plan["format"], flow["flow"], flow["headers"]) == ("flow.plan/v1", "ask", ["x-user"])
    assert flow["inputs"]["hits"]["unary"] is False
    assert flow["steps"][0] == {
        "step": "run",
        "label": "step",
        "line": 10,
        "try": True,
        "timeout": 5.0,
        "mode": "run",
        "action": "search",
    }


def test_a_file_with_an_error_gets_that_error():
    done = command("flow", "describe", "-", input=MISSPELT)
    assert done.returncode == 1 and done.stdout.startswith("error[flow.name.unknown]")


def test_a_missing_file_is_named():
    done = command("flow", "describe", "no such.flow")
    assert done.returncode == 2 and done.stderr.startswith("no such.flow: ")

"""What a finding suggests is offered as a fix."""

import pytest

from flow_lsp.base.advice import Suggest
from flow_lsp.base.edits import edited
from flow_lsp.ide.code_actions import quick_fixes
from flow_lsp.ide.suggested_fixes import _FIXES
from tests.ide.marked import ACTIONS, AROUND

CASES = [
    ("scores | map 1 -> count", "map 1 | first 1"),
    ("orders -> order", "orders | first 1 -> order"),
    ("orders -> order", "out order: Order stream"),
    ("orders\n    | drop 1\n    -> order", "| drop 1\n| first 1\n-> order"),
    ("run web-search(query: orders | map it.sku)", "it.sku | join)"),
    ("scores | count -> report", "scores | count | text -> report"),
    ("[1, 2] -> count", "[1, 2] | map it[0] -> count"),
    ('["a"] -> report', '["a"] | flatten -> report'),
    ("orders -> report", "orders | map it.sku -> report"),
    ("first.lines.units -> _", "first.lines | flatten | map it.units -> _"),
    ("first.lines.units -> _", "first.lines[0].units -> _"),
    ("question.length -> count", "len(question) -> count"),
    ("[[1]] | flatten | sum -> _", "| flatten | flatten | sum"),
    ("first.lines | flatten | sum -> _", "| sum it.units"),
    ('"100% " + question + "!" -> report', 'strformat("100%% %s!", question) -> report'),
    ("[1] + [2] -> _", "[...[1], ...[2]] -> _"),
    ("scores + scores -> _", "let value = scores\nvalue + value -> _"),
    ("scores | sort parallel 2 -> _", "scores | sort -> _"),
    ("scores | first 1", "scores | first 1 -> _"),
    ("scores |> first 1 -> _", "scores | first 1 -> _"),
    ("scores first 1 -> _", "scores | first 1 -> _"),
    ("scores → _", "scores -> _"),
    ("scores => _", "scores -> _"),
    ("scores | sort it -> _", "sort by it -> _"),
    ("scores | sort by it asc -> _", "sort by it -> _"),
    ("scores | where it = 1 -> _", "where it == 1"),
    ("scores | where 1 < it < 5 -> _", "1 < it and it < 5"),
    ("(true || false) -> _", "(true or false)"),
    ("(true && false) -> _", "(true and false)"),
    ("(!true) -> _", "(not true)"),
    ("'tea' -> report", '"tea" -> report'),
    ("“tea” -> report", '"tea" -> report'),
    ("// note", "# note"),
    ("n := 1", "let n = 1"),
    ("repeat 3 {\n  }", "repeat max 3 {"),
    ("repeat {\n  }", "repeat max 100 {"),
    ("if true {\n  } elif false {\n  }", "} else if false {"),
    ('web-search(query: "a")', 'run web-search(query: "a")'),
    ('run web-search(query = "a")', 'run web-search(query: "a")'),
    ('run web-search(query: "a") timeout 60', "timeout 60s"),
    ('strformat("a {}", 1) -> report', '"a %s"'),
    ("in more: stream string", "in more: string stream"),
    ("in more: list<string>", "in more: string[]"),
]


def results(made):
    """The text after each fix of each finding, without its margins."""
    for found in made.file.diagnostics():
        for action in quick_fixes(made.workspace, made.file, found.start, found.end):
            text = edited(made.file.source, action.changes[made.file]).decode()
            yield "\n".join(map(str.strip, text.split("\n")))


def test_every_kind_of_suggestion_has_a_fix():
    assert set(_FIXES) == set(Suggest)


@pytest.mark.parametrize(("line", "written"), CASES)
def test_a_hint_is_a_fix(scene, line, written):
    assert any(written in each for each in results(scene(AROUND % line)))


@pytest.mark.parametrize("written", ["in q: string required", 'query: default(q, "")'])
def test_an_optional_input_for_a_required_one(scene, written):
    made = scene("flow a {\n  in q: string\n  run web-search(query: q)\n}")
    assert any(written in each for each in results(made))


OPTIONAL = """
struct Item { size: integer }
flow a {
  in q: string
  in item: Item required
  in items: Item stream
  out n: integer stream
  %s
}
"""


@pytest.mark.parametrize(
    ("lines", "written"),
    [
        ("item.size + 1 -> n  # Note.", "if item.size != null {\nitem.size + 1 -> n  # Note.\n}"),
        ("items | map it.size + 1 -> n", "items | where it.size != null | map it.size + 1"),
        (
            "s = run web-search(query: q)\n  s.total -> n\n  1 -> n",
            "if q != null {\ns = run web-search(query: q)\ns.total -> n\n}\n1 -> n",
        ),
    ],
)
def test_a_value_that_may_be_missing_gets_a_guard(scene, lines, written):
    assert any(written in each for each in results(scene(OPTIONAL % lines)))


def test_a_guard_takes_in_no_statement_that_does_not_need_it(scene):
    made = scene(OPTIONAL % "s = run web-search(query: q)\n  1 -> n\n  s.total -> n")
    assert not any("if q" in each for each in results(made))


@pytest.mark.parametrize("line", ["out x: string", 'header "x-a"', "let x = 1", "nodes x"])
def test_what_is_unused_can_be_removed(project, line):
    assert "flow a {\n}" in results(project({"a.flow": f"flow a {{\n  {line}\n}}"}))


def test_a_stage_is_not_forced_on_another_destination(scene):
    assert not any("| first" in each for each in results(scene(AROUND % "orders -> order, spare")))


@pytest.mark.parametrize(
    "body",
    ['f = run web-search(query: "a")', '# Search.\n  f = try run web-search(query: "a")'],
)
def test_the_first_port_goes_above_the_statements_and_their_comments(project, body):
    text = f'flow a {{\n  describe "A."\n  {body}\n  f.total -> sum\n}}'
    made = project({"a.flow": text, "actions.py": ACTIONS})
    assert any(f'"A."\nout sum: integer\n{body[:5]}' in each for each in results(made))

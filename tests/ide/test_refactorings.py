import pytest

from flow_lsp.base.edits import edited
from flow_lsp.ide.code_actions import quick_fixes, refactorings
from flow_lsp.ide.indenting import indenting
from flow_lsp.ide.rename import rename

FLOW = """\
flow main {
  in  n:  integer required
  in  xs: integer stream
  out ys: integer stream
  %s
}
"""
LET, INLINE, STAGES, INPUT = "Extract into a `let`", "Inline", "Extract the stages", "Remove the"


def refactored(made, title):
    """The changed files' lines without their margins, or None if it is not offered."""
    _, start, end = made.marked[0] if made.marked else (None, made.offset, made.offset)
    for action in refactorings(made.workspace, made.file, start, end):
        if action.title.startswith(title):
            texts = (edited(file.source, edits).decode() for file, edits in action.changes.items())
            return "\n".join(line.strip() for text in texts for line in text.split("\n"))
    return None


@pytest.mark.parametrize(
    ("title", "before", "after"),
    [
        (LET, "100 - («n + 1») -> ys", "let value = n + 1\n100 - value -> ys"),
        (LET, "xs | map it - «(n + 1)» -> ys", "let value = n + 1\nxs | map it - value -> ys"),
        (LET, "«xs | count» -> ys", "let value = xs | count\nvalue -> ys"),
        (LET, "for x in xs {\n    «x + 1» -> ys\n  }", "{\nlet value = x + 1\nvalue -> ys"),
        (INLINE, "let <|>v = n + 1\n  9 - v -> ys\n  v -> ys", "9 - (n + 1) -> ys\nn + 1 -> ys"),
        (INLINE, "let v = xs\n  <|>v + 1 -> ys", "stream\n(xs | first 1) + 1 -> ys"),
        (LET, "«1 if n > 0 else -n» -> ys", "let value = 1 if n > 0 else -n\nvalue -> ys"),
        (LET, "xs | first «(n * 2)» -> ys", "let value = n * 2\nxs | first value -> ys"),
        (LET, "1 if «n % 2» else 0 -> ys", "let value = n % 2\n1 if value else 0 -> ys"),
        (INLINE, "let <|>v = abs(n)\n  xs | first v -> ys", "first (abs(n)) -> ys"),
        (INLINE, "let <|>v = 3\n  xs | first v -> ys", "first 3 -> ys"),
        (INLINE, "let <|>v = 1 if n else 2\n  v if n else 3 -> ys", "(1 if n else 2) if n"),
        (INLINE, "let <|>v = n + 1\n  -v * 2 -> ys", "-(n + 1) * 2"),
        (INLINE, "let <|>v = {a: 1}\n  v.a -> ys", "({a: 1}).a -> ys"),
        (
            STAGES,
            "xs | drop 1 «| where it > n | map it + 1» | distinct -> ys",
            "extracted = run extracted(values: xs | drop 1, n: n)\n"
            "extracted.results | distinct -> ys\n}\n\nflow extracted {\n"
            "in  values: integer stream\nin  n: integer required\nout results: integer stream\n\n"
            "values | where it > n | map it + 1 -> results\n}",
        ),
        (STAGES, "xs\n    | «drop 1\n    | count»\n    -> ys", "values\n| drop 1\n| count\n-> res"),
    ],
)
def test_a_refactoring(scene, title, before, after):
    assert after in refactored(scene(FLOW % before), title)


@pytest.mark.parametrize(
    ("title", "line"),
    [
        (LET, "xs | map «it + 1» -> ys"),
        (LET, "xs | fold 0 as sum, «sum + 1» -> ys"),
        (LET, "«xs | drop 1» -> ys"),
        (LET, "«xs + 1» -> ys"),
        (LET, "n - «n + 1» -> ys"),
        (LET, "xs | map seconds(«now()» - time(1)) | count -> ys"),
        (LET, 'xs | try map it + «("a" as integer)» -> ys'),
        (INLINE, "let <|>v = xs\n  v -> ys\n  advance v\n  v -> ys"),
        (INLINE, "let <|>v = now()\n  [v, v] | count -> ys"),
        (INLINE, "let w = xs\n  let <|>v = w + 1\n  advance w\n  v + w -> ys"),
        (STAGES, "try xs «| map it as integer» -> ys"),
        (STAGES, "xs «| map it as integer» | first 1 -> ys"),
        (STAGES, "xs | map «it + 1» -> ys"),
        (LET, "xs | map («9 % n» if n else 0) -> ys"),
        (LET, "xs | map (0 if it else 1 if «9 % n» else 2) -> ys"),
        (LET, "xs | map «([it] | flatten | sum)» -> ys"),
        (LET, "xs | map ([it] | flatten | where false | sum it + «9 % n») -> ys"),
        (INLINE, "let <|>v = 9 % n\n  xs | map (v if it else 0) -> ys"),
        (STAGES, "let v = 9 % n\n  xs «| map (v if n else 0)» -> ys"),
        (STAGES, "let v = 9 % n\n  xs «| map ([it] | flatten | where false | sum v)» -> ys"),
        ("Extract into a flow", "let v = 9 % n\n  «v if n else 0 -> ys»"),
        (INPUT, "in <|>used: integer stream\n  used -> ys"),
    ],
)
def test_what_could_change_the_outputs_is_not_offered(scene, title, line):
    assert refactored(scene(FLOW % line), title) is None


CALLEE = "flow echo {\n  in a: string\n  in  <|>spare: string\n  out b: string\n  a -> b\n}\n"


@pytest.mark.parametrize(
    ("call", "after"),
    [
        ('run echo(a: "x", spare: "y")', 'run echo(a: "x")'),
        ('run echo(spare: "y", a: "x")', 'run echo(a: "x")'),
        ('run echo(\n    spare: "y",\n    a: "x"\n  )', 'run echo(\na: "x"\n)'),
        ('e = run echo()\n  "y" -> e.spare, e.a', '"y" -> e.a'),
        ('e = run echo()\n  "y" -> e.spare', '"y" -> _'),
        ('run echo(spare: "y" | log)', None),
    ],
)
def test_an_unused_input_goes_with_its_arguments(scene, call, after):
    result = refactored(scene(CALLEE, caller=f"flow caller {{\n  {call}\n}}\n"), INPUT)
    if after is None:
        assert result is None
    else:
        assert after in result
        assert "spare" not in result


@pytest.mark.parametrize(
    ("typed", "after"),
    [
        ("xs\n  |<|>", "xs\n    |\n"),
        ("xs\n    | drop 1\n|<|>", "drop 1\n    |\n"),
        ("xs\n  -><|>", "xs\n    ->\n"),
        ("xs\n    -> ys\n    <|>", "-> ys\n  \n"),
        ("run f(\n    a: xs\n    |<|>\n  )", "a: xs\n      |\n"),
        ("xs |<|>", None),
        ("xs\n    |<|>", None),
        ("xs\n    | drop 1\n    <|>", None),
        ('"""\n  |<|>\n  """ -> _', None),
    ],
)
def test_a_line_is_indented_as_it_is_typed(project, typed, after):
    made = project({"main.flow": FLOW % typed})
    edit = indenting(made.file, made.offset)
    assert after in made.after([edit]) if after else edit is None


def test_a_function_is_not_inlined_into_a_stage_where_an_action_has_its_name(scene):
    own = "flow abs {\n  in a: integer\n  out b: integer\n  7 -> b\n}\n"
    line = "let <|>v = abs(n)\n  xs | map it + v -> ys"
    assert refactored(scene(FLOW % line + own), INLINE) is None


def test_an_extracted_flow_has_the_projects_types(scene):
    line = 's = run web-search(query: "a")\n  s.hits «| where it.score > n» | count -> ys'
    assert "in  values: actions.Hit stream" in refactored(scene(FLOW % line), STAGES)


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ('s = run web-search(query: "a")\n  s.hits | collect -> <|>all', "out all: actions.Hit[]"),
        ("in hit: <|>Hit", "in hit: actions.Hit"),
        ("run web-search(query: <|>words)", "in  words: string required"),
        ("xs | first <|>top -> ys", "in  top: integer required"),
    ],
)
def test_a_fix_writes_the_real_type(scene, line, written):
    made = scene(FLOW % line)
    fixes = quick_fixes(made.workspace, made.file, made.offset, made.offset)
    assert any(written in made.after(fix.changes[made.file]) for fix in fixes)


@pytest.mark.parametrize("call", ['echo(a: it, spare: "y")', 'echo(spare: "y", a: it)'])
def test_an_unused_input_goes_with_its_arguments_in_a_stage(scene, call):
    caller = f'flow caller {{\n  "x" | map {call} -> _\n}}\n'
    assert "| map echo(a: it) -> _" in refactored(scene(CALLEE, caller=caller), INPUT)


def test_an_input_stays_if_a_stage_gives_an_argument_no_name(scene):
    callee = CALLEE.replace("in a: string", "in a: string required")
    caller = 'flow caller {\n  "x" | map echo(it) -> _\n}\n'
    assert refactored(scene(callee, caller=caller), INPUT) is None


def test_a_named_argument_in_a_stage_is_renamed_with_its_input(scene):
    made = scene(CALLEE + 'flow caller {\n  "x" | map echo(spare: it) -> _\n}\n')
    assert "echo(more: it)" in made.after(
        rename(made.workspace, made.file, made.offset, "more")[made.file]
    )

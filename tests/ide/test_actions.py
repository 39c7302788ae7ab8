import pytest

from flow_lsp.base.edits import edited
from flow_lsp.ide.code_actions import fix_all, quick_fixes, refactorings
from tests.ide.marked import AROUND

FLOW = "flow main {\n  in  query: string required\n  out found: string stream\n  %s\n}\n"


def fixes(made):
    found = quick_fixes(made.workspace, made.file, made.offset, made.offset)
    return {action.title: action for action in found}


def apply(made, action):
    """The lines of the changed file, without their margins."""
    for file, edits in action.changes.items():
        made.workspace.edit(file, edited(file.source, edits))
    return "\n".join(line.strip() for line in file.source.decode().split("\n"))


def errors(made):
    return [each.code for each in made.file.diagnostics() if each.severity == "error"]


@pytest.mark.parametrize(
    ("line", "title", "result"),
    [
        ("<|>qestion -> _", "Replace with `question`", "question -> _"),
        ("run <|>web-search()", "Add the missing argument `query`", 'web-search(query: "")'),
        (
            "let query = question\n  run <|>web-search(limit: (1))",
            "Add the missing argument `query`",
            "web-search(limit: (1), query: query)",
        ),
        ("Order<|>{} -> order", "Add the missing field `sku`", 'Order{sku: ""}'),
        (
            'Order<|>{size: ("small"),} -> order',
            "Add the missing field `sku`",
            'Order{size: ("small"), sku: "",}',
        ),
        ("orders | map it.sku -> <|>skus", "Declare the output `skus`", "out skus: string stream"),
        ("search.total -> <|>sum", "Declare the output `sum`", "Order\nout sum: integer\n"),
        ("<|>extra -> _", "Declare the input `extra`", "stream\nin  extra: any stream\n"),
        (
            "t = run tidy(pieces: question)\n  t.<|>size -> count",
            "Declare the output `size` in `tidy`",
            "out cleaned: string stream\nout size: integer\n",
        ),
        (
            "run tidy(pieces: question, <|>limit: 3)",
            "Declare the input `limit` in `tidy`",
            "required\nin  limit: integer\n",
        ),
        ("<|>nme -> _", "Ignore `name.unknown` here", "# flow: ignore[name.unknown]\nnme -> _"),
        (
            "# flow: ignore[unused]\n  <|>nme -> _",
            "Ignore `name.unknown` here",
            "ignore[unused, name.unknown]",
        ),
        ("<|>nme -> _", "Ignore `name.unknown` in this document", "ignore-file[name.unknown]"),
    ],
)
def test_a_fix_mends_its_finding(scene, line, title, result):
    made = scene(AROUND % line)
    action = fixes(made)[title]
    assert result in apply(made, action)
    assert action.diagnostic.code not in errors(made)
    assert errors(made) == []


def test_a_port_is_declared_in_the_file_of_its_flow(scene):
    made = scene(FLOW % "t = run tidy()\n  t.<|>words -> found", library="flow tidy {\n}\n")
    action = fixes(made)["Declare the output `words` in `tidy`"]
    assert apply(made, action) == "flow tidy {\nout words: string stream\n}\n"
    assert errors(made) == []


def test_an_unknown_action_can_become_a_flow(project):
    text = FLOW % "step = run <|>spell(word: query)\n  step.letters -> found"
    made = project({"main.flow": text, "flow.toml": "strict = true"})
    result = apply(made, fixes(made)["Create the flow `spell`"])
    assert result.endswith("}\n\nflow spell {\nin  word: string\nout letters: string stream\n}\n")
    assert errors(made) == []


def test_a_syntax_error_cannot_be_ignored(scene):
    assert not [title for title in fixes(scene(FLOW % "query -> <|>)")) if "Ignore" in title]


def test_new_lines_end_as_the_file_s_do(project):
    made = project({"main.flow": (FLOW % "query -> <|>other").replace("\n", "\r\n")})
    apply(made, fixes(made)["Declare the output `other`"])
    assert made.file.source.count(b"\n") == made.file.source.count(b"\r\n") == 6


def test_fixing_all_leaves_the_guesses(scene):
    made = scene(FLOW % "query | text | text -> found\n  query | collect | collect -> _")
    (action,) = fix_all(made.file)
    assert "query | text -> found" in apply(made, action)
    assert fix_all(made.file) == fix_all(scene(FLOW % "qery -> found").file) == []


def extractions(made):
    ((_, start, end),) = made.marked
    found = refactorings(made.workspace, made.file, start, end)
    return [each for each in found if each.title == "Extract into a flow"]


def test_what_extracted_statements_share_becomes_ports(scene):
    lines = "«search = run web-search(query: query)\n  search.hits | map it.url -> found»"
    made = scene(FLOW % f"{lines}\n  search.total -> _")
    (action,) = extractions(made)
    result = apply(made, action)
    assert (
        "extracted = run extracted(query: query)\nextracted.found -> found\nextracted.total -> _\n"
        "}\n\nflow extracted {\nin  query: string required\nout found: string stream\n"
        "out total: integer\n\nsearch = run web-search(query: query)\n"
        "search.hits | map it.url -> found\nsearch.total -> total\n}"
    ) in result
    assert made.codes() == []


@pytest.mark.parametrize(
    "line",
    [
        "«query» -> found",
        "«in more: string»",
        "«step = run web-search(query: query)»\n  cancel step",
        "repeat n = 0 max 3 {\n    «n <- n + 1»\n  }",
    ],
)
def test_what_cannot_be_extracted(scene, line):
    assert extractions(scene(FLOW % line)) == []

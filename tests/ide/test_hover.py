import pytest

from flow_lsp.ide.help import Code, Help
from flow_lsp.ide.hover import hover
from flow_lsp.ide.workspace import Workspace
from tests.ide.marked import AROUND


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("search.«hi<|>ts» -> _", ["a stream of values", "Hit {", "required  # Where it is."]),
        ("run web-search(«qu<|>ery»: 1)", ["A required input", "one value", "What to find."]),
        ("run web-search(«<|>limit»: 1)", ["in limit: integer", "An optional input"]),
        ("run «web-search<|>»()", ["action web-search {", "out total: integer", "Searches"]),
        ("run «ti<|>dy»()", ["flow tidy {", "in  pieces: string stream required"]),
        ("run «read_<|>file»()", ["A standard action."]),
        ("run «myst<|>ery»()", ["Nothing is known of `mystery`"]),
        ('run web-search() with «"x-<|>region"»: "a"', ["Where to search."]),
        ("«sea<|>rch».hits -> _", ["search = run web-search", "Searches the web."]),
        ("orders «<|>|» map it.sku | count -> _", ["in  Order stream\nout string stream"]),
        ("scores | «s<|>um» -> _", ["in  number stream\nout number"]),
        ("orders | map «i<|>t».sku -> _", ["it: Order", "What was bought."]),
        ("orders | map it.«s<|>ku» -> _", ["sku: string required", "A field of `Order`."]),
        ('Order{«si<|>ze»: "small"} -> order', ['one of ["small", "large"]']),
        ("scores «-<|>>» _", ["number stream ->"]),
        ("«fir<|>st» -> _", ["first: Order", "struct Order {"]),
        ("«ti<|>ll» -> _", ['header "x-till" as till']),
        ("«tr<|>im»(question) -> _", ["trim(s)"]),
        ("in more: list[«Li<|>ne»]", ["struct Line {"]),
        ("in more: «dur<|>ation»", ["duration"]),
        ("fail «not_<|>found»", ["The status code 5."]),
        ("«f<|>or» each in orders {\n  }", ["Runs its body once for each value."]),
        ("search.hits | map «i<|>t» -> _", ["it: actions.Hit", "actions.Hit {"]),
        ("search.hits «<|>|» batch 2 -> _", ["out list[actions.Hit] stream"]),
        ("scores | map «<|>-»it -> _", ["-VALUE"]),
        ("scores | map it «<|>%» 2 -> _", ["The remainder"]),
        ("1 if question «el<|>se» 2 -> _", ["A if CONDITION else B"]),
        ("«14<|>d» -> _", ["24 hours"]),
        ("scores | group «b<|>y» it -> _", ["| group by KEY", "{key: number, values: "]),
        ("orders | map (it.lines | flatten | sum «i<|>t».units) -> _", ["it: Line"]),
        ("scores | map tidy(«pie<|>ces»: it) -> _", ["A required input of `tidy`"]),
        ("run tidy() retry 1 on «abor<|>ted»", ["The status code 10."]),
        ("in «to<|>p»: integer default 10", ["in top: integer default 10"]),
        ("«qest<|>ion» -> _", ["`flow.name.unknown`: "]),
        ("# flow: ignore[form, «unused.val<|>ue»]", ["`flow.unused.value`: "]),
    ],
)
def test_what_is_told(scene, line, parts):
    made = scene(AROUND % line)
    found = hover(made.cursor)
    made.assert_marked([found.place])
    assert [part for part in parts if part not in found.help.plain] == []


@pytest.mark.parametrize("line", ["<|>", "# search.hi<|>ts", '"ques<|>tion" -> _', "1<|>0 -> _"])
def test_where_there_is_nothing_to_tell(scene, line):
    assert hover(scene(AROUND % line).cursor) is None


def test_a_description_stays_text():
    told = Help(Code("a ``` b"), "[x](y) <b> *c* `d*`")
    assert told.markdown == "````flow\na ``` b\n````\n\n\\[x\\](y) \\<b\\> \\*c\\* `d*`"


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("ti<|>ll -> _", "till: string or null\n\nIt may be missing: the header `till` has no"),
        ("if till { ti<|>ll -> _ }", "till: string\n\nA condition has narrowed it here, from `str"),
        ("till and upper(ti<|>ll) -> _", "till: string\n\nA condition has narrowed"),
        ('if first.size == "small" { first.si<|>ze -> _ }', 'size: string one of ["small"]\n'),
    ],
)
def test_the_type_at_the_cursor_is_told_first(scene, line, start):
    assert hover(scene(AROUND % line).cursor).help.plain.startswith(start)


def test_hover_says_that_the_index_is_not_ready(project, monkeypatch):
    made = project({"main.flow": AROUND % "run myst<|>ery()"})
    monkeypatch.setattr(Workspace, "_can_answer", lambda *_: False)
    told = hover(made.cursor).help.plain
    assert "index is not ready" in told
    assert "Nothing is known" not in told

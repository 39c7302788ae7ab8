import pytest

from flow_lsp.ide import hierarchy
from flow_lsp.ide.navigation import definition, highlights, references, type_definition
from tests.ide.marked import ACTIONS, text_of

LIBRARY = """
struct Note { text: string }
flow tidy {
  in  pieces: string stream
  out notes:  Note stream
  header "x-mode"
  pieces | map Note{text: it} -> notes
}
"""
CALLER = "flow main {\n  step = run tidy(pieces: 1)\n  %s\n}"
SEARCHER = 'flow main {\n  found = run web-search(query: "a")\n  %s\n}'


def marking(text, word):
    return text.replace(word, f"«{word}»", 1)


@pytest.mark.parametrize(
    "text",
    [
        "flow a {\n  in «b»: string\n  <|>b -> _\n}",
        "flow a {\n  in b: string\n  for «c» in b { c<|> -> _ }\n  for c in b { c -> _ }\n}",
        "flow a {\n  in b: string stream\n  let «c» = b\n  advance c\n  <|>c -> _\n}",
        "flow a {\n  «b» = run c()\n  1 -> _ after <|>b\n}",
        "flow a {\n  run b.<|>c()\n}\nflow «b.c» {\n}",
        "flow a {\n  run b(<|>c: 1)\n}\nflow b {\n  in «c»: integer\n}",
        "struct «S» { a: string }\nflow f {\n  in s: list[<|>S]\n}",
        "struct S { «a»: string }\nflow f {\n  out s: S\n  1 | map {<|>a: it} -> s\n}",
    ],
)
def test_a_definition_in_the_document(scene, text):
    made = scene(text)
    made.assert_marked(definition(made.workspace, made.cursor))


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("run ti<|>dy()", "tidy"),
        ("step.no<|>tes -> _", "notes"),
        ("run tidy(pie<|>ces: 1)", "pieces"),
        ("step.notes | map it.te<|>xt -> _", "text"),
    ],
)
def test_a_definition_in_another_flow_file(scene, line, word):
    made = scene(CALLER % line, library=marking(LIBRARY, word))
    made.assert_marked(definition(made.workspace, made.cursor))


def test_a_definition_in_another_file_s_string(project):
    library = f"const 😀 = 1;\nconst a = `{marking(LIBRARY, 'notes')}`;"
    made = project({"main.flow": CALLER % "step.no<|>tes -> _", "library.ts": library})
    made.assert_marked(definition(made.workspace, made.cursor))


@pytest.mark.parametrize(
    ("find", "line", "declaration"),
    [
        (definition, "run web-<|>search()", "SEARCH = ActionSchema("),
        (definition, "found.to<|>tal -> _", '"total": ActionPortSchema('),
        (definition, 'run web-search() with "x-<|>region": "a"', 'headers={"x-region"'),
        (definition, "found.hits | map it.u<|>rl -> _", "url: str"),
        (type_definition, "found.hi<|>ts -> _", "class Hit("),
        (type_definition, "found.hits | map i<|>t -> _", "class Hit("),
        (type_definition, "fou<|>nd.hits -> _", "SEARCH = ActionSchema("),
    ],
)
def test_a_definition_in_python(scene, find, line, declaration):
    made = scene(SEARCHER % line)
    (place,) = find(made.workspace, made.cursor)
    assert made.name_of(place.file) == "actions.py"
    lines = place.file.source.decode().split("\n")
    assert lines[place.file.lines.line_of(place.start)].strip().startswith(declaration)


def test_a_field_that_a_class_inherits_from_another_module(project):
    actions = ACTIONS.replace("Hit(BaseModel)", "Hit(Dated)")
    made = project(
        {
            "main.flow": SEARCHER % "found.hits | map it.d<|>ay -> _",
            "actions.py": f"from models import Dated\n{actions}",
            "models.py": "import pydantic\nclass Dated(pydantic.BaseModel):\n    «day»: int\n",
        }
    )
    made.assert_marked(definition(made.workspace, made.cursor))


def test_each_rival_is_a_definition(scene):
    made = scene("flow a {\n  run <|>b()\n}", one="flow «b» {\n}", two="flow «b» {\n}")
    made.assert_marked(definition(made.workspace, made.cursor))


def test_the_type_of_a_name(scene):
    made = scene(CALLER % "let <|>note = step.notes", library=marking(LIBRARY, "Note"))
    made.assert_marked(type_definition(made.workspace, made.cursor))


def test_references_to_a_port_are_in_its_flow_and_its_callers(scene):
    made = scene(
        CALLER % "step.«no<|>tes» -> _\n  other = run own()\n  other.notes -> _",
        library=LIBRARY.replace("notes", "«notes»"),
        third="flow own {\n  out notes: string\n  t = run tidy()\n  skip («notes») of t\n}",
    )
    made.assert_marked(references(made.workspace, made.cursor, with_declaration=True))
    assert len(references(made.workspace, made.cursor, with_declaration=False)) == 3


def test_references_to_a_standard_action(scene):
    made = scene("flow a {\n  run «read_<|>file»()\n}", b="flow b {\n  run «read_file»()\n}")
    made.assert_marked(references(made.workspace, made.cursor, with_declaration=True))


def test_highlights_leave_out_another_flow_s_name(scene):
    made = scene(
        "flow a {\n  «n» = node()\n  1 -> «<|>n»\n  «n» -> _\n}\nflow b {\n  n = node()\n}"
    )
    found = highlights(made.cursor)
    made.assert_marked(place for place, _ in found)
    assert [use.name for _, use in found] == ["DECLARATION", "WRITE", "READ"]


def test_the_call_hierarchy(scene):
    made = scene(
        "flow mid<|>dle {\n  run tidy()\n  run web-search()\n  run tidy()\n}",
        library=LIBRARY,
        top="flow {\n  run middle()\n}\nflow top {\n  in a: string\n  run middle()\n}",
    )

    def links(find):
        found = find(made.workspace, made.cursor)
        return [(other.name, made.name_of(other.whole.file), len(calls)) for other, calls in found]

    assert text_of(hierarchy.runnable_at(made.workspace, made.cursor).heading) == "middle"
    assert links(hierarchy.callers) == [("(entry flow)", "top.flow", 1), ("top", "top.flow", 1)]
    assert links(hierarchy.callees) == [
        ("tidy", "library.flow", 2),
        ("web-search", "actions.py", 1),
    ]

import re
import shutil

import pytest

from flow_lsp.base.edits import edited
from flow_lsp.ide.occurrences import Use, occurrences_in
from flow_lsp.ide.rename import renamable, rename
from flow_lsp.ide.rename_python import RenameError
from tests.ide.marked import AROUND, in_python
from tests.syntax.documents import REALISTIC


def check_rename(made, name="fresh"):
    """Exactly the marked ranges change."""
    edits = rename(made.workspace, made.file, made.offset, name)
    found = [(made.name_of(file), e.start, e.end) for file in edits for e in edits[file]]
    assert sorted(found) == sorted(made.marked)
    assert {edit.text for each in edits.values() for edit in each} == {name}


def renamed(made, name):
    return made.after(rename(made.workspace, made.file, made.offset, name)[made.file])


@pytest.mark.parametrize(
    "text",
    [
        "flow a {\n  in «b»: string\n  «<|>b» -> _  # b\n}\nflow c {\n  in b: string\n}",
        "flow a {\n  «s» = run b()\n  «s».c -> _ after «<|>s»\n  cancel «s»\n}",
        "flow a {\n  in b: string stream\n  let «c» = b\n  advance «<|>c»\n  «c» -> _\n}",
        "flow a {\n  repeat «n» = 0 max 3 {\n    «<|>n» <- «n» + 1\n  }\n}",
        "flow a {\n  nodes «<|>m»\n  n = node() in «m»\n  run b() via «m»\n}",
        "struct «<|>S» { more: «S»[] }\nflow a {\n  out s: «S»\n  «S»{} as «S» -> s\n}",
        "struct S { «<|>a»: string }\nflow f {\n  in s: S\n  out t: S stream\n"
        "  S{«a»: s.«a»} -> t\n  s | map {«a»: it.«a»} -> t\n  s | map {a: 1} -> _\n}",
    ],
)
def test_inside_a_document(scene, text):
    check_rename(scene(text))


@pytest.mark.parametrize("word", ["tidy", "pieces", "notes", "text"])
@pytest.mark.parametrize("cursor_in", ["library.flow", "app.py"])
def test_across_files_and_strings(project, word, cursor_in):
    caller = "flow %s {\n  t = run tidy(pieces: 1)\n  t.notes | map it.text -> _\n}"
    files = {
        "library.flow": "struct Note { text: integer }\nflow tidy {\n  in pieces: integer\n"
        "  out notes: Note\n  Note{text: pieces} -> notes\n}",
        "main.flow": caller % "a",
        "app.py": in_python(caller % "b"),
        "app.ts": f"const 𝒶 = {(caller % 'c')!r};",
    }
    files = {name: text.replace(word, f"«{word}»") for name, text in files.items()}
    files[cursor_in] = files[cursor_in].replace("«", "«<|>", 1)
    check_rename(project(files))


def test_a_name_that_needs_quotes_is_escaped_for_its_host(project):
    made = project({"a.py": 'A = "flow <|>a {\\n}\\nflow b {\\n run a()\\n}"'})
    expected = 'A = "flow \\"x y\\" {\\n}\\nflow b {\\n run \\"x y\\"()\\n}"'
    assert renamed(made, "x y") == expected


def test_a_header_keeps_the_name_that_hosts_know(scene):
    made = scene('flow a {\n  header "x-till"\n  x_<|>till -> _\n}')
    assert 'header "x-till" as till' in renamed(made, "till")


@pytest.mark.parametrize(
    ("line", "name", "reason"),
    [
        ("ques<|>tion -> _", "orders", "a mistake at main"),
        ("for <|>each in orders { each then question -> _ }", "question", "question"),
        ("run ti<|>dy()", "web-search", "already an action"),
        ("run ti<|>dy()", "read_file", "already an action"),
        ("first.s<|>ku -> _", "size", "a mistake"),
        ("ques<|>tion -> _", "two words", "cannot be a name"),
        ("ques<|>tion -> _", "_", "cannot be a name"),
        ("ques<|>tion -> _", "true", "."),
        ("search.hi<|>ts -> _", "limit", "already has a port"),
        ("search.hits | map it.u<|>rl -> _", "a", "a field in actions.py; rename it there"),
        ("run read_<|>file()", "a", "not declared by a flow"),
        ("in more: str<|>ing", "a", "not declared by a flow"),
        ("first.s<|>ku -> _\n  question | json | map it.sku -> _", "a", "of unknown type"),
        ("let s<|>ku, size = orders", "a", "takes a field by this name"),
        ("<|>", "a", "no name here"),
    ],
)
def test_what_is_refused(scene, line, name, reason):
    made = scene(AROUND % line)
    source, codes = made.file.source, made.codes()
    with pytest.raises(RenameError, match=reason):
        rename(made.workspace, made.file, made.offset, name)
    assert (made.file.source, made.codes()) == (source, codes)


def test_a_flow_cannot_take_a_name_that_another_file_calls(scene):
    made = scene("flow <|>a {\n}", other="flow b {\n  run remote(x: 1)\n}")
    with pytest.raises(RenameError, match=r"other\.flow"):
        rename(made.workspace, made.file, made.offset, "remote")


def test_preparing_gives_the_name(scene):
    made = scene("flow «a.<|>b» {\n}")
    place, name = renamable(made.workspace, made.file, made.offset)
    made.assert_marked([place])
    assert name == "a.b"


@pytest.mark.parametrize("path", REALISTIC, ids=lambda path: path.stem)
def test_after_any_rename_the_workspace_has_the_diagnostics_it_had(project, tmp_path, path):
    shutil.copy(path.parents[1] / "faults/catalogue.json", tmp_path)
    text = path.read_text(encoding="utf-8")
    name = re.findall(r"(?im)^flow (\S+) \{", text)[-1]
    reads = (f"  step.{port} -> _\n" for port in re.findall(r"(?im)^  out (\S+):", text))
    caller = f"flow %s {{\n  step = run {name}()\n{''.join(reads)}}}\n"
    made = project(
        {
            "main.flow": text,
            "caller.flow": caller % "one",
            "caller.py": in_python(caller % "two"),
            "flow.toml": 'catalogues = ["catalogue.json"]',
        }
    )
    files = [made.file, made.open("caller.flow"), made.open("caller.py")]

    def findings():
        return [[(f.lines.line_of(d.start), d.code) for d in f.diagnostics()] for f in files]

    def declared():
        (document,) = made.file.documents()
        return [
            base + each.start
            for base, checked in document.declarations
            for each in occurrences_in(document, checked)
            if each.use is Use.DECLARATION
        ]

    before, refused = findings(), 0
    assert any(before)
    for number in range(len(declared())):
        try:
            edits = rename(made.workspace, made.file, declared()[number], f"é-name{number}")
        except RenameError:
            refused += 1
            continue
        for file in edits:
            made.workspace.edit(file, edited(file.source, edits[file]))
        assert findings() == before
    assert refused < len(declared()) / 3


def test_a_struct_that_extract_names(scene):
    flow = 'flow a {\n  x = run extract(type: "«Order»[]")\n  x.result -> _\n}'
    check_rename(scene("struct «<|>Order» { item: string }\n" + flow))

"""References between flows and the Python around them."""

import pytest

from flow_lsp.ide import from_python, navigation
from tests.ide.border import APP, CALLER, MARKED, MARKED_CALLS, MODELS, check_rename, python
from tests.ide.marked import in_python, text_of


def references(made):
    if made.cursor:
        return navigation.references(made.workspace, made.cursor, with_declaration=False)
    return from_python.references(made.workspace, made.file, made.offset, with_declaration=False)


@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("def hal<|>ve", "run «halve»(text: 1)\n  1 | map «halve»(it) -> _"),
        ("(te<|>xt:", "run halve(«text»: 1)\n  1 | map halve(«text»: it) -> _"),
        ("ta<|>il:", "s = run halve()\n  s.«tail» -> _\n  1 | map halve(it) | map it.«tail» -> _"),
        ('"st<|>ay"', "found.«stay» -> _"),
        ("def hel<|>per", ""),
        ("helper(k<|>ey)", ""),
    ],
)
def test_references_from_python(project, place, line):
    app = APP.replace(place.replace("<|>", ""), place)
    made = project({"app.py": app, "models.py": MODELS, "a.flow": CALLER % line})
    made.assert_marked(references(made))


@pytest.mark.parametrize("cursor_in", ["models.py", "a.flow", "b.py", "c.flow"])
def test_a_field_is_one_through_heirs_aliases_ports_and_outputs(project, cursor_in):
    files = {
        "a.flow": CALLER % "found.stay.guest.«name» -> _\n  found.stay.rooms[0].name -> _",
        "b.py": in_python("flow b {\n  in s: inn.Booking\n  s.guest.«name» -> _\n}"),
        "c.flow": 'flow c {\n  models.Named{«fullName»: "a"} -> _\n}',
    }
    files = {n: t.replace("«", "«<|>") if n == cursor_in else t for n, t in files.items()}
    models = MODELS.replace("name:", "na<|>me:", cursor_in == "models.py")
    made = project({**files, "app.py": APP, "models.py": models})
    made.assert_marked(references(made))
    if made.cursor:
        (declared,) = navigation.definition(made.workspace, made.cursor)
        assert (str(declared), text_of(declared)) == ("models.py:3", "name")


@pytest.mark.parametrize("cursor_in", ["models.py", "a.flow"])
def test_a_model_is_one_by_its_tag_and_its_path(project, cursor_in):
    flows = "flow a {\n  in s: «models.<|>Stay»\n}", "flow b {\n  in s: «inn.Booking»[]\n}"
    models = MODELS.replace("class Stay", "class St<|>ay", cursor_in == "models.py")
    made = project({"a.flow": flows[0], "b.flow": flows[1], "models.py": models})
    made.assert_marked(references(made))


def test_a_field_is_followed_when_only_its_line_moves(project):
    made = project(
        {"a.flow": CALLER % "found.stay.gu<|>est -> _", "app.py": APP, "models.py": MODELS}
    )
    assert str(*navigation.definition(made.workspace, made.cursor)) == "models.py:10"
    made.workspace.edit(made.open("models.py"), b"\n\n" + MODELS.encode())
    assert str(*navigation.definition(made.workspace, made.cursor)) == "models.py:12"


def test_a_union_s_field_is_that_of_each_member(project):
    app = APP.replace("-> Stay", "-> Room | Named").replace("import Stay", "import Room, Named")
    made = project(
        {"a.flow": CALLER % "found.stay.na<|>me -> _", "app.py": app, "models.py": MODELS}
    )
    places = navigation.definition(made.workspace, made.cursor)
    assert sorted(map(str, places)) == ["models.py:3", "models.py:8"]


def test_a_lens_counts_flows_and_not_calls(project):
    files = {
        "app.py": APP,
        "a.flow": CALLER % 'run find-stay(key: "b")' + CALLER.replace("main", "two") % "",
        "own.flow": CALLER % "" + "flow find-stay {\n  in key: string\n}",
    }
    made = project({**files, "models.py": MODELS})
    lenses = from_python.action_lenses(made.workspace, made.file)
    assert [text_of(each.heading) for each in lenses] == ["find", "halve"]
    places, flows = from_python.calls_of(made.workspace, "find-stay", made.file.path)
    assert (len(places), flows) == (3, 2)


@pytest.mark.parametrize("cursor_in", ["a.flow", "b.flow"])
@pytest.mark.parametrize("word", ["Note", "text"])
def test_a_struct_of_another_file(project, word, cursor_in):
    files = {
        "a.flow": "struct Note { text: string }",
        "b.flow": "flow b {\n  in n: Note\n  out m: Note\n  Note{text: n.text} -> m\n}",
        "c.flow": "flow c {\n  r = run b()\n  r.m.text -> _\n}",
    }
    files = {name: text.replace(word, f"«{word}»") for name, text in files.items()}
    files[cursor_in] = files[cursor_in].replace("«", "«<|>", 1)
    near = {f"near/{name}": text for name, text in files.items()}
    made = project(near | {"far/d.flow": "struct Note { text: string }"})
    assert str(*navigation.definition(made.workspace, made.cursor)) == "a.flow:1"
    check_rename(made)


@pytest.mark.parametrize("at", ['text")', 'words")', "total:", 'size")'])
def test_references_from_a_marker(project, at):
    made = project({"a.flow": MARKED_CALLS, "app.py": python(MARKED).replace(at, f"<|>{at}")})
    assert [text_of(each) for each in references(made)] == [at.rstrip('":)')]

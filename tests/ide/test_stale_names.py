"""Mending flows after a name has changed in Python."""

import pytest

from flow_lsp.base.edits import edited
from flow_lsp.ide import code_actions
from flow_lsp.ide.calls import flows_in
from tests.ide.border import APP, CALLER, MODELS
from tests.ide.marked import in_python

USERS = {
    "a.flow": CALLER % 'found.stay.guest.age -> _\n  "a" | map halve(text: it).head -> _',
    "b.py": in_python(
        'flow b {\n  in s: models.Guest required\n  x = run halve()\n  "a" -> x.text\n'
        "  x.head -> _\n  let age, town = s\n  age -> _\n"
        '  models.Guest{fullName: "", age: 1} -> _\n}'
    ),
}


@pytest.mark.parametrize("was_seen", [True, False])
@pytest.mark.parametrize(
    ("name", "old", "new", "at"),
    [
        ("app.py", "text", "line", "a.flow"),
        ("app.py", "text", "line", "b.py"),
        ("app.py", "head", "first", "a.flow"),
        ("app.py", "halve", "cut", "b.py"),
        ("models.py", "age", "years", "a.flow"),
        ("models.py", "age", "years", "b.py"),
        ("models.py", "Guest", "Visitor", "b.py"),
    ],
)
def test_one_fix_mends_every_flow(project, name, old, new, at, was_seen):
    settings = {"flow.toml": "strict = true" * (old == "Guest")}
    made = project({at: USERS[at], **USERS, "app.py": APP, "models.py": MODELS, **settings})
    workspace = made.workspace

    def codes():
        return [[c for c in made.codes(f) if "unused" not in c] for f in workspace.flow_files()]

    before = codes()
    for file in workspace.flow_files() if was_seen else ():
        workspace.history.note(flow for _, _, flow in flows_in(file))
    changed = made.open(name)
    workspace.edit(changed, changed.source.replace(old.encode(), new.encode()))
    assert codes() != before
    for found in [each for each in made.file.diagnostics() if each.family != "unused"]:
        offered = code_actions.quick_fixes(workspace, made.file, found.start, found.end)
        (fix,) = (e for e in offered if f"{new}` in every flow" in e.title)
        assert fix.preferred == (was_seen and old not in ("halve", "Guest"))
        with workspace.trying({f: edited(f.source, edits) for f, edits in fix.changes.items()}):
            assert codes() == before

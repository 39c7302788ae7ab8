import json
import os

import pytest

from flow_lsp.base.errors import InputError
from flow_lsp.discovery import modules
from flow_lsp.project import project as project_module
from flow_lsp.project.config import Overrides
from flow_lsp.project.projects import Projects


def python(name, port="a"):
    return f"import a11\na11.ActionSchema('{name}', inputs={{'{port}': {{'type': int}}}})\n"


def catalogue(name, port, **more):
    return json.dumps({"actions": [{"name": name, "inputs": [{"name": port}], **more}]})


def inputs(env, name="act"):
    action = env.action(name)
    return action and list(action.inputs)


@pytest.fixture
def projects():
    return Projects()


@pytest.fixture
def env(projects, root):
    return lambda name="main.flow": projects.environment_for(root / name)


def test_the_project_is_the_nearest_marked_folder(projects, root, write, tmp_path):
    write({"inner/pyproject.toml": ""})
    assert projects.project_of(root / "a/b/c.flow").root == root
    assert projects.project_of(root / "inner/a/c.flow").root == root / "inner"
    assert projects.project_of(tmp_path / "lone/c.flow").root == tmp_path / "lone"


def test_a_later_catalogue_wins_then_python_then_the_standard(root, write):
    write(
        {
            "flow.toml": "catalogues = ['1.json', '2.json']",
            "1.json": catalogue("act", "first"),
            "2.json": catalogue("act", "second"),
            "3.json": catalogue("act", "flag"),
            "a.py": python("act") + python("read_file"),
        }
    )
    env = Projects().environment_for(root / "a.flow")
    assert (inputs(env), inputs(env, "read_file"), env.closed) == (["second"], ["a"], True)
    flagged = Projects(Overrides(catalogues=(root / "3.json",)))
    assert inputs(flagged.environment_for(root / "a.flow")) == ["flag"]


@pytest.mark.parametrize("place", ["api/a.py", "a.py"])
def test_a_catalogues_origin_counts_from_its_folder_or_the_project(env, root, write, place):
    entry = catalogue("act", "p", origin={"file": "a.py", "line": 3})
    write({"flow.toml": "catalogues = ['api/c.json']", "api/c.json": entry, place: ""})
    assert env().action("act").origin.file == str(root / place)


def test_a_bad_catalogue_is_an_error_until_it_is_mended(projects, env, write):
    write({"flow.toml": "catalogues = ['c.json']"})
    with pytest.raises(InputError, match=r"c\.json: cannot read"):
        env()
    write({"c.json": catalogue("act", "p")})
    assert projects.refresh()
    assert inputs(env()) == ["p"]


def test_sources_limit_where_python_is_read(env, root, write):
    write(
        {
            "flow.toml": "sources = ['src', '../shared.py']",
            "src/a.py": "import a11, names\na11.ActionSchema(names.NAME)",
            "names.py": "NAME = 'act'",
            "../shared.py": python("shared"),
            "b.py": python("other"),
        }
    )
    assert [inputs(env(), name) for name in ("act", "shared", "other")] == [[], ["a"], None]
    assert not env().closed


def test_each_project_excludes_its_own_files(projects, root, write, monkeypatch):
    write(dict.fromkeys(["a.flow", "old/b.flow", "inner/c.flow", "inner/new/d.flow"], ""))
    write({"flow.toml": "exclude = ['old']", "inner/flow.toml": "exclude = ['new/']"})
    monkeypatch.chdir(root)
    assert [path.as_posix() for path in projects.files_under(".")] == ["a.flow", "inner/c.flow"]


def test_nothing_is_walked_until_asked_and_only_likely_files_are_parsed(env, write, monkeypatch):
    write({"a.py": python("act"), "b.py": python("other"), "c.py": "act = 'act'"})
    walked, parsed = [], []
    walk, parse = project_module.walk, modules.parse
    monkeypatch.setattr(project_module, "walk", lambda *a, **k: walked.append(a) or walk(*a, **k))
    monkeypatch.setattr(modules, "parse", lambda source: parsed.append(source) or parse(source))
    env()
    assert not walked
    assert inputs(env()) == inputs(env("other.flow")) == ["a"]
    assert env().action("read_file")
    assert (len(walked), parsed) == (1, [python("act").encode()])


def test_an_environment_lasts_until_something_that_it_saw_changes(projects, env, root, write):
    write({"a.py": python("act"), "b.py": python("other"), "c.py": ""})
    first = env()
    assert inputs(first) == ["a"]
    write({"c.py": "x = 1"})
    assert not projects.refresh()
    write({"b.py": python("other", "new")})
    assert projects.refresh()
    assert env() is first
    write({"a.py": python("act", "added")})
    assert projects.refresh()
    assert inputs(env()) == ["added"]
    os.remove(root / "a.py")
    assert projects.refresh()
    assert inputs(env()) is None


def test_an_imported_module_is_followed_from_before_it_exists(projects, env, write):
    write({"a.py": "import a11\nfrom names import NAME\na11.ActionSchema(NAME)"})
    assert inputs(env()) is None
    for name in ("act", "renamed"):
        write({"names.py": f"NAME = '{name}'"})
        assert projects.refresh()
        assert inputs(env(), name) == []


def test_unsaved_text_counts_and_a_syntax_error_keeps_the_last_good_result(
    projects, env, root, write
):
    write({"a.py": python("act")})
    assert inputs(env()) == ["a"]
    for text in (python("act", "typed"), python("act", "broken")[:-3]):
        projects.set_text(root / "a.py", text.encode())
        assert inputs(env()) == ["typed"]
        assert not projects.refresh()
    projects.set_text(root / "a.py", None)
    assert inputs(env()) == ["a"]


def test_new_settings_and_new_projects_are_noticed(projects, env, root, write):
    assert not env("inner/a.flow").closed
    write({"flow.toml": "strict = true"})
    assert projects.refresh()
    assert env("inner/a.flow").closed
    write({"inner/flow.toml": ""})
    assert projects.refresh()
    assert not env("inner/a.flow").closed
    assert not projects.refresh()

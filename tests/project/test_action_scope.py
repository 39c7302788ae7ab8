"""A name means what the flow would get when it runs."""

from textwrap import dedent

import pytest

from flow_lsp.base.errors import InputError
from flow_lsp.project.diagnosis import diagnose
from flow_lsp.project.projects import Projects
from tests.cli.commands import command

HEAD = "from flow_lsp import ActionRegistry, ActionSchema\nregistry = ActionRegistry()\n"
UNKNOWN, UNCHECKED = "warning name.unknown-action", "weak-warning name.unchecked-action"


def action(parameter, name="search", on="registry"):
    return f"@{on}.action(name='{name}')\ndef act({parameter}: str) -> str: ...\n"


def module(parameter, name="search"):
    return HEAD + action(parameter, name)


def flow_file(parameter, name="search"):
    return f"flow {name} {{\n in {parameter}: string\n}}"


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


@pytest.fixture
def inputs(root):
    def inputs(asker="main.flow", name="search", projects=None):
        found = (projects or Projects()).environment_for(root / asker).action(name)
        return found and sorted(found.inputs) + ["..."] * found.open_inputs

    return inputs


@pytest.fixture
def said(root):
    """The findings about the name in a statement."""

    def said(statement, asker="main.flow"):
        source = f"flow main {{\n  {statement}\n}}\n"
        source = f'F = """{source}"""' if asker.endswith(".py") else source
        project = Projects().project_of(root / asker)
        env = project.environment_for(root / asker)
        found = diagnose(source.encode(), env, project.config, root / asker).diagnostics
        return [f"{d.severity} {d.code[5:]}" for d in found if d.family in ("name", "form")]

    return said


# Folders and tests


def test_the_longest_shared_folder_path_wins_among_python_and_flows(write, inputs):
    write({"a/b/x.py": module("b"), "a/c/x.flow": flow_file("c"), "d/x.py": module("d")})
    assert inputs("a/b/deep/main.flow") == ["b"]
    assert inputs("a/c/main.flow") == ["c"]
    assert inputs("a/main.flow") == ["b"]
    assert inputs("main.flow") == ["b", "d"]


def test_a_call_that_fits_any_candidate_passes_and_no_other(write, said):
    write({"a.py": module("a"), "b.py": module("b")})
    assert said('run search(a: "")') == said('"" | map search(it) -> _') == []
    assert said('run search(c: "")') == ["error name.unknown-port"]


def test_the_nearer_of_two_flow_files_wins(root, write, inputs):
    write({"a/x.flow": flow_file("a"), "b/x.flow": flow_file("b")})
    assert inputs("a/main.flow") == ["a"]
    assert Projects().environment_for(root / "main.flow").conflicting_definitions("search")


@pytest.mark.parametrize(
    "toy", [{"toy/x.py": module("toy", "read_file")}, {"toy/x.flow": flow_file("toy", "read_file")}]
)
def test_a_standard_action_is_hidden_only_in_and_below_the_folder(write, inputs, toy):
    write(toy)
    assert inputs("toy/below/main.flow", "read_file") == ["toy"]
    assert "path" in inputs("main.flow", "read_file")
    assert "path" in inputs("toys/main.flow", "read_file")


def test_a_run_gives_each_file_the_flow_that_it_was_checked_with(root, write):
    def giving(name, *steps):
        calls = "".join(f"s{n} = run {step}()\n" for n, step in enumerate(steps))
        values = " then ".join([f'"{name}"', *(f"s{n}.ids" for n in range(len(steps)))])
        return (
            f"flow {name.partition(':')[0]} {{\nout ids: string stream\n{calls}{values} -> ids\n}}"
        )

    write({"a/main.flow": giving("main", "helper", "new_uuid", "other")})
    write({"a/lib.flow": giving("helper:a") + "\n" + giving("new_uuid:a")})
    write({"b/other.flow": giving("other", "helper", "new_uuid"), "b/lib.flow": giving("helper:b")})
    done = command("flow", "run", "a/main.flow", cwd=root)
    *named, uuid = done.stdout.replace("ids: ", "").split()
    assert (named, len(uuid)) == (["main", "helper:a", "new_uuid:a", "other", "helper:b"], 36)


def test_a_tests_actions_count_only_in_it_and_in_what_imports_it(write, inputs):
    write(
        {
            "tests/test_a.py": module("a"),
            "tests/helpers.py": "from test_a import registry",
            "tests/test_b.py": "def test():\n    import helpers",
            "tests/test_c.py": "",
        }
    )
    assert inputs("tests/test_a.py") == inputs("tests/test_b.py") == ["a"]
    assert inputs("tests/test_c.py") is inputs("tests/a.flow") is inputs() is None


def test_a_stub_of_one_test_or_a_conftest_is_one_more_candidate(write, inputs):
    stub = "def test(registry):\n    registry.register('search', ActionSchema('search'), print)"
    write({"app.py": module("real"), "tests/test_a.py": HEAD + stub})
    write({"tests/unit/conftest.py": module("stub")})
    assert inputs("tests/test_a.py") == ["real"]
    assert inputs("tests/unit/test_b.py") == ["real", "stub"]
    assert inputs() == ["real"]


def test_a_test_that_registers_no_handler_says_nothing_of_other_flows(write, said):
    schema = "S = ActionSchema('search')\n"
    write({"app.py": HEAD + schema, "test_a.py": HEAD + schema + "registry.register('search', S)"})
    assert said("run search()") == []


def test_a_module_sees_its_own_registry_and_then_the_one_that_it_imports(write, inputs):
    write({"app/own.py": module("own"), "far/kit.py": module("far")})
    write({"app/user.py": "from far.kit import registry", "app/other.py": ""})
    assert inputs("app/own.py") == inputs("app/other.py") == ["own"]
    assert inputs("app/user.py") == ["far"]


def test_a_module_outside_the_sources_still_sees_its_own_actions(write, inputs):
    write({"flow.toml": "sources = ['src']", "src/a.py": module("src"), "b.py": module("own")})
    assert inputs("b.py") == ["own"]


def test_of_two_classes_with_one_tag_the_nearer_counts(root, write):
    model = (
        "from pydantic import BaseModel\nclass M(BaseModel):\n  A11_SERIAL_TAG = 'a.M'\n  %s: int"
    )
    write({"a/m.py": model % "a", "b/m.py": model % "b"})
    projects = Projects()
    assert [[*projects.environment_for(root / f / "x.flow").tag("a.M").fields] for f in "ab"] == [
        ["a"],
        ["b"],
    ]


# The setting

SETTING = {"flow.toml": "actions = ['app.main:registry']", "near.py": module("near")}
WAYS = {
    "directly": {"app/main.py": module("wanted")},
    "through a factory": {
        "app/main.py": HEAD.replace("registry = ActionRegistry()", "def registry():")
        + "    made = ActionRegistry()\n    made.action(search)\n    return made\n"
        + "def search(wanted: str): ..."
    },
    "by update": {
        "app/main.py": HEAD + "from . import part\nregistry.update(part.registry)",
        "app/part.py": module("wanted"),
    },
    "by a copy": {
        "app/main.py": "from app.part import registry as base\nregistry = base.copy()",
        "app/part.py": module("wanted"),
    },
    "in a module that is imported for its effect": {
        "app/main.py": "from app.core import registry\nimport app.part",
        "app/core.py": HEAD,
        "app/part.py": "from app.core import registry\n" + action("wanted"),
    },
    "in a plug-in": {
        "app/main.py": HEAD + "import importlib\nimportlib.import_module(NAME)",
        "app/part.py": "from app.main import registry\n" + action("wanted"),
    },
    "by a function that is given it": {
        "app/main.py": HEAD + "from app.part import install\ninstall(registry)",
        "app/part.py": "def search(wanted: str): ...\ndef install(r):\n    r.action(search)",
    },
    "by a function that passes it on": {
        "app/main.py": HEAD + "from app.part import install\ninstall(registry)",
        "app/part.py": "def search(wanted: str): ...\ndef install(r): more(r)\n"
        "def more(given): given.action(search)",
    },
    "by a subclass": {
        "app/main.py": "import flow_lsp\nclass Tools(flow_lsp.ActionRegistry):\n"
        "    def __init__(self): self.action(self.search)\n"
        "    def search(self, wanted: str): ...\nregistry = Tools()"
    },
    "beside another registry": {
        "app/main.py": module("wanted") + "other = ActionRegistry()\n" + action("x", on="other"),
    },
}


@pytest.mark.parametrize("way", WAYS)
def test_the_setting_is_followed_to_an_action_that_is_registered(write, inputs, said, way):
    write(SETTING | WAYS[way])
    assert inputs() == ["wanted"]
    assert said("run search(wanted: 'a')".replace("'", '"')) == []
    assert said("run translate()") == [UNKNOWN]


def test_the_setting_hides_a_standard_action_everywhere_and_the_later_registry_wins(write, inputs):
    write({"flow.toml": "actions = ['a.x:registry', 'b/x.py']"})
    write({"a/x.py": module("a") + action("a", "read_file"), "b/x.py": module("b")})
    assert (inputs("a/main.flow"), inputs("c/main.flow", "read_file")) == (["b"], ["a"])


def test_an_action_whose_module_is_never_imported_cannot_be_run(write, said):
    write({"flow.toml": SETTING["flow.toml"], "app/main.py": HEAD})
    write({"app/part.py": "from app.main import registry\n" + action("a")})
    assert said('run search(a: "")') == [UNKNOWN]
    assert said('call search(a: "")') == []
    assert said('call search(b: "")') == ["error name.unknown-port"]


@pytest.mark.parametrize(
    ("reference", "cause"), [("ap:registry", "no module `ap`"), ("app:tools", "has no `tools`")]
)
def test_a_setting_that_names_nothing_is_refused(write, inputs, reference, cause):
    write({"flow.toml": f"actions = ['{reference}']", "app.py": HEAD})
    with pytest.raises(InputError, match=cause):
        inputs()


def test_an_edit_of_an_import_changes_what_the_setting_has(root, write, inputs):
    write(SETTING | WAYS["by update"])
    projects = Projects()
    assert inputs(projects=projects) == ["wanted"]
    projects.set_text(root / "app/main.py", HEAD.encode())
    assert projects.environment_for(root / "main.flow").action("search").unlisted
    projects.set_text(root / "app/main.py", None)
    projects.set_text(root / "app/part.py", module("changed").encode())
    assert inputs(projects=projects) == ["changed"]


# Installed packages

SITE = ".venv/lib/python3.11/site-packages"
KIT = {
    f"{SITE}/kit/__init__.py": "from .inner import registry",
    f"{SITE}/kit/inner.py": module("a"),
}


def test_an_installed_package_counts_once_the_project_imports_it(write, inputs):
    write(KIT | {"app.py": ""})
    projects = Projects()
    assert inputs(projects=projects) is None
    write({"app.py": "import kit"})
    assert projects.refresh()
    assert inputs(projects=projects) == ["a"]


def test_a_package_is_noticed_when_it_is_installed(write, inputs):
    write({"app.py": "import kit", f"{SITE}/other.py": ""})
    projects = Projects()
    assert inputs(projects=projects) is None
    write(KIT)
    assert projects.refresh()
    assert inputs(projects=projects) == ["a"]


def test_the_active_environment_comes_first_with_its_editable_installs(
    root, write, inputs, monkeypatch
):
    write(KIT | {"app.py": "import kit", "../source/kit.py": module("active")})
    write({"../env/lib/python3.12/site-packages/kit.pth": str(root.parent / "source")})
    monkeypatch.setenv("VIRTUAL_ENV", str(root.parent / "env"))
    assert inputs() == ["active"]


def test_the_setting_may_name_an_installed_registry(write, inputs):
    write(KIT | {"flow.toml": "actions = ['kit:registry']", "near.py": module("near")})
    assert inputs() == ["a"]


# Unknown actions

READABLE = [
    "import atexit\natexit.register(print)",
    "from django.contrib import admin\nadmin.site.register(Order, OrderAdmin)",
    "from flow_lsp import flow\nflow.load('a.flow').register_all(registry)",
    "from flow_lsp import testing\ntesting.ScriptedModel().register(registry)",
    "from flow_lsp import register_standard_actions\nregister_standard_actions(registry)",
    "for name in ('a', 'b'):\n    registry.register(name, made(name), print)",
    "print(registry)",
]
UNREADABLE = [
    "registry.action(act, name=input())",
    "for each in found():\n    registry.action(each)",
    "registry.register(schema.name, schema, print)",
    "tool = registry.action\n@tool\ndef translate(): ...",
    "tool = registry.action(confirm=True)\n@tool\ndef translate(): ...",
    "import kit\nkit.install(registry)",
    "from kit import registry as other\nregistry.update(other)",
    "for plugin in plugins():\n    plugin.register(registry)",
    "from flow_lsp import connect_mcp\nconnect_mcp('x', registry=registry)",
    "def broken(:\n    pass",
]


@pytest.mark.parametrize("more", READABLE + UNREADABLE)
def test_an_unknown_action_is_a_warning_if_every_registration_is_read(write, said, more):
    write({"app.py": module("a") + more})
    assert said("run translate()") == [UNKNOWN if more in READABLE else UNCHECKED]
    assert said("run serach()") == [UNKNOWN]
    assert said("call translate()") == [UNCHECKED]


def test_without_actions_only_a_small_slip_is_a_warning(said):
    assert said("run readfile()") == said("run web_fetch()") == [UNKNOWN]
    assert said("run read_line()") == said("run fetch()") == [UNCHECKED]


def test_a_computed_name_in_a_test_concerns_that_test_alone(write, said):
    write({"app.py": module("a"), "test_a.py": HEAD + UNREADABLE[2]})
    assert said("run translate()") == [UNKNOWN]
    assert said("run translate()", "test_a.py") == [UNCHECKED]


def test_a_function_in_a_stage_may_be_an_action_that_was_not_read(write, said):
    statement = '"a" | map translate(it) -> _'
    write({"app.py": module("a")})
    assert said(statement) == ["error form.unknown-builtin"]
    write({"app.py": module("a") + UNREADABLE[0]})
    assert said(statement) == [UNCHECKED]


def test_what_went_unchecked_is_said_once(root, write, said):
    calls = dedent("a = run translate()\nb = run translate()")
    write({"app.py": module("a") + UNREADABLE[0]})
    assert said(calls) == [UNCHECKED]
    write(dict.fromkeys(["a.flow", "b.flow"], f"flow {{\n{calls}\nrun sing()\n}}"))
    done = command("flow-check", cwd=root)
    assert (done.returncode, done.stdout.count("no problems found")) == (0, 2)
    assert done.stderr == (
        "note: 2 actions went unchecked, since app.py:5 registers a computed name: "
        "`sing` and `translate`\n"
    )
    quiet = command("flow-check", "--quiet", cwd=root)
    assert (quiet.stdout, quiet.stderr) == ("", done.stderr)

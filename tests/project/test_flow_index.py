import pytest

from flow_lsp.project import flow_index
from flow_lsp.project.projects import Projects


def flow(name, port="a"):
    return f"flow {name} {{\n  in {port}: string\n}}\n"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (flow("say-hi"), "say-hi"),
        (flow("shop.café"), "shop.café"),
        (flow('"two words"'), "two words"),
        (flow(r'"a\"b"'), 'a"b'),
        ("\ufeffFLOW\tloud{ IN a: STRING }\r\n", "loud"),
        ("# a flow that greets\n" + flow("first", "b") + flow("second"), "second"),
    ],
)
def test_a_flow_of_another_file_is_an_action(root, write, source, name):
    write({"lib/other.flow": source})
    action = Projects().environment_for(root / "main.flow").action(name)
    assert (list(action.inputs), action.origin.file) == (["a"], str(root / "lib/other.flow"))


def test_a_name_that_two_other_files_declare_is_not_used(root, write):
    write({"a.flow": flow("twin"), "b.flow": flow("twin", "b"), "c.flow": flow("one")})
    (root / "link.flow").symlink_to("c.flow")
    projects = Projects()
    env = projects.environment_for(root / "main.flow")
    assert env.action("twin") is None
    assert [o.file for o in env.conflicting_definitions("twin")] == [
        str(root / "a.flow"),
        str(root / "b.flow"),
    ]
    assert env.action("one")
    assert list(projects.environment_for(root / "a.flow").action("twin").inputs) == ["b"]


def test_python_wins_over_a_flow(root, write):
    write({"a.flow": flow("act"), "a.py": "import a11\na11.ActionSchema('act')"})
    assert Projects().environment_for(root / "main.flow").action("act").inputs == {}


def test_only_files_that_can_hold_the_name_are_parsed(root, write, monkeypatch):
    write({"a.flow": flow("a"), "b.flow": flow("b"), "c.flow": b"flow a {} # \xff"})
    parsed, exports = [], flow_index.Exports
    monkeypatch.setattr(flow_index, "Exports", lambda s, f: parsed.append(f) or exports(s, f))
    env = Projects().environment_for(root / "main.flow")
    assert env.action("a")
    assert env.action("read_file")
    assert parsed == [str(root / "a.flow"), str(root / "c.flow")]


def test_typing_changes_only_the_environments_that_see_a_difference(root, write):
    write({"main.flow": flow("main"), "lib.flow": flow("helper")})
    projects, main, lib = Projects(), root / "main.flow", root / "lib.flow"
    env = projects.environment_for(main)
    assert env.action_names()[0] == "helper"
    assert env.action("helper")
    projects.set_text(main, flow("renamed").encode())
    projects.set_text(lib, (flow("helper") + "# note").encode())
    assert projects.environment_for(main) is env
    projects.set_text(lib, flow("helper", "added").encode())
    assert list(projects.environment_for(main).action("helper").inputs) == ["added"]

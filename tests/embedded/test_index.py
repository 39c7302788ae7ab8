from flow_lsp.base.span import Origin
from flow_lsp.project.projects import Projects


def program(name, port="a"):
    return f'SOURCE = """\n    flow {name} {{\n      in {port}: string\n    }}\n"""\n'


def test_a_flow_in_a_string_is_an_action(root, write):
    write({"app.py": program("greet").encode()})
    projects = Projects()
    action = projects.environment_for(root / "main.flow").action("greet")
    assert action.inputs["a"].origin == Origin(str(root / "app.py"), 3, 10)
    projects.set_text(root / "app.py", program("greet", "b").encode())
    assert list(projects.environment_for(root / "main.flow").action("greet").inputs) == ["b"]


def test_of_several_the_own_file_wins_and_others_may_mean_any(root, write):
    write({"a.py": program("twin"), "b.py": program("twin", "b")})
    projects = Projects()
    assert list(projects.environment_for(root / "b.py").action("twin").inputs) == ["b"]
    env = projects.environment_for(root / "main.flow")
    assert list(env.action("twin").inputs) == ["a", "b"] and not env.conflicting_definitions("twin")


def test_every_other_action_wins_over_a_string(root, write):
    write({"a.py": program("read_file") + program("own"), "b.flow": "flow own { in b: string }"})
    env = Projects().environment_for(root / "main.flow")
    assert "path" in env.action("read_file").inputs
    assert list(env.action("own").inputs) == ["b"]

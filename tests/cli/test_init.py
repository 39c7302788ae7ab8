from tests.cli.commands import command, save


def test_each_step_that_it_suggests_works(tmp_path):
    made = command("flow", "init", "my café", cwd=tmp_path)
    enter, *steps = made.stdout.partition("Next:\n")[2].splitlines()
    assert enter == "  cd 'my café'"

    checked, ran, tested = (command(*step.split(), cwd=tmp_path / "my café") for step in steps)
    assert checked.stdout == "greet.flow: no problems found\n"
    assert ran.stdout == "greetings: Hello again, World!\n"
    assert "2 passed" in tested.stdout
    assert command("flow", "fmt", "--check", ".", cwd=tmp_path / "my café").returncode == 0


def test_it_replaces_nothing(tmp_path):
    save(tmp_path, {"actions.py": "mine"})
    refused = command("flow", "init", cwd=tmp_path)
    assert refused.returncode == 2
    assert "it already has `actions.py`" in refused.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_it_does_not_hide_the_settings_of_a_pyproject(tmp_path):
    save(tmp_path, {"pyproject.toml": "[tool.flow]\nignore = ['unused']\n"})
    assert command("flow", "init", cwd=tmp_path).returncode == 0
    assert not (tmp_path / "flow.toml").exists()

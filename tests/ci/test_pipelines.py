"""The files in `ci/`: valid by their services' schemas, and their scripts run."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.cli.commands import CLEAN, MISSPELT, SCRIPTS, UNWRITTEN, command, save

ROOT = Path(__file__).parents[2]
ACTION = ROOT / "ci/github/action.yml"
TEMPLATE = ROOT / "ci/gitlab/flow-check.yml"


@pytest.fixture(autouse=True)
def _in_checkout(tmp_path, monkeypatch):
    """The environment that a pipeline would install is ours, so these tests need no network."""
    (tmp_path / "flow-lsp").mkdir()
    (tmp_path / "flow-lsp/bin").symlink_to(SCRIPTS)
    save(tmp_path / "checkout", {"flow.toml": "", "a.flow": MISSPELT, "my flows/b.flow": UNWRITTEN})
    monkeypatch.chdir(tmp_path / "checkout")
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))


def load(path):
    return YAML(typ="safe").load(path)


def shell(program, script, variables):
    argv = [program, "-ec", script]
    return subprocess.run(argv, env=os.environ | variables, capture_output=True, text=True)


def run_action(**inputs):
    action = load(ACTION)
    step = action["runs"]["steps"][-1]
    values = {
        f"${{{{ inputs.{name} }}}}": inputs.get(name.replace("-", "_"), declared["default"])
        for name, declared in action["inputs"].items()
    }
    variables = {name: values.get(value, value) for name, value in step["env"].items()}
    return shell("bash", step["run"], {**variables, "GITHUB_ACTION_PATH": str(ACTION.parent)})


@pytest.mark.parametrize(("schema", "path"), [("github-actions", ACTION), ("gitlab-ci", TEMPLATE)])
def test_the_file_fits_its_schema(schema, path):
    result = command("check-jsonschema", "--builtin-schema", f"vendor.{schema}", path)
    assert result.returncode == 0, result.stdout


def test_the_action_annotates_and_writes_a_log():
    result = run_action(sarif_file="out/flow.sarif")
    assert result.returncode == 1 and result.stdout.startswith("::error title=flow.name.unknown,")
    assert len(json.loads(Path("out/flow.sarif").read_text())["runs"][0]["results"]) == 2


def test_the_action_takes_a_path_or_an_argument_a_line():
    assert run_action(paths="my flows\n").returncode == 0
    assert run_action(paths="my flows", strict="true").returncode == 1
    assert run_action(arguments="--ignore\nname.unknown\n").returncode == 0


def test_inputs_of_the_action_stay_text():
    assert not any("${{" in step.get("run", "") for step in load(ACTION)["runs"]["steps"])
    name = "--fix $(touch ran) *.flow"
    save(".", {name: CLEAN})
    assert run_action(paths=name).returncode == 0 and not Path("ran").exists()


def test_the_gitlab_job_fails_and_leaves_its_report():
    job = load(TEMPLATE)["flow-check"]
    result = shell("sh", job["script"][-1], {"FLOW_CHECK_ARGUMENTS": "--ignore unused"})
    assert result.returncode == 1 and "qestion -> answer" in result.stdout
    (issue,) = json.loads(Path(job["artifacts"]["reports"]["codequality"]).read_text())
    assert issue["location"]["path"] == "a.flow"


def test_each_hook_fails_on_what_it_is_for():
    save(".", {"loose.flow": "flow  f {\n}\n"})
    check, fmt = (shlex.split(hook["entry"]) for hook in load(ROOT / ".pre-commit-hooks.yaml"))
    assert command(*check).returncode == 1
    assert command(*fmt, "loose.flow").returncode == 1
    assert Path("loose.flow").read_text() == "flow f {\n}\n"

import json

import pytest

from flow_lsp.cli.main import main
from tests.cli.commands import save

ACTIONS = """
import flow_lsp

registry = flow_lsp.ActionRegistry()

@registry.action
def tide(harbour: str) -> float:
    return 2.0
"""
CATALOGUE = {"format": "flow.catalogue/v1", "actions": [{"name": "ferry"}]}
NAMES = ("tide", "greet", "ferry", "read_file", "flow_run")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    files = {"pyproject.toml": "", "harbour.py": ACTIONS, "greet.flow": "flow greet { }"}
    save(tmp_path, files | {"other.json": json.dumps(CATALOGUE)})
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], ["tide", "greet"]),
        (["--catalogue", "other.json"], ["ferry"]),
        (["--actions", "harbour:registry"], ["tide"]),
        (["--allow-actions", "ti*,read_file,flow_run"], ["tide", "read_file"]),
    ],
)
def test_the_actions_that_it_names(capsys, arguments, named):
    assert main(["grammar", *arguments]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("root ::= ")
    assert [name for name in NAMES if f"run {name}(" in printed] == named


def test_lark_and_the_messages(capsys):
    assert main(["grammar", "--format", "lark", "--allow-actions", "none"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("start: ") and "no action was found" in printed.err
    assert main(["grammar", "--allow-actions", "("]) == 2
    assert "not a pattern" in capsys.readouterr().err

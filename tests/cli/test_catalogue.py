import argparse
import json
import sys

import pytest

from flow_lsp.base.errors import InputError
from flow_lsp.cli import catalogue

ACTIONS = """\
import a11
print("starting")
PORTS = {name: a11.ActionPortSchema(name, "text/plain") for name in "cab"}
SCHEMA = a11.ActionSchema("act", inputs=PORTS, outputs={"o": a11.ActionPortSchema("o", "int")})
registry = a11.ActionRegistry()
registry.register("act", SCHEMA)
def make():
    return registry
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    (tmp_path / "flow.toml").touch()
    (tmp_path / "shop/acts.py").write_text(ACTIONS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path / "shop/acts.py"
    for name in ("shop", "shop.acts"):
        sys.modules.pop(name, None)


@pytest.fixture
def run(module, capfd):
    def run(*arguments):
        parser = argparse.ArgumentParser()
        catalogue.add_arguments(parser)
        status = catalogue.run(parser.parse_args(arguments))
        return status, *capfd.readouterr()

    return run


def test_a_scan_prints_the_same_from_any_folder(run, module, monkeypatch):
    status, printed, _ = run()
    (action,) = json.loads(printed)["actions"]
    assert status == 0
    assert action["origin"] == {"file": "shop/acts.py", "line": 4, "column": 10}
    assert (action["open_inputs"], action["runnable"]) == (True, False)
    monkeypatch.chdir(module.parent)
    assert run()[1] == run("acts.py")[1] == run(str(module.parent))[1] == printed


def test_flows_are_listed_and_omissions_are_told(run, tmp_path):
    (tmp_path / "a.flow").write_text("flow one {}\nflow twin {}")
    (tmp_path / "b.flow").write_text("flow twin {}")
    (tmp_path / "bad.py").write_text("ActionSchema(")
    _, printed, warnings = run()
    assert [action["name"] for action in json.loads(printed)["actions"]] == ["act", "one"]
    assert "`twin` is left out, since `a.flow` and `b.flow` declare it" in warnings
    assert "`bad.py` could not be parsed" in warnings


@pytest.mark.parametrize("name", ["registry", "make"])
def test_a_live_registry_gives_exact_ports(run, name):
    (action,) = json.loads(run("--actions", f"shop.acts:{name}")[1])["actions"]
    assert [port["name"] for port in action["inputs"]] == ["a", "b", "c"]
    assert "open_inputs" not in action


def test_a_copy_goes_stale_with_a_port_and_not_with_a_line(run, module):
    assert run("--output", "c.json") == (0, "", "")
    module.write_text("\n\n" + ACTIONS)
    assert run("--check", "c.json") == (0, "", "")
    module.write_text(ACTIONS.replace('"o"', '"out"') + 'a11.ActionSchema("new")')
    status, printed, _ = run("--check", "c.json")
    assert status == 1
    assert printed.startswith(
        "c.json: the action `act` has changed\nc.json: the action `new` is new"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone"], "gone: cannot read"),
        (["flow.toml"], "only `.flow` and `.py` files"),
        (["--check", "gone.json"], "gone.json: cannot read"),
        (["--actions", "json"], "MODULE:NAME; this module has none"),
        (["--actions", "gone.py"], "no such file"),
        (["--actions", "gone:registry"], "No module named 'gone'"),
        (["--actions", "shop.acts:gone"], "no attribute 'gone'"),
        (["--actions", "shop.acts:PORTS"], "not an action registry"),
    ],
)
def test_bad_input(run, arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments)

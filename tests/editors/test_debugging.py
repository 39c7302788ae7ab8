"""`flow debug` in a real VS Code and a real Helix."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.editors.code_server import code_server
from tests.editors.setting import OUR_PROGRAMS, SYSTEM_PATH, add_environment
from tests.editors.terminal import install, terminal

HERE = Path(__file__).parent
CONDITION = "it.amount > 5"
VARIABLE = ".debug-variables .monaco-list-row"


def copy_project(destination):
    return shutil.copytree(HERE / "debugged", destination)


def stop_at_the_condition(window):
    """Without a `launch.json`."""
    window.open("bill.flow")
    window.shows(".codelens-decoration", "Run")
    window.put_cursor("map price")
    window.command("Debug: Add Conditional Breakpoint")
    window.page.locator(".breakpoint-widget .monaco-editor.focused").wait_for()
    window.type(CONDITION)
    window.press("Enter")
    window.page.locator(".codicon-debug-breakpoint-conditional").first.wait_for()
    window.press("F5")
    window.shows(VARIABLE, "kettle").click()
    window.shows(VARIABLE, "amount =7")


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    home = tmp_path_factory.mktemp("code")
    shutil.copytree(HERE / "python_debugger", home / "extensions/ms-python.debugpy-0.0.1")
    project = copy_project(tmp_path_factory.mktemp("vscode") / "my café")
    add_environment(project)
    with code_server(home) as open_folder:
        window = open_folder(project)
        window.trust()
        try:
            yield window
        finally:
            window.page.screenshot(path=home / "last.png")


def test_vscode_stops_at_a_condition_and_at_a_failure(window, tmp_path):
    stop_at_the_condition(window)
    window.page.screenshot(path=tmp_path / "condition.png")
    window.press("F5")
    window.shows(".exception-widget", "KeyError")
    window.shows(VARIABLE, "spoon")
    window.page.screenshot(path=tmp_path / "failure.png")
    window.press("F5")
    window.shows(".repl", "caused by KeyError")
    window.page.locator(".debug-toolbar").wait_for(state="hidden")


def test_vscode_stops_at_the_failure_of_a_stored_run(window, tmp_path):
    command = [sys.executable, "-m", "flow_lsp", "run", "bill.flow", "--run-id=june"]
    assert subprocess.run(command, cwd=window.folder).returncode == 1
    launch = {"type": "flow", "request": "launch", "name": "June", "runId": "june"}
    (window.folder / ".vscode").mkdir(exist_ok=True)
    (window.folder / ".vscode/launch.json").write_text(json.dumps({"configurations": [launch]}))
    window.command("Remove All Breakpoints")
    window.shows(".statusbar-item", "June")
    window.press("F5")
    window.shows(".exception-widget", "return PRICES")
    window.shows(VARIABLE, "spoon")
    window.page.screenshot(path=tmp_path / "stored.png")
    window.press("F5")
    window.shows(".repl", "playing the stored run")
    window.page.locator(".debug-toolbar").wait_for(state="hidden")


def test_vscode_stops_in_a_handler_with_python(window, tmp_path):
    launch = {"type": "flow", "request": "launch", "name": "Bill", "program": "bill.flow"}
    (window.folder / ".vscode").mkdir(exist_ok=True)
    configurations = {"configurations": [launch | {"python": True}]}
    (window.folder / ".vscode/launch.json").write_text(json.dumps(configurations))
    window.command("Remove All Breakpoints")
    window.command("View: Show Explorer")
    window.command("View: Toggle Panel Visibility")
    window.open("shop.py")
    window.put_cursor("return PRICES")
    window.press("F9")
    window.shows(".statusbar-item", "Bill")
    window.press("F5")
    window.shows(VARIABLE, "'tea'")
    window.page.screenshot(path=tmp_path / "python.png")
    window.command("Remove All Breakpoints")
    window.press("F5")
    window.shows(VARIABLE, "spoon")


def test_helix_stops_at_a_condition_and_at_a_failure(tmp_path):
    project, path = copy_project(tmp_path / "my café"), f"{OUR_PROGRAMS}:{SYSTEM_PATH}"
    assert install("helix", tmp_path).returncode == 0
    with terminal("hx", "bill.flow", home=tmp_path, cwd=project, path=path) as screen:
        screen.shows("flow bill")
        screen.type("5gg Gb")
        screen.press("Escape")
        screen.shows("◯   5")
        screen.type(f':debug-start condition bill.flow 8 "{CONDITION}"\n')
        screen.shows("5:11")
        screen.type(" Gc")
        screen.shows("8:5")
        screen.type("v")
        screen.shows('{sku: "kettle", amount: 7}')
        (tmp_path / "condition.ansi").write_text(screen.tmux("capture-pane", "-p", "-e"))
        screen.type("c")
        screen.shows("stopped because of exception")
        screen.type("v")
        screen.shows('{sku: "spoon", amount: 1}')

"""Takes the manual's pictures of a real VS Code. `make screenshot` runs it."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.editors import test_debugging, test_vscode
from tests.editors.code_server import code_server
from tests.editors.setting import MISTAKE, OUR_PROGRAMS, ROOT, add_environment, copy_project

SETTINGS = {"breadcrumbs.enabled": False, "editor.lightbulb.enabled": "off"}


def take(scratch):
    project = copy_project(scratch / "research")
    add_environment(project)
    # The project's closed files have the same mistake, and would fill the list of problems.
    with code_server(scratch, **SETTINGS, **{"flow.diagnostics": "openFiles"}) as open_folder:
        window = open_folder(project, width=1000, height=640, scale=1.5)
        window.trust()
        window.open("brief.flow")
        window.has_squiggles(1)
        window.command("View: Toggle Primary Side Bar Visibility")
        window.command("View: Toggle Problems")
        window.shows(".markers-panel", MISTAKE)
        window.shows(".codelens-decoration", "Run")
        window.put_cursor("score")
        window.page.mouse.move(0, 0)
        window.press("Control+Space")
        window.shows(".suggest-widget", "title")
        window.page.get_by_text("Activating Extensions").wait_for(state="hidden")
        window.page.screenshot(path=ROOT / "docs/images/vscode.png")


def take_debugger(scratch):
    project = test_debugging.copy_project(scratch / "shop")
    add_environment(project)
    with code_server(scratch, **SETTINGS) as open_folder:
        window = open_folder(project, width=1100, height=640, scale=1.5)
        window.trust()
        test_debugging.stop_at_the_condition(window)
        window.command("View: Toggle Panel Visibility")
        window.press("F5")
        window.shows(".exception-widget", "KeyError")
        window.page.mouse.move(0, 0)
        window.page.wait_for_timeout(2000)  # Values that have changed are lit for a moment.
        window.page.screenshot(path=ROOT / "docs/images/debugger.png")


def take_values(scratch):
    project = scratch / "till"
    add_environment(project)
    (project / "till.py").write_text(test_vscode.TILL)
    (project / "bill.flow").write_text(test_vscode.BILL)
    inputs = ["--input=total=19.90", "--input=tables=[2, 12, 5, 0]", "--input=note=Thanks"]
    run = ["run", "bill.flow", "--actions=till.py", "--trace=run.jsonl", *inputs]
    subprocess.run([OUR_PROGRAMS / "flow", *run], cwd=project, capture_output=True)
    with code_server(scratch, **SETTINGS) as open_folder:
        window = open_folder(project, width=1500, height=480, scale=1.5)
        window.trust()
        window.open("run.jsonl")
        window.open("bill.flow")
        window.command("View: Toggle Primary Side Bar Visibility")
        window.command("Flow: Show the Graph")
        panel = window.page.frame_locator("iframe.webview").frame_locator("#active-frame")
        panel.locator(".node.failed").wait_for()
        window.shows(".view-line", "last 3.98")
        window.page.mouse.move(0, 0)
        window.page.screenshot(path=ROOT / "docs/images/values.png")


if __name__ == "__main__":
    for picture in (take, take_debugger, take_values):
        with TemporaryDirectory() as scratch:
            picture(Path(scratch))

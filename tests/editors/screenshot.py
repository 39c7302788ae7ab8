"""Takes the manual's pictures of a real VS Code. `make screenshot` runs it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.editors import test_debugging
from tests.editors.code_server import code_server
from tests.editors.setting import MISTAKE, ROOT, add_environment, copy_project

SETTINGS = {"breadcrumbs.enabled": False, "editor.lightbulb.enabled": "off"}


def take(scratch):
    project = copy_project(scratch / "research")
    add_environment(project)
    with code_server(scratch, **SETTINGS) as open_folder:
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


if __name__ == "__main__":
    for picture in (take, take_debugger):
        with TemporaryDirectory() as scratch:
            picture(Path(scratch))

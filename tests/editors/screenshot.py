"""Takes docs/images/vscode.png in a real VS Code. `make screenshot` runs it."""

from pathlib import Path
from tempfile import TemporaryDirectory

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


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        take(Path(scratch))

"""The built extension in a real VS Code."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.editors.code_server import code_server
from tests.editors.setting import (
    INDEX_WAIT_SECONDS,
    MISTAKE,
    add_environment,
    copy_project,
    eventually,
)
from tests.editors.shop import CALLERS, assert_shop_is_renamed, copy_shop

# Those of the theme Dark+.
KEYWORD, FUNCTION, STRING = "rgb(197, 134, 192)", "rgb(220, 220, 170)", "rgb(206, 145, 120)"
NUMBER, CONSTANT = "rgb(181, 206, 168)", "rgb(86, 156, 214)"

SUGGESTION = ".suggest-widget .monaco-list-row"
NOTIFICATION = ".notification-list-item"


@pytest.fixture(scope="module")
def open_folder(tmp_path_factory):
    with code_server(tmp_path_factory.mktemp("code")) as open_folder:
        yield open_folder


@pytest.fixture(scope="module")
def trusted(open_folder, tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("vscode") / "my café")
    add_environment(project)
    window = open_folder(project)
    window.trust()
    yield window
    window.page.close()


@pytest.fixture
def window(trusted, tmp_path):
    """It leaves a screenshot in the test's folder, and the file as it was."""
    yield trusted
    trusted.page.screenshot(path=tmp_path / "window.png")
    trusted.press("Escape")
    trusted.command("View: Revert and Close Editor")


@pytest.fixture(params=["brief.flow", "app.py", "app.ts"])
def code(request, window):
    window.open(request.param)
    window.has_squiggles(1)
    return window


def has_colours(window, expected):
    def check():
        assert {text: window.find(text)["colour"] for text in expected} == expected

    eventually(check)


def test_colours(code):
    has_colours(code, {"run web": KEYWORD, "web-search": FUNCTION, "What to": STRING, "3": NUMBER})


def test_the_host_keeps_its_colours(window):
    window.open("app.py")
    has_colours(window, {"run web": KEYWORD, "flow of words": STRING, "None": CONSTANT})


def test_a_squiggle_is_under_the_mistake(code):
    box, letter = code.squiggles.bounding_box(), code.find("totl")
    assert box["x"] == pytest.approx(letter["x"], abs=3)
    assert box["y"] < letter["y"] < box["y"] + box["height"]
    code.hover("totl")
    code.shows(".monaco-hover", MISTAKE)


def test_completion_opens_while_typing(code):
    code.put_cursor("totl")
    code.press("End")
    code.type("\nsearch.h", delay=50)
    code.shows(SUGGESTION, "hits")
    code.press("Tab")
    code.type(" | map it.", delay=50)
    code.shows(SUGGESTION, "score")
    code.press("Escape")
    code.type("ur", delay=50)
    code.shows(SUGGESTION, "url")


def test_hover(code):
    code.hover("hits")
    code.shows(".monaco-hover", "Pages, the best first.")


def test_a_quick_fix(code):
    code.put_cursor("totl")
    code.offers_fix("total")
    code.press("Enter")
    code.find("search.total -> found")
    code.has_squiggles(0)


def test_rename(code):
    code.put_cursor("search = ")
    code.press("F2")
    code.page.locator(".rename-box input:focus").fill("lookup")
    code.press("Enter")
    for text in ("lookup = run web-search", "lookup.hits", "lookup.totl"):
        code.find(text)


def test_definition_goes_to_the_python(window):
    window.open("brief.flow")
    window.has_squiggles(1)
    window.put_cursor("web-search")
    window.press("F12")
    window.find("SEARCH = ActionSchema(")


def test_a_continued_line_is_indented_as_it_is_typed(window):
    window.open("brief.flow")
    window.has_squiggles(1)
    window.put_cursor("totl")
    window.press("End")
    window.type("\nquestion", delay=50)
    for line, column in (
        ("\n|", 6),
        (" distinct", 15),
        ("\n-> links", 13),
        ("\n", 3),
        ("7\n->", 7),
    ):
        window.press("Escape")
        window.type(line, delay=50)
        window.shows(".statusbar-item", f"Col {column}")


def test_a_lens_in_a_string(window):
    window.open("app.ts")
    window.shows(".codelens-decoration a", "0 references")


def test_the_references_lens(window):
    window.open("greet.flow")
    lens = window.shows(".codelens-decoration a", "1 reference")
    window.put_cursor("flow welcome")
    window.press("End")
    window.type(" ")  # VS Code renews the lenses, and drops the arguments of those that it shows.
    lens.click()
    window.shows(".peekview-widget .ref-tree", "run greet(")


TILL = """\
from decimal import Decimal
from flow_lsp import ActionRegistry

till = ActionRegistry()

@till.action
async def share(total: Decimal, people: int) -> Decimal:
    if not people:
        raise ValueError("cannot divide by zero people")
    return total / people
"""
BILL = """\
flow bill {
  in  total:  decimal required "The whole bill."
  in  tables: integer stream
  in  note:   string
  header "x-api-key" as key
  out shares: decimal stream
  out said:   string

  tables
    | where it < 10
    | map share(total: total, people: it)
    -> shares
  strformat("%s with %d letters", note, len(key)) -> said
}
"""
HINT, TITLE = ".view-line", ".quick-input-title"


def answer(window, title, text=None):
    window.shows(TITLE, title)
    if text is not None:
        window.page.locator(".quick-input-box input").fill(text)
    window.press("Enter")


def test_run_and_debug_ask_remember_and_show_the_values(window, tmp_path):
    (window.folder / "till.py").write_text(TILL)
    (window.folder / "bill.flow").write_text(BILL)
    launch = window.folder / ".vscode/launch.json"
    launch.parent.mkdir()
    launch.write_text('{\n  // Ours.\n  "configurations": []\n}\n')
    window.open("bill.flow")
    window.click_lens("Run")
    answer(window, "total: decimal required", "much")
    window.shows(".quick-input-message", "the input `total` of `bill` is wrong")
    window.page.screenshot(path=tmp_path / "question.png")
    answer(window, "total", "19.90")
    answer(window, "tables: integer stream", "[2, 12, 5]")
    answer(window, "note", "${env:HOME}; 'Ada'")
    answer(window, "header x-api-key", "hunter${}")
    window.shows(TITLE, "--actions=till.py:till")
    window.page.screenshot(path=tmp_path / "command.png")
    window.press("Enter")
    terminal = window.shows(".xterm-rows", "said: ${env:HOME}; 'Ada' with 9 letters")
    assert "hunter" not in terminal.inner_text()
    window.shows(HINT, "2 values, last 3.98")
    window.hover("-> shares")
    window.shows(".monaco-hover", "9.95")
    window.page.screenshot(path=tmp_path / "values.png")

    def answer_again(lens, tables=None):
        window.press("Escape")
        window.click_lens(lens)
        for title, text in (("total", None), ("tables", tables), ("note", None), ("header", None)):
            answer(window, title, text)
        window.shows(TITLE, "--input=total=19.90")

    answer_again("Debug", "[2, 0]")
    window.press("Enter")
    window.shows(".exception-widget", "by zero")
    window.shows(".repl .monaco-list-row", "said: ${env:HOME}; 'Ada' with 9 letters")
    window.press("F5")
    window.has_squiggles(1)
    window.shows(HINT, "2 values, last 0")
    window.command("Flow: Show the Graph")
    panel = window.page.frame_locator("iframe.webview").frame_locator("#active-frame")
    panel.locator(".node.failed", has_text="share").wait_for()
    window.page.screenshot(path=tmp_path / "failure.png")
    assert panel.locator(".graph-scroller").evaluate("box => box.scrollWidth <= box.clientWidth")
    window.command("View: Close Editors in Other Groups")

    answer_again("Run")
    window.shows(".quick-input-list .monaco-list-row", "Save as").click()
    window.find('"configurations"')
    saved = launch.read_text()
    assert "// Ours." in saved and "hunter" not in saved
    (configuration,) = json.loads(saved.replace("// Ours.", ""))["configurations"]
    note = "${dollar}{env:HOME}; 'Ada'"
    assert configuration["inputs"] == {"total": "19.90", "tables": [2, 0], "note": note}
    assert configuration["headers"] == {"x-api-key": "${input:x-api-key}"}
    window.page.screenshot(path=tmp_path / "saved.png")
    window.command("View: Revert and Close Editor")
    window.put_cursor("strformat")
    window.type("# ")
    window.has_squiggles(0)
    expect(window.editor).not_to_contain_text("▸", timeout=INDEX_WAIT_SECONDS * 1000)
    shutil.rmtree(launch.parent)


def test_the_graph_follows_edits_and_leads_to_the_source(window, tmp_path):
    window.open("greet.flow")
    window.click_lens("Graph")
    panel = window.page.frame_locator("iframe.webview").frame_locator("#active-frame")
    panel.locator(".node.input", has_text="name").wait_for()

    window.put_cursor("flow greet")
    window.press("End")
    window.type("\nin extra: string")
    added = panel.locator(".node.input", has_text="extra")
    added.wait_for()
    window.page.screenshot(path=tmp_path / "graph.png")
    window.press("Escape")
    window.press("Control+End")
    added.click()
    window.shows(".statusbar-item", "Ln 2, Col 3")
    window.command("View: Close Editors in Other Groups")


def test_restart(window):
    started = window.folder / ".venv/started"
    window.open("brief.flow")
    window.has_squiggles(1)
    started.unlink()
    window.command("Flow: Restart the Language Server")
    eventually(lambda: _exists(started))
    window.has_squiggles(1)


def _exists(path):
    assert path.exists()


def test_python_and_flows_change_together(open_folder, tmp_path):
    project = copy_shop(tmp_path / "shop")
    add_environment(project)
    window = open_folder(project)
    window.trust()
    window.open("shop.py")
    window.shows(".codelens-decoration a", "used by 3 flows")
    window.put_cursor("key:")
    window.press("Control+F2")
    window.type("number")
    window.press("Control+S")
    window.command("Problems: Focus on Problems View")
    for name in CALLERS:
        window.shows(".markers-panel .monaco-list-row", name)
    window.page.screenshot(path=tmp_path / "problems.png")

    window.open("receipt.flow")
    window.has_squiggles(1)
    window.put_cursor("key:")
    window.offers_fix("in every flow")
    window.page.screenshot(path=tmp_path / "fix.png")
    window.press("Enter")
    window.shows(".markers-panel", "No problems have been detected")

    window.open("receipt.flow")
    window.put_cursor("get-order")
    window.press("F2")
    window.page.locator(".rename-box input:focus").fill("find-order")
    window.press("Enter")
    window.find("run find-order(number:")
    window.command("File: Save All Files")
    eventually(lambda: assert_shop_is_renamed(project))
    window.put_cursor("out who")
    window.press("End")
    window.type("\nin order: ", delay=50)
    window.shows(f"{SUGGESTION}.focused", "shop.Order")
    window.press("Escape")
    window.type("shop.", delay=50)
    window.shows(f"{SUGGESTION}.focused", "shop.Order")
    window.page.screenshot(path=tmp_path / "types.png")
    window.press("Tab")
    window.find("in order: shop.Order")
    window.open("shop.py")
    window.find('name="find-order"')
    window.shows(".codelens-decoration a", "used by 3 flows")
    window.page.screenshot(path=tmp_path / "renamed.png")
    window.page.close()


def test_no_program_of_a_workspace_starts_until_it_is_trusted(open_folder, tmp_path):
    project = copy_project(tmp_path / "project")
    started = add_environment(project)
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text('{"flow.server.path": ".venv/bin/flow-lsp"}')
    window = open_folder(project)
    window.open("brief.flow")
    window.shows(NOTIFICATION, "Trust the workspace")
    has_colours(window, {"run web": KEYWORD})
    window.page.screenshot(path=tmp_path / "window.png")
    assert not started.exists()

    window.trust()
    window.open("brief.flow")
    window.has_squiggles(1)
    assert started.exists()

    (project / ".venv").rename(project / "elsewhere")
    (project / ".vscode/settings.json").write_text("{}")
    window.shows(NOTIFICATION, "pip install")
    window.page.close()

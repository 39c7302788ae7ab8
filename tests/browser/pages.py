"""Our pages in Chromium. A page that logs an error, or asks for anything else, fails its test."""

import shutil
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.depot import SOURCE as DEPOT
from tests.cli.commands import SCRIPTS, save
from tests.editors.code_server import OFFLINE
from tests.ui.serving import ROOT, serving

PATIENCE_MS = 30_000
QUESTIONS = [
    "When does the last ferry leave for Heron Island?",
    "Compare the fares to all the islands",
    "Book three seats for Friday",
    "Find a campsite with showers near the harbour",
    "Plan a day out on Sunday",
]
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "chromium is not on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, tmp_path):
    """It leaves a screenshot in the test's folder."""
    page, problems = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.set_default_timeout(PATIENCE_MS)

    def note_message(message):
        is_connecting = "/token" in message.location["url"] or "WebSocket" in message.text
        if message.type == "error" and not is_connecting:
            problems.append(message.text)

    def note_request(request):
        is_own = request.is_navigation_request() or request.url.endswith("/token")
        if not is_own and not request.url.startswith("data:"):
            problems.append(request.url)

    page.on("console", note_message)
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("request", note_request)
    yield page
    page.screenshot(path=tmp_path / "page.png")
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    """The address of `flow ui` with the flows of `depot.py`."""
    folder = tmp_path_factory.mktemp("depot")
    save(folder, {"depot.flow": DEPOT})
    flags = "--actions", "tests.browser.depot:registry", "--port", "0"
    with serving(SCRIPTS / "flow", "ui", *flags, cwd=folder) as address:
        yield address


def help_desk(database, port=0, **variables):
    flags = "--no-open", "--port", str(port), "--database", database
    return serving(sys.executable, ROOT / "examples/help-desk/desk.py", *flags, **variables)


def say(page, message):
    """Types it, and gives its turn."""
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_visible()
    number = page.get_by_role("article").count() + 1
    page.get_by_role("textbox", name="Message").fill(message)
    page.keyboard.press("Enter")
    return page.get_by_role("article", name=f"Turn {number}", exact=True)


def ended(turn):
    expect(turn.locator(".facts")).to_be_visible()
    return turn


def node(page, label, state):
    """Waits for a node of the graph to be in a state."""
    found = page.locator(f".node.{state}").filter(has=page.get_by_text(label, exact=True))
    expect(found).to_have_count(1)
    return found

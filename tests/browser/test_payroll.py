"""The payroll example: a clerk starts a run, the server is killed, and a manager approves."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.browser.pages import browser  # noqa: F401
from tests.cli.commands import SCRIPTS
from tests.ui.serving import ROOT


@contextmanager
def running(folder, bound):
    env = os.environ | {"CLERK_TOKEN": "clerk-token", "MANAGER_TOKEN": "manager-token"}
    words = [SCRIPTS / "uvicorn", "server:app", "--fd", str(bound.fileno())]
    with subprocess.Popen(words, cwd=folder, env=env, pass_fds=[bound.fileno()]) as server:
        try:
            yield
        finally:
            server.kill()


def test_an_approval_is_given_after_a_restart(browser, tmp_path):  # noqa: F811
    folder = shutil.copytree(ROOT / "examples/payroll", tmp_path / "payroll")
    page, errors = browser.new_page(viewport={"width": 800, "height": 600}), []
    page.on("pageerror", errors.append)
    with socket.create_server(("127.0.0.1", 0)) as bound:
        with running(folder, bound):
            page.goto(f"http://127.0.0.1:{bound.getsockname()[1]}", timeout=60_000)
            page.get_by_label("Your token").fill("clerk-token")
            page.get_by_label("Salaries").fill("<b>Ada</b> 3100.50\nZoë 2899.99")
            page.get_by_role("button", name="Pay").dblclick()
            expect(page.get_by_role("status")).to_contain_text("waiting")
            page.get_by_role("button", name="Approve").click()
            expect(page.get_by_role("alert")).to_contain_text("may not decide")
            page.screenshot(path=tmp_path / "waiting.png")
        expect(page.get_by_role("alert")).to_contain_text("away")
        with running(folder, bound):
            page.get_by_label("Your token").fill("manager-token")
            page.get_by_label("Your token").blur()
            expect(page.get_by_role("alert")).to_be_empty()
            page.get_by_role("button", name="Approve").click()
            expect(page.get_by_role("status")).to_contain_text("succeeded")
    receipts = ["3100.50 to <b>Ada</b>", "2899.99 to Zoë", "1140.09 to the tax office"]
    expect(page.get_by_role("listitem")).to_have_text(receipts)
    assert (len(os.listdir(folder / "ledger")), errors) == (3, [])

"""A conversation through `kill -9` of `flow ui`. The ledger has each request and each call."""

import os
import socket
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from flow_lsp.chat import Chat
from tests.browser.pages import browser, ended, page, say
from tests.chat.refunds import FLOW, ledger_of
from tests.cli.commands import SCRIPTS, save
from tests.ui.serving import ROOT

__all__ = ["browser", "page"]

TOKEN = "a-token-that-outlives-the-server"


@contextmanager
def killed_afterwards(folder, port):
    flags = "--actions=tests.chat.refunds:registry", "--price=scripted=3000,15000", f"--port={port}"
    env = {**os.environ, "PYTHONPATH": str(ROOT), "FLOW_TOKEN": TOKEN}
    command = [SCRIPTS / "flow", "ui", *flags]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline()
            yield
        finally:
            server.kill()


def test_a_waiting_turn_survives_and_one_under_way_is_ended(page, tmp_path):
    save(tmp_path, {"flow.toml": "", "desk.flow": FLOW})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    question = page.get_by_role("region", name="Approval of refund")
    with killed_afterwards(tmp_path, port):
        page.goto(f"http://127.0.0.1:{port}/#token={TOKEN}")
        ended(say(page, "hello"))
        turn = say(page, "refund A-1")
        expect(question).to_contain_text("12.50")
        asked = question.inner_text()
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()

    with killed_afterwards(tmp_path, port):
        page.reload()
        expect(question).to_have_text(asked, use_inner_text=True)
        expect(turn).to_contain_text("find_order")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()

    with killed_afterwards(tmp_path, port):  # This time the page finds it with no reload.
        expect(page.get_by_text("The server cannot be reached")).to_be_hidden()
        page.wait_for_timeout(1000)
        page.screenshot(path=tmp_path / "waiting.png")
        question.get_by_role("button", name="Approve").click()
        expect(ended(turn)).to_contain_text("Refunded A-1")
        page.get_by_role("tab", name="Cost").click()
        page.screenshot(path=tmp_path / "decided.png")
        calls = ["greet", "model 1", "greet", "model 3", "find A-1", "model 5", "refund A-1"]
        assert ledger_of(tmp_path) == [*calls, "model 7"]

        turn = say(page, "refund slow")
        question.get_by_role("button", name="Approve").click()
        while ledger_of(tmp_path)[-1] != "refund slow":
            page.wait_for_timeout(50)
    before = ledger_of(tmp_path)

    with killed_afterwards(tmp_path, port):
        expect(ended(turn)).to_contain_text("may have had an effect")
        expect(turn).to_contain_text("find_order")
    assert ledger_of(tmp_path) == before
    with Chat(None, tmp_path / ".flow-lsp/conversations.db") as chat:
        conversation = chat.open(chat.conversations()[0].id)
        assert [each.usage.requests for each in conversation.turns()] == [1, 3, 2]
        assert conversation.usage.cost > 0

"""The page shows each attempt of a call with `retry`."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

import flow_lsp
from flow_lsp import RunOptions, flow, testing
from flow_lsp.cli.main import main
from tests.browser.pages import browser, node, page
from tests.conformance.toy_actions import build_registry

__all__ = ["browser", "page"]

SOURCE = """
flow main {
  out got: integer stream
  tried = run unsteady(key: "k", fails: 2) retry 3
  tried.attempt -> got
  ["p"] | flatten | map sluggish(key: it, stalls: 1) retry 1 timeout 1s -> got
}
"""


def test_a_replay_shows_each_attempt(page, tmp_path):
    plan = flow.register(SOURCE, build_registry(flow_lsp), "main.flow").main
    work = plan.invoke(run_options=RunOptions(trace=tmp_path / "run.jsonl"))
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
        pool.submit(testing.run, work).result()
    assert main(["replay", str(tmp_path / "run.jsonl")]) == 0

    page.goto((tmp_path / "run.html").as_uri())
    node(page, "tried", "done")
    card = page.locator(".card", has_text="unsteady")
    expect(card).to_contain_text("3 attempts")
    card.click()
    expect(card).to_contain_text("Unavailable. attempt 2")
    page.get_by_role("tab", name="Timeline").click()
    attempts = page.get_by_role("listbox").get_by_role("option").filter(has_text="attempt")
    expect(attempts).to_have_count(5)
    expect(attempts.locator(".mark.failed")).to_have_count(3)
    attempts.filter(has=page.locator(".mark.failed")).last.click()
    expect(page.get_by_label("Details", exact=True)).to_contain_text("took longer than 1s")

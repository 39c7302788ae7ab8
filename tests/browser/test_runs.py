"""What the page says of a run is true: its failure, its values, its cost and its time."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.pages import browser, depot, node, page
from tests.cli.commands import command

__all__ = ["browser", "depot", "page"]

FIRST_VERSION = Path(__file__).with_name("failed-let-v1.jsonl")


def run(page, address, flow, **inputs):
    page.goto(f"{address}&form={flow}")
    for name, typed in inputs.items():
        page.get_by_label(name, exact=True).fill(typed)
    page.get_by_role("button", name="Run", exact=True).click()
    return page.get_by_label("Result"), page.get_by_label("Details", exact=True)


def test_a_failing_let_is_marked_and_opens_on_its_pass(page, depot):
    result, details = run(page, depot, "shares", total="60", people="3\n4\n1\n7")
    expect(result.locator(".failure")).to_contain_text("At depot.flow:28")
    expect(result.locator("mark")).to_have_text("total / guests")
    expect(result.locator(".failure dt")).to_have_text(["index", "n", "guests"])
    expect(result.locator(".failure dd")).to_have_text(["2", "1", "0"])
    share = node(page, "let share", "failed")
    expect(share.locator(".node-mark.done")).to_have_text("2")
    expect(share.locator(".node-mark.failed")).to_have_text("1")
    expect(page.locator(".node.pipe.failed")).to_have_count(0)
    expect(details.locator(".source")).to_have_text("let share = total / guests")
    expect(details).to_contain_text("3 of 3")

    page.get_by_role("button", name="Earlier run").click()
    expect(details.locator("dd pre")).to_have_text(["20.0"])
    node(page, "people", "done").click()
    expect(details.locator("dd pre")).to_have_text(["3", "4", "1", "7"])
    page.locator(".node.output").click()
    expect(details.locator("dd pre")).to_have_text(["60.0", "40.0"])


def test_a_call_opens_on_the_pass_that_failed_with_its_cause(page, depot):
    _, details = run(page, depot, "weights", items="tea\nglass\ncups")
    expect(page.get_by_label("Output kilos")).to_contain_text("5")
    weighed = node(page, "weighed", "failed")
    expect(weighed.locator(".node-mark")).to_have_text(["2", "1"])
    weighed.click()
    expect(details).to_contain_text("2 of 3")
    expect(details).to_contain_text(re.compile(r"caused by KeyError at \S+depot.py:\d+"))


def test_a_failure_in_an_argument_shows_at_its_call(page, depot):
    _, details = run(page, depot, "labels", sizes="1\n0\n2")
    node(page, "weighed", "failed")
    expect(details).to_contain_text("2 of ")
    expect(details.locator("mark")).to_have_text("6 / size")


def test_a_graph_can_be_read_and_a_node_shows_its_whole_source(page, depot):
    result, details = run(page, depot, "outer", size="0")
    expect(result.locator(".failure dd")).to_have_text(["tea"])
    expect(page.locator(".node.pipe.failed")).to_have_count(1)
    expect(details.locator(".source")).to_contain_text('["tea", "cups"')
    expect(details.locator(".source")).to_contain_text("where 12 / size > 0")
    page.set_viewport_size({"width": 1200, "height": 520})
    label = page.locator(".node.failed .node-label").first
    assert label.bounding_box()["height"] > 0.9 * label.evaluate("each => each.offsetHeight")


def test_the_clock_runs_and_stop_says_that_a_thread_runs_on(page, depot):
    result, _ = run(page, depot, "stuck")
    page.get_by_role("tab", name="Timeline").click()
    expect(page.get_by_role("option").last).to_contain_text(re.compile(r"block.*\d s"))
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(result).to_contain_text("block was not interrupted")


def test_cost_keeps_steps_apart_and_names_a_stopped_request(page, depot):
    result, _ = run(page, depot, "models")
    node(page, "late", "active")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(result).to_contain_text("Stopped.")
    expect(result).not_to_contain_text("not interrupted")
    page.get_by_role("tab", name="Cost").click()
    steps = page.get_by_role("table", name="By step").locator("td:first-child")
    expect(steps).to_have_text([re.compile("short, line"), re.compile("long, line")])
    expect(page.get_by_text("1 stopped request is missing")).to_be_visible()


def test_a_saved_run_has_its_inputs_and_whole_outputs_and_no_secret(page, depot, tmp_path):
    text, saved = "long " * 100 + "end", tmp_path / "saved.html"
    run(page, depot, "copies", text=text, token="sesame-opens")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save this run").click()
    download.value.save_as(saved)
    page.goto(saved.as_uri())
    expect(page.get_by_label("Inputs").locator("pre")).to_have_text([text, "***"])
    last = re.compile(r'{"password": "\*+", "note": "with \*+"}')
    expect(page.get_by_label("Output lines").locator("pre")).to_have_text([text] * 4 + [last])
    assert "sesame" not in saved.read_text("utf-8")


def test_a_form_keeps_its_inputs_but_no_secret_and_clears_a_stale_result(page, depot):
    result, _ = run(page, depot, "shares", total="60", people="3", api_key="hunter2")
    expect(result).to_contain_text("60.0")
    page.reload()
    expect(result).to_contain_text("60.0")
    expect(page.get_by_label("total", exact=True)).to_have_value("60")
    assert "hunter2" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    page.get_by_label("total", exact=True).fill("many")
    page.keyboard.press("Enter")
    expect(page.get_by_text("must be an integer")).to_be_visible()
    expect(result).to_be_hidden()


def test_a_trace_of_the_first_release_opens_whole(page, tmp_path):
    assert command("flow", "replay", FIRST_VERSION, "-o", "old.html", cwd=tmp_path).returncode == 0
    page.goto((tmp_path / "old.html").as_uri())
    expect(page.get_by_label("Output each").locator("pre")).to_have_text(["60", "40"])
    expect(page.locator(".outcome .failure")).to_contain_text("Invalid argument")
    page.locator(".node.output").click()
    expect(page.get_by_label("Details", exact=True).locator("dd pre")).to_have_text(["60", "40"])

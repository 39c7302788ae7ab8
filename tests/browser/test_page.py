"""`flow ui`: forms, tool cards, the keyboard, and text that must stay text."""

import sys

import pytest
from playwright.sync_api import expect

from tests.browser.pages import browser, ended, node, page, say
from tests.cli.commands import MISSPELT, SCRIPTS, save
from tests.ui.serving import serving
from tests.ui.shop import SOURCE
from tests.view.samples import HOSTILE, HOSTILE_FLOW

__all__ = ["browser", "page"]

MADE_BY_TEXT = "#page :is(b, img, script, a[href^=javascript])"
VISIT = """
struct Guest { name: string required }

flow visit {
  in  guest: Guest
  out name:  string
  default(guest.name, "nobody") -> name
}
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    save(folder, {"shop.flow": SOURCE, "<b>.flow": HOSTILE_FLOW, "wrong.flow": MISSPELT})
    save(folder, {"visit.flow": VISIT})
    flags = "--actions", "tests.ui.shop:registry", "--port", "0"
    with serving(SCRIPTS / "flow", "ui", *flags, cwd=folder) as address:
        yield address


def test_the_page_asks_for_its_token(page, address):
    bare, token = address.split("#token=")
    page.goto(bare)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("does not take that token")).to_be_visible()
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="ship")).to_be_visible()


def test_a_form_is_filled_and_its_run_read_by_keyboard(page, address):
    page.goto(f"{address}&form=ship")
    press, type_ = page.keyboard.press, page.keyboard.type
    page.get_by_label("street").focus()
    for text in ("Quay 1", "x", "van", "tea\ncups"):
        type_(text), press("Tab")
    press("Control+Enter")
    expect(page.get_by_role("alert").first).to_contain_text("to.floor must be an integer")
    page.get_by_label("floor").fill("2")
    press("Enter")
    expect(page.get_by_label("Output labels")).to_contain_text("cups for Quay 1")
    expect(page.get_by_label("Output summary")).to_contain_text('"floor": 2, "speed": "van"')

    page.locator(".node").first.focus()
    while "printed" not in page.locator(":focus").inner_text():
        press("ArrowDown")
    press("Enter")
    details = page.get_by_label("Details", exact=True)
    expect(details).to_contain_text("2 of 2")
    expect(details).to_contain_text("cups for Quay 1")
    press("Escape")
    expect(details).to_be_hidden()

    page.get_by_role("tab", name="Graph").press("ArrowRight")
    page.get_by_role("listbox").press("End")
    expect(details).to_contain_text("a van is dear")


def test_a_struct_that_is_not_required_may_be_left_empty(page, address):
    page.goto(f"{address}&form=visit")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_label("Output name")).to_contain_text("nobody")


def test_a_state_graph_waits_at_the_node_that_asks_and_a_loop_for_its_values(page):
    with serving(sys.executable, "-m", "tests.ui.till") as address:
        page.goto(address)
        turn = say(page, "tea")
        expect(node(page, "pay-call", "asking")).to_contain_text("needs approval")
        node(page, "for item", "waiting")
        turn.get_by_role("button", name="Approve").click()
        expect(ended(turn).locator(".answer")).to_have_text("paid 3")


def test_a_model_calls_tools_and_one_waits_for_approval(page, address):
    page.goto(f"{address}&chat=agent")
    turn = say(page, "tea")
    turn.get_by_role("button", name="Approve").click()
    expect(ended(turn).locator(".answer strong")).to_have_text("printed")
    expect(turn.locator(".card-name")).to_have_text(["interact_with_llm", "label", "pay"])
    turn.locator(".card", has_text="label").click()
    expect(turn.locator(".values")).to_contain_text("tea for Quay 1")
    page.get_by_role("tab", name="Cost").click()
    expect(page.locator(".amount")).to_have_text(["no price", "no price"])


def test_an_answer_streams_and_can_be_stopped(page, address):
    page.goto(f"{address}&chat=echo")
    turn = say(page, "wait")
    expect(turn.locator(".answer")).to_have_text("So far")
    node(page, "slow", "active")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(ended(turn)).to_contain_text("Stopped.")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("link", name="wait")).to_be_hidden()


def test_messages_answers_and_values_stay_text(page, address):
    page.goto(f"{address}&chat=echo")
    answer = ended(say(page, "\n\n".join(HOSTILE))).locator(".answer")
    for text in (HOSTILE[0], HOSTILE[1], HOSTILE[3], HOSTILE[4], HOSTILE[5]):
        expect(answer).to_contain_text(text)
    expect(page.locator(MADE_BY_TEXT)).to_have_count(0)

    page.get_by_role("link", name="hostile").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".output-box pre")).to_have_count(len(HOSTILE))
    assert sorted(page.locator(".output-box pre").all_inner_texts()) == sorted(HOSTILE)
    expect(page.locator(MADE_BY_TEXT)).to_have_count(0)


def test_a_flow_with_errors_is_drawn_and_not_run(page, address):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{address}&form=ask")
    expect(page.locator(".node.wrong")).to_contain_text("qestion")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_hidden()
    expect(page.locator("body")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Use the light theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("color-scheme", "light")

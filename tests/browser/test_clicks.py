"""A click never lands on a control that has only just come under the pointer."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import browser, depot, ended, page, say

__all__ = ["browser", "depot", "page"]


@pytest.fixture
def still(page):
    """Stops the page's clock, so that what appears from then on has only just appeared."""
    page.clock.install()
    return lambda: page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)


def press(page, button, count=1):
    """Clicks where a button is, as a hand does, whether or not it is ready."""
    box = button.bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + 10)
    page.mouse.down(click_count=count), page.mouse.up(click_count=count)


@pytest.mark.parametrize("flow", ["twice", "both"])
def test_a_double_click_approves_one_action(page, depot, still, flow):
    page.goto(f"{depot}&chat={flow}")
    turn = say(page, "go")
    approve = turn.locator(".question", has_text="flowers").get_by_role("button", name="Approve")
    expect(turn.locator(".question")).to_have_count(1 + (flow == "both"))
    expect(approve).to_be_enabled()
    still()
    press(page, approve)
    expect(turn.locator(".question dd")).to_have_text(['"savings"'])
    approve = turn.get_by_role("button", name="Approve")
    press(page, approve)  # The card is new, or has moved.
    page.clock.resume()
    expect(approve).to_be_enabled()
    press(page, approve, count=2)  # A slow double click.
    turn.get_by_role("button", name="Deny").click()
    expect(ended(turn).locator(".card .badge")).to_have_text(["approved", "denied"])


def test_a_double_click_on_send_does_not_stop_the_turn(page, depot, still):
    page.goto(f"{depot}&chat=twice")
    page.get_by_role("textbox", name="Message").fill("go")
    page.get_by_role("button", name="Send", exact=True).click()
    stop = page.get_by_role("button", name="Stop", exact=True)
    expect(stop).to_be_enabled()
    press(page, stop, count=2)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".question")).to_contain_text("savings")

    page.get_by_role("textbox", name="Message").fill("a draft")
    still()
    press(page, stop)
    press(page, page.get_by_role("button", name="Send", exact=True))
    page.clock.resume()
    expect(ended(page.get_by_role("article"))).to_contain_text("Stopped.")
    expect(page.get_by_role("textbox", name="Message")).to_have_value("a draft")

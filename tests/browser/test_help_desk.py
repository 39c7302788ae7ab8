"""The help desk, from the first question to a replay."""

import json
from urllib.parse import urlsplit

from playwright.sync_api import expect

from flow_lsp.chat import Chat
from tests.browser.pages import QUESTIONS, browser, ended, help_desk, node, page, say
from tests.cli.commands import command

__all__ = ["browser", "page"]


def test_a_whole_visit(page, tmp_path):
    database, token = tmp_path / "desk.db", {"FLOW_TOKEN": "desk-token"}
    with help_desk(database, **token) as address:
        page.goto(f"{address}#token=desk-token")
        ask_the_five_questions(page)
        assert "token" not in page.url
        edit_the_state_and_deny_a_booking(page)
        with Chat(database=database) as chat:
            (summary,) = chat.conversations()
            (tmp_path / "book.jsonl").write_bytes(chat.open(summary.id).trace(3))
        page.get_by_role("tab", name="Cost").click()
        tile = page.get_by_role("region", name="Conversation")
        expect(tile).to_contain_text(
            f"${summary.usage.cost:.6f} {summary.usage.input_tokens} tokens"
        )

    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    with help_desk(database, urlsplit(address).port, **token):
        expect(page.get_by_text("The server cannot be reached")).to_be_hidden()
        find_the_conversation_again(page, tmp_path / "saved.html")

    page.goto((tmp_path / "saved.html").as_uri())
    expect(page.locator(".answer")).to_contain_text("Your reference is F-")
    assert command("flow", "replay", "book.jsonl", "-o", "book.html", cwd=tmp_path).returncode == 0
    page.goto((tmp_path / "book.html").as_uri())
    scrub_through_the_booking(page)


def ask_the_five_questions(page):
    page.get_by_role("button", name=QUESTIONS[0]).dblclick()
    turn = ended(page.get_by_role("article"))
    expect(page.get_by_role("list", name="Conversations").get_by_role("link")).to_have_count(1)
    page.get_by_role("button", name=QUESTIONS[1]).dispatch_event("click", {"detail": 2})
    expect(turn.locator(".answer strong")).to_have_text("21:40")
    node(page, "times", "done"), node(page, "fare", "idle")

    turn = ended(say(page, QUESTIONS[1]))
    expect(turn.get_by_role("row").last).to_contain_text("Gannet Rock")
    expect(turn.locator(".card", has_text="find-crossing")).to_have_count(4)

    turn = say(page, QUESTIONS[2])
    expect(turn.locator(".question dd")).to_have_text(['"Heron Island"', '"Friday"', "3"])
    node(page, "booked", "asking"), node(page, "worded", "idle"), node(page, "reply", "waiting")
    page.reload()  # The question waits on the server.
    turn.get_by_role("button", name="Approve").click()
    expect(ended(turn).locator(".answer")).to_contain_text("3 to Heron Island")
    turn.locator(".card", has_text="approved").click()
    expect(turn.locator(".values")).to_contain_text('"reference": "F-')

    expect(ended(say(page, QUESTIONS[3])).locator(".answer")).to_contain_text("Lighthouse Field")
    expect(node(page, "near", "done").locator(".node-mark")).to_have_text("3")
    expect(ended(say(page, QUESTIONS[4])).locator(".answer")).to_contain_text("then Otter Holm")


def edit_the_state_and_deny_a_booking(page):
    page.get_by_role("tab", name="State").click()
    editor, save = page.get_by_label("State as JSON"), page.get_by_text("Save", exact=True)
    state = json.loads(editor.input_value())
    assert state["island"] == "Heron Island"
    editor.fill("{broken")
    save.click()
    expect(page.get_by_text("Not saved")).to_be_visible()
    editor.fill(json.dumps(state | {"island": "Seal Skerry"}))
    save.click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()

    turn = say(page, "Book two seats for Monday")
    expect(turn.locator(".question")).to_contain_text("Seal Skerry")
    page.keyboard.press("Shift+Tab")
    expect(turn.get_by_role("button", name="Deny")).to_be_focused()
    page.keyboard.press("Enter")
    expect(ended(turn).locator(".failure")).to_contain_text("book-seats was denied")
    expect(turn.locator(".card").last).to_contain_text("denied")


def find_the_conversation_again(page, saved):
    page.get_by_role("link", name="New conversation").click()
    page.reload()
    page.get_by_role("link", name=QUESTIONS[0]).click()
    expect(page.get_by_role("article")).to_have_count(6)
    expect(page.locator(".card .badge")).to_have_text(["approved", "denied"])
    page.locator(".facts").nth(2).click()
    node(page, "booked", "done")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save this run").click()
    download.value.save_as(saved)


def scrub_through_the_booking(page):
    node(page, "booked", "done")
    expect(page.locator(".answer")).to_contain_text("Booked")
    slider = page.get_by_role("slider")
    slider.press("Home")
    node(page, "booked", "idle")
    expect(page.locator(".card, .answer")).to_have_count(0)
    for _ in range(int(slider.get_attribute("max"))):
        slider.press("ArrowRight")
        if "asks for approval" in slider.get_attribute("aria-valuetext"):
            break
    node(page, "booked", "asking"), node(page, "fare", "done")
    page.get_by_role("button", name="Play").click()
    node(page, "booked", "done")

"""`flow ui` follows its files, and keeps flows, drafts and conversations apart."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.pages import browser, depot, ended, page, say
from tests.cli.commands import SCRIPTS, save
from tests.ui.serving import serving

__all__ = ["browser", "depot", "page"]

APP = "from flow_lsp import ActionRegistry\nregistry = ActionRegistry()\n"


def greeting(reply):
    return f"flow greet {{\n in message: string required\n out reply: string\n {reply} -> reply\n}}"


def test_a_project_is_edited_while_it_is_served(page, tmp_path):
    save(tmp_path, {"flow.toml": "", "app.py": APP, "a/greet.flow": greeting("mesage")})
    flags = "--actions", "app:registry", "--port", "0"
    with serving(SCRIPTS / "flow", "ui", *flags, cwd=tmp_path) as address:
        page.goto(address.split("#")[0])
        page.get_by_label("Token").fill(f"The page is at {address}")
        page.keyboard.press("Enter")
        expect(page.locator(".node.wrong")).to_contain_text("mesage")
        expect(page.get_by_role("main")).to_contain_text("a/greet.flow:4")
        page.get_by_role("link", name="greet").click()
        mend_and_edit_again(page, tmp_path)
        chat_with_a_namesake(page, tmp_path)
        save(tmp_path, {"app.py": APP + "# Edited.\n"})
        expect(page.get_by_text("app.py changed")).to_be_visible()
        damage_a_conversation(page, tmp_path / ".flow-lsp/conversations.db")


def mend_and_edit_again(page, folder):
    save(folder, {"a/greet.flow": greeting('"first"')})
    page.get_by_label("message", exact=True).fill("hi")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Result")).to_contain_text("first")
    save(folder, {"a/greet.flow": greeting('"second"')})
    page.keyboard.press("Enter")  # Before the page can have heard of the edit.
    expect(page.get_by_label("Result")).to_contain_text("second")
    save(folder, {"a/greet.flow": greeting('"from a"'), "b/greet.flow": greeting('"from b"')})
    expect(page.get_by_label("Result")).to_be_hidden()


def chat_with_a_namesake(page, folder):
    page.get_by_role("link", name="greet (b/greet.flow)").click()
    expect(page.get_by_role("main")).to_contain_text("b/greet.flow")
    page.get_by_role("button", name="Chat").click()
    expect(ended(say(page, "one"))).to_contain_text("from b")
    page.reload()
    ended(page.get_by_role("article"))
    expect(ended(say(page, "two"))).to_contain_text("from b")
    save(folder, {"b/greet.flow": greeting("mesage")})
    expect(page.get_by_text("It cannot run.")).to_be_visible()


def damage_a_conversation(page, database):
    page.get_by_role("link", name="New conversation").click()
    page.locator(".welcome").wait_for()
    ended(say(page, "sound"))
    with closing(sqlite3.connect(database)) as sql, sql:
        sql.execute("UPDATE conversations SET usage = CAST(x'ff' AS TEXT) WHERE title = 'one'")
    page.reload()
    listed = page.get_by_role("list", name="Conversations").get_by_role("link")
    expect(listed).to_have_text(["sound", "one damaged"])
    listed.last.click()
    expect(page.get_by_text("It cannot be opened")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(listed).to_have_text(["sound"])


def test_a_draft_stays_with_its_conversation_and_the_list_shows_a_question(page, depot):
    page.goto(f"{depot}&chat=twice")
    say(page, "waits").locator(".question").wait_for()
    box, waiting = (
        page.get_by_role("textbox", name="Message"),
        page.get_by_role("link", name="waits"),
    )
    box.fill("half a thought")
    page.get_by_role("link", name="New conversation").click()
    expect(box).to_have_value("")
    expect(waiting).to_contain_text("approval")
    waiting.click()
    page.reload()
    expect(box).to_have_value("half a thought")
    page.get_by_role("button", name="Deny").click()
    expect(waiting).not_to_contain_text("approval")

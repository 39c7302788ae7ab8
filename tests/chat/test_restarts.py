"""Turns that the page's server leaves as it stops, and takes up as it starts."""

import asyncio
import shutil
import sqlite3
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from flow_lsp import ActionRegistry, RunOptions, flow
from flow_lsp.chat import Chat
from flow_lsp.ui import requests
from flow_lsp.ui.application import Application
from flow_lsp.ui.flow_entries import FlowEntry
from tests.chat.refunds import FLOW, ledger_of, registry

SECRET = "tok-51f0c2"
UP_TO_THE_QUESTION = ["greet", "model 1", "find A-1", "model 3"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Server:
    def __init__(self, application, chat):
        self.ask, self.chat = application.answer, chat

    async def send(self, message, conversation=None):
        fields = {"message": message, "conversation": conversation}
        name = None if self.chat.flow else "desk"
        return (await self.ask(requests.Send(**fields, flow=name)))["conversation"]

    async def news(self, conversation):
        """Of its last run, once that asks or has ended."""
        run = (await self.ask(requests.Open(conversation)))["pending"]["run"]
        version = -1
        while True:
            news = await self.ask(requests.Follow(run, version, 0))
            if news["questions"] or news["status"]:
                return news | {"run": run}
            version = news["version"]

    async def decide(self, conversation, *, approved):
        news = await self.news(conversation)
        await self.ask(requests.Decide(news["run"], news["questions"][0]["id"], approved))
        while not (await self.ask(requests.Follow(news["run"], 0, 0)))["status"]:
            pass
        return self.chat.open(conversation).turns()[-1]


@asynccontextmanager
async def serving(source=FLOW, actions=registry, *, picks=False, database="chat.db"):
    plan = flow.loads(source, "desk.flow").main
    options = RunOptions(prices={"scripted": flow.Price(3, 15)})
    given = {"registry": actions, "headers": {"x-bank-token": SECRET}, "run_options": options}
    with Chat((lambda *_: plan) if picks else None, database, **given) as chat:
        application = Application(chat, [] if picks else [FlowEntry.of(plan)], "")
        await application.open()
        try:
            async with asyncio.timeout(30):
                yield Server(application, chat)
        finally:
            await application.close()


async def left_waiting(**arguments):
    async with serving(**arguments) as server:
        key = await server.send(f"With {SECRET}, refund A-1")
        return key, (await server.news(key))["questions"]


def is_in_store(text):
    files = Path("chat.db-runs"), Path("chat.db-runs-wal")
    return any(file.exists() and text.encode() in file.read_bytes() for file in files)


def stored_runs():
    with closing(sqlite3.connect("chat.db-runs")) as store:
        return store.execute("SELECT count(*) FROM runs").fetchone()[0]


@pytest.mark.parametrize("picks", [False, True])
async def test_a_resumed_turn_is_the_turn_that_an_unbroken_server_gives(picks):
    key, questions = await left_waiting(picks=picks)
    assert is_in_store("A-1") and not is_in_store(SECRET)
    async with serving(picks=picks) as server:
        assert (await server.news(key))["questions"] == questions
        resumed = await server.decide(key, approved=True)
        assert ledger_of(".") == [*UP_TO_THE_QUESTION, "refund A-1", "model 5"]
        other = await server.send(resumed.message)
        unbroken = await server.decide(other, approved=True)
        one, two = map(server.chat.open, (key, other))
        assert resumed.status.is_ok()
        assert (resumed.message, resumed.reply) == (f"With {SECRET}, refund A-1", unbroken.reply)
        assert (one.usage, one.state) == (two.usage, two.state)
        assert [each.content for each in one.history()] == [each.content for each in two.history()]
        for kind in ("usage", "tool_call", "tool_result", "approval_request", "approval"):
            mark = f'"type":"{kind}"'.encode()
            assert one.trace(1).count(mark) == two.trace(1).count(mark) > 0
        assert not is_in_store("A-1")
    assert stored_runs() == 0


async def test_a_denial_after_a_restart_reaches_the_model():
    key, _ = await left_waiting()
    async with serving() as server:
        assert "denied" in (await server.decide(key, approved=False)).reply
    assert ledger_of(".") == [*UP_TO_THE_QUESTION, "model 5"]


async def test_a_turn_stays_while_its_flow_is_gone_or_does_not_fit():
    key, questions = await left_waiting()
    for arguments, problem in [
        ((FLOW.replace("desk", "other"),), "`desk` is gone"),
        ((FLOW.replace("Ada", "Bob"),), "`hello` has ended, and would now get other inputs"),
        ((FLOW, ActionRegistry()), "greet"),
    ]:
        async with serving(*arguments) as server:
            message = (await server.news(key))["status"]["message"]
            assert "still waits" in message and problem in message
    async with serving() as server:
        assert (await server.news(key))["questions"] == questions
    assert ledger_of(".") == UP_TO_THE_QUESTION

    async with serving(FLOW.replace("Ada", "Bob")) as server:
        await server.news(key)
        await server.news(await server.send("hello", key))
        turns = server.chat.open(key).turns()
    assert [(t.status.code.name, t.usage.requests) for t in turns] == [("ABORTED", 2), ("OK", 1)]
    assert stored_runs() == 0


async def test_stopping_a_turn_or_deleting_its_conversation_deletes_its_run():
    (stopped, _), (deleted, _) = await left_waiting(), await left_waiting()
    assert stored_runs() == 2
    with Chat(None, "chat.db") as chat:
        chat.delete(deleted)
    assert stored_runs() == 1
    async with serving() as server:
        await server.ask(requests.Stop(run := (await server.news(stopped))["run"]))
        while not (await server.ask(requests.Follow(run, 0, 0)))["status"]:
            pass
        [turn] = server.chat.open(stopped).turns()
    assert (turn.status.code.name, turn.usage.requests, stored_runs()) == ("CANCELLED", 2, 0)


async def test_a_conversation_of_the_first_release_takes_a_turn_that_survives():
    shutil.copy(Path(__file__).with_name("version-1.db"), "chat.db")
    async with serving() as server:
        key = server.chat.conversations()[0].id
        earlier = server.chat.open(key).turns()
        await server.news(await server.send("refund A-1", key))
    async with serving() as server:
        assert (await server.decide(key, approved=True)).status.is_ok()
        assert server.chat.open(key).turns()[:-1] == earlier


@dataclass
class Ticket:
    number: int


@pytest.mark.parametrize("value", [Ticket(1), object()], ids=["dataclass", "opaque"])
async def test_handlers_still_pass_their_own_objects(value):
    actions = registry.copy()

    @actions.action
    async def give() -> Any:
        return value

    @actions.action(confirm=True)
    async def take(it: Any) -> str:
        return type(it).__name__

    source = """flow desk {
      in message: string required
      out reply: string
      given = run give()
      taken = run take(it: given.result)
      taken.result -> reply
    }"""
    replies = []
    for database in (None, "chat.db"):
        async with serving(source, actions, database=database) as server:
            replies.append((await server.decide(await server.send("go"), approved=True)).reply)
    assert replies[0] == replies[1] != ""


async def test_a_flow_that_cannot_be_durable_chats_with_no_journal():
    source = """flow desk {
      in message: string required
      out reply: string stream
      shared = node()
      paid = run refund(order: shared.id, amount: 1)
      paid.result -> shared
      shared -> reply
    }"""
    async with serving(source) as server:
        assert (await server.decide(await server.send("go"), approved=True)).reply == "done"
    assert not Path("chat.db-runs").exists()

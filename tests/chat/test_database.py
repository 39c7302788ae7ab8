import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from flow_lsp import flow
from flow_lsp.chat import Chat
from flow_lsp.runtime.tracing.files import decode_trace
from tests.chat.common import fails

COUNTER = """flow counter {
  in  message:  string required
  in  state:    object
  out reply:    string
  out remember: object
  message -> reply
  ({turns: default(state.turns, 0) + 1}) -> remember
}"""
CHATTER = f"""
import asyncio, sys
from flow_lsp import flow
from flow_lsp.chat import Chat

async def main():
    conversation = Chat(flow.loads({COUNTER!r}).main, sys.argv[1]).open(sys.argv[2])
    while True:
        print((await conversation.send("word " * 5000)).number, flush=True)

asyncio.run(main())
"""


@pytest.fixture
def version_1(tmp_path):
    return Path(shutil.copy(Path(__file__).with_name("version-1.db"), tmp_path))


def change(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


async def test_version_1_opens_and_goes_on(version_1):
    with Chat(flow.loads(COUNTER).main, version_1) as chat:
        [summary] = chat.conversations()
        conversation = chat.open(summary.id)
        first, second = conversation.turns()
        assert (summary.title, summary.usage.cost) == ("Is it open? ☕", Decimal("0.000057"))
        assert (first.reply, first.flow, first.usage.tokens) == ("Yes, until six.", "talk", 7)
        assert second.status.code.name == "UNAVAILABLE"
        assert [each.role for each in conversation.history()] == ["user", "model"]
        assert not decode_trace(conversation.trace(1), "turn").is_cut_off
        assert (await conversation.send("More")).number == 3
        assert conversation.state == {"place": "café", "turns": 1}


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 2", "its schema version is 2; we read version 1"),
        ("PRAGMA application_id = 7", "not a database of conversations"),
        ("PRAGMA application_id = 0", "lost its schema version, as the copy that `.dump` makes"),
        (None, "not a database"),
    ],
)
def test_another_file_is_refused_by_name_and_left_alone(version_1, statement, cause):
    if statement:
        change(version_1, statement)
    else:
        version_1.write_text("Dear diary,\n" * 100)
    before = version_1.read_bytes(), version_1.stat().st_mtime_ns
    with fails("FAILED_PRECONDITION", str(version_1), cause):
        Chat(database=version_1)
    assert (version_1.read_bytes(), version_1.stat().st_mtime_ns) == before
    assert list(version_1.parent.iterdir()) == [version_1]


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with fails("FAILED_PRECONDITION", str(tmp_path)):
        Chat(database=tmp_path)
    with fails("INVALID_ARGUMENT", "the name of a file"):
        Chat(database="")


@pytest.mark.parametrize(
    "damage",
    [
        "conversations SET usage = '{'",
        "conversations SET turns = 'two'",
        "conversations SET title = x'ff'",
        "conversations SET state = x'7b22ff223a317d'",
        "turns SET turn = 7",
        """turns SET interactions = '[{"role": 7}]'""",
    ],
)
def test_a_damaged_conversation_is_named_and_can_be_deleted(version_1, damage):
    with Chat(database=version_1) as chat:
        conversation = chat.open(chat.conversations()[0].id)
        change(version_1, f"UPDATE {damage}")
        with fails("DATA_LOSS", str(version_1), conversation.id):
            assert conversation.state and conversation.turns() and conversation.history()
        chat.delete(conversation.id)
        assert chat.conversations() == []


def test_a_turn_that_was_deleted_by_hand_is_not_found(version_1):
    change(version_1, "DELETE FROM turns WHERE number = 1")
    with Chat(database=version_1) as chat, fails("NOT_FOUND", "no turn 1"):
        chat.open(chat.conversations()[0].id).trace(1)


def test_a_killed_process_loses_no_finished_turn(tmp_path):
    path, pauses = tmp_path / "chat.db", random.Random(1)
    with Chat(database=path) as chat:
        key = chat.create().id
    for _ in range(3):
        command = [sys.executable, "-c", CHATTER, path, key]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            printed = process.stdout.readline()
            time.sleep(pauses.uniform(0.02, 0.1))
            process.kill()
            finished = int((printed + process.stdout.read()).split()[-1])
        with Chat(database=path) as chat:
            conversation = chat.open(key)
            turns = conversation.turns()
            assert len(turns) in (finished, finished + 1)
            assert conversation.state == {"turns": len(turns)}
            assert {turn.reply for turn in turns} == {"word " * 5000}
            assert not decode_trace(conversation.trace(len(turns)), "turn").is_cut_off

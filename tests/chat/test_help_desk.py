import re
import socket
import subprocess
import sys
from pathlib import Path

from flow_lsp.cli.check import main as check

DESK = Path(__file__).parents[2] / "examples" / "help-desk"
OTHER_WAYS = """
import asyncio, desk

async def main():
    conversation = desk.open_desk().create()
    for said in ("Book for Friday", "Hello", "Otter Holm fare", "Book for Monday", "Plan Monday"):
        turn = await conversation.send(said)
        print(turn.reply or turn.status)

asyncio.run(main())
"""


def printed_by(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=DESK, encoding="utf-8", timeout=120)


def test_its_flows_check_clean(capsys):
    assert check(["--quiet", str(DESK)]) == 0
    assert capsys.readouterr().out == ""


def test_it_answers_its_five_questions():
    printed = printed_by("desk.py", "--check")
    assert "Booked: **3 to Heron Island** on Friday" in printed
    assert "5 of 5 answers are right" in printed


def test_its_other_branches():
    beginnings = (
        "To book, tell me the island",
        "Name an island",
        "A seat to Otter Holm costs **12.00 EUR**",
        "PERMISSION_DENIED",
        "The sea will be calm on Monday",
    )
    for line, beginning in zip(printed_by("-c", OTHER_WAYS).splitlines(), beginnings, strict=True):
        assert line.startswith(beginning)


BOOKINGS = """
import asyncio, clerk, desk
from flow_lsp import RunOptions

async def main():
    conversation = desk.open_desk().create()
    for said in ("Book 12 seats", "Otter Holm", "When is the last ferry?", "Friday", "Friday"):
        turn = await conversation.send(said, run_options=RunOptions(approver=lambda _: True))
        print(turn.reply or turn.status)
    for said in ("twenty-two", "07:15, 1,200 seats", "two hundred and five", "at 9 am, 3 seats"):
        print(clerk.trip_in(said)["seats"])

asyncio.run(main())
"""


def test_a_booking_is_finished_over_several_messages_and_never_repeats_a_reference():
    printed = printed_by("-c", BOOKINGS)
    island, day, times, booked, again, *seats = printed.splitlines()
    assert (island, day) == ("To book, tell me the island.", "To book, tell me the day.")
    assert booked.startswith("Booked: **12 to Otter Holm** on Friday")
    assert "Book" not in times and "Booked" not in again
    assert seats == ["22", "1200", "205", "3"]
    assert re.search(r"F-\w+", booked)[0] not in printed_by("-c", BOOKINGS)


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sys.executable, "desk.py", "--no-open", "--database", ":memory:", "--port", port]
        done = subprocess.run(command, cwd=DESK, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"cannot listen on 127.0.0.1:{port}" in done.stderr

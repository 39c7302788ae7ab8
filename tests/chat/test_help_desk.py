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

import sys

import pytest

from flow_lsp.cli import progress
from flow_lsp.cli.main import main
from tests.cli.commands import CLEAN, save


def screen_after(written):
    """What a terminal shows, where a carriage return goes back to the start of the line."""
    lines = []
    for line in written.split("\n"):
        shown = ""
        for piece in line.split("\r"):
            shown = piece + shown[len(piece) :]
        lines.append(shown.rstrip())
    return lines


@pytest.mark.parametrize("command", [["check", "-q"], ["fmt", "--check"]])
@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_count_and_none_is_left(
    command, is_terminal, tmp_path, monkeypatch, capsys
):
    save(tmp_path, {"a.flow": CLEAN, "b.flow": b"\xff", "c.flow": CLEAN})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert main(command) == 2
    written = capsys.readouterr().err
    assert ("2 of 3 files" in written) is is_terminal
    complaint, rest = screen_after(written)
    assert complaint.startswith("b.flow: cannot read") and not rest

"""`-o` replaces only an empty file, or one in a format that the command writes."""

from pathlib import Path

import pytest

from flow_lsp.cli.main import main
from flow_lsp.report.formats import FORMATS
from tests.cli.commands import CLEAN, MISSPELT, UNWRITTEN, save

WRITERS = {
    "check": [
        f"check {name}.flow --format {form}" for name in ("ok", "bad", "odd") for form in FORMATS
    ],
    "graph": [f"graph ok.flow --format {form}" for form in ("mermaid", "dot", "json", "html")],
    "catalogue": ["catalogue ok.flow"],
    "replay": ["replay run.jsonl"],
}
FOREIGN = [
    CLEAN,
    "import os\n",
    '{"name": "app", "extends": {"format": "flow.graph/v1"}}',
    '[{"description": "Milk"}]',
    "<!doctype html>\n<title>Home</title>",
    "# Notes\nflowchart TD\n",
    "\x89PNG\0",
]


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(".", {"flow.toml": "", "ok.flow": CLEAN, "bad.flow": MISSPELT, "odd.flow": UNWRITTEN})
    assert main(["run", "ok.flow", "--trace", "run.jsonl"]) == 0
    return Path("out")


def writes(command):
    return main([*command.split(), "-o", "out"]) != 2


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_replaces_its_own_files_alone(out, name):
    for command in WRITERS[name]:
        out.write_text("\n")
        assert writes(command)
        written = b"\xef\xbb\xbf" + out.read_bytes().replace(b"\n", b"\r\n")
        for other, commands in WRITERS.items():
            out.write_bytes(written)
            is_own = other == name or len(written) == 3
            assert writes(commands[0]) == is_own, (command, other)
            assert (out.read_bytes() != written) == is_own


@pytest.mark.parametrize("name", WRITERS)
def test_other_files_stay(out, name, capfd):
    for content in [*FOREIGN, Path("run.jsonl").read_text()]:
        out.write_text(content)
        assert not writes(WRITERS[name][0])
        assert out.read_text() == content and "out: not replaced" in capfd.readouterr().err


def test_a_replay_is_for_its_owner_alone(out):
    out.touch(0o644)
    assert writes("replay run.jsonl") and out.stat().st_mode & 0o777 == 0o600

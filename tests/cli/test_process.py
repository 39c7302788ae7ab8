"""The commands as processes: their streams, signals and start-up."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from flow_lsp.base.version import VERSION
from flow_lsp.cli.main import COMMANDS
from tests.cli.commands import CLEAN, MISSPELT, SCRIPTS, command, save


@pytest.fixture(autouse=True)
def _in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(".", {"flow.toml": "", "a.flow": MISSPELT})


def test_the_three_spellings_are_one_command():
    module = subprocess.run([sys.executable, "-m", "flow_lsp", "check"], capture_output=True)
    own, shared = command("flow-check"), command("flow", "check")
    assert own.returncode == shared.returncode == module.returncode == 1
    assert own.stdout == shared.stdout == module.stdout.decode()
    assert "qestion -> answer\n" in own.stdout and "\x1b" not in own.stdout


def test_help_lists_every_command():
    text = command("flow", "--help").stdout
    assert all(f"\n    {name} " in text or f"\n    {name}\n" in text for name in COMMANDS)
    assert command("flow").stderr == text
    assert command("flow", "--version").stdout == f"flow-lsp {VERSION}\n"


def test_an_unknown_command_gets_a_suggestion():
    result = command("flow", "chekc")
    assert result.returncode == 2 and "did you mean `check`?" in result.stderr


def imports_of(*words):
    result = command(*words, env={"PYTHONPROFILEIMPORTTIME": "1"})
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}, result.stdout


def test_checking_imports_nothing_slow():
    imported, _ = imports_of("flow-check")
    assert "tree_sitter" in imported
    assert not imported & {"pygls", "pydantic", "asyncio", "pathspec", "watchfiles", "wcwidth"}


def test_a_small_run_imports_only_what_it_uses():
    save(".", {"b.flow": "flow b { in n: string required\n out o: string\n upper(n) -> o }"})
    imported, output = imports_of("flow", "run", "b.flow", "--input", "n=ada")
    assert output == "o: ADA\n" and "flow_lsp.runtime.programs.invocation" in imported
    libraries = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    assert {name for name in libraries if name.isidentifier() and name[0] != "_"} <= {
        *("flow_lsp", "msgspec", "tree_sitter", "typing_extensions"),
        *("org", "sitecustomize", "usercustomize"),  # Python itself looks for these.
    }
    unused = (
        *("actions.files", "actions.web", "debug", "discovery.parsing", "generation", "llm"),
        *("mcp", "remote.connecting", "runtime.debugging", "view"),
        *("runtime.journal", "runtime.tracing.redaction", "runtime.tracing.tracer"),
    )
    assert not imported & {"sqlite3", *(f"flow_lsp.{name}" for name in unused)}


def test_output_is_utf8_in_any_locale_and_for_any_name():
    save(".", {"é.flow": CLEAN, "caf\udce9.flow": CLEAN})
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    lines = command("flow-check", "--format=concise", env=ascii_only).stdout.splitlines()
    assert lines[1:] == [r"caf\xe9.flow: no problems found", "é.flow: no problems found"]


@pytest.mark.parametrize(
    ("environment", "coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_a_terminal_gets_colour(environment, coloured):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as seen, open(terminal, "wb") as output:
        command("flow-check", stdout=output, env=environment)
        assert (b"\x1b[" in seen.read(4096)) == coloured


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as output:
        result = command("flow-check", stdout=output)
    assert (result.returncode, result.stderr) == (141, "")


def test_many_files_come_out_in_order():
    names = [f"many/{number:03}.flow" for number in range(200)]
    save(".", dict.fromkeys(names, MISSPELT + "#" * 1000) | {names[100]: b"\xff"})
    result = command("flow-check", "--format=concise", "many")
    assert result.stderr.startswith(f"{names.pop(100)}: cannot read")
    assert [line.split(":")[0] for line in result.stdout.splitlines()] == names


@contextmanager
def watching(*arguments):
    """Gives a function that waits for the next report with some text in it."""
    argv = [SCRIPTS / "flow-check", "--watch", "--format=concise", *arguments]
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(argv, **merged) as process:

        def wait_for(text):
            assert any(text in line for line in process.stdout)
            assert any(line.startswith("Watching") for line in process.stdout)

        previous = signal.signal(signal.SIGALRM, lambda *_: process.kill())
        signal.alarm(60)
        try:
            yield wait_for
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.stdout.read() and process.wait() == 130
        finally:
            signal.alarm(0)
            signal.signal(signal.SIGALRM, previous)
            process.kill()


def test_watch_follows_flows_their_neighbours_and_settings():
    caller = 'flow caller {\n  out a: string\n  s = run ask(question: "?")\n  s.reply -> a\n}\n'
    with watching() as wait_for:
        wait_for("[flow.name.unknown]")
        save(".", {"a.flow": CLEAN})
        wait_for("a.flow: no problems found")
        save(".", {"new/b.flow": caller})
        wait_for("[flow.name.unknown-port]")
        save(".", {"flow.toml": "strict = "})
        wait_for("not valid TOML")
        save(".", {"flow.toml": "", "a.flow": CLEAN.replace("answer", "reply")})
        wait_for("b.flow: no problems found")

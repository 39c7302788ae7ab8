"""The manual's examples, run page by page in a folder of their own.

CONTRIBUTING.md lists the marks that a fence can have, and what the test does with each.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from doctest import ELLIPSIS, OutputChecker
from pathlib import Path

import pytest

from flow_lsp.cli.check import main as check
from tests.docs.pages import MANUAL, ROOT, name_of, tokens_of

# The rules' examples are wrong on purpose, and have a test of their own.
PAGES = [page for page in MANUAL if page.name != "rules.md"]
DEFAULT_GATEWAY = "ws://127.0.0.1:8011"


def fences_of(page):
    tokens = tokens_of(page)
    fences = [(shlex.split(t.info), t.content) for t in tokens if t.type == "fence" and t.info]
    return [(words, content) for words, content in fences if "unrun" not in words]


def environment():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "FLOW_TOKEN": "token-of-the-manual"}


def printed_by(command):
    return subprocess.run(
        command,
        shell=True,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
    )


@contextmanager
def in_background(arguments):
    command = ["flow", *arguments.split()]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server
        finally:
            server.terminate()


def run_python(file, content):
    finished = printed_by(f"python {file}")
    assert finished.returncode == 0, content + finished.stdout
    lines = iter(finished.stdout.splitlines())
    for expected in re.findall(r"^ *print\(.*\)(?:  |\n *)# (.*)", content, re.M):
        assert expected in lines, f"expected {expected} in:\n{finished.stdout}"


def run_console(content, marks):
    with ExitStack() as servers:
        if "worker" in marks:
            servers.enter_context(in_background(f"worker {marks['worker']}"))
        if "gateway" in marks:  # On a free port, since the default one may be taken.
            gateway = servers.enter_context(in_background(f"gateway {marks['gateway']} --port 0"))
            content = content.replace(DEFAULT_GATEWAY, gateway.stdout.readline().split()[-1])
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", content, re.M):
            printed = printed_by(command).stdout
            assert OutputChecker().check_output(expected, printed, ELLIPSIS), (command, printed)


@pytest.mark.parametrize("page", [page for page in PAGES if fences_of(page)], ids=name_of)
def test_the_examples_do_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for (language, *words), content in fences_of(page):
        marks = dict(word.partition("=")[::2] for word in words)
        file = Path(marks.get("title", f"example.{language}"))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8")
        if language == "flow":
            check(["--quiet", str(file)])
            assert bool(found := capsys.readouterr().out) == ("mistaken" in marks), found
        elif language == "python" and "title" not in marks:
            run_python(file, content)
        elif language == "console":
            run_console(content, marks)
        if "title" not in marks:
            file.unlink()


def test_the_tables_of_the_language_reference_are_current():
    generator = runpy.run_path(ROOT / "docs/generate_tables.py")
    page = generator["PAGE"].read_text(encoding="utf-8")
    assert generator["with_tables"](page) == page, "run `make docs`"
    assert all(table in page for table in generator["TABLES"].values())

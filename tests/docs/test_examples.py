"""The manual's examples, run page by page in a folder of their own.

A fence with `title="NAME"` is saved under that name. A `flow` fence must check clean unless it is
marked `mistaken`, and a `python` fence without a title must run. In a `console` fence, each `$`
line must print what follows it, where `...` stands for any text. `unrun` marks a fence that needs
a service, a device or a key.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from doctest import ELLIPSIS, OutputChecker
from pathlib import Path

import pytest

from flow_lsp.cli.check import main as check
from tests.docs.pages import MANUAL, ROOT, name_of, tokens_of

# The rules' examples are wrong on purpose, and have a test of their own.
PAGES = [page for page in MANUAL if page.name != "rules.md"]


def fences_of(page):
    tokens = tokens_of(page)
    fences = [(shlex.split(t.info), t.content) for t in tokens if t.type == "fence" and t.info]
    return [(words, content) for words, content in fences if "unrun" not in words]


def printed_by(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        command,
        shell=True,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
    )


@pytest.mark.parametrize("page", [page for page in PAGES if fences_of(page)], ids=name_of)
def test_the_examples_do_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for (language, *marks), content in fences_of(page):
        titles = [mark.removeprefix("title=") for mark in marks if mark.startswith("title=")]
        file = Path(titles[0] if titles else f"example.{language}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8")
        if language == "flow":
            check(["--quiet", str(file)])
            assert bool(found := capsys.readouterr().out) == ("mistaken" in marks), found
        elif language == "python" and not titles:
            finished = printed_by(f"python {file}")
            assert finished.returncode == 0, content + finished.stdout
        elif language == "console":
            for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", content, re.M):
                printed = printed_by(command).stdout
                assert OutputChecker().check_output(expected, printed, ELLIPSIS), printed
        if not titles:
            file.unlink()


def test_the_tables_of_the_language_reference_are_current():
    generator = runpy.run_path(ROOT / "docs/generate_tables.py")
    page = generator["PAGE"].read_text(encoding="utf-8")
    assert generator["with_tables"](page) == page, "run `make docs`"
    assert all(table in page for table in generator["TABLES"].values())

import json
import textwrap

import pytest

from flow_lsp.report.formats import FORMATS
from tests.cli.commands import CLEAN, MISSPELT, SEMICOLON, command


def python(flow):
    return f'def source():\n    return """\n{textwrap.indent(flow, " " * 8)}    """\n'.encode()


@pytest.fixture
def check(root):
    def check(*arguments, **options):
        done = command("flow-check", "--format", "concise", *arguments, cwd=root, **options)
        assert "Traceback" not in done.stderr
        return done.returncode, [line.split(": ")[0] for line in done.stdout.splitlines()]

    return check


def test_a_folder_walk_reports_only_the_hosts_that_hold_flows(write, check):
    write({"a.py": python(MISSPELT), "b.ts": f"f(`{CLEAN}`)", "c.py": "flow = 1", "d.py": b"\xff"})
    assert check() == (1, ["a.py:6:11", "b.ts"])
    assert check("c.py") == (0, ["c.py"])


def test_markdown_is_checked_on_request(write, check):
    write({"a.md": f"```flow\n{MISSPELT}```\n"})
    assert check() == (0, [])
    assert check("--markdown") == check("a.md") == (1, ["a.md:5:3"])
    write({"flow.toml": "markdown = true"})
    assert (check()[0], check("--no-markdown")[0]) == (1, 0)


def test_the_name_of_standard_input_tells_its_language(check):
    piped = python(MISSPELT).decode()
    assert check("--stdin-filename", "a.py", input=piped) == (1, ["a.py:6:11"])


def test_fixes_are_written_into_the_host(root, write, check):
    def files(flow):
        return {"a.py": python(flow).replace(b"\n", b"\r\n"), "b.js": json.dumps(flow).encode()}

    write(files(SEMICOLON.replace("question ->", "qestion ->")))
    assert check("--fix", "--unsafe-fixes")[0] == 0
    assert {name: (root / name).read_bytes() for name in ("a.py", "b.js")} == files(CLEAN)


def test_a_comment_ignores_a_finding_in_its_own_string_only(write, check):
    write({"a.py": python("# flow: ignore-file[name]\n" + MISSPELT) + python(MISSPELT)})
    assert check() == (1, ["a.py:15:11"])


def test_a_baseline_outlasts_a_move(write, check):
    write({"a.py": python(MISSPELT)})
    check("--write-baseline", "known.json")
    write({"a.py": b"import os\n" + python(MISSPELT)})
    assert check("--baseline", "known.json") == (0, ["a.py"])


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_names_the_place_in_the_host(root, write, name):
    write({"a.py": b"\n" * 70 + python(MISSPELT)})
    report = command("flow-check", "--format", name, cwd=root).stdout
    assert "a.py" in report and "76" in report and "flow.name.unknown" in report


def test_fmt_lays_out_the_flows_of_a_named_host(root, write):
    untidy = CLEAN.replace("  ", "").replace("inq", "in q").replace(" -> ", "->")
    left_alone = f"a = {untidy!r}\nb = f'''flow b {{{{\n{{x}}->y}}}}'''\n".encode()
    write({"a.py": python(untidy) + left_alone})
    assert command("flow", "fmt", "--check", cwd=root).returncode == 0
    command("flow", "fmt", "-i", "a.py", cwd=root)
    assert (root / "a.py").read_bytes() == python(CLEAN) + left_alone

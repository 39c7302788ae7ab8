"""Checking in parts concludes nothing, or just what checking whole does."""

from random import Random

import pytest

from flow_lsp.rules import parts
from flow_lsp.rules.checker import check
from tests.cli.commands import CLEAN, MISSPELT, command, save
from tests.conformance.test_check import cases
from tests.rules.checking import CLOSED, OPEN
from tests.syntax.documents import REALISTIC, edited

SOURCES = [case.values[0]["source"] for folder in ("check", "faults") for case in cases(folder)]
PADDING = "".join(CLEAN.replace("ask", f"padding{number}") for number in range(40))


@pytest.fixture
def tiny_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1)


def is_concluded(text, env):
    found = parts.findings_in_parts(text.encode(), env)
    assert found in (None, check(text.encode(), env).findings), text
    return found is not None


@pytest.mark.parametrize("env", [OPEN, CLOSED])
def test_every_case(env, tiny_parts):
    padding = PADDING[: 4 * PADDING.index("flow padding1")]
    concluded = [is_concluded(f"{source}\n{padding}", env) for source in SOURCES]
    assert sum(concluded) > len(SOURCES) / 2


def test_damaged_documents(tiny_parts):
    random, texts = Random(5), [path.read_text(encoding="utf-8") for path in REALISTIC]
    documents = (edited(random, "\n".join(random.sample(texts, 2))) for _ in range(150))
    assert sum(is_concluded(text + "\n" + PADDING, CLOSED) for text in documents) > 15


@pytest.mark.parametrize(
    ("text", "concluded"),
    [
        ("flow a { run paddin17() }", True),
        ('flow a { run "padd" "ing17"(wrong: 1) }', False),
        ('flow a { describe """\nflow b {\n""" }', False),
        ("flow a { } flow b { }", False),
        ("flow padding3 { }", False),
        ("struct Used { n: integer }\nstruct Idle { n: integer }\nflow a { in x: Used }", True),
    ],
)
def test_what_reaches_across_parts(text, concluded, tiny_parts):
    assert is_concluded(f"{PADDING}{text}\n", CLOSED) is concluded


def test_the_command_reports_on_a_large_file(tmp_path):
    flows = [CLEAN.replace("ask", f"ask{number}") for number in range(3000)]
    flows[2000] = MISSPELT
    flows[2500] = MISSPELT.replace("ask", "waived").replace("r\n}", "r  # flow: ignore[name]\n}")
    save(tmp_path, {"large.flow": "".join(flows)})
    checked = command("flow-check", "--format=concise", "large.flow", cwd=tmp_path)
    [line] = [line for line in checked.stdout.splitlines() if line.startswith("large.flow:")]
    assert line.startswith("large.flow:10004:3: error")

"""The cases of the checker and the formatter, the seeded mistakes, and the realistic flows."""

import tomllib

import pytest

from flow_lsp.base.diagnostic import Severity
from flow_lsp.format.formatter import format_source
from flow_lsp.rules.checker import check
from tests.rules.checking import CASES, CLOSED, OPEN

SYNTAX = "flow.syntax."
PUBLISHED = {
    line.split()[0]: line.split()[1]
    for line in (CASES / "check-codes.txt").read_text().splitlines()
    if not line.startswith("#")
}


def cases(folder):
    return [
        pytest.param(case, id=f"{path.stem}/{case['name']}")
        for path in sorted((CASES / folder).glob("*.toml"))
        for case in tomllib.loads(path.read_text(encoding="utf-8"))["case"]
    ]


def by_line(text, env):
    source = text.encode()
    return [(source.count(b"\n", 0, d.start) + 1, d) for d in check(source, env).diagnostics]


@pytest.mark.parametrize("case", cases("check"))
def test_check(case):
    expected = {(item["line"], item["code"]) for item in case["expect"]}
    codes, lines = {code for _, code in expected}, {line for line, _ in expected}
    found = by_line(case["source"], OPEN)
    errors = [(line, d.code) for line, d in found if d.severity is Severity.ERROR]
    if any(code.startswith(SYNTAX) for code in codes):
        # Parsers recover differently, so only the first error counts.
        assert errors[0][0] == min(lines) and errors[0][1].startswith(SYNTAX)
        return
    assert not errors or any(PUBLISHED.get(code, "error") == "error" for code in codes)
    excused = lines if case.get("recovery") else ()
    assert expected == {
        (line, d.code)
        for line, d in found
        if (d.code in PUBLISHED or d.code in codes)
        and not (d.code.startswith(SYNTAX) and line in excused)
    }


@pytest.mark.parametrize("case", cases("format"))
def test_format(case):
    assert format_source(case["source"].encode()).text.decode() == case["formatted"]


@pytest.mark.parametrize("case", cases("faults"))
def test_fault(case):
    found = by_line(case["source"], CLOSED)
    serious = [(line, d) for line, d in found if d.severity is not Severity.WEAK_WARNING]
    if case["lines"]:
        assert any(line in case["lines"] and d.family != "unused" for line, d in serious)
    else:
        assert serious == []


@pytest.mark.parametrize("path", sorted((CASES / "realistic").glob("*.flow")), ids=lambda p: p.stem)
def test_a_realistic_flow_is_clean(path):
    assert check(path.read_bytes(), CLOSED).diagnostics == []

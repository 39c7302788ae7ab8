"""Checks a flow whose lines say what is expected of them, in comments."""

import re
from pathlib import Path
from textwrap import dedent

from flow_lsp.rules.checker import check
from flow_lsp.schema.catalogue_json import decode_catalogue
from flow_lsp.schema.environment import Environment

CASES = Path(__file__).parents[1] / "conformance/cases"
CATALOGUE = decode_catalogue((CASES / "faults/catalogue.json").read_bytes(), "catalogue.json")
CLOSED = Environment([lambda: CATALOGUE], closed=True)
OPEN = Environment()

_EXPECTED = re.compile(r"# (error|warning|weak-warning): (\S+)")


def findings(source, env=CLOSED):
    return check(dedent(source).encode(), env).diagnostics


def expect(source, env=CLOSED):
    """Each `# SEVERITY: CODE` is reported on its line, and nothing else anywhere."""
    text = dedent(source).encode()
    found = [
        (text.count(b"\n", 0, d.start) + 1, d.severity.value, d.code.removeprefix("flow."))
        for d in findings(source, env)
    ]
    lines = enumerate(source.split("\n"), start=1)
    assert found == [(n, *pair) for n, line in lines for pair in _EXPECTED.findall(line)]


def in_flow(body, env=CLOSED, above=""):
    """The same, for the members of one flow."""
    expect(f"{dedent(above)}\nflow example {{\n{dedent(body)}\n}}\n", env)

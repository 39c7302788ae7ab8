"""Puts flows into host files, and checks them there."""

import re
from pathlib import Path

from flow_lsp.embedded import regions_of
from flow_lsp.project.catalogues import read_catalogue
from flow_lsp.project.config import Config
from flow_lsp.project.diagnosis import diagnose
from flow_lsp.project.patterns import PathPatterns
from flow_lsp.schema.environment import Environment

CASES = Path(__file__).parents[1] / "conformance/cases"
REALISTIC = sorted((CASES / "realistic").glob("*.flow"))

_CATALOGUE = read_catalogue(CASES / "faults/catalogue.json", CASES)
_ENVIRONMENT = Environment([lambda: _CATALOGUE], closed=True)
_CONFIG = Config(PathPatterns(CASES, []), strict=True)


def texts(source, language="python"):
    return [region.text.decode() for region in regions_of(source.encode(), language)]


def findings(source, name="app.py"):
    """Each finding's code, and the text of the host that it underlines."""
    data = source.encode()
    found = diagnose(data, _ENVIRONMENT, _CONFIG, name).diagnostics
    return [
        (each.code.removeprefix("flow."), data[each.start : each.end].decode()) for each in found
    ]


def template_literal(flow):
    """A JavaScript file with the flow. Each word in angle quotes becomes an interpolation."""
    escaped = re.sub(r"[\\`]|\$(?=\{)", r"\\\g<0>", flow)
    return "const source = `\n" + escaped.replace("‹", "${").replace("›", "}") + "`;\n"


def edited(source, edits):
    for edit in sorted(edits, key=lambda edit: -edit.start):
        source = source[: edit.start] + edit.text.encode() + source[edit.end :]
    return source

"""A caller gets the same findings wherever the flow that it calls is declared."""

from collections import Counter

import pytest

from flow_lsp import ActionRegistry, flow
from flow_lsp.project.projects import Projects
from flow_lsp.project.survey import survey
from flow_lsp.rules.checker import check
from flow_lsp.schema.catalogue_json import decode_catalogue, encode_catalogue
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from tests.parity.generated import Program


def findings(source, env, end):
    found = check(source.encode(), env).diagnostics
    return [(d.start, d.end, d.code, d.severity, d.full_message) for d in found if d.start < end]


def compared(seed, folder):
    """The findings, once every way of declaring the callee has given the same."""
    program = Program(seed)
    callers = "".join(program.caller(f"use{number}") for number in range(6))
    together = findings(callers + program.callee, Environment(), len(callers))

    (folder / "flow.toml").write_text("")
    (folder / "work.flow").write_text(program.callee)
    projects = Projects()
    written = encode_catalogue(survey(projects.project_in(folder)).catalogue)
    registry = ActionRegistry()
    flow.register(program.callee, registry)
    elsewhere = {
        "another file": projects.environment_for(folder / "use.flow"),
        "a catalogue": Environment([lambda: decode_catalogue(written, "written")]),
        "a registry": Environment([lambda: live_catalogue(registry)]),
    }
    for way, env in elsewhere.items():
        assert findings(callers, env, len(callers)) == together, f"{way}\n{callers}{program.callee}"
    return together


@pytest.mark.parametrize("seed", range(60))
def test_the_findings_are_the_same(seed, tmp_path):
    compared(seed, tmp_path)


def test_the_programs_have_many_kinds_of_mistake(tmp_path):
    codes = Counter(found[2] for seed in range(8) for found in compared(seed, tmp_path))
    wanted = ("type.mismatch", "type.constraint", "form.unknown-field", "name.unknown-port")
    assert all(codes[f"flow.{code}"] > 2 for code in wanted), codes

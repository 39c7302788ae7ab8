"""`target = "a11"`, held to A11's own checker."""

import json
import subprocess
import sys
from pathlib import Path

import flow_lsp
from flow_lsp.base.diagnostic import Severity
from flow_lsp.project.diagnosis import diagnose
from flow_lsp.project.projects import Projects
from flow_lsp.rules.pages import page_of
from flow_lsp.rules.portability import CODE
from flow_lsp.schema.live import live_catalogue
from tests.conformance.test_check import cases
from tests.conformance.toy_actions import build_registry

IN_A_FLOW = (
    *("n * 2", "n / 2", "n % 2", "-n", "n + -2", "1 if n else 2", "14d", "1m30s", "90s"),
    *(f"{name}(n)" for name in ("round", "floor", "ceil", "abs", "least", "greatest", "decimal")),
    *(f"xs | {stage}" for stage in ("group by it", "distinct by it", "index by it", "sort by it")),
    *(f"xs | {stage}" for stage in ("batch 2 within 1s", "first n", "first (n + 1)", "first (2)")),
    *(f"xs | map {value}" for value in ("(it | flatten | sum)", "square(n: it)", "square(it)")),
    *("xs | map square(it) retry 2", "xs | map square(it) timeout 1s", "n as decimal"),
    *("number(n, 0)", "xs | pace n", "xs | map it parallel n"),
)
SOURCES = (
    *(f"flow f {{\nin n: integer required\nin xs: any stream\n{v} -> _\n}}" for v in IN_A_FLOW),
    "\ufeffflow f {}",
    "flow f {\nin n: integer default 1\n}",
    "flow f {\nrun square(n: 1) retry 2\n}",
    "flow f {\nif true {\n}\nELSE {\n}\n}",
    "flow f {\nif true {\n} ELSE {\n}\n}",
    "flow f {\nin tag: Elsewhere\n}",
    "struct S {\nprice: decimal\n}",
    page_of(CODE).wrong,
    page_of(CODE).right,
)


def lines_that_a11_rejects(paths):
    command = [Path(sys.executable).with_name("a11"), "flow", "check", "--format", "json", *paths]
    text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    reports = json.loads("[" + text.replace("\n}\n{", "\n},{") + "]")
    return [
        {d["range"]["start"]["line"] for d in each["diagnostics"] if d["severity"] == "error"}
        for each in reports
    ]


def test_a_flow_is_reported_just_if_a11_rejects_it(tmp_path):
    (tmp_path / "flow.toml").write_text('target = "a11"')
    (tmp_path / "types.flow").write_text("struct Elsewhere {}")
    projects, found = Projects(), {}
    env = projects.environment_for(tmp_path / "x.flow")
    env = env.between(live_catalogue(build_registry(flow_lsp)))
    folders = ("check", "run", "values", "language")
    given = [case.values[0]["source"] for folder in folders for case in cases(folder)]
    for number, source in enumerate((*SOURCES, *given)):
        path, text = tmp_path / f"{number}.txt", source.encode()
        ours = diagnose(text, env, projects.project_in(tmp_path).config, path).diagnostics
        is_sound = all(each.severity is not Severity.ERROR for each in ours)
        assert is_sound or source not in SOURCES, source
        if is_sound:
            path.write_bytes(text)
            found[path] = {text.count(b"\n", 0, d.start) + 1 for d in ours if d.code == CODE}
    theirs = dict(zip(found, lines_that_a11_rejects(found), strict=True))
    assert sum(map(bool, theirs.values())) > 60
    differing = [p for p in found if bool(found[p]) != bool(theirs[p])]
    assert [(p.read_text(), found[p], theirs[p]) for p in differing] == []


def test_nothing_is_reported_without_the_setting(tmp_path):
    project, path = Projects().project_in(tmp_path), tmp_path / "x.flow"
    source = page_of(CODE).wrong.encode()
    assert diagnose(source, project.environment_for(path), project.config, path).diagnostics == []

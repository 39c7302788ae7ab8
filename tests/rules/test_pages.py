from pathlib import Path

import pytest

from flow_lsp.project.diagnosis import diagnose
from flow_lsp.project.projects import Projects
from flow_lsp.rules.codes import CODES
from flow_lsp.rules.pages import manual, page_of
from tests.rules.checking import CASES

# Too large to show, never reported, or not reported with these settings.
WITHOUT_EXAMPLE = {
    "flow.name.unchecked-action",
    "flow.barrier.after-order",
    "flow.target.a11",
    "flow.syntax.nesting-too-deep",
    "flow.syntax.too-large",
}
PROJECT = {
    "flow.toml": 'catalogues = ["actions.json"]',
    "actions.json": """{"format": "flow.catalogue/v1", "actions": [{
        "name": "translate", "runnable": false,
        "inputs": [{"name": "text", "type": "string"}],
        "outputs": [{"name": "result", "type": "string"}]}]}""",
    "a.flow": "flow summarise {}",
    "b.flow": "flow summarise {}\nflow summarise-words {\nin text: any stream\nout result: any}",
}


@pytest.fixture(scope="module")
def codes_in(tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "example.flow"
    for name, text in PROJECT.items():
        path.with_name(name).write_text(text)
    project = Projects().project_of(path)
    env = project.environment_for(path)
    return lambda text: [
        found.code for found in diagnose(text.encode(), env, project.config, path).diagnostics
    ]


@pytest.mark.parametrize("code", sorted(CODES.keys() - WITHOUT_EXAMPLE))
def test_the_wrong_example_has_its_code_alone_and_the_right_one_is_clean(code, codes_in):
    page = page_of(code)
    assert codes_in(page.wrong) == [code]
    assert codes_in(page.right) == []


@pytest.mark.parametrize("code", CODES)
def test_a_summary_is_a_sentence(code):
    assert page_of(code).summary.endswith(".")


def test_the_manual_is_current():
    page = Path(__file__).parents[2] / "docs/rules.md"
    assert page.read_text(encoding="utf-8") == manual(), "run `make docs`"


def test_every_published_code_has_its_published_severity():
    lines = (CASES / "check-codes.txt").read_text().splitlines()
    published = dict(line.split() for line in lines if not line.startswith("#"))
    assert {code: CODES[code].value for code in published} == published

"""Whatever a reader is given, it answers or refuses. It never raises anything else."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.embedded import language_of
from flow_lsp.embedded.formatting import format_file
from flow_lsp.project.config import load_config
from flow_lsp.project.diagnosis import diagnose
from flow_lsp.report.formats import FORMATS, render
from flow_lsp.report.model import FileReport, Style
from flow_lsp.runtime.tracing.files import decode_trace
from flow_lsp.runtime.values.formatting import strformat
from flow_lsp.runtime.values.matching import match
from flow_lsp.schema.catalogue_json import decode_catalogue
from flow_lsp.schema.environment import Environment
from tests.fuzz.damage import ODD, damaged, document, reshaped, seeds

TESTS = Path(__file__).parents[1]
CATALOGUE = next(TESTS.glob("conformance/cases/**/catalogue.json")).read_bytes()
HOSTS = {
    "a.flow": lambda text: text,
    "a.py": lambda text: (
        f'A = f"""\n{text.replace("{", "{{").replace("}", "}}")}"""\nB = {text!r}\n'
    ),
    "a.ts": lambda text: f"const a = `\n{text}`, b = {json.dumps(text)} + `${{x}}`;\n",
    "a.md": lambda text: f"- item\n\n  ```flow\n  {text.replace(chr(10), chr(10) + '  ')}\n  ```\n",
}


@pytest.mark.parametrize("name", HOSTS)
def test_findings_and_fixes_fall_between_the_characters_of_their_file(name, tmp_path):
    catalogue, config = decode_catalogue(CATALOGUE, "catalogue"), load_config(tmp_path)
    env, findings = Environment([lambda: catalogue]), 0
    for random in seeds(60):
        text = HOSTS[name](document(random))
        source = (damaged(random, text) if random.random() < 0.3 else text).encode()
        found = diagnose(source, env, config, tmp_path / name).diagnostics
        for span in (*found, *(edit for each in found for fix in each.fixes for edit in fix.edits)):
            assert 0 <= span.start <= span.end <= len(source), source
            source[span.start : span.end].decode()
        for form in FORMATS:
            "".join(render(form, [FileReport(name, source, found)], Style())).encode()
        findings += len(found)
    assert findings > 30


@pytest.mark.parametrize("name", HOSTS)
def test_formatting_twice_is_formatting_once(name):
    changed = 0
    for random in seeds(60):
        source = HOSTS[name](document(random)).encode()
        once = format_file(source, language_of(name)).text
        assert format_file(once, language_of(name)).text == once, source
        changed += once != source
    assert changed


def test_patterns_and_formats():
    pieces = [*ODD, "{a:int}", "{:json}", "{b:rest}", "%1$", "%(ms)", "%(%Y)s", "%.3", "%#x", "%e"]
    values, answers = [None, -1, 10**40, float("nan"), "1.5", b"\xff", [1], {"a": "😀"}], 0
    for random in seeds(1500):
        pattern = damaged(random, "id {n:int} took {t:duration} {}", pieces)
        template = damaged(random, "%s of %5.2f and %2$d", pieces)
        with suppress(StatusException):
            answers += bool(match(pattern, damaged(random, "id 7 took 1m30s ok")))
        with suppress(StatusException):
            strformat(template, *random.choices(values, k=3)).encode()
    assert answers > 50


def test_catalogues():
    whole, read = json.loads(CATALOGUE), 0
    for random in seeds(150):
        with suppress(InputError):
            catalogue = decode_catalogue(json.dumps(reshaped(random, whole)).encode(), "catalogue")
            env = Environment([lambda catalogue=catalogue: catalogue])
            ports = [p for n in catalogue.actions for p in env.action(n).inputs.values()]
            read += all(map(str, [*ports, *map(env.tag, catalogue.types)]))
    assert read > 10


def test_traces():
    stored, read = (TESTS / "runtime/tracing/v1.jsonl").read_text(encoding="utf-8"), 0
    for random in seeds(300):
        with suppress(InputError):
            read += bool(decode_trace(damaged(random, stored).encode(), "trace").records)
    assert read > 10

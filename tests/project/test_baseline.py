import json
from pathlib import Path

import pytest

from flow_lsp.base.errors import InputError
from flow_lsp.project.baseline import Baseline
from tests.report.samples import report

STORE = Path("known.json")


@pytest.fixture(autouse=True)
def _in_project(root, monkeypatch):
    monkeypatch.chdir(root)


def accept(marked, name="a.flow"):
    found = report(marked)
    Path(name).write_bytes(found.source)
    baseline = Baseline.to_update(STORE)
    baseline.record(name, found.source, found.diagnostics)
    baseline.write()


def new_lines(marked, name="a.flow", store=STORE):
    found = report(marked)
    new = Baseline.read(store).new_among(name, found.source, found.diagnostics)
    return [found.source.count(b"\n", 0, each.start) + 1 for each in new]


def test_findings_stay_known_when_lines_move_or_change():
    accept("«a» -> x\n«b  |\n c» -> y")
    assert new_lines("\r\n\t«b |\r\n  c» -> z\r\n«a» -> x, y") == []


def test_other_text_another_file_and_one_more_are_new():
    accept("«a» -> x")
    assert new_lines("«b» -> x") == [1]
    assert new_lines("«a» -> x", "b.flow") == [1]
    assert new_lines("«a» -> x\n«a» -> x") == [2]


def test_of_equal_findings_the_one_on_a_new_line_is_new():
    accept("«a» -> x")
    assert new_lines("«a» -> y\n«a» -> x") == [1]


def test_paths_count_from_the_baseline(root, monkeypatch):
    accept("«a»")
    monkeypatch.chdir(root / ".git")
    assert new_lines("«a»", "../a.flow", root / STORE) == []
    assert new_lines("«a»", str(root / "a.flow"), Path("..", STORE)) == []


def test_writing_keeps_other_files_while_they_exist():
    for name in ("gone.flow", "mended.flow", "kept.flow"):
        accept("«a»", name)
    Path("gone.flow").unlink()
    accept("a", "mended.flow")
    assert json.loads(STORE.read_text()) == {
        "format": "flow.baseline/v1",
        "files": {"kept.flow": [{"code": "flow.name.unknown", "text": "a", "line": "a"}]},
    }


def test_a_name_that_is_not_utf8_is_stored():
    accept("«a»", "caf\udce9.flow")
    assert new_lines("«a»", "caf\udce9.flow") == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"format": "flow.baseline/v2", "files": 7}', "its format is `flow.baseline/v2`"),
        (b'{"format": "flow.baseline/v1", "files": 7}', "not a baseline"),
        (b"flow f {}", "not a baseline"),
        (b"\xff\xfe", "not a baseline: it is UTF-16"),
        (b'{\n<<<<<<< HEAD\n"format": 1}', "not a baseline: .* line 2, column 1; a merge conflict"),
    ],
)
def test_what_is_no_baseline_is_neither_read_nor_overwritten(content, cause):
    STORE.write_bytes(content)
    with pytest.raises(InputError, match=f"known.json: {cause}"):
        accept("«a»")
    assert STORE.read_bytes() == content

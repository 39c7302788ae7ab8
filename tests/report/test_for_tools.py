"""The formats that programs read, each taken in by a reader that is not ours where there is one."""

import json
import re
from urllib.parse import unquote, unquote_to_bytes

import junitparser
import pysarif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flow_lsp.base.diagnostic import Edit, Fix, Label, Severity
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Origin
from flow_lsp.report.model import FileReport
from flow_lsp.report.places import positions_in
from flow_lsp.rules.codes import CODES
from tests.report.samples import CODE, rendered, report

NAME = "a b&<c>,d:e.flow"
MESSAGE = '`"]]> :: %0A <&>"` is wrong'
UNREADABLE = FileReport("gone.flow", failure="gone.flow: cannot read: No such file or directory")


def test_json_is_an_envelope_for_each_file():
    fix = Fix("Replace with `...`", (Edit(6, 9, "..."),), safe=True)
    found = report("a\r\né «…»", hint="use three dots", fixes=(fix,), flow="f")
    text = rendered("json", found, UNREADABLE, report("", "-"))
    first, end = json.JSONDecoder().raw_decode(text)
    assert first == {
        "format": "flow.diagnostics/v1",
        "source": "a.flow",
        "diagnostics": [
            {
                "code": CODE,
                "severity": "error",
                "family": "name",
                "message": "wrong; use three dots",
                "range": {
                    "start": {"offset": 6, "line": 2, "column": 3},
                    "end": {"offset": 9, "line": 2, "column": 4},
                },
                "fixes": [{"label": fix.label, "edits": [{"start": 6, "end": 9, "text": "..."}]}],
                "flow": "f",
            }
        ],
        "counts": {"error": 1, "warning": 0, "weak-warning": 0, "information": 0},
    }
    assert json.loads(text[end:])["source"] == "-"


@settings(derandomize=True)
@given(st.sampled_from(["", "\ufeff"]), st.lists(st.text("a\n\r\fé😀\u2028", max_size=5)))
def test_the_sweep_agrees_with_the_line_index(mark, pieces):
    found = report(mark + "«»".join(pieces))
    index = LineIndex(found.source)
    for offset, at in positions_in(found).items():
        assert (at.line, at.column) == index.position(offset)
        assert at.characters == len(found.source[:offset].decode("utf-8-sig"))


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, item in items for leaf in leaves(item, (*path, key))}


def sarif_run(*reports):
    log = json.loads(rendered("sarif", *reports))
    # These classes are generated from the schema: they refuse a wrong type and drop a wrong key.
    dropped = leaves(log) - leaves(pysarif.save_to_dict(pysarif.load_from_dict(log)))
    assert not [path for path, _ in dropped if not {"$schema", "properties"} & set(path)]
    (run,) = log["runs"]
    return run


def test_sarif_is_one_log_with_places_fixes_and_help(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = report(
        "😀\nx «é»",
        NAME,
        MESSAGE,
        related=(Label(5, 6, "declared", Origin(str(tmp_path / "my actions.py"), 14, 2)),),
        fixes=(Fix("Replace", (Edit(7, 9, "e"),)),),
    )
    run = sarif_run(found, report("«»", severity=Severity.WEAK_WARNING))
    first, second = run["results"]
    region = {
        "startLine": 2,
        "startColumn": 3,
        "endLine": 2,
        "endColumn": 4,
        "charOffset": 4,
        "charLength": 1,
    }
    artifact = {"uri": "a%20b%26%3Cc%3E%2Cd%3Ae.flow"}
    assert first["locations"] == [
        {"physicalLocation": {"artifactLocation": artifact, "region": region}}
    ]
    assert first["message"]["text"] == MESSAGE
    assert first["fixes"][0]["artifactChanges"][0]["replacements"] == [
        {"deletedRegion": region, "insertedContent": {"text": "e"}}
    ]
    declared = first["relatedLocations"][1]["physicalLocation"]
    assert declared["artifactLocation"]["uri"] == "my%20actions.py"
    assert declared["region"] == {"startLine": 14, "startColumn": 2}
    assert (first["level"], second["level"]) == ("error", "note")
    rules = run["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == list(CODES)
    assert rules[first["ruleIndex"]]["id"] == CODE
    assert all(rule["shortDescription"]["text"] and rule["help"]["markdown"] for rule in rules)


def test_sarif_takes_no_brace_for_a_placeholder():
    (result,) = sarif_run(report("«a»", hint="write `{0}` or `{`"))["results"]
    assert result["message"]["text"] == "wrong; write `{{0}}` or `{{`"


def test_sarif_names_any_file_by_a_uri(tmp_path):
    results = sarif_run(report("«a»", "caf\udce9.flow"), report("«a»", str(tmp_path)))["results"]
    odd, absolute = (r["locations"][0]["physicalLocation"]["artifactLocation"] for r in results)
    assert unquote_to_bytes(odd["uri"]) == b"caf\xe9.flow"
    assert absolute["uri"] == tmp_path.as_uri()


def test_sarif_says_when_a_file_was_not_checked():
    (invocation,) = sarif_run(UNREADABLE)["invocations"]
    assert not invocation["executionSuccessful"]
    assert invocation["toolExecutionNotifications"][0]["message"]["text"] == UNREADABLE.failure


def annotations(*reports):
    """Reads as the runner does: to the second `::`, at commas, and then the escapes."""
    for line in rendered("github", *reports).splitlines():
        command, properties, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        yield command, {key: unquote(value) for key, value in pairs}, unquote(message)


def test_github_gets_names_and_messages_back_whole():
    ((command, properties, message),) = annotations(report("a «bc»", NAME, MESSAGE, notes=("n",)))
    place = {"line": "1", "endLine": "1", "col": "3", "endColumn": "5"}
    assert (command, properties) == ("error", {"title": CODE, "file": NAME, **place})
    assert message == f"{NAME}:1:3: {MESSAGE}\nn"


def test_github_gets_no_columns_across_lines():
    found = report("«a\nb»", severity=Severity.WEAK_WARNING)
    (command, properties, _), failure = annotations(found, UNREADABLE)
    assert (command, properties["endLine"], "col" in properties) == ("notice", "2", False)
    assert failure == ("error", {"file": "gone.flow"}, UNREADABLE.failure)


def test_gitlab_has_what_code_quality_requires():
    (issue,) = json.loads(rendered("gitlab", report("\n«a»", f"./{NAME}", MESSAGE), report("")))
    assert re.fullmatch("[0-9a-f]{32}", issue.pop("fingerprint"))
    assert issue == {
        "description": MESSAGE,
        "check_name": CODE,
        "severity": "major",
        "location": {"path": NAME, "lines": {"begin": 2, "end": 2}},
    }


def test_fingerprints_are_distinct_and_survive_moved_lines():
    def fingerprints(marked):
        text = rendered("gitlab", report(marked), report(marked, "b.flow"))
        return [issue["fingerprint"] for issue in json.loads(text)]

    assert len(set(fingerprints("«a» «a» «b»"))) == 6
    assert fingerprints("«a» «a» «b»") == fingerprints("\n\n  «a»\n«a» «b»")


def test_junit_fails_the_cases_that_fail_the_check():
    warned = report("«a»", "w.flow", severity=Severity.WARNING)
    text = rendered("junit", report("«a»", NAME, MESSAGE), warned, report(""), UNREADABLE)
    suites = junitparser.JUnitXml.fromstring(text.encode())
    assert (suites.tests, suites.failures, suites.errors) == (4, 1, 1)
    failed, warning, clean, unread = (case for suite in suites for case in suite)
    assert (failed.classname, failed.result[0].message) == (NAME, MESSAGE)
    assert warning.is_passed and warning.system_out == "w.flow:1:1: warning: wrong"
    assert clean.is_passed and unread.result[0].message == UNREADABLE.failure


@pytest.mark.parametrize("character", ["\0", "\x1b", "\uffff", "\udce9"])
def test_junit_stays_xml_whatever_a_name_holds(character):
    text = rendered("junit", report("«a»", f"a{character}.flow"))
    assert junitparser.JUnitXml.fromstring(text.encode()).failures == 1

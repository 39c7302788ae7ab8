import json

from flow_lsp.rules.codes import CODES
from tests.cli.commands import command


def test_every_code_is_listed():
    listed = command("flow", "codes").stdout.splitlines()
    assert [line.split()[0] for line in listed] == list(CODES)
    rows = json.loads(command("flow", "codes", "--format", "json").stdout)["codes"]
    assert {row["code"]: row["severity"] for row in rows} == CODES


def test_a_code_is_explained_with_both_examples():
    text = command("flow", "explain", "type.mismatch").stdout
    assert text.startswith("flow.type.mismatch (error)\n\nA value is not of the type")
    assert text.index("Wrong:") < text.index("| count -> total") < text.index("Right:")


def test_a_code_that_is_never_reported_has_no_example():
    assert "Wrong:" not in command("flow", "explain", "flow.barrier.after-order").stdout


def test_an_unknown_code_gets_a_suggestion():
    done = command("flow", "explain", "type.mismach")
    assert done.returncode == 2 and "did you mean `type.mismatch`?" in done.stderr

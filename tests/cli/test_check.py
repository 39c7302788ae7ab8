import io
import json
import sys
from pathlib import Path

import pytest

from flow_lsp.cli.check import main
from tests.cli.commands import CLEAN, MISSPELT, SEMICOLON, UNWRITTEN, save

CALLS = "flow calls {\n  out a: string\n  s = run far-away()\n  s.text -> a\n}\n"


@pytest.fixture
def check(tmp_path, monkeypatch, capfd):
    """Saves files in a project, and gives the status, the concise report and standard error."""
    save(tmp_path / "my flows", {".git/HEAD": ""})
    monkeypatch.chdir(tmp_path / "my flows")

    def check(files, *arguments, piped=""):
        save(".", files)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        status = main(["--format", "concise", *arguments])
        return status, *capfd.readouterr()

    return check


def catalogue(name, port):
    action = {"name": name, "outputs": [{"name": port, "type": "string", "unary": True}]}
    return json.dumps({"format": "flow.catalogue/v1", "actions": [action]})


def test_the_working_folder_is_the_default(check):
    status, out, err = check({"café 100%.flow": CLEAN, "sub/b.flow": MISSPELT, "x.js.flow": "?"})
    clean, wrong = out.splitlines()
    assert (status, clean, err) == (1, "café 100%.flow: no problems found", "")
    assert wrong.startswith("sub/b.flow:4:3: error: ") and wrong.endswith("[flow.name.unknown]")


def test_files_are_checked_once_in_the_order_given(check):
    _, out, _ = check({"a.flow": CLEAN, "b.flow": CLEAN}, "./b.flow", "--strict", ".", "a.flow")
    assert out == "./b.flow: no problems found\na.flow: no problems found\n"


def test_a_folder_without_flows_is_remarked_on(check):
    assert check({}) == (0, "", "warning: there are no flows to check\n")
    assert check({}, "-q") == (0, "", "")


def test_standard_input_can_stand_for_a_file(check):
    assert check({}, "-", piped=MISSPELT)[1].startswith("4:3: error: ")
    settings = {"sub/flow.toml": "strict = true"}
    status, out, _ = check(settings, "--stdin-filename", "sub/new.flow", piped=UNWRITTEN)
    assert status == 1 and out.startswith("sub/new.flow:4:7: warning: ")


def test_only_strict_fails_on_a_warning(check):
    assert check({"a.flow": UNWRITTEN})[0] == 0
    assert check({}, "--strict")[0] == 1
    assert check({"flow.toml": "strict = true"})[0] == 1
    assert check({}, "--no-strict")[0] == 0


@pytest.mark.parametrize(
    "flags",
    [["--ignore", "type,name.unknown"], ["--select", "syntax"], ["--exclude", "old/"]],
)
def test_flags_leave_findings_out(check, flags):
    assert check({"old/a.flow": MISSPELT}, "-q", *flags) == (0, "", "")


def test_ignoring_the_only_error_shows_the_lints_behind_it(check):
    text = UNWRITTEN.replace("question -> answer", "qestion -> answer")
    assert "unused" not in check({"a.flow": text})[1]
    status, out, _ = check({"a.flow": "# flow: ignore-file[name.unknown]\n" + text})
    assert status == 0 and out.endswith("[flow.unused.output-port]\n")


def test_a_comment_that_only_strict_needs_is_not_idle_without_it(check):
    text = CALLS.replace("()", "()  # flow: ignore[name.unknown-action]")
    assert check({"a.flow": CALLS}, "--strict")[0] == 1
    assert check({"a.flow": text}, "-q", "--fix")[:2] == (0, "")
    assert check({}, "-q", "--strict") == (0, "", "")


def test_catalogues_add_up(check):
    files = {
        "a.flow": CALLS,
        "1.json": catalogue("far-away", "texts"),
        "2.json": catalogue("b", "c"),
    }
    assert check(files)[0] == 0
    status, out, _ = check({}, "--catalogue", "1.json", "--catalogue", "2.json")
    assert status == 1 and "`texts`" in out


def test_each_unreadable_file_gets_a_line_and_the_rest_are_checked(check):
    files = {"utf16.flow": CLEAN.encode("utf-16"), "a.flow": MISSPELT}
    status, out, err = check(files, "gone.flow", "utf16.flow", "a.flow")
    gone, utf16 = err.splitlines()
    assert gone == "gone.flow: cannot read: No such file or directory"
    assert utf16.startswith("utf16.flow: cannot read: ") and "UTF-8" in utf16
    assert status == 2 and out.startswith("a.flow:4:3: error")


def test_a_bad_catalogue_is_told_once_and_changes_no_file(check):
    ignoring = CALLS.replace("-> a", "-> a  # flow: ignore[name.unknown-port]")
    files = {"bad.json": "{", "a.flow": MISSPELT, "b.flow": ignoring}
    status, out, err = check(files, "--catalogue", "bad.json", "--fix", "--unsafe-fixes")
    assert status == 2 and err.startswith("bad.json: ") and err.count("\n") == 1
    assert out.startswith("a.flow:4:3: error") and out.endswith("b.flow: no problems found\n")
    assert Path("a.flow").read_text() == MISSPELT


def test_bad_settings_are_told_once_and_other_projects_are_checked(check):
    files = {"x/flow.toml": "strikt = true", "x/a.flow": CLEAN, "x/b.flow": CLEAN, "y.flow": CLEAN}
    status, out, err = check(files)
    assert (status, out, err.count("\n")) == (2, "y.flow: no problems found\n", 1)
    assert "flow.toml: unknown key `strikt`" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--ignore", "name.unknwon"], "did you mean `name.unknown`?"),
        (["--select", ""], "needs a code"),
        (["--write-baseline"], "needs a FILE"),
        (["--write-baseline", "a.flow"], "a.flow: not a baseline"),
        (["--baseline", "none.json"], "none.json: cannot read"),
        (["--watch", "-"], "standard input"),
        (["--stdin-filename", "b.flow", "a.flow"], "needs `-`"),
        (["--output", "a.flow"], "not a report"),
        (["--output", "a.flow/report"], "a.flow"),
    ],
)
def test_bad_flags_get_one_line(check, flags, cause):
    status, out, err = check({"a.flow": CLEAN}, *flags)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
    assert Path("a.flow").read_text() == CLEAN


def test_the_report_can_go_to_a_file(check):
    assert check({"a.flow": MISSPELT}, "--format", "gitlab", "-o", "out/q.json") == (1, "", "")
    assert json.loads(Path("out/q.json").read_text())[0]["check_name"] == "flow.name.unknown"


@pytest.mark.parametrize(
    "flags",
    [["--write-baseline", "k.json"], ["--baseline", "k.json", "--write-baseline", "a.flow"]],
)
def test_a_baseline_hides_what_it_recorded(check, flags):
    assert check({"a.flow": MISSPELT}, *flags) == (0, "", "Recorded 1 problem in k.json.\n")
    assert check({"a.flow": "\n\n" + MISSPELT}, "-q", "--baseline", "k.json") == (0, "", "")
    status, out, _ = check({"a.flow": MISSPELT + "flow g { skip no }"}, "--baseline", "k.json")
    assert status == 1 and out.startswith("a.flow:6:") and out.count("\n") == 1


def test_no_baseline_is_written_from_part_of_the_files(check):
    assert check({"a.flow": MISSPELT, "b.flow": b"\xff"}, "--write-baseline", "k.json")[0] == 2
    assert not Path("k.json").exists()


def test_fix_keeps_a_file_as_it_was_saved(check):
    def saved(text):
        return ("\ufeff" + text.replace("\n", "\r\n")).encode()

    result = check({"a.flow": saved(SEMICOLON)}, "--fix")
    assert result == (0, "a.flow: no problems found\n", "Mended 1 problem in 1 file.\n")
    assert Path("a.flow").read_bytes() == saved(CLEAN)


def test_a_guess_needs_unsafe_fixes(check):
    assert (check({"a.flow": MISSPELT}, "--fix")[0], Path("a.flow").read_text()) == (1, MISSPELT)
    assert (check({}, "--fix", "--unsafe-fixes")[0], Path("a.flow").read_text()) == (0, CLEAN)


def test_diff_changes_nothing(check):
    status, out, _ = check({"a.flow": SEMICOLON}, "--diff")
    assert status == 1 and "\n-  question -> answer;\n+  question -> answer\n" in out
    assert Path("a.flow").read_text() == SEMICOLON
    assert check({"a.flow": CLEAN}, "--diff") == (0, "", "")


@pytest.mark.parametrize("text", [SEMICOLON, CLEAN])
def test_fixed_standard_input_is_printed(check, text):
    assert check({}, "--fix", "-q", "-", piped=text) == (0, CLEAN, "")


def test_force_exclude_leaves_out_a_named_file(check):
    files = {"flow.toml": 'exclude = ["old/"]', "old/a.flow": MISSPELT, "b.flow": CLEAN}
    assert check(files, "old/a.flow")[0] == 1
    assert check({}, "--force-exclude", "-q", "old/a.flow", "old", "b.flow") == (0, "", "")
    piped = ("--force-exclude", "-q", "--fix", "--stdin-filename", "old/a.flow")
    assert check({}, *piped, piped=SEMICOLON) == (0, SEMICOLON, "")

import io
import json
import os
import sys

import pytest

from flow_lsp.cli.main import main
from tests.cli.commands import save

MESSY = "flow f {é->b}".encode()
TIDY = "flow f {\n  é -> b\n}\n".encode()
BROKEN = b"flow f {a b}"


@pytest.fixture
def fmt(tmp_path, monkeypatch, capfdbinary):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flow.toml").touch()
    (tmp_path / "messy.flow").write_bytes(MESSY)
    (tmp_path / "tidy.flow").write_bytes(TIDY)

    def fmt(*arguments, piped=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        status = main(["fmt", *arguments])
        out, err = capfdbinary.readouterr()
        return status, out, err.decode()

    return fmt


def test_it_prints_the_formatted_text(fmt, tmp_path):
    assert fmt("messy.flow") == (0, TIDY, "")
    assert (tmp_path / "messy.flow").read_bytes() == MESSY


def test_standard_input_keeps_its_mark_and_line_endings(fmt):
    assert fmt("-", piped=b"\xef\xbb\xbfflow{\r\n}") == (0, b"\xef\xbb\xbfflow {\r\n}\r\n", "")


def test_check_names_what_would_change(fmt, tmp_path):
    assert fmt("--check") == (1, b"messy.flow: would be reformatted\n", "")
    assert fmt("--check", "tidy.flow") == (0, b"", "")
    assert (tmp_path / "messy.flow").read_bytes() == MESSY


def test_in_place_rewrites_a_folder_and_leaves_tidy_files_alone(fmt, tmp_path):
    (tmp_path / "my flows").mkdir()
    (tmp_path / "my flows/café 100%.flow").write_bytes(MESSY)
    tidy_before = (tmp_path / "tidy.flow").stat()
    assert fmt("-i", ".")[0] == 1
    assert (tmp_path / "my flows/café 100%.flow").read_bytes() == TIDY
    assert (tmp_path / "tidy.flow").stat().st_ino == tidy_before.st_ino
    assert fmt("-i", ".") == (0, b"", "")


def test_one_bad_file_does_not_stop_the_rest(fmt, tmp_path):
    (tmp_path / "broken.flow").write_bytes(BROKEN)
    (tmp_path / "latin.flow").write_bytes(b"# caf\xe9\nflow{}")
    status, out, err = fmt("-i", "broken.flow", "latin.flow", "gone.flow", "messy.flow")
    assert (status, out) == (2, b"messy.flow: reformatted\n")
    assert "broken.flow:1:11" in err
    assert "latin.flow: cannot read" in err and "gone.flow: cannot read" in err
    assert (tmp_path / "broken.flow").read_bytes() == BROKEN
    assert (tmp_path / "messy.flow").read_bytes() == TIDY


def test_a_broken_document_prints_only_errors(fmt):
    status, out, err = fmt("-", piped=BROKEN)
    assert (status, out) == (2, b"")
    assert "flow.syntax.unexpected" in err


def test_diff(fmt):
    status, out, _ = fmt("--diff", "messy.flow", "tidy.flow")
    assert status == 1
    assert out.decode().splitlines()[2:] == [
        *("@@ -1,1 +1,3 @@", "-flow f {é->b}", "\\ No newline at end of file"),
        *("+flow f {", "+  é -> b", "+}"),
    ]


def test_json(fmt):
    status, out, _ = fmt("--format", "json", "messy.flow")
    assert status == 1
    assert json.loads(out) == {
        "format": "flow.format/v1",
        "source": "messy.flow",
        "formatted": TIDY.decode(),
        "changed": True,
        "edits": [{"start": 8, "end": 14, "text": "\n  é -> b\n}\n"}],
        "diagnostics": [],
    }


def test_json_carries_the_errors(fmt):
    status, out, _ = fmt("--format", "json", "-", piped=BROKEN)
    result = json.loads(out)
    assert (status, result["changed"], result["edits"]) == (2, False, [])
    assert [found["code"] for found in result["diagnostics"]] == ["flow.syntax.unexpected"]


@pytest.mark.parametrize("arguments", [("-i", "-"), ("--diff", "--format", "json")])
def test_flags_that_cannot_go_together(fmt, arguments):
    status, out, err = fmt(*arguments)
    assert (status, out) == (2, b"")
    assert arguments[0] in err


def test_a_file_that_is_saved_meanwhile_is_not_rewritten(fmt, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: (tmp_path / "messy.flow").write_bytes(b"# saved"))
    status, out, err = fmt("-i", "messy.flow")
    assert (status, out) == (2, b"") and "changed after it was read" in err
    assert (tmp_path / "messy.flow").read_bytes() == b"# saved"
    assert not list(tmp_path.glob(".*"))


def test_a_rewritten_file_keeps_its_hard_links_and_owner(fmt, tmp_path):
    path, link = tmp_path / "messy.flow", tmp_path / "link"
    os.link(path, link)
    fmt("-i", "messy.flow")
    assert link.read_bytes() == TIDY
    link.unlink()
    path.write_bytes(MESSY)
    owner = os.geteuid() or 1234  # Only root can give a file away.
    os.chown(path, owner, -1)
    fmt("-i", "messy.flow")
    assert (path.read_bytes(), path.stat().st_uid) == (TIDY, owner)


def test_force_exclude_leaves_out_a_named_file(fmt, tmp_path):
    files = {"vendor/a.flow": MESSY, "vendor/own/b.flow": MESSY, "vendor/own/flow.toml": ""}
    save(tmp_path, {"flow.toml": 'exclude = ["vendor/"]', **files})
    named = ("--check", "messy.flow", "vendor/a.flow", "vendor/own/b.flow", "vendor")
    assert fmt(*named)[1].count(b"\n") == 3
    assert fmt("--force-exclude", *named) == (1, b"messy.flow: would be reformatted\n", "")

"""`examples/ingest`, as its README runs it."""

import json
import subprocess
import sys
from pathlib import Path

from flow_lsp.cli.check import main as check
from tests.cli.commands import SCRIPTS

INGEST = Path(__file__).parents[2] / "examples" / "ingest"


def test_it_checks_clean(capsys):
    assert check(["--quiet", str(INGEST)]) == 0
    assert capsys.readouterr().out == ""


def test_it_stores_all_that_can_be_stored_and_lists_the_rest(tmp_path):
    serve = [sys.executable, INGEST / "service.py", tmp_path, "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as service:
        try:
            port = service.stdout.readline().split()[-1]
            command = [SCRIPTS / "flow", "run", "ingest.flow", "--actions", "uploads:registry"]
            command += ["--root", tmp_path, "--format", "json"]
            command += ["--input", f"folder={tmp_path}", "--input", f"port={port}"]
            outputs = json.loads(subprocess.check_output(command, cwd=INGEST, timeout=120))
        finally:
            service.terminate()
    assert outputs["stored"] == 1997
    assert len(outputs["progress"]) >= 10
    assert outputs["progress"][-1] == "1997 files stored"
    assert [tuple(each.values()) for each in outputs["failed"]] == [
        ("0404.txt", "INVALID_ARGUMENT", "the document is empty"),
        ("1313.txt", "UNAVAILABLE", "the store is down"),
        ("1999.txt", "INVALID_ARGUMENT", "the document is empty"),
    ]

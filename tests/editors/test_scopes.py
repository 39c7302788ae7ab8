"""The TextMate grammars in VS Code's own tokenizer, beside its grammars for the hosts."""

import subprocess
from pathlib import Path

import pytest

from tests.editors.setting import ROOT, TOOLS

BUILT_IN = TOOLS / "code-server/share/code-server/lib/vscode/extensions"
HOSTS = [
    "python/syntaxes/MagicPython.tmLanguage.json",
    "typescript-basics/syntaxes/TypeScript.tmLanguage.json",
    "markdown-basics/syntaxes/markdown.tmLanguage.json",
]
SAMPLES = sorted(Path(__file__).with_name("scopes").iterdir())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_scopes(sample):
    command = ["node_modules/.bin/vscode-tmgrammar-test", "--compact", sample]
    command += [word for host in HOSTS for word in ("-g", BUILT_IN / host)]
    done = subprocess.run(command, cwd=ROOT / "editors/vscode", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

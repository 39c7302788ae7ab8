"""The installed commands, and flows with one known finding each."""

import subprocess
import sysconfig
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))

CLEAN = "flow ask {\n  in  question: string\n  out answer:   string\n  question -> answer\n}\n"
MISSPELT = CLEAN.replace("question ->", "qestion ->")
UNWRITTEN = CLEAN.replace("  question ->", "  out spare:    string\n  question ->")
SEMICOLON = CLEAN.replace("-> answer", "-> answer;")


def save(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def command(name, *arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([SCRIPTS / name, *arguments], encoding="utf-8", timeout=60, **options)

"""Where `make test-editors` puts the editors, and the project that they open."""

import os
import shutil
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
JDK = TOOLS / "kotlin/bin"
OUR_PROGRAMS = Path(sys.executable).parent
SYSTEM_PATH = "/usr/bin:/bin"
"""It has no flow-lsp, so that a test decides where one is found."""

INDEX_WAIT_SECONDS = 120
MISTAKE = "has no output port"


def lsp4j_class_path(*more):
    """Eclipse's Java language server comes with LSP4J and the JSON library under it."""
    plugins = TOOLS / "jdtls/libexec/jdtls/plugins"
    jars = [*plugins.glob("org.eclipse.lsp4j*.jar"), *plugins.glob("com.google.gson_*.jar")]
    return os.pathsep.join(map(str, [*more, *jars]))


def copy_project(destination):
    return shutil.copytree(Path(__file__).with_name("project"), destination)


def add_environment(project):
    """Gives the project a `.venv` with our programs, and returns a file that starting one makes."""
    started = project / ".venv/started"
    programs = project / ".venv/bin"
    programs.mkdir(parents=True)
    for name in ("flow-lsp", "flow"):
        script = f'#!/bin/sh\ntouch "{started}"\nexec "{OUR_PROGRAMS / name}" "$@"\n'
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)
    return started


def eventually(check, seconds=INDEX_WAIT_SECONDS):
    """Repeats a function until none of its assertions fails."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)

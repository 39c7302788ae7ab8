"""`flow init`: start a small project."""

import argparse
import os
import shlex
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import listed
from flow_lsp.project.files import write_atomically
from flow_lsp.report.escapes import visible

_SUFFIX = ".txt"
"""Keeps linters and test runners from taking the templates for this package's own files."""
_RUN = "flow run greet.flow --input names=world"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It writes an action, a flow, a test and settings, and replaces no file."
    parser.add_argument("folder", nargs="?", default=".", metavar="DIR", help="default: `.`")


def run(options: argparse.Namespace) -> int:
    folder = Path(options.folder)
    templates = {
        template.name.removesuffix(_SUFFIX): template.read_bytes()
        for template in files("flow_lsp.cli").joinpath("starter").iterdir()
    }
    if (manifest := folder / "pyproject.toml").is_file() and b"[tool.flow" in manifest.read_bytes():
        del templates["flow.toml"]  # It would hide those settings.
    if taken := sorted(name for name in templates if os.path.lexists(folder / name)):
        advice = "nothing was written, so name another folder"
        raise InputError(f"{folder}: it already has {listed(taken)}; {advice}")
    folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(templates):
        write_atomically(folder / name, templates[name])
        print(visible(f"wrote {folder / name}"))
    there = () if folder == Path() else (visible(f"cd {shlex.quote(str(folder))}"),)
    test = ("pytest",) if find_spec("pytest") else ("pip install pytest", "pytest")
    run_it = _RUN if "flow.toml" in templates else f"{_RUN} --actions actions:registry"
    print("\nNext:", *there, "flow-check", run_it, *test, sep="\n  ")
    return 0

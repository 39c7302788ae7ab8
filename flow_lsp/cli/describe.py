"""`flow describe`: print the ports, headers and steps of each flow of a file."""

import argparse
import sys
from pathlib import Path

from flow_lsp.base.diagnostic import Severity
from flow_lsp.project.config import Overrides
from flow_lsp.project.files import read_argument
from flow_lsp.project.projects import Projects
from flow_lsp.report.escapes import indented_json, visible
from flow_lsp.report.formats import render
from flow_lsp.report.model import FileReport, Style
from flow_lsp.rules.checker import check
from flow_lsp.view.plan import plan_of
from flow_lsp.view.plan_text import plan_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a flow file, or `-` for standard input")
    add("--format", choices=("text", "json"), default="text", help="default: text")
    purpose = "take actions from this catalogue too (repeatable)"
    add("--catalogue", action="append", type=Path, default=[], metavar="FILE", help=purpose)


def run(options: argparse.Namespace) -> int:
    name = options.file
    source = read_argument(name)
    env = Projects(Overrides(catalogues=tuple(options.catalogue))).environment_for(name)
    analysis = check(source, env)
    errors = [found for found in analysis.diagnostics if found.severity is Severity.ERROR]
    if errors:
        sys.stdout.writelines(render(options.format, [FileReport(name, source, errors)], Style()))
        return 1
    plan = plan_of(analysis.program, source)
    if options.format == "json":
        sys.stdout.write(indented_json({**plan, "source": name}))
    else:
        sys.stdout.writelines(f"{visible(line)}\n" for line in plan_lines(plan))
    return 0

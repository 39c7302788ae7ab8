"""Loading the flow files that a command is given, with their findings on standard error."""

import argparse
import sys
from pathlib import Path

from flow_lsp.cli import hosting
from flow_lsp.loader.project_files import ProjectLoader, served_files
from flow_lsp.project.projects import Projects
from flow_lsp.report.colours import takes_colour
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.text import blocks
from flow_lsp.runtime.api.actions import ActionRegistry


def print_findings(report: FileReport, fails: bool, note: str, *, quiet: bool = False) -> None:
    if fails or not quiet:
        sys.stderr.writelines([*blocks(report, Style(takes_colour(sys.stderr))), note])


def served_actions(
    paths: list[str], options: argparse.Namespace
) -> tuple[ActionRegistry, list[str]]:
    """All that a server can run, and the names of the flows and actions that it was given."""
    projects = Projects()
    names = served_files(paths, projects) if paths else []
    root = projects.project_of(names[0]).root if names else projects.project_in(Path()).root
    registry = hosting.own_actions(options, root)
    given = ProjectLoader(projects, registry, print_findings).serve(names)
    hosting.add_allowed_actions(registry, options, is_server=True)
    return registry, given

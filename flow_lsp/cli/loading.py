"""Loading the flow files that a command is given, with their findings on standard error."""

import argparse
import sys
from functools import partial
from pathlib import Path

from flow_lsp.actions.streams import is_closed_pipe
from flow_lsp.base.status import StatusException
from flow_lsp.cli import hosting
from flow_lsp.loader.programs import FlowPlan, explain
from flow_lsp.loader.project_files import ProjectLoader, served_files
from flow_lsp.project.config import Overrides
from flow_lsp.project.projects import Projects
from flow_lsp.report.colours import takes_colour
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.text import blocks
from flow_lsp.schema.catalogue import Catalogue


def print_findings(report: FileReport, fails: bool, note: str, *, quiet: bool = False) -> None:
    if fails or not quiet:
        sys.stderr.writelines([*blocks(report, Style(takes_colour(sys.stderr))), note])


def report_failure(error: StatusException) -> int:
    """Print why a run failed, and give the exit status."""
    if is_closed_pipe(error):
        raise BrokenPipeError from None
    sys.stdout.flush()
    sys.stderr.write(explain(error, colour=takes_colour(sys.stderr)))
    return 1


class ServedFiles:
    """The files that a server is given. Until `load`, `registry` has only the host's actions."""

    def __init__(self, paths: list[str], options: argparse.Namespace) -> None:
        self._options = options
        self._projects = projects = Projects(Overrides(strict=vars(options).get("strict") or None))
        self._names = names = served_files(paths, projects) if paths else []
        self.root = (projects.project_of(names[0]) if names else projects.project_in(Path())).root
        self.registry = hosting.own_actions(options, self.root)
        self.plans: dict[str, FlowPlan] = {}

    def load(self, peers: Catalogue | None = None) -> list[str]:
        """Add the flows and the allowed standard actions. Gives the names that the user gave."""
        report = partial(print_findings, quiet=vars(self._options).get("quiet", False))
        loader = ProjectLoader(self._projects, self.registry, report, peers)
        given = loader.serve(self._names)
        self.plans = {plan.name: plan for name in self._names for plan in loader.load(name)}
        hosting.add_allowed_actions(self.registry, self._options, is_server=True)
        return given

"""`flow graph`: draw the flows of a file."""

import argparse
import sys
from functools import partial
from pathlib import Path

from flow_lsp.base.diagnostic import Severity
from flow_lsp.base.errors import InputError
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli.output import DIAGRAM, deliver
from flow_lsp.embedded import FLOW, language_of
from flow_lsp.ide.files import Settings, SourceFile
from flow_lsp.ide.graphs import diagrams_in
from flow_lsp.project.config import Overrides
from flow_lsp.project.files import read_argument
from flow_lsp.project.projects import Projects
from flow_lsp.project.registry_import import imported_catalogue
from flow_lsp.report.colours import takes_colour
from flow_lsp.report.escapes import indented_json, well_formed
from flow_lsp.report.model import FileReport, Style
from flow_lsp.report.text import blocks
from flow_lsp.view.diagram import Diagram, Diagrams
from flow_lsp.view.dot import as_dot
from flow_lsp.view.mermaid import as_mermaid
from flow_lsp.view.pages import graph_page

_FORMATS = {"mermaid": (), "dot": ("dot", "gv"), "json": ("json",), "html": ("html", "htm")}
"""With the suffixes that choose each."""
_PICTURES = ("svg", "png", "pdf", "jpg", "jpeg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A flow's errors go to standard error, and what did resolve is still drawn. "
        "The exit status is 0 if there is a diagram, and 2 if there is none."
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a flow file, a file with flows in strings, or `-`")
    add("--flow", metavar="NAME", help="default: all of them")
    add("--format", choices=_FORMATS, help="default: by the suffix of `-o`, or else mermaid")
    add("-o", "--output", metavar="FILE", help="default: standard output")
    repeatable = partial(add, action="append", default=[])
    purpose = "take actions from this catalogue too (repeatable)"
    repeatable("--catalogue", type=Path, metavar="FILE", help=purpose)
    purpose = "import this registry and take actions from it too (repeatable)"
    repeatable("--actions", metavar="MODULE:NAME", help=purpose)


def run(options: argparse.Namespace) -> int:
    name = options.file
    source = read_argument(name)
    settings = _settings(options)
    file = SourceFile(name, language_of(name) or FLOW, source, lambda _: settings)
    errors = [found for found in file.diagnostics() if found.severity is Severity.ERROR]
    sys.stderr.writelines(blocks(FileReport(name, source, errors), Style(takes_colour(sys.stderr))))
    drawn = Diagrams(well_formed(name), _chosen(diagrams_in(file), options))
    deliver(_text(drawn, options.format or _format_of(options.output)), options.output, DIAGRAM)
    return 0


def _settings(options: argparse.Namespace) -> Settings:
    projects = Projects(Overrides(catalogues=tuple(options.catalogue)))
    project, env = projects.project_of(options.file), projects.environment_for(options.file)
    for reference in options.actions:
        env = env.between(imported_catalogue(reference, project.root))
    return Settings(env, project.config)


def _chosen(diagrams: list[Diagram], options: argparse.Namespace) -> list[Diagram]:
    if not diagrams:
        raise InputError(f"{options.file}: there is no flow to draw")
    chosen = [each for each in diagrams if options.flow in (None, each.flow)]
    if not chosen:
        names = listed(each.flow for each in diagrams if each.flow) or "the entry flow"
        raise InputError(f"{options.file}: there is no flow {quoted(options.flow)}, only {names}")
    return chosen


def _format_of(output: str | None) -> str:
    suffix = Path(output or "").suffix.lower()[1:]
    if suffix in _PICTURES:
        raise InputError(f"{output}: for a picture, pipe `--format dot` into `dot -T{suffix}`")
    return next((name for name, own in _FORMATS.items() if suffix in own), "mermaid")


def _text(drawn: Diagrams, form: str) -> str:
    if form == "json":
        return indented_json(drawn)
    if form == "html":
        return graph_page(drawn)
    return "".join(f"{line}\n" for line in (as_dot if form == "dot" else as_mermaid)(drawn.flows))

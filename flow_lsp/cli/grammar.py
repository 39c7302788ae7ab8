"""`flow grammar`: print a grammar that lets a model write flows over the known actions only."""

import argparse
import sys
from pathlib import Path

from flow_lsp.cli.process import as_input_error
from flow_lsp.generation.flows import flow_rules
from flow_lsp.generation.notations import NOTATIONS
from flow_lsp.llm.grammar import composable
from flow_lsp.project.catalogues import read_catalogue
from flow_lsp.project.projects import Projects
from flow_lsp.project.registry_import import imported_catalogue
from flow_lsp.runtime.api.policy import AllowList
from flow_lsp.schema.catalogue import Catalogue, combined
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Provenance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=list(NOTATIONS), default="gbnf", help="default: gbnf")
    purpose = "take the actions from this catalogue, in place of the project's (repeatable)"
    add("--catalogue", action="append", type=Path, default=[], metavar="FILE", help=purpose)
    purpose = "import this registry and take its actions, in place of the project's (repeatable)"
    add("--actions", action="append", default=[], metavar="MODULE:NAME", help=purpose)
    purpose = "only the actions that these patterns cover, which may be standard ones"
    add("--allow-actions", action="append", metavar="PATTERNS", help=purpose)


def run(options: argparse.Namespace) -> int:
    env = _env(options.catalogue, options.actions)
    with as_input_error():
        names = composable(env, AllowList(options.allow_actions or "*"))
    if not options.allow_actions:
        signatures = filter(None, map(env.action, names))
        names = [each.name for each in signatures if each.provenance is not Provenance.STANDARD]
    if not names:
        print("warning: no action was found, so the grammar names none", file=sys.stderr)
    sys.stdout.buffer.write(NOTATIONS[options.format](flow_rules(env, names)).encode())
    return 0


def _env(files: list[Path], registries: list[str]) -> Environment:
    project = Projects().project_in(Path())
    if not files and not registries:
        return project.environment_for("<generated>.flow")
    parts: list[Catalogue] = [read_catalogue(path, path.parent) for path in files]
    parts += (imported_catalogue(reference, project.root) for reference in registries)
    return Environment([lambda: combined(*parts)])

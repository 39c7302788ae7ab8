"""`flow catalogue`: print the actions and types of a project, or check a copy of them."""

import argparse
import sys
from pathlib import Path

from flow_lsp.base.errors import InputError
from flow_lsp.cli.mcp_servers import add_mcp_arguments, add_mcp_tools
from flow_lsp.cli.output import CATALOGUE, deliver
from flow_lsp.cli.process import as_input_error
from flow_lsp.project.catalogues import differences, read_catalogue
from flow_lsp.project.projects import Projects
from flow_lsp.project.registry_import import imported_catalogue
from flow_lsp.project.survey import survey
from flow_lsp.schema.catalogue import Catalogue, combined
from flow_lsp.schema.catalogue_json import encode_catalogue
from flow_lsp.schema.live import live_catalogue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="Python files, flows and folders to scan (default: the whole project)",
    )
    parser.add_argument(
        "--actions",
        action="append",
        default=[],
        metavar="MODULE:NAME",
        help="import this registry and take its exact schemas; this runs the module",
    )
    add_mcp_arguments(parser)
    parser.add_argument(
        "--peer",
        metavar="URL",
        help="take the actions of a gateway (ws://...) or of workers (nats://...)",
    )
    parser.add_argument(
        "--format", choices=["json"], default="json", help="the format of the catalogue"
    )
    outcome = parser.add_mutually_exclusive_group()
    outcome.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write the catalogue to this file"
    )
    outcome.add_argument(
        "--check", type=Path, metavar="FILE", help="exit with 1 if this catalogue is out of date"
    )


def run(options: argparse.Namespace) -> int:
    catalogue = _gather(options)
    if options.check:
        return _check(options.check, catalogue)
    deliver(encode_catalogue(catalogue).decode(), options.output, CATALOGUE)
    return 0


def _gather(options: argparse.Namespace) -> Catalogue:
    paths, registries = options.paths, options.actions
    first = paths[0] if paths else Path()
    project = Projects().project_in(first if first.is_dir() else first.parent)
    parts = []
    if paths or not (registries or options.mcp or options.peer):
        scanned = survey(project, paths)
        parts.append(scanned.catalogue)
        for omission in scanned.omissions:
            print(f"warning: {omission}", file=sys.stderr)
    parts += (imported_catalogue(reference, project.root) for reference in registries)
    if options.mcp:
        parts.append(_tools_of_servers(options))
    if options.peer:
        parts.append(_actions_of_peer(options.peer))
    return combined(*parts)


def _tools_of_servers(options: argparse.Namespace) -> Catalogue:
    from flow_lsp.runtime.api.actions import ActionRegistry

    add_mcp_tools(registry := ActionRegistry(), options)
    return live_catalogue(registry)


def _actions_of_peer(url: str) -> Catalogue:
    import asyncio

    from flow_lsp.remote.connecting import connect

    async def fetch() -> Catalogue:
        async with connect(url) as session:
            return session.catalogue

    with as_input_error():
        found = asyncio.run(fetch())
    if not found.actions:  # An empty catalogue would replace a good one.
        raise InputError("the peer has no actions; is a worker running?")
    return found


def _check(path: Path, current: Catalogue) -> int:
    changes = differences(read_catalogue(path, path.parent), current)
    for change in changes:
        print(f"{path}: {change}")
    if changes:
        print(f"{path} is out of date; to renew it, use `--output` in place of `--check`")
    return 1 if changes else 0

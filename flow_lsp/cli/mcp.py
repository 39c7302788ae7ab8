"""`flow mcp`: serve flows and actions as MCP tools, on standard input and output."""

import argparse
import asyncio
import re

from msgspec.structs import replace

from flow_lsp import flow, llm
from flow_lsp.base.extras import require_extra
from flow_lsp.cli import flags, hosting
from flow_lsp.cli.loading import ServedFiles
from flow_lsp.cli.process import as_input_error
from flow_lsp.cli.signals import until_signalled
from flow_lsp.loader.project_files import CheckFailed
from flow_lsp.runtime.api.actions import ActionRegistry
from flow_lsp.runtime.api.events import to_standard_error
from flow_lsp.runtime.api.policy import ALLOWED_ACTIONS
from flow_lsp.schema.standard import FLOW_TOOLS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="FILE", help="a file or folder of flows to offer as tools")
    purpose = "what a client may call or use in a flow (default: the flows and actions given)"
    add("--allow-actions", action="append", metavar="PATTERNS", help=purpose)
    flags.add_assignment_flags(parser, "header", "send a header with every call")
    hosting.add_host_arguments(parser)


def run(options: argparse.Namespace) -> int:
    require_extra("mcp", "`flow mcp`", "mcp")
    from flow_lsp.mcp.server import ToolServer

    try:
        served = ServedFiles(options.paths, options)
        registry, given = served.registry, served.load()
    except CheckFailed:
        return 1
    _add_flow_tools(registry)
    allowed = map(_pattern_of, given) if options.allow_actions is None else options.allow_actions
    headers: dict[str, object] = {**flags.headers_from(options)}
    headers[ALLOWED_ACTIONS] = ",".join([*FLOW_TOOLS, *allowed])
    run_options = replace(hosting.run_options_from(options), log=to_standard_error)
    with as_input_error():
        server = ToolServer(registry, headers, run_options)

    async def serve() -> int:
        await server.serve(flow.REFERENCE)
        return 0

    return asyncio.run(until_signalled(serve()))


def _add_flow_tools(registry: ActionRegistry) -> None:
    """Register the flow tools, unless the host has its own, which may have other limits."""
    if not any(map(registry.is_registered, FLOW_TOOLS)):
        llm.register_flow_tools(registry)


def _pattern_of(name: str) -> str:
    return name if re.fullmatch(r"[\w$-]+", name) else re.escape(name).replace(",", r"\x2c")

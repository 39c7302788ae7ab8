"""`--mcp`, which makes a server's tools actions for as long as a command runs."""

import argparse
import os
import re
import shlex
from typing import TYPE_CHECKING, Any

from flow_lsp.base.errors import InputError
from flow_lsp.base.extras import require_extra
from flow_lsp.base.status import StatusException
from flow_lsp.cli.process import command_resources

if TYPE_CHECKING:
    from flow_lsp.runtime.api.actions import ActionRegistry

_PREFIXED = re.compile(r"([A-Za-z_][\w-]*)=(.*)", re.DOTALL)


def add_mcp_arguments(group: argparse._ArgumentGroup | argparse.ArgumentParser) -> None:
    purpose = "take the tools of an MCP server, a command or a URL, as actions (repeatable)"
    group.add_argument("--mcp", action="append", default=[], metavar="[NAME=]SERVER", help=purpose)
    purpose = "an environment variable to pass on to those commands (repeatable)"
    group.add_argument("--mcp-env", action="append", default=[], metavar="NAME", help=purpose)


def add_mcp_tools(registry: "ActionRegistry", options: argparse.Namespace) -> None:
    if options.mcp:
        require_extra("mcp", "`--mcp`", "mcp")
    environment = {name: os.environ[name] for name in options.mcp_env if name in os.environ}
    for written in options.mcp:
        try:
            _connect(registry, *_parsed(written, environment))
        except StatusException as error:
            raise InputError(str(error.status)) from None


def _parsed(written: str, environment: dict[str, str]) -> tuple[Any, str]:
    """The server, and the prefix of its tools. No error repeats the text, which may be secret."""
    from mcp import StdioServerParameters

    prefix = ""
    if named := _PREFIXED.fullmatch(written):
        if named[1].isupper():
            raise InputError("`--mcp` sets no variables; export it, and name it with `--mcp-env`")
        prefix, written = f"{named[1]}_", named[2]
    if written.lower().startswith(("http://", "https://")):
        return written, prefix
    try:
        # On Windows a backslash is part of a path.
        program, *words = shlex.split(written.replace("\\", "\\\\") if os.name == "nt" else written)
    except ValueError:
        raise InputError("`--mcp` needs a URL, or a command whose quotes are closed") from None
    return StdioServerParameters(command=program, args=words, env=environment), prefix


def _connect(registry: "ActionRegistry", server: Any, prefix: str) -> None:
    """Connect on a thread's event loop, since a command needs the schemas before it has one."""
    from anyio.from_thread import start_blocking_portal

    from flow_lsp.mcp.client import connected

    portal = command_resources.enter_context(start_blocking_portal())
    tools = connected(server, registry, prefix, {})
    command_resources.enter_context(portal.wrap_async_context_manager(tools))

"""`flow`: finds the command that is asked for, and imports that one alone.

A command is a module with `add_arguments(parser)` and `run(options) -> int`.
"""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from flow_lsp.base.bulk import bulk_work
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.cli.process import as_process, new_parser, parsed

COMMANDS = {
    "check": ("check", "find the mistakes in flows"),
    "run": ("run", "check a file, then run its program or one of its flows"),
    "debug": ("debug", "debug a flow from an editor, over the Debug Adapter Protocol"),
    "runs": ("runs", "list, show, decide and resume durable runs"),
    "serve": ("serve", "serve flows to a web front end, as durable runs over HTTP"),
    "gateway": ("gateway", "serve actions and flows to other machines, over WebSocket"),
    "worker": ("worker", "take calls from NATS, or queued runs from a store"),
    "mcp": ("mcp", "serve flows and actions as MCP tools"),
    "init": ("init", "start a project with an action, a flow, a test and settings"),
    "fmt": ("fmt", "format flows"),
    "catalogue": ("catalogue", "print the actions and types of a project"),
    "scan": ("catalogue", "another name for `catalogue`"),
    "describe": ("describe", "print the ports, headers and steps of a file's flows"),
    "graph": ("graph", "draw a file's flows, as Mermaid, DOT, JSON or a page"),
    "ui": ("ui", "serve a page to run flows and chat with them"),
    "replay": ("replay", "turn a trace or a stored run into a page that plays it"),
    "grammar": ("grammar", "print a grammar that holds a model to the known actions"),
    "codes": ("codes", "list the diagnostic codes"),
    "explain": ("explain", "give the reason for a diagnostic code, with an example"),
}
"""The name of each command, with its module in this package and its line of help."""


def main(arguments: Sequence[str] | None = None) -> int:
    given = sys.argv[1:] if arguments is None else arguments
    status = None
    try:
        status = as_process(lambda: _dispatch(given, owns_process=arguments is None))
        return status
    finally:
        if watchdog := sys.modules.get("flow_lsp.cli.watchdog"):  # Most commands never load it.
            watchdog.command_ended(status, process_ends=arguments is None)


def _dispatch(arguments: Sequence[str], *, owns_process: bool) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        _answer_without_command(arguments)
    module_name, summary = COMMANDS[arguments[0]]
    with bulk_work():
        command = import_module(f"flow_lsp.cli.{module_name}")
        if owns_process:
            gc.freeze()  # What is imported lives to the end, so the collector need not look at it.
    parser = new_parser(f"flow {arguments[0]}", summary)
    command.add_arguments(parser)
    parser.set_defaults(words=list(arguments[1:]))
    status: int = command.run(parsed(parser, arguments[1:]))
    return status


def _answer_without_command(arguments: Sequence[str]) -> NoReturn:
    parser = new_parser("flow", "check, format and run Flow documents")
    parser.epilog = "`flow COMMAND --help` gives the options of a command."
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if arguments and not arguments[0].startswith("-"):
        guess = nearest(arguments[0], COMMANDS)
        advice = f"did you mean {quoted(guess)}?" if guess else "`flow --help` lists them"
        parser.error(f"unknown command {quoted(arguments[0])}; {advice}")
    parser.parse_args(arguments[:1])
    parser.exit(2, parser.format_help())

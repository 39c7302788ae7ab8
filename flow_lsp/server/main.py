"""`flow-lsp`: the language server, on standard input and output."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from flow_lsp.base.bulk import bulk_work, deep_recursion
from flow_lsp.base.version import VERSION
from flow_lsp.server import garbage


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if sys.stdin.isatty():
        print(
            "flow-lsp is waiting for an editor on standard input; Ctrl-C ends it.", file=sys.stderr
        )
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    # pygls logs a traceback for every error response. Real failures go to the editor's log.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)

    # Importing pygls takes half a second, which `--version` need not wait for.
    with bulk_work():
        from flow_lsp.server.handlers import new_server

        server = new_server()
        garbage.defer_collection()
    if options.clientProcessId:
        server.end_with(options.clientProcessId)

    # The thread that reads may be blocked at exit, which Python forbids of `sys.stdin` itself.
    incoming = open(os.dup(sys.stdin.fileno()), "rb")  # noqa: SIM115
    outgoing, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        with deep_recursion:
            return server.serve(incoming, outgoing)
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    summary = "The language server for Flow. Editors start it; it needs no settings."
    parser = argparse.ArgumentParser("flow-lsp", description=summary, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"flow-lsp {VERSION}")
    parser.add_argument("--stdio", action="store_true", help="use standard streams (the default)")
    # Clients that are built on VS Code's library add this one.
    parser.add_argument("--clientProcessId", type=int, help=argparse.SUPPRESS)
    return parser

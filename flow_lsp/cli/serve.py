"""`flow serve`: serve flows to a web front end, as durable runs over HTTP."""

import argparse
import asyncio
import ssl
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from flow_lsp.base.errors import InputError
from flow_lsp.base.extras import require_extra
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli import flags, hosting, serving, supervising
from flow_lsp.cli.listening import add_listening_arguments
from flow_lsp.cli.loading import ServedFiles
from flow_lsp.cli.process import as_input_error
from flow_lsp.loader.programs import FlowPlan
from flow_lsp.loader.project_files import CheckFailed
from flow_lsp.remote import logs, safety
from flow_lsp.remote.client.reconnecting import reconnecting
from flow_lsp.remote.connecting import connect

if TYPE_CHECKING:
    from starlette.requests import Request

_DEFAULT_PORT = 8012
_CALLER = "token"
"""The name under which the holder of the token owns runs and decides approvals."""
_LIMITS = {
    "max_body_bytes": (2**20, "the size of a request's body"),
    "max_runs": (256, "runs that are under way at once"),
    "max_streams": (512, "streams of events that are open at once"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Clients show the token in FLOW_TOKEN. Without that, one is made and printed."
    add = parser.add_argument
    add("paths", nargs="+", metavar="FILE", help="a file or folder of flows to serve")
    many = partial(add, action="append", default=[], metavar="NAME")
    many("--flow", help="serve only this flow of the files (repeatable)")
    many("--client-header", help="a flow header that clients may send (repeatable)")
    flags.add_check_arguments(parser)
    flags.add_log_level_argument(parser, "info")
    flags.add_peer_argument(parser)
    add_listening_arguments(parser, _DEFAULT_PORT)
    supervising.add_run_arguments(parser)
    hosting.add_host_arguments(parser)
    limit = partial(parser.add_argument_group("limits").add_argument, metavar="N")
    for name, (default, purpose) in _LIMITS.items():
        flag, purpose = flags.flag_for(name), f"{purpose} (default: {default})"
        limit(flag, type=partial(flags.at_least, 1), default=default, help=purpose)
    purpose = "how long runs get to end after SIGTERM, or else go on at the next start (default: 5)"
    limit("--drain-seconds", type=partial(flags.at_least, 0), default=5, help=purpose)


def run(options: argparse.Namespace) -> int:
    require_extra("http", "`flow serve`", "starlette", "sse_starlette", "uvicorn")
    tls = safety.server_tls(options.tls_cert, options.tls_key)
    try:
        with as_input_error(), logs.as_json_lines(options.log_level):
            return asyncio.run(_serve(options, safety.Token(), tls))
    except CheckFailed:
        return 1


async def _serve(
    options: argparse.Namespace, token: safety.Token, tls: ssl.SSLContext | None
) -> int:
    from flow_lsp.http import Caller, HttpLimits
    from flow_lsp.http.application import app_for
    from flow_lsp.http.listening import listening

    caller = Caller(_CALLER, may_approve=True, may_see_all=True)

    async def authorize(request: "Request") -> Caller | None:
        return caller if token.authorizes(request.headers.get("authorization")) else None

    limits = HttpLimits(
        **{name: int(getattr(options, name)) for name in _LIMITS},
        max_runs_per_caller=int(options.max_runs),
        max_streams_per_caller=int(options.max_streams),
    )
    async with AsyncExitStack() as stack:
        served, peer = ServedFiles(options.paths, options), None
        if options.peer:
            reach = partial(connect, options.peer, served.registry.copy())
            peer = await stack.enter_async_context(reconnecting(reach))
        served.load(peer.catalogue if peer else None)
        plans = _chosen(served, options.flow)
        supervisor = supervising.supervisor_from(options, plans, served.registry, served.root, peer)
        stack.push_async_callback(supervisor.store.close)
        await supervisor.store.prune()  # A store that cannot be used is reported before listening.
        app = app_for(supervisor, authorize, options.client_header, limits)
        address = await stack.enter_async_context(
            listening(app, options.host, options.port, tls, options.allow_origin)
        )
        shutdown = serving.Shutdown(options.drain_seconds)
        serving.announce(options, address, token, flows=list(plans))
        supervising.warn_of_withheld_actions(plans, served.registry)
        await shutdown.then_drain(supervisor)
    logs.event("stopped")
    return 0


def _chosen(served: ServedFiles, names: list[str]) -> dict[str, FlowPlan]:
    if unknown := [name for name in names if name not in served.plans]:
        raise InputError(f"there is no flow {quoted(unknown[0])}, only {listed(served.plans)}")
    return {name: served.plans[name] for name in names or served.plans}

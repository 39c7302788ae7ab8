"""`flow gateway`: serve actions and flows over WebSocket, and run the flows that clients send."""

import argparse
import ssl
from contextlib import AsyncExitStack
from functools import partial

from flow_lsp.base.extras import require_extra
from flow_lsp.cli import serving
from flow_lsp.cli.listening import add_listening_arguments
from flow_lsp.cli.loading import ServedFiles
from flow_lsp.remote import logs, safety
from flow_lsp.remote.client.reconnecting import reconnecting
from flow_lsp.remote.connecting import connect

_DEFAULT_PORT = 8011


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Clients show the token in FLOW_TOKEN. Without that, one is made and printed."
    purpose = "also serve the actions of these workers (nats://...), or of another gateway"
    parser.add_argument("--peer", metavar="URL", help=purpose)
    add_listening_arguments(parser, _DEFAULT_PORT)
    serving.add_serving_arguments(
        parser,
        max_sessions="sessions at once",
        max_runs="calls that one session may have running",
        max_streams="ports and nodes that one session may have open",
        idle_seconds="how long a session with no call stays open",
    )


def run(options: argparse.Namespace) -> int:
    require_extra("gateway", "`flow gateway`", "websockets")
    tls = safety.server_tls(options.tls_cert, options.tls_key)
    return serving.run_server(options, partial(_serve, options, safety.Token(), tls))


async def _serve(
    options: argparse.Namespace,
    token: safety.Token,
    tls: ssl.SSLContext | None,
    served: ServedFiles,
) -> int:
    from flow_lsp.remote.gateway.server import Gateway

    limits, upstream = serving.limits_from(options), None
    async with AsyncExitStack() as stack:
        if options.peer:
            reach = partial(connect, options.peer, silence_seconds=limits.silence_seconds)
            upstream = await stack.enter_async_context(reconnecting(reach))
        gateway = Gateway(
            served.registry,
            token,
            serving.run_options_with_approver(options),
            limits,
            upstream=upstream,
            asks_callers=options.ask_callers,
        )
        listening = gateway.listening(options.host, options.port, tls, options.allow_origin)
        address = await stack.enter_async_context(listening)
        shutdown = serving.Shutdown(limits.drain_seconds)
        serving.announce(options, address, token, actions=len(gateway.catalogue.actions))
        await shutdown.then_drain(gateway)
    logs.event("stopped")
    return 0

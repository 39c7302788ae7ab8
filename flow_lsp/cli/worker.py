"""`flow worker`: take calls of some actions from a NATS server."""

import argparse
import asyncio
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.extras import require_extra
from flow_lsp.base.status import StatusException
from flow_lsp.cli import serving
from flow_lsp.remote import logs
from flow_lsp.remote.connecting import NATS_SCHEMES, scheme_of
from flow_lsp.runtime.api.actions import ActionRegistry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Credentials come from the address, or from NATS_USER and NATS_PASSWORD, NATS_TOKEN, "
        "NATS_CREDS or NATS_NKEY. NATS_CA, NATS_CERT and NATS_KEY name the files for TLS."
    )
    purpose = "the server, as nats://HOST:PORT, with /GROUP after it to keep groups apart"
    parser.add_argument("--peer", required=True, metavar="URL", help=purpose)
    purpose = "run at most this many calls at once; others wait their turn (default: all)"
    parser.add_argument(
        "--concurrency", type=partial(serving.at_least, 1), metavar="N", help=purpose
    )
    serving.add_serving_arguments(parser, max_runs="calls that may run or wait at once")


def run(options: argparse.Namespace) -> int:
    require_extra("nats", "`flow worker`", "nats")
    with suppress(StatusException):
        if scheme_of(options.peer) in NATS_SCHEMES:
            return serving.run_server(options, partial(_serve, options))
    raise InputError("a worker's `--peer` is a NATS server, written as `nats://HOST:PORT`")


async def _serve(options: argparse.Namespace, registry: ActionRegistry) -> int:
    from flow_lsp.remote.nats.pool import broker_at, pool_on
    from flow_lsp.remote.nats.worker import Worker

    limits = serving.limits_from(options)
    async with broker_at(options.peer, None) as broker, pool_on(broker, registry, limits) as pool:
        worker = Worker(
            broker,
            registry,
            replace(serving.run_options_from(options), peer=pool),
            limits,
            concurrency=int(options.concurrency or 0),
            asks_callers=options.ask_callers,
        )
        stopping = serving.Stopping(limits.drain_seconds)
        async with worker.serving():
            print(f"Working for {broker.address}", flush=True)
            logs.event("joined", broker=broker.address, actions=len(worker.catalogue.actions))
            watch = asyncio.create_task(broker.gave_up.wait())
            watch.add_done_callback(lambda _: stopping.asked.set())
            await stopping.then_drain(worker)
            is_expelled = not watch.cancel()
    if is_expelled:
        logs.event("the server closed the connection", "error", error=str(broker.client.last_error))
    logs.event("stopped")
    return int(is_expelled)

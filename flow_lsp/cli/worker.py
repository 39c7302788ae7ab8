"""`flow worker`: take calls from a NATS server, queued runs from a store, or both."""

import argparse
import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.extras import require_extra
from flow_lsp.cli import durable, flags, serving, supervising
from flow_lsp.cli.loading import ServedFiles
from flow_lsp.remote import logs
from flow_lsp.remote.connecting import is_nats
from flow_lsp.remote.supervisor import Supervisor
from flow_lsp.runtime.api.actions import ActionRegistry, Peer

if TYPE_CHECKING:
    from flow_lsp.remote.nats.broker import Broker

_FOR_RUNS = ("header", "timeout", "trace", "retention", "price", "budget", "token_budget")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Credentials come from the address, or from NATS_USER and NATS_PASSWORD, NATS_TOKEN, "
        "NATS_CREDS or NATS_NKEY. NATS_CA, NATS_CERT and NATS_KEY name the files for TLS."
    )
    purpose = "take calls from nats://HOST:PORT, with /GROUP after it to keep groups apart"
    parser.add_argument("--peer", metavar="URL", help=purpose)
    purpose = "run at most this many calls at once; others wait their turn (default: all)"
    parser.add_argument("--concurrency", type=partial(flags.at_least, 1), metavar="N", help=purpose)
    purpose = "calls that may run or wait at once, and queued runs that it takes at once"
    serving.add_serving_arguments(parser, max_runs=purpose)
    supervising.add_run_arguments(parser, "take queued runs from this file or nats:// address")


def run(options: argparse.Namespace) -> int:
    if not (options.peer or options.store):
        raise InputError("a worker needs `--peer` to take calls, or `--store` to take queued runs")
    if options.peer:
        require_extra("nats", "`flow worker`", "nats")
        if not is_nats(options.peer):
            raise InputError("a worker's `--peer` is a NATS server, written as `nats://HOST:PORT`")
    elif options.concurrency or options.ask_callers:
        raise InputError("`--concurrency` and `--ask-callers` are for calls, so they need `--peer`")
    for name in () if options.store else _FOR_RUNS:
        if getattr(options, name) not in (None, []):
            raise InputError(f"`{flags.flag_for(name)}` is for queued runs; it needs `--store`")
    return serving.run_server(options, partial(_serve, options))


async def _serve(options: argparse.Namespace, served: ServedFiles) -> int:
    if options.store and not served.plans:
        raise InputError("a worker with `--store` needs the FILE of each flow that it is to run")
    broker, pool, sources = None, None, []
    hosts: list[serving.Draining] = []
    async with AsyncExitStack() as stack:
        if options.peer:
            broker, pool, worker = await _take_calls(stack, options, served.registry)
            hosts.append(worker)
            sources.append(broker.address)
        if options.store:
            hosts.append(await _take_runs(stack, options, served, pool))
            sources.append(durable.shown_store(options.store))
        shutdown = serving.Shutdown(options.drain_seconds)
        print(f"Working for {' and '.join(dict.fromkeys(sources))}", flush=True)
        watch = asyncio.create_task((broker.gave_up if broker else asyncio.Event()).wait())
        watch.add_done_callback(lambda _: shutdown.asked.set())
        await shutdown.then_drain(*hosts)
        was_disconnected = not watch.cancel()
    if broker and was_disconnected:
        logs.event("the server closed the connection", "error", error=str(broker.client.last_error))
    logs.event("stopped")
    return int(was_disconnected)


async def _take_calls(
    stack: AsyncExitStack, options: argparse.Namespace, registry: ActionRegistry
) -> tuple["Broker", Peer, serving.Draining]:
    from flow_lsp.remote.nats.pool import broker_at, pool_on
    from flow_lsp.remote.nats.worker import Worker

    limits = serving.limits_from(options)
    broker = await stack.enter_async_context(broker_at(options.peer, None))
    pool = await stack.enter_async_context(pool_on(broker, registry, limits))
    worker = Worker(
        broker,
        registry,
        replace(serving.run_options_with_approver(options), peer=pool),
        limits,
        concurrency=int(options.concurrency or 0),
        asks_callers=options.ask_callers,
    )
    await stack.enter_async_context(worker.serving())
    logs.event("joined", broker=broker.address, actions=len(worker.catalogue.actions))
    return broker, pool, worker


async def _take_runs(
    stack: AsyncExitStack, options: argparse.Namespace, served: ServedFiles, peer: Peer | None
) -> Supervisor:
    plans = served.plans
    supervisor = supervising.supervisor_from(options, plans, served.registry, served.root, peer)
    stack.push_async_callback(supervisor.store.close)
    await supervisor.store.prune()  # A store that cannot be used is reported at once.
    supervisor.open()
    stack.push_async_callback(supervisor.close)
    logs.event("taking runs", store=durable.shown_store(options.store), flows=list(plans))
    supervising.warn_of_withheld_actions(plans, served.registry)
    return supervisor

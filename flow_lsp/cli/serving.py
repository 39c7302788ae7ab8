"""What the commands that serve others share: their flags, their log and how they stop."""

import argparse
import asyncio
import signal
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Protocol

from msgspec import structs

from flow_lsp.cli import flags, hosting
from flow_lsp.cli.approvals import terminal_approver
from flow_lsp.cli.loading import ServedFiles
from flow_lsp.cli.process import as_input_error
from flow_lsp.cli.signals import handle_signals
from flow_lsp.cli.watchdog import GRACE_SECONDS, watchdog
from flow_lsp.loader.project_files import CheckFailed
from flow_lsp.remote import logs, safety
from flow_lsp.remote.keepalive import beating_while_busy
from flow_lsp.remote.protocol.frames import BEAT_SECONDS
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.runtime.api.actions import RunOptions

_COMMON_LIMITS = {
    "silence_seconds": "how long a silent peer has before its calls fail",
    "drain_seconds": "how long calls get to finish after SIGTERM",
}
_MINIMUMS = {"silence_seconds": 2 * BEAT_SECONDS, "drain_seconds": 0, "idle_seconds": 0.1}


def add_serving_arguments(parser: argparse.ArgumentParser, **limits: str) -> None:
    """`limits` are the fields of `PeerLimits` that the command has flags for, with their help."""
    add = parser.add_argument
    add("paths", nargs="*", default=[], metavar="FILE", help="a file or folder of flows to serve")
    purpose = "let callers approve the actions that have `confirm`, in place of this terminal"
    add("--ask-callers", action="store_true", help=purpose)
    flags.add_log_level_argument(parser, "info")
    hosting.add_host_arguments(parser)
    add = parser.add_argument_group("limits").add_argument
    for name, purpose in (limits | _COMMON_LIMITS).items():
        add(
            flags.flag_for(name),
            type=partial(flags.at_least, _MINIMUMS.get(name, 1)),
            default=getattr(PeerLimits(), name),
            metavar="N",
            help=f"{purpose} (default: %(default)s)",
        )


def limits_from(options: argparse.Namespace) -> PeerLimits:
    given = (name for name in PeerLimits.__struct_fields__ if name in options)
    return PeerLimits(**{name: getattr(options, name) for name in given})


def run_options_with_approver(options: argparse.Namespace) -> RunOptions:
    return structs.replace(hosting.run_options_from(options), approver=terminal_approver())


def run_server(
    options: argparse.Namespace, serve: Callable[[ServedFiles], Coroutine[Any, Any, int]]
) -> int:
    async def serve_with_beats(served: ServedFiles) -> int:
        with beating_while_busy():
            return await serve(served)

    try:
        with as_input_error():
            served = ServedFiles(options.paths, options)
            served.load()
            with logs.as_json_lines(options.log_level):
                return asyncio.run(serve_with_beats(served))
    except CheckFailed:
        return 1


def announce(options: argparse.Namespace, address: str, token: safety.Token, **facts: Any) -> None:
    """Tell the user, and the log, that a server has started to listen."""
    made = f"\n{safety.TOKEN_VARIABLE}={token.text}" if token.is_made else ""
    print(f"Listening on {address}{made}", flush=True)
    logs.event("listening", address=address, **facts)
    if not (options.tls_cert or safety.is_loopback(options.host)):
        logs.event("no TLS: the token and all values cross the network in the clear", "warning")


class Draining(Protocol):
    async def finish_calls(self, seconds: float) -> None: ...


class Shutdown:
    """Stops a server. The first signal lets calls finish, and a second does not wait for them."""

    def __init__(self, drain_seconds: float) -> None:
        self.asked, self._forced = asyncio.Event(), asyncio.Event()
        self._seconds = drain_seconds
        signals: list[int] = [signal.SIGTERM, signal.SIGINT]
        handle_signals(signals, lambda _: _expect_end(drain_seconds), self._note_signal)

    def _note_signal(self, _: int) -> None:
        (self._forced if self.asked.is_set() else self.asked).set()

    async def then_drain(self, *hosts: Draining) -> None:
        await self.asked.wait()
        _expect_end(self._seconds)
        logs.event("draining", seconds=self._seconds)
        finishing = asyncio.gather(*(host.finish_calls(self._seconds) for host in hosts))
        tasks: list[asyncio.Future[Any]] = [finishing, asyncio.create_task(self._forced.wait())]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        _expect_end(0)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _expect_end(drain_seconds: float) -> None:
    report = partial(logs.event, "killed, since a handler did not stop", "error")
    watchdog().expect_end(drain_seconds + GRACE_SECONDS, 0, report)

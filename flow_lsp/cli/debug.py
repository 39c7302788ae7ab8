"""`flow debug`: `flow run`, driven by an editor over the Debug Adapter Protocol."""

import argparse
import asyncio
import os
import traceback
from collections.abc import Coroutine, Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.cli import run as flow_run
from flow_lsp.cli.durable import WAITING_STATUS
from flow_lsp.cli.playback import opened
from flow_lsp.cli.process import (
    INTERRUPTED,
    UNUSABLE_INPUT,
    as_process,
    complain,
    new_parser,
    parsed,
)
from flow_lsp.cli.signals import until_signalled
from flow_lsp.cli.watchdog import GRACE_SECONDS, watchdog
from flow_lsp.debug.connection import start_thread
from flow_lsp.debug.console import Console
from flow_lsp.debug.launch import Launch
from flow_lsp.debug.python import wait_for_python_debugger
from flow_lsp.debug.session import DebugSession
from flow_lsp.language.constants import Value
from flow_lsp.loader.programs import handler_of
from flow_lsp.runtime.api.actions import RunOptions
from flow_lsp.runtime.api.debugging import DebugLoop, attach
from flow_lsp.runtime.api.events import LEVELS
from flow_lsp.runtime.api.playback import PlayedRun
from flow_lsp.schema.signature import PortSignature


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An editor starts it, and speaks to it on standard input and output."


def run(options: argparse.Namespace) -> int:
    console, loop, deadline = Console(), DebugLoop(), watchdog()
    session = DebugSession(
        console, loop, lambda: deadline.expect_end(GRACE_SECONDS, INTERRUPTED, lambda: None)
    )
    start_thread(session.read)
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        asyncio.set_event_loop(loop)
        runner.run(session.may_start.wait())
        if session.must_end.is_set() or session.launch is None:
            session.finish(INTERRUPTED)
        else:
            session.finish(_Driver(session, session.launch, runner).run(console))
        runner.run(until_signalled(_closed(session)))
    if session.bad_input:
        print(session.bad_input, file=console.own_errors, flush=True)
    return UNUSABLE_INPUT if session.bad_input else 0


async def _closed(session: DebugSession) -> int:
    await session.is_closed.wait()
    return 0


class _Driver(flow_run.Driver):
    def __init__(self, session: DebugSession, launch: Launch, runner: asyncio.Runner) -> None:
        self.keeps_real_time = launch.no_debug
        self._session, self._launch, self._runner = session, launch, runner

    def run(self, console: Console) -> int:
        """The status that `flow run` ends with."""
        launch, parser = self._launch, new_parser("flow run", "run a flow")
        flow_run.add_arguments(parser)

        def work() -> int:
            os.chdir(launch.cwd)
            options = parsed(parser, launch.command_line())
            options.driver = self
            if options.run_id is not None:
                return flow_run.completed(self._play(options), options)
            if options.durable and not launch.no_debug:
                advice = "Run it with `flow run --durable`, and then debug it by its `runId`"
                raise InputError(f"a debugged run keeps no journal. {advice}")
            if launch.python and not launch.no_debug:
                wait_for_python_debugger(console.connection, launch.debugpy_path)
            return flow_run.run(options)

        try:
            return as_process(work)
        except SystemExit as stop:  # From a wrong flag.
            return stop.code if isinstance(stop.code, int) else 1
        except Exception:
            traceback.print_exc()
            return 1

    async def _play(self, options: argparse.Namespace) -> int:
        """Play a stored run back.

        It has its own inputs and headers, so those given are not used.
        """
        async with opened(options) as stored:
            recording, plan = stored.recording, stored.plan
            run_options = RunOptions(
                log=partial(flow_run.print_log, LEVELS[options.log_level]),
                trace=options.trace,
                trace_previews=not options.no_previews,
            )
            given = handler_of(plan), recording, stored.registry, self.adjusted(run_options)
            async with PlayedRun(*given, self._session.debugger.until_resumed) as played:
                edited = ", whose flow has been edited since" * played.is_edited
                complain(f"playing the stored run {quoted(options.run_id)}{edited}; no action runs")
                try:
                    return await flow_run.print_outputs(played, plan, options)
                except StatusException:
                    if not played.is_cut_off:
                        raise
            complain(recording.describe_end())
            return WAITING_STATUS

    def inputs(self, ports: Mapping[str, PortSignature]) -> dict[str, list[Value]]:
        return self._launch.values_for(ports)

    def adjusted(self, run_options: RunOptions) -> RunOptions:
        if self._launch.no_debug:
            return run_options
        debugger = self._session.debugger
        listeners = (*run_options.listeners, attach(debugger), self._session.secrets)
        return replace(run_options, listeners=listeners, approver=debugger.approve)

    def complete(self, work: Coroutine[Any, Any, int]) -> int:
        return self._runner.run(until_signalled(self._until_ended(work)))

    async def _until_ended(self, work: Coroutine[Any, Any, int]) -> int:
        """Run the work until it ends or the editor ends it.

        A paused run is resumed to cancel it.
        """
        running = asyncio.create_task(work)
        asked_to_end = asyncio.create_task(self._session.must_end.wait())
        try:
            await asyncio.wait([running, asked_to_end], return_when=asyncio.FIRST_COMPLETED)
        finally:
            asked_to_end.cancel()
            if running.cancel():
                self._session.debugger.detach()
                await asyncio.wait([running])
        return INTERRUPTED if running.cancelled() else running.result()

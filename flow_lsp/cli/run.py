"""`flow run`: check a file, then run its entry program or one of its named flows."""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import nullcontext, redirect_stdout
from functools import partial
from typing import Any

from msgspec.structs import replace

from flow_lsp.actions.streams import print_bytes
from flow_lsp.base.errors import InputError
from flow_lsp.base.status import StatusException
from flow_lsp.base.wording import listed, quoted
from flow_lsp.cli import durable_flags, flags, hosting
from flow_lsp.cli.approvals import terminal_approver
from flow_lsp.cli.loading import print_findings, report_failure
from flow_lsp.cli.process import complain
from flow_lsp.cli.run_values import inputs_from, output_line, outputs_as_json
from flow_lsp.cli.signals import until_signalled
from flow_lsp.cli.spending import add_spending_arguments, budget_from, usage_line
from flow_lsp.cli.watchdog import GRACE_SECONDS, watchdog
from flow_lsp.language.constants import Value
from flow_lsp.loader.programs import FlowPlan, Program, handler_of
from flow_lsp.loader.project_files import CheckFailed, ProjectLoader
from flow_lsp.project.config import Overrides
from flow_lsp.project.projects import Projects
from flow_lsp.report.escapes import visible
from flow_lsp.runtime.api.actions import ActionRegistry, Peer, RunOptions
from flow_lsp.runtime.api.events import LEVELS, Budget, Logged
from flow_lsp.runtime.api.programs import FlowRun, batches_of, exit_code_in, exit_code_of
from flow_lsp.runtime.failures import RunWaiting
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.signature import PortSignature

_EXIT_STATUSES = (
    "The exit status is a program's `exit_code`, or else 0. It is 1 if the file has errors or "
    "the run fails, 2 if a file or a flag is unusable, and 75 if a durable run waits for an "
    "approval."
)


class Driver:
    """The steps of `flow run` that `flow debug` overrides. It is passed as `options.driver`."""

    keeps_real_time = True

    def inputs(self, ports: Mapping[str, PortSignature]) -> dict[str, list[Value]]:
        """The inputs that do not come from `--input`."""
        return {}

    def adjusted(self, run_options: RunOptions) -> RunOptions:
        return run_options

    def complete(self, work: Coroutine[Any, Any, int]) -> int:
        return asyncio.run(until_signalled(work))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(driver=Driver())
    parser.usage = "%(prog)s [OPTION...] FILE [-- ARG...]"
    parser.epilog = _EXIT_STATUSES
    add = parser.add_argument
    add("file", metavar="FILE", help="a flow file, a file with flows in its strings, or `-`")
    add("arguments", nargs="*", default=[], metavar="ARG", help="the rest of a program's `argv`")
    add("--flow", metavar="NAME", help="default: the entry program, or else the first flow")
    purpose = "fill an input; unless it is a string, JSON is read as JSON"
    flags.add_assignment_flags(parser, "input", purpose)
    flags.add_assignment_flags(parser, "header", "send a header")
    add(
        "--timeout",
        type=flags.duration,
        metavar="DURATION",
        help="such as 250ms, 1m30s, or seconds",
    )
    flags.add_check_arguments(parser)
    formats = "each value as it arrives, or one object of outputs at the end (default: text)"
    add("--format", choices=("text", "json"), default="text", help=formats)
    flags.add_log_level_argument(parser, "warning")
    add("--trace", metavar="FILE", help="record the run, for `flow replay`")
    add("--no-previews", action="store_true", help="keep values out of the trace")
    add("--cost", action="store_true", help="print the tokens and cost of models at the end")
    flags.add_peer_argument(parser)
    durable_flags.add_durable_arguments(parser)
    hosting.add_host_arguments(parser)
    add_spending_arguments(parser, "a run")


def run(options: argparse.Namespace) -> int:
    projects = Projects(Overrides(strict=options.strict or None))
    root = projects.project_of(options.file).root
    options.opened_store = None
    if durable_flags.asks_for_durable_run(options):
        from flow_lsp.cli.durable import choose_run

        choose_run(options, root)
    registry = hosting.own_actions(options, root)
    load = partial(_loaded, projects, registry, options)
    try:
        work = (
            _run_with_peer(load, registry, options) if options.peer else _run(load(None), options)
        )
    except CheckFailed:
        return 1
    except StatusException as error:
        return report_failure(error)
    return completed(work, options)


def completed(work: Awaitable[int], options: argparse.Namespace) -> int:
    """The exit status of a run, with its failure printed."""
    try:
        # What a handler prints must not break the JSON, which goes to the descriptor itself.
        with redirect_stdout(sys.stderr) if options.format == "json" else nullcontext():
            driver: Driver = options.driver
            return driver.complete(_reporting_failure(work, options))
    except CheckFailed:
        return 1
    except StatusException as error:
        return report_failure(error)


async def _reporting_failure(work: Awaitable[int], options: argparse.Namespace) -> int:
    """Print a failure at once, since closing the event loop waits for handlers' threads."""
    try:
        return await work
    except RunWaiting:
        from flow_lsp.cli import durable

        run = await options.opened_store.get(options.run_id)
        return durable.report_waiting(
            run, options.store_location, durable.credential_names(options)
        )
    except StatusException as error:
        return report_failure(error)


def _loaded(
    projects: Projects,
    registry: ActionRegistry,
    options: argparse.Namespace,
    peers: Catalogue | None,
) -> FlowPlan:
    files = ProjectLoader(projects, registry, partial(print_findings, quiet=options.quiet), peers)
    program = files.load(options.file, options.flow)
    plan = _chosen(program, options)
    files.supply(plan)
    if options.allow_llm:
        files.offer_as_tools(program, plan)
    hosting.add_allowed_actions(registry, options, is_server=False)
    program.registry = registry
    return plan


async def _run_with_peer(
    load: Callable[[Catalogue], FlowPlan], registry: ActionRegistry, options: argparse.Namespace
) -> int:
    """Run with `--peer`. A gateway may call back those of `--actions`, but no standard action."""
    from flow_lsp.remote.client.reconnecting import reconnecting
    from flow_lsp.remote.connecting import connect

    async with reconnecting(partial(connect, options.peer, registry.copy())) as peer:
        return await _run(load(peer.catalogue), options, peer)


def _chosen(program: Program, options: argparse.Namespace) -> FlowPlan:
    if options.flow is None and program.entry:
        return program.entry
    if not program.flows:
        raise InputError(f"{options.file}: there is no named flow to run")
    plan = program.main if options.flow is None else program.get(options.flow)
    if plan is None:
        wrong = f"there is no flow {quoted(options.flow)}, only {listed(program.names)}"
        raise InputError(f"{options.file}: {wrong}")
    if options.arguments:
        advice = "give it inputs with `--input NAME=VALUE`"
        raise InputError(
            f"only an entry program takes arguments, not {quoted(plan.name)}; {advice}"
        )
    return plan


def _prepared(
    plan: FlowPlan, options: argparse.Namespace, budget: Budget | None, peer: Peer | None
) -> FlowRun:
    ports = handler_of(plan).flow.signature.inputs
    inputs = options.driver.inputs(ports) | inputs_from(options.input, ports)
    if not plan.name:
        argv = [options.file, *options.arguments]
        inputs |= {"argc": [len(argv)], "argv": argv}
    run_options = hosting.run_options_from(options)
    if options.opened_store is not None:
        from flow_lsp.cli.durable import with_store

        run_options = with_store(run_options, options)
    run_options = replace(
        run_options,
        log=partial(print_log, LEVELS[options.log_level]),
        approver=terminal_approver(),
        prices=dict(options.price),
        budget=budget,
        peer=peer,
        trace=options.trace,
        trace_previews=not options.no_previews,
    )
    return plan.start(
        inputs,
        headers=flags.headers_from(options),
        timeout=options.timeout,
        run_options=options.driver.adjusted(run_options),
    )


def print_log(lowest: int, entry: Logged) -> None:
    if LEVELS[entry.level] >= lowest:
        print(*map(visible, str(entry).split("\n")), sep="\n", file=sys.stderr, flush=True)


async def _run(plan: FlowPlan, options: argparse.Namespace, peer: Peer | None = None) -> int:
    if options.queue:
        from flow_lsp.cli.queueing import queue

        return await queue(plan, options)
    budget = budget_from(options) or (Budget() if options.cost else None)
    if options.timeout and options.driver.keeps_real_time:
        watchdog().expect_end(options.timeout.nanoseconds / 1e9 + GRACE_SECONDS, 1, _report_overrun)
    try:
        async with _prepared(plan, options, budget, peer) as running:
            return await print_outputs(running, plan, options)
    finally:
        if options.cost and budget:
            complain(usage_line(budget.spent))


async def print_outputs(running: FlowRun, plan: FlowPlan, options: argparse.Namespace) -> int:
    if options.format == "json":
        return await _print_at_the_end(running, is_program=not plan.name)
    return await (_print_as_they_come(running) if plan.name else exit_code_of(running))


def _report_overrun() -> None:
    complain("error[DEADLINE_EXCEEDED]: the run did not stop at its `--timeout`, so it was killed")


async def _print_as_they_come(running: FlowRun) -> int:
    line = partial(output_line, for_terminal=sys.stdout.isatty())
    async for name, values in batches_of(running):
        await _print("".join(line(name, value) for value in values))
    return 0


async def _print_at_the_end(running: FlowRun, *, is_program: bool) -> int:
    outputs = await running.outputs()
    codes = outputs.get("exit_code") if is_program else None
    status = exit_code_in(codes if isinstance(codes, list) else [codes])
    await _print(outputs_as_json(outputs))
    return status


async def _print(text: str) -> None:
    await print_bytes(text.encode(errors="backslashreplace"))  # JSON's escape for a surrogate.

"""The flags of a command that takes durable runs from a queue. They are those of `flow run`."""

import argparse
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from flow_lsp.base.errors import InputError
from flow_lsp.cli import durable, durable_flags, flags, hosting
from flow_lsp.cli.spending import add_spending_arguments, budget_from
from flow_lsp.loader.programs import FlowPlan, handler_of
from flow_lsp.remote import logs
from flow_lsp.remote.supervisor import Supervisor
from flow_lsp.runtime.api.actions import ActionRegistry, Peer, RunOptions
from flow_lsp.runtime.api.traces import StatusRedactor


def add_run_arguments(parser: argparse.ArgumentParser, store_purpose: str = "") -> None:
    group = parser.add_argument_group("each run")
    add = group.add_argument
    flags.add_assignment_flags(group, "header", "send a header")
    add("--timeout", type=flags.duration, metavar="DURATION", help="such as 1m30s, or seconds")
    add("--trace", metavar="DIR", help="record each run in this folder, for `flow replay`")
    add("--no-previews", action="store_true", help="keep values out of the traces")
    durable_flags.add_store_argument(group, store_purpose)
    durable_flags.add_retention_argument(group)
    add_spending_arguments(parser, "a run")


def supervisor_from(
    options: argparse.Namespace,
    plans: Mapping[str, FlowPlan],
    registry: ActionRegistry,
    root: Path,
    peer: Peer | None,
) -> Supervisor:
    headers = flags.headers_from(options)
    if options.trace:
        try:
            os.makedirs(options.trace, 0o700, exist_ok=True)
        except OSError as error:
            raise InputError(f"{options.trace}: {error.strerror}") from None

    def options_for(run_id: str, run_headers: Mapping[str, bytes]) -> RunOptions:
        return replace(
            hosting.run_options_from(options),
            log=partial(logs.entry_of_a_flow, secrets=StatusRedactor(run_headers), run=run_id),
            prices=dict(options.price),
            budget=budget_from(options),
            peer=peer,
            trace=options.trace and Path(options.trace, f"{quote(run_id, safe='')}.jsonl"),
            trace_previews=not options.no_previews,
        )

    return Supervisor(
        plans,
        durable.open_store(options, root),
        max_runs=int(options.max_runs),
        options_for=options_for,
        registry=registry,
        headers=headers,
        timeout=options.timeout,
    )


def warn_of_withheld_actions(plans: dict[str, FlowPlan], registry: ActionRegistry) -> None:
    for name, plan in plans.items():
        used = {
            ref.name for ref in handler_of(plan).document.action_refs[name] if not ref.is_remote
        }
        for action in sorted(used & registry.withheld.keys()):
            if not registry.is_registered(action):
                advice = registry.withheld[action]
                logs.event("its runs will fail", "warning", flow=name, needs=action, advice=advice)

"""Compile flows, register them as actions, and run them."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from flow_lsp.loader.programs import (
    FlowPlan,
    FlowSyntaxError,
    Program,
    check_program,
    entry_of,
    explain,
    load,
    loads,
    register,
)
from flow_lsp.runtime.api.actions import ActionRegistry, Peer, RunOptions, own_registry
from flow_lsp.runtime.api.durable import RunWaiting, Store, StoredEvent, StoredRun
from flow_lsp.runtime.api.events import (
    ApprovalAsked,
    ApprovalDecided,
    Budget,
    CallReset,
    Event,
    Logged,
    Meter,
    ModelUsed,
    PortsSampled,
    Price,
    StepEnded,
    StepStarted,
    ToolAnswered,
    ToolCalled,
    Usage,
    ValuesPassed,
    to_logger,
    to_standard_error,
)
from flow_lsp.runtime.api.programs import FlowRun, exit_code_of
from flow_lsp.runtime.api.values import to_json
from flow_lsp.runtime.failures import FlowFailure

__all__ = [
    "REFERENCE",
    "ApprovalAsked",
    "ApprovalDecided",
    "Budget",
    "CallReset",
    "Event",
    "FlowFailure",
    "FlowPlan",
    "FlowRun",
    "FlowSyntaxError",
    "Logged",
    "Meter",
    "ModelUsed",
    "Peer",
    "PortsSampled",
    "Price",
    "Program",
    "RunWaiting",
    "StepEnded",
    "StepStarted",
    "Store",
    "StoredEvent",
    "StoredRun",
    "ToolAnswered",
    "ToolCalled",
    "Usage",
    "ValuesPassed",
    "check_program",
    "explain",
    "load",
    "loads",
    "register",
    "run_program",
    "to_json",
]

REFERENCE: str
"""The language in the size of a prompt. It is made when first used."""

if not TYPE_CHECKING:  # A type checker would take any misspelt name for it.

    def __getattr__(name: str) -> str:
        if name != "REFERENCE":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from flow_lsp.generation.reference import reference

        return reference()


def run_program(
    source: str | bytes,
    source_name: str = "",
    *,
    arguments: Sequence[str] | None = None,
    registry: ActionRegistry | None = None,
    headers: Mapping[str, object] | None = None,
    timeout_seconds: float | None = None,
    strict: bool = False,
    run_options: RunOptions | None = None,
    **permissions: Any,
) -> dict[str, Any]:
    """Run the entry flow, blocking. `permissions` are those of `register_standard_actions`."""
    from flow_lsp.actions.standard import register_standard_actions

    actions = own_registry(registry).copy() if registry else ActionRegistry()
    register_standard_actions(actions, **permissions)
    program = register(source, actions, source_name)
    options = run_options or RunOptions()
    if options.log is to_logger:
        options = replace(options, log=to_standard_error)
    argv = list(arguments or ())
    run = entry_of(program).start(
        {"argc": len(argv), "argv": argv},
        headers=headers,
        timeout=timeout_seconds,
        strict=strict,
        run_options=options,
    )
    return {"exit_code": _blocking(_exit_code_of(run)), "diagnostics": program.diagnostics}


def _blocking(work: Coroutine[Any, Any, int]) -> int:
    """A thread that has an event loop, as a notebook's does, cannot start a second."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


async def _exit_code_of(run: FlowRun) -> int:
    async with run:
        return await exit_code_of(run)

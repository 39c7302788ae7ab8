"""Runs the actions that a model asks for, with its caller's authority and no more."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.base.wording import quoted
from flow_lsp.llm.fragments import read_arguments
from flow_lsp.llm.messages import ToolCall
from flow_lsp.llm.tools import Tool
from flow_lsp.runtime.actions.action import (
    Action,
    ActionRegistry,
    PeerHandler,
    RunOptions,
    activation_of,
    as_remote_peer,
    own_registry,
)
from flow_lsp.runtime.execution.events import Event, ToolAnswered, ToolCalled
from flow_lsp.runtime.execution.headers import passed_on
from flow_lsp.runtime.execution.tool_policy import ToolPolicy, allow_list_in
from flow_lsp.runtime.values.sizes import size_of

_MAX_OUTPUT_BYTES = 16 * 2**20
"""A tool that writes more is stopped, since it may never end by itself."""
_MOST_AT_ONCE = 32


class Outcome(Struct):
    status: Status
    outputs: dict[str, list[Any]] = {}
    """The values of every output, if the call succeeded."""


class Toolbox:
    """The tools of one caller: its headers hold the allow-list, and pass on to what is run.

    The caller need not be running. If it is, tools are steps of its run, behind its guards.
    """

    def __init__(
        self,
        caller: Action,
        registry: ActionRegistry | None = None,
        options: RunOptions | None = None,
    ) -> None:
        self._caller = caller
        self._registry = own_registry(registry or caller.get_registry() or ActionRegistry())
        self._options = options
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)
        self.allowed = allow_list_in(caller.headers)

    def tools(self) -> list[Tool]:
        """Those that are allowed and can be run, apart from the caller itself."""
        registry, own = self._registry, self._caller.schema.name
        return [
            Tool(registry.get_schema(name), registry)
            for name in registry.list_registered_actions()
            if name in self.allowed and name != own and self._handler(name)
        ]

    async def call_all(self, calls: list[ToolCall]) -> list[Outcome]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self.call(call)) for call in calls]
        return [task.result() for task in tasks]

    async def call(
        self, call: ToolCall, on_value: Callable[[str, Any], None] | None = None
    ) -> Outcome:
        """A refusal or a failure is an outcome too. `on_value` hears of outputs as they come."""
        step, arguments = activation_of(self._caller).step, call.arguments
        with suppress(StatusException):
            arguments = read_arguments(call)
        self._emit(ToolCalled(step, call.id, call.name, arguments))
        outcome = Outcome(Status(StatusCode.CANCELLED, "the turn was cancelled"))
        try:
            async with self._places:
                outcome = Outcome(Status(), await self._perform(call, on_value))
        except Exception as error:  # A host's schema or validator can raise anything.
            outcome = Outcome(Status.from_exception(error))
        finally:
            self._emit(ToolAnswered(step, call.id, call.name, outcome.status, outcome.outputs))
        return outcome

    async def _perform(
        self, call: ToolCall, on_value: Callable[[str, Any], None] | None
    ) -> dict[str, list[Any]]:
        # The gate would refuse it too, but only after a look at its schema told of it.
        if call.name not in self.allowed:
            raise self.allowed.refusal(call.name)
        registry = self._registry
        if not registry.is_registered(call.name):
            raise failure(StatusCode.NOT_FOUND, f"there is no tool {quoted(call.name)}")
        action = registry.make_action(call.name, node_map=self._caller.get_node_map())
        inputs = Tool(action.schema, registry).inputs(read_arguments(call))
        await feed(action, inputs)
        mandate = ToolPolicy(passed_on(self._caller.headers, wants_key=True), activation_of(action))
        action.headers.update(mandate.headers)
        with mandate.in_force():
            action.bind_handler(self._handler(call.name)).run(self._options)
        return await outputs_of(action, on_value)

    def _handler(self, name: str) -> Any:
        run = activation_of(self._caller).run
        options = self._options or (run and run.options)
        peer = options.peer if options else None
        remote = PeerHandler(as_remote_peer(peer)) if peer and peer.describe(name) else None
        return self._registry.get_handler(name) or remote

    def _emit(self, event: Event) -> None:
        if run := activation_of(self._caller).run:
            run.emit(event)


async def feed(action: Action, inputs: Mapping[str, Iterable[Any]]) -> None:
    """Write every input of an action that has not started, and close it."""
    for name in action.schema.inputs:
        for value in inputs.get(name, ()):
            await action[name].put(value)
        await action[name].close()


async def outputs_of(
    action: Action, on_value: Callable[[str, Any], None] | None = None
) -> dict[str, list[Any]]:
    """Wait for an action that has started. It is cancelled if the wait is."""
    outputs: dict[str, list[Any]] = {name: [] for name in action.schema.outputs}
    size = 0

    async def collect(name: str) -> None:
        nonlocal size
        async for value in action[name]:
            if (size := size + size_of(value)) > _MAX_OUTPUT_BYTES:
                message = f"the tool wrote over {_MAX_OUTPUT_BYTES // 2**20} MiB, and was stopped"
                raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
            outputs[name].append(value)
            if on_value:
                on_value(name, value)

    try:
        async with asyncio.TaskGroup() as group:
            for name in outputs:
                group.create_task(collect(name))
        await action.wait()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    finally:
        action.cancel()
        with suppress(StatusException):
            await action.wait()
    return outputs

"""Runs the actions that a model asks for, with its caller's authority and no more."""

import asyncio
from contextlib import suppress
from typing import Any
from zlib import crc32

from msgspec import Struct

from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.base.wording import quoted
from flow_lsp.llm.fragments import read_arguments
from flow_lsp.llm.messages import ToolCall
from flow_lsp.llm.tools import Tool, arguments_type
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    OnValue,
    RunOptions,
    ToolOutputs,
    activation_of,
    call_tool,
    check_names,
    labelled,
    own_registry,
    reported_call,
)
from flow_lsp.runtime.api.policy import ToolPolicy, allow_list_in, passed_on
from flow_lsp.runtime.api.transport import PeerHandler, as_remote_peer

_MAX_AT_ONCE = 32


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
        self._slots = asyncio.Semaphore(_MAX_AT_ONCE)
        self.allowed = allow_list_in(caller.headers)

    def tools(self) -> list[Tool]:
        """The tools that are allowed and can be run, apart from the caller itself."""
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

    async def call(self, call: ToolCall, on_value: OnValue | None = None) -> Outcome:
        """A refusal or a failure is an outcome too. `on_value` hears of outputs as they come."""
        arguments = call.arguments
        with suppress(StatusException):
            arguments = read_arguments(call)
        try:
            with reported_call(self._caller, call.id, call.name, arguments) as outputs:
                async with self._slots:
                    outputs |= await self._perform(call, on_value)
        except Exception as error:  # A host's schema or validator can raise anything.
            return Outcome(Status.from_exception(error))
        return Outcome(Status(), outputs)

    async def _perform(self, call: ToolCall, on_value: OnValue | None) -> ToolOutputs:
        # The gate would refuse it too, but only after a look at its schema told of it.
        if call.name not in self.allowed:
            raise self.allowed.refusal(call.name)
        registry = self._registry
        if not registry.is_registered(call.name):
            raise failure(StatusCode.NOT_FOUND, f"there is no tool {quoted(call.name)}")
        action = registry.make_action(call.name, node_map=self._caller.get_node_map())
        signature = Tool(action.schema, registry).signature
        # Only `flow_run` learns which of its inputs are decimals, so it gets every digit.
        declared = None if call.name == "flow_run" else arguments_type(signature)
        check_names(signature, arguments := read_arguments(call, declared))
        policy = ToolPolicy(passed_on(self._caller.headers, wants_key=True), activation_of(action))
        action.bind_handler(self._handler(call.name)).headers.update(policy.headers)
        with policy.in_force(), labelled(_label_of(call)):
            return await call_tool(action, arguments, self._options, on_value)

    def _handler(self, name: str) -> Any:
        run = activation_of(self._caller).run
        options = self._options or (run and run.options)
        peer = options.peer if options else None
        remote = PeerHandler(as_remote_peer(peer)) if peer and peer.describe(name) else None
        return self._registry.get_handler(name) or remote


def _label_of(call: ToolCall) -> str:
    """Another attempt at a turn may give the same id to another call, which needs another key."""
    digest = crc32(repr(call.arguments).encode(errors="replace"))
    return f"{call.name} {call.id} {digest:x}"

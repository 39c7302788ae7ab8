"""Serves a registry's allowed actions as MCP tools, on standard input and output."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import redirect_stdout, suppress
from secrets import token_urlsafe
from typing import Any, cast

import msgspec
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from msgspec.structs import replace

from flow_lsp.base.version import VERSION
from flow_lsp.base.wording import quoted
from flow_lsp.llm.messages import ToolCall
from flow_lsp.llm.toolbox import Outcome, Toolbox
from flow_lsp.mcp.calls import PendingCall, Question
from flow_lsp.mcp.results import ServedTool, failed_result
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    ActionSchema,
    RunOptions,
    SyncHandlerThread,
)
from flow_lsp.runtime.api.policy import as_headers
from flow_lsp.runtime.api.traces import StatusRedactor

_ANSWER_SECONDS = 600
"""How long a call is kept for a client that was asked for an approval."""
_QUESTION = "approval"
_AS_WRITTEN = "flow-lsp/arguments"


class ToolServer:
    """`headers` hold the allow-list, and go to every call."""

    def __init__(
        self, registry: ActionRegistry, headers: Mapping[str, object], options: RunOptions
    ) -> None:
        self._registry, self._headers, self._options = registry, headers, options
        self._tools = self._current_tools()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._asking: dict[str, tuple[str, PendingCall, Question, asyncio.TimerHandle]] = {}

    async def serve(self, instructions: str) -> None:
        """Serve until standard input ends, which cancels the calls that are left."""
        server: Server[Any] = Server(
            "flow-lsp",
            version=VERSION,
            instructions=instructions,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        try:
            async with stdio_server(cast(Any, _input_lines())) as (reading, writing):
                # The library moves the descriptor aside, but a buffered `print` would outlast that.
                with redirect_stdout(sys.stderr):
                    await server.run(reading, writing, server.create_initialization_options())
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _toolbox(self, options: RunOptions) -> Toolbox:
        """Each call gets its own caller, so that calls share no nodes."""
        caller = Action(ActionSchema("MCP client"), registry=self._registry)
        for name, value in self._headers.items():
            caller.set_header(name, value)
        return Toolbox(caller, options=options)

    def _current_tools(self) -> dict[str, ServedTool]:
        served = map(ServedTool, self._toolbox(self._options).tools())
        return {tool.listing.name: tool for tool in served}

    async def _list(
        self, _context: object, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        if params and params.cursor is not None:
            raise MCPError(types.INVALID_PARAMS, "the tools come in one page, without a cursor")
        self._tools = self._current_tools()  # Those of another MCP server can change.
        return types.ListToolsResult(tools=[tool.listing for tool in self._tools.values()])

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        name, tool = params.name, self._tools.get(params.name)
        action = tool.action if tool else name
        if not self._registry.is_registered(action):
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {quoted(name)}")
        arguments = params.arguments or {}
        asked = ToolCall(action, arguments.get(_AS_WRITTEN, arguments))
        call = self._resumed(params) if params.request_state else self._started(context, asked)
        try:
            result = await call.next_result(context.session)
        except BaseException:
            call.task.cancel()
            raise
        if isinstance(result, Question):
            return self._ask(name, call, result)
        return tool.result(result) if tool else failed_result(result.status)

    def _started(self, context: ServerRequestContext[Any], asked: ToolCall) -> PendingCall:
        call, abilities = PendingCall(), context.session.client_capabilities
        asking = abilities.elicitation if abilities else None
        # A client that names no mode shows forms.
        can_ask = asking is not None and (asking.form is not None or asking.url is None)
        wants_progress = (context.meta or {}).get("progress_token") is not None
        statuses = StatusRedactor(as_headers(self._headers))
        options = replace(
            self._options,
            approver=call.approve if can_ask else None,
            listeners=[statuses, call.on_event] if wants_progress else [statuses],
        )

        async def work() -> Outcome:
            on_value = call.on_value if wants_progress else None
            outcome = await self._toolbox(options).call(asked, on_value)
            return replace(outcome, status=statuses.status(outcome.status))

        call.follow(task := asyncio.create_task(work()))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return call

    def _ask(self, name: str, call: PendingCall, question: Question) -> types.InputRequiredResult:
        ticket = token_urlsafe()

        def expire() -> None:
            del self._asking[ticket]
            call.task.cancel()

        timer = asyncio.get_running_loop().call_later(_ANSWER_SECONDS, expire)
        self._asking[ticket] = name, call, question, timer
        requests: types.InputRequests = {_QUESTION: types.ElicitRequest(params=question.form)}
        return types.InputRequiredResult(input_requests=requests, request_state=ticket)

    def _resumed(self, params: types.CallToolRequestParams) -> PendingCall:
        ticket = params.request_state or ""
        if ticket not in self._asking or self._asking[ticket][0] != params.name:
            raise MCPError(types.INVALID_PARAMS, "that approval was used already, or came too late")
        _, call, question, timer = self._asking.pop(ticket)
        timer.cancel()
        question.settle((params.input_responses or {}).get(_QUESTION))
        return call


async def _input_lines() -> AsyncIterator[str]:
    """The library's own reader cannot be cancelled, so no signal would end the server.

    The input moves to a descriptor of ours, where no handler or child process can read it. That
    is never closed, since a thread may be waiting on it.
    """
    wire = open(os.dup(0), encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    while line := await SyncHandlerThread().run(wire.readline):
        yield _with_arguments_as_text(line)


def _with_arguments_as_text(line: str) -> str:
    """The library reads every fraction as a float, so a call's arguments pass it as JSON text."""
    with suppress(msgspec.DecodeError, KeyError, RecursionError):
        request = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
        params = msgspec.json.decode(request["params"], type=dict[str, msgspec.Raw])
        written = bytes(params["arguments"]).decode()
        if msgspec.json.decode(request["method"]) == "tools/call" and written.startswith("{"):
            params_as_text = {**params, "arguments": {_AS_WRITTEN: written}}
            return msgspec.json.encode({**request, "params": params_as_text}).decode()
    return line

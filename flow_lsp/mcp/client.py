"""A connection to an MCP server, whose failures are statuses."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from mcp import Client, MCPError, StdioServerParameters, types
from pydantic import ValidationError

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.version import VERSION
from flow_lsp.base.wording import quoted

_CONNECT_SECONDS = 60
_MOST_TOOLS = 10_000
_CODES = {
    types.CONNECTION_CLOSED: StatusCode.UNAVAILABLE,
    types.INVALID_PARAMS: StatusCode.INVALID_ARGUMENT,
    types.METHOD_NOT_FOUND: StatusCode.UNIMPLEMENTED,
    types.REQUEST_TIMEOUT: StatusCode.DEADLINE_EXCEEDED,
}


class Connection:
    def __init__(self, server: Any) -> None:
        self._server = _target(server)
        self._label = _label(self._server)
        self._client: Client | None = None
        self.tools: list[types.Tool] = []

    async def hold(self, opened: asyncio.Future[None], closing: asyncio.Event) -> None:
        """Keep the client open, in a task of its own: a failing client cancels its task."""
        options = {"keep_open_on_network_error": True} if isinstance(self._server, str) else {}
        identity = types.Implementation(name="flow-lsp", version=VERSION)
        try:
            async with (
                asyncio.timeout(_CONNECT_SECONDS) as limit,
                Client(self._server, client_info=identity, **options) as client,  # type: ignore[arg-type]
            ):
                self.tools = await _all_tools(client)
                limit.reschedule(None)
                self._client = client
                opened.set_result(None)
                await closing.wait()
        except Exception as error:
            if not opened.done():
                opened.set_exception(self._unavailable(error))
        finally:
            self._client = None

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if self._client is None:
            raise failure(StatusCode.UNAVAILABLE, f"the connection to {self._label} has closed")
        try:
            return await self._client.call_tool(name, arguments)
        except MCPError as error:
            code = _CODES.get(error.code, StatusCode.UNKNOWN)
            raise failure(code, f"{self._label} could not run {quoted(name)}: {error}") from None
        except (RuntimeError, ValidationError) as error:
            cause = str(error).partition("\n")[0]
            raise failure(StatusCode.INTERNAL, f"{self._label} answered wrongly: {cause}") from None

    def _unavailable(self, error: BaseException) -> StatusException:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            cause = f"it did not answer in {_CONNECT_SECONDS} seconds"
        elif isinstance(error, MCPError | StatusException):
            cause = str(error)
        else:  # The text of another error may have the whole URL, with a credential.
            cause = getattr(error, "strerror", None) or type(error).__name__
        return failure(StatusCode.UNAVAILABLE, f"cannot connect to {self._label}: {cause}")


@asynccontextmanager
async def connected(server: Any) -> AsyncIterator[Connection]:
    connection, closing = Connection(server), asyncio.Event()
    opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    holder = asyncio.create_task(connection.hold(opened, closing))
    try:
        await opened
        yield connection
    finally:
        closing.set()
        if opened.cancelled():
            holder.cancel()
        await asyncio.wait([holder])


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    while len(tools) <= _MOST_TOOLS:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise failure(StatusCode.RESOURCE_EXHAUSTED, f"it lists over {_MOST_TOOLS:,} tools")


def _target(server: Any) -> Any:
    if isinstance(server, str):
        if not server.lower().startswith(("http://", "https://")):
            raise invalid("an MCP server is an http(s) URL, or a list of a program and its words")
    elif isinstance(server, Sequence):
        if not server:
            raise invalid("the command of an MCP server is empty")
        program, *words = map(str, server)
        return StdioServerParameters(command=program, args=words)
    return server


def _label(server: Any) -> str:
    """A server's name, without arguments, user, path or query, which may hold a credential."""
    if isinstance(server, StdioServerParameters):
        return f"the MCP server {quoted(PurePath(server.command).name)}"
    if isinstance(server, str):
        try:
            return f"the MCP server at {quoted(urlsplit(server).netloc.rpartition('@')[2])}"
        except ValueError:
            raise invalid("the URL of an MCP server is malformed") from None
    return "the MCP server"

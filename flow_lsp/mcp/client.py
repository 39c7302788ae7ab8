"""A connection to an MCP server, whose failures are statuses."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from mcp import MCPError, SessionNotFoundError, StdioServerParameters, types
from pydantic import ValidationError

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.mcp.http import HttpRefusal, http_transport
from flow_lsp.mcp.session import CONNECT_SECONDS, Session
from flow_lsp.mcp.tool_actions import ToolActions
from flow_lsp.runtime.api.actions import ActionRegistry

_CODES = {
    types.CONNECTION_CLOSED: StatusCode.UNAVAILABLE,
    types.INVALID_PARAMS: StatusCode.INVALID_ARGUMENT,
    types.METHOD_NOT_FOUND: StatusCode.UNIMPLEMENTED,
    types.REQUEST_TIMEOUT: StatusCode.DEADLINE_EXCEEDED,
}


class Connection:
    """`on_tools` is given the server's tools on connecting, and again when they may differ."""

    def __init__(
        self, server: Any, headers: Mapping[str, str], on_tools: Callable[[list[types.Tool]], None]
    ) -> None:
        self._server = _target(server)
        if headers and not isinstance(self._server, str):
            raise invalid("`headers` are for an MCP server that is given by its URL")
        self._label, self._headers, self._on_tools = _label(self._server), headers, on_tools
        self._session: Session | None = None
        self._sessions: set[Session] = set()
        self._renewing = asyncio.Lock()
        self._is_closed = False

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        could_not = f"{self._label} could not run {quoted(name)}"
        try:
            try:
                return await self._send(name, arguments)
            except SessionNotFoundError:
                # The server has refused the call unread, so this is the one that may be repeated.
                if not isinstance(self._server, str):
                    raise
                return await self._send(name, arguments)
        except SessionNotFoundError:
            raise failure(StatusCode.UNAVAILABLE, f"{could_not}: its session has expired") from None
        except MCPError as error:
            if isinstance(refusal := error.__cause__, HttpRefusal):
                raise failure(refusal.code, f"{could_not}: {refusal}") from None
            code = _CODES.get(error.code, StatusCode.UNKNOWN)
            raise failure(code, f"{could_not}: {error}") from None
        except (RuntimeError, ValidationError) as error:
            cause = str(error).partition("\n")[0]
            raise failure(StatusCode.INTERNAL, f"{self._label} answered wrongly: {cause}") from None

    async def _send(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        session = await self.open()
        try:
            return await session.call(name, arguments)
        except SessionNotFoundError:
            if isinstance(self._server, str):  # A transport can be opened only once.
                session.expire()
            raise

    async def open(self) -> Session:
        """The current session, or a new one in place of one that has expired."""
        async with self._renewing:
            if self._is_closed:
                raise failure(StatusCode.UNAVAILABLE, f"the connection to {self._label} has closed")
            if self._session is None or self._session.has_expired:
                self._session = await self._new_session()
            return self._session

    async def _new_session(self) -> Session:
        server = self._server
        target = http_transport(server, self._headers) if isinstance(server, str) else server
        self._sessions.add(session := Session(target, self._on_tools))
        session.task.add_done_callback(lambda _: self._sessions.discard(session))
        try:
            await session.opened()
        except Exception as error:
            raise self._unavailable(error) from None
        except BaseException:
            session.close()
            raise
        return session

    async def close(self) -> None:
        self._is_closed = True
        for session in self._sessions:
            session.close()
        if self._sessions:
            await asyncio.wait([session.task for session in self._sessions])

    def _unavailable(self, error: BaseException) -> StatusException:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, StatusException):
            return error
        if isinstance(error.__cause__, HttpRefusal):
            error = error.__cause__
        if isinstance(error, TimeoutError):
            cause = f"it did not answer in {CONNECT_SECONDS} seconds"
        elif isinstance(error, MCPError | HttpRefusal):
            cause = str(error)
        else:  # The text of another error may have the whole URL, with a credential.
            cause = getattr(error, "strerror", None) or type(error).__name__
        code = error.code if isinstance(error, HttpRefusal) else StatusCode.UNAVAILABLE
        return failure(code, f"cannot connect to {self._label}: {cause}")


@asynccontextmanager
async def connected(
    server: Any, registry: ActionRegistry, prefix: str, headers: Mapping[str, str]
) -> AsyncIterator[None]:
    """Within the block the registry has the server's tools. They can be run on any event loop."""
    loop = asyncio.get_running_loop()

    async def call(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if loop is asyncio.get_running_loop() or loop.is_closed():
            return await connection.call(name, arguments)
        sent = asyncio.run_coroutine_threadsafe(connection.call(name, arguments), loop)
        return await asyncio.wrap_future(sent)

    actions = ToolActions(registry, call, prefix)
    connection = Connection(server, headers, actions.update)
    try:
        await connection.open()
        yield
    finally:
        await connection.close()
        actions.update([])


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

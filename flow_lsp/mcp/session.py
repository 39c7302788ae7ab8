"""One session with an MCP server: its client, and its tools as they change."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp import Client, MCPError, types
from mcp.client.subscriptions import SubscriptionLost

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.version import VERSION
from flow_lsp.runtime.api.events import logger

CONNECT_SECONDS = 60
_MAX_TOOLS = 10_000
_RELISTEN_SECONDS = 5


class Session:
    """The client is open in a task of its own, since a failing client cancels its task."""

    def __init__(self, server: Any, on_tools: Callable[[list[types.Tool]], None]) -> None:
        self._on_tools = on_tools
        self._client: Client | None = None
        self._opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._closing, self._changed, self._listed = (asyncio.Event() for _ in range(3))
        self._calls = 0
        self.has_expired = False
        self.task = asyncio.create_task(self._hold(server))

    async def opened(self) -> None:
        await self._opened

    def close(self) -> None:
        self._closing.set()
        if self._client is None:
            self.task.cancel()

    def expire(self) -> None:
        """Close it once its calls have ended, since the server may still be running them."""
        self.has_expired = True
        if not self._calls:
            self.close()

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """If the call changes the tools, they are listed again before it returns."""
        if self._client is None:
            raise MCPError(types.CONNECTION_CLOSED, "the connection has closed")
        self._calls += 1
        try:
            result = await self._client.call_tool(name, arguments)
            await self._listed.wait()
            return result
        finally:
            self._calls -= 1
            if self.has_expired:
                self.expire()

    async def _hold(self, server: Any) -> None:
        client = Client(
            server,
            client_info=types.Implementation(name="flow-lsp", version=VERSION),
            message_handler=self._hear,
            cache=None,
            validate_tool_results=False,  # The library reads patterns in Python's syntax.
        )
        try:
            async with asyncio.timeout(CONNECT_SECONDS) as limit, client:
                await self._serve(client, limit)
        except Exception as error:
            if not self._opened.done():
                self._opened.set_exception(error)
        finally:
            self._client = None
            self._opened.cancel()
            self._listed.set()

    async def _serve(self, client: Client, limit: asyncio.Timeout) -> None:
        is_listening = asyncio.Event()
        async with asyncio.TaskGroup() as group:
            listening = group.create_task(self._listen(client, is_listening))
            await is_listening.wait()
            self._on_tools(await _all_tools(client))
            limit.reschedule(None)
            self._client = client
            self._listed.set()
            self._opened.set_result(None)
            following = group.create_task(self._follow_changes(client))
            await self._closing.wait()
            listening.cancel()
            following.cancel()

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._note_change()

    def _note_change(self) -> None:
        self._listed.clear()
        self._changed.set()

    async def _listen(self, client: Client, is_listening: asyncio.Event) -> None:
        """From the protocol of 2026-07-28 on, a server tells only those who have subscribed."""
        offered = client.server_capabilities.tools
        with suppress(Exception):  # The server is of the older protocol, or refuses.
            while offered and offered.list_changed:
                with suppress(SubscriptionLost):
                    async with client.listen(tools_list_changed=True) as changes:
                        if is_listening.is_set():
                            self._note_change()  # One may have been missed in between.
                        is_listening.set()
                        async for _ in changes:
                            self._note_change()
                is_listening.set()
                await asyncio.sleep(_RELISTEN_SECONDS)
        is_listening.set()

    async def _follow_changes(self, client: Client) -> None:
        while await self._changed.wait():
            self._changed.clear()
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    tools = await _all_tools(client)
                if not self.has_expired:
                    self._on_tools(tools)
            except Exception as error:  # Its text may have the whole URL, with a credential.
                cause = type(error).__name__
                logger.warning("an MCP server's changed tools could not be listed: %s", cause)
            self._listed.set()


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursors: set[str] = set()
    cursor = None
    while max(len(tools), len(cursors)) <= _MAX_TOOLS:
        page, known = await client.list_tools(cursor=cursor), len(tools)
        tools |= {tool.name: tool for tool in page.tools}
        # An empty cursor is a cursor. A server that means "no more" by it repeats itself.
        if (cursor := page.next_cursor) is None or (cursor in cursors and len(tools) == known):
            return list(tools.values())
        cursors.add(cursor)
    raise failure(StatusCode.RESOURCE_EXHAUSTED, f"it lists over {_MAX_TOOLS:,} tools")

"""The Model Context Protocol, both ways. `client`, `server` and what they use need the extra."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from flow_lsp.base.extras import require_extra
from flow_lsp.runtime.api.actions import ActionRegistry, own_registry


@asynccontextmanager
async def connect_mcp(
    server: Any,
    *,
    registry: ActionRegistry | None = None,
    prefix: str = "",
    headers: Mapping[str, str] | None = None,
) -> AsyncIterator[ActionRegistry]:
    """Within the block, a server's tools are actions of `registry`, or of a new one.

    `server` is a URL, a list of a program and its arguments, or whatever else `mcp.Client` takes.
    `headers` go with each request to a URL.
    """
    require_extra("mcp", "using an MCP server", "mcp")
    from flow_lsp.mcp.client import connected

    registry = ActionRegistry() if registry is None else own_registry(registry)
    async with connected(server, registry, prefix, headers or {}):
        yield registry

"""An MCP server made with the official library. Given a port, it serves HTTP there."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("harbour", log_level="CRITICAL")


class Place(BaseModel):
    harbour: str
    quay: int = 1


class Tide(BaseModel):
    at: str
    metres: float


@server.tool()
def tide(place: Place) -> Tide:
    """The next high tide."""
    return Tide(at="14:05", metres=len(place.harbour) + place.quay / 10)


@server.tool(name="crates.total")
def total(weights: list[int], text: str = "kg") -> str:
    return f"{sum(weights)} {text}"


@server.tool()
def berth(quay: int | None) -> str:
    return f"quay {quay or 1}"


@server.tool()
def chart():
    return ["The approach", Image(data=b"\x89PNG", format="png")]


@server.tool()
def moor(quay: int) -> str:
    raise ToolError(f"quay {quay} is taken")


@server.tool()
def setting(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
async def drift(mark: str) -> str:
    Path(mark).write_text("started")
    try:
        await asyncio.sleep(600)
    finally:
        Path(mark).write_text("cancelled")
    return "ashore"


@server.tool()
def sink() -> str:
    os._exit(3)


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()

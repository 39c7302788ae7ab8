"""MCP over HTTP, on a client that keeps the status of a refusal. The library drops it."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from flow_lsp.base.status import StatusCode
from flow_lsp.llm.http_statuses import BY_HTTP_STATUS

_TIMEOUT = httpx2.Timeout(30, read=300)
_MAX_EVENT_BYTES = 64 * 2**20
"""A whole result is one event, and the library would stop at 1 MiB."""


class HttpRefusal(httpx2.RequestError):
    """The library fails one request with an `MCPError`, whose cause is this."""

    def __init__(self, number: int) -> None:
        super().__init__(f"it answered {number} {httpx2.codes.get_reason_phrase(number)}".strip())
        self.code = BY_HTTP_STATUS.get(number, StatusCode.UNAVAILABLE)


@asynccontextmanager
async def http_transport(url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
    hooks = {"response": [_raise_refusal]}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=_TIMEOUT, event_hooks=hooks) as client,
        streamable_http_client(
            url,
            http_client=client,
            max_sse_event_size=_MAX_EVENT_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


async def _raise_refusal(response: httpx2.Response) -> None:
    number, request = response.status_code, response.request
    if number == 404:  # The library tells an expired session from a missing method.
        if request.method == "DELETE":
            response.status_code = 204  # Or it would warn that an expired session cannot be ended.
        return
    is_json = response.headers.get("content-type", "").startswith("application/json")
    is_refusal = number in BY_HTTP_STATUS or number > 500 or (number == 500 and not is_json)
    if is_refusal and request.method == "POST":
        message = json.loads(request.content)
        # An older server may refuse the newer protocol's first request in any way.
        if "id" in message and message.get("method", "server/discover") != "server/discover":
            raise HttpRefusal(number)

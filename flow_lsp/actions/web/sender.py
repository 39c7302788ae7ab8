"""One HTTP request, followed through its redirects to the start of the last response."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

import httpx2

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.options import RequestOptions
from flow_lsp.actions.records import Redirect
from flow_lsp.actions.web.client import PoolKey, client_for
from flow_lsp.actions.web.inputs import (
    TOKEN,
    headers_to_send,
    in_time,
    quoted_url,
    too_many_redirects,
    url_of,
    web_url,
)
from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.version import VERSION
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.values import JSON, Chunk, check_size, normalize

_DEFAULT_HEADERS = {"user-agent": f"flow-lsp/{VERSION}".encode(), "accept": b"*/*"}
_CROSS_ORIGIN_HEADERS = re.compile(
    r"host|user-agent|accept(-encoding|-language)?|content-.+|transfer-encoding|range"
)
"""The headers that follow a redirect to another origin. Any other may hold a credential."""


class RequestSender:
    def __init__(self, call: ActionContext, options: RequestOptions) -> None:
        self.redirects: list[Value] = []
        self.reused = True
        self._call = call
        self._options = options

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[httpx2.Response]:
        """Send the request. The timeout and error handling also cover the caller's block."""
        options, url = self._options, await url_of(self._call)
        pool_key = PoolKey(self._call.permissions, options.http_version, options.tls)
        try:
            async with (
                in_time(options.timeout, url),
                client_for(pool_key, reuse=options.reuse_connection) as client,
            ):
                first = await self._call.first("request_body")
                async with aclosing(self._call.chunks("request_body", first=first)) as body:
                    request = await self._request(url, body, _content_type(*first))
                    async with aclosing(await self._last_response(client, request)) as last:
                        yield last
        except httpx2.StreamConsumed:
            reason = "a redirect asks for the body again, and a streamed one is not kept"
            raise failure(StatusCode.FAILED_PRECONDITION, f"{quoted_url(url)}: {reason}") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError, OSError) as error:
            message = f"the request to {quoted_url(url)} failed: {_reason(error)}"
            raise failure(StatusCode.UNAVAILABLE, message) from None

    async def _request(
        self, url: httpx2.URL, body: AsyncIterator[bytes], content_type: str
    ) -> httpx2.Request:
        method = await self._call.text("method", "GET")
        if not TOKEN.fullmatch(method):
            raise invalid(f"{quoted(method)} is not an HTTP method")
        headers = _DEFAULT_HEADERS | (
            {"content-type": content_type.encode()} if content_type else {}
        )
        headers |= headers_to_send(self._call, self._options)
        return httpx2.Request(
            method,
            url,
            headers=[(name.encode(), value) for name, value in headers.items()],
            content=body if self._options.request_body == "stream" else await _buffered(body),
            extensions={"trace": self._on_event},
        )

    async def _last_response(
        self, client: httpx2.AsyncClient, request: httpx2.Request
    ) -> httpx2.Response:
        """Follow redirects. With `max_redirects: 0`, a redirect is itself the response."""
        while True:
            self.reused = True
            response = await client.send(request, stream=True)
            if not response.next_request or not self._options.max_redirects:
                return response
            await response.aclose()
            if len(self.redirects) == self._options.max_redirects:
                raise too_many_redirects(request.url, self._options)
            status, location = response.status_code, response.headers["location"]
            self.redirects.append(Redirect(url=str(request.url), status=status, location=location))
            request = response.next_request
            if not _is_same_site(response.url, web_url(request.url)):
                for name in list(request.headers):
                    if not _CROSS_ORIGIN_HEADERS.fullmatch(name):
                        del request.headers[name]

    async def _on_event(self, event: str, _details: object) -> None:
        if event.startswith("connection.connect_tcp"):
            self.reused = False


def _content_type(first: Value = "") -> str:
    """The media type of a body, by its first value. Text and bytes do not say what they hold."""
    value = normalize(first)
    if isinstance(value, Chunk):
        return value.mimetype.partition(";type=")[0]
    return "" if isinstance(value, str | bytes) else JSON


def _is_same_site(old: httpx2.URL, new: httpx2.URL) -> bool:
    """Whether a redirect keeps the origin, or only moves from HTTP to HTTPS."""
    is_upgrade = new.scheme == "https" and old.port is None
    return (old.host, old.port) == (new.host, new.port) and (old.scheme == new.scheme or is_upgrade)


async def _buffered(body: AsyncIterator[bytes]) -> bytes:
    data = bytearray()
    async for chunk in body:
        check_size(len(data) + len(chunk))
        data += chunk
    return bytes(data)


def _reason(error: BaseException) -> str:
    """The message of the innermost cause that has one. Outer exceptions often have none."""
    reason, cause = type(error).__name__, error
    while True:
        reason = str(cause) or reason
        if (inner := cause.__cause__ or cause.__context__) is None:
            return reason
        cause = inner

"""One HTTP request, followed through its redirects to the start of the last response."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Literal

import httpx2

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.texts import ByteBuffer
from flow_lsp.actions.web.client import HttpVersion, PoolKey, Tls, client_for
from flow_lsp.actions.web.inputs import (
    TOKEN,
    WebOptions,
    headers_to_send,
    in_time,
    quoted_url,
    url_of,
    web_url,
)
from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.version import VERSION
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value

_DEFAULT_HEADERS = {"user-agent": f"flow-lsp/{VERSION}".encode(), "accept": b"*/*"}


class RequestOptions(WebOptions, frozen=True):
    request_body: Literal["buffer", "stream"] = "buffer"
    http_version: HttpVersion = "auto"
    reuse_connection: bool = True
    accept_pushes: bool = False
    tls: Tls = Tls()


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
                aclosing(self._call.chunks("request_body")) as body,
                aclosing(await self._last_response(client, await self._first(url, body))) as last,
            ):
                yield last
        except httpx2.StreamConsumed:
            reason = "a redirect asks for the body again, and a streamed one is not kept"
            raise failure(StatusCode.FAILED_PRECONDITION, f"{quoted_url(url)}: {reason}") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError, OSError) as error:
            message = f"the request to {quoted_url(url)} failed: {_reason(error)}"
            raise failure(StatusCode.UNAVAILABLE, message) from None

    async def _first(self, url: httpx2.URL, body: AsyncIterator[bytes]) -> httpx2.Request:
        method = await self._call.text("method", "GET")
        if not TOKEN.fullmatch(method):
            raise invalid(f"{quoted(method)} is not an HTTP method")
        headers = _DEFAULT_HEADERS | headers_to_send(self._call, self._options)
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
        """Past `max_redirects`, the redirect itself is the response."""
        while True:
            self.reused = True
            response = await client.send(request, stream=True)
            if not response.next_request or len(self.redirects) == self._options.max_redirects:
                return response
            await response.aclose()
            redirect = {"url": str(request.url), "status": response.status_code}
            self.redirects.append(redirect | {"location": response.headers["location"]})
            request = response.next_request
            web_url(request.url)

    async def _on_event(self, event: str, _details: object) -> None:
        if event.startswith("connection.connect_tcp"):
            self.reused = False


async def _buffered(body: AsyncIterator[bytes]) -> bytes:
    whole = ByteBuffer()
    async for chunk in body:
        whole.feed(chunk)
    return bytes(whole.data)


def _reason(error: BaseException) -> str:
    """The message of the innermost cause that has one. Outer exceptions often have none."""
    reason, cause = type(error).__name__, error
    while True:
        reason = str(cause) or reason
        if (inner := cause.__cause__ or cause.__context__) is None:
            return reason
        cause = inner

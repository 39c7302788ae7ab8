"""One HTTP request, followed through its redirects to the start of the last response."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Literal

import httpx

from flow_lsp.actions.call import Call
from flow_lsp.actions.texts import Whole
from flow_lsp.actions.web.client import HttpVersion, Route, Tls, client_for
from flow_lsp.actions.web.requests import (
    TOKEN,
    WebOptions,
    headers_to_send,
    in_time,
    place_of,
    url_of,
    web_url,
)
from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.base.version import VERSION
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value

_USUAL_HEADERS = {"user-agent": f"flow-lsp/{VERSION}".encode(), "accept": b"*/*"}


class RequestOptions(WebOptions, frozen=True):
    request_body: Literal["buffer", "stream"] = "buffer"
    http_version: HttpVersion = "auto"
    reuse_connection: bool = True
    accept_pushes: bool = False
    tls: Tls = Tls()


class Exchange:
    def __init__(self, call: Call, options: RequestOptions) -> None:
        self.redirects: list[Value] = []
        self.reused = True
        self._call = call
        self._options = options

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[httpx.Response]:
        """The block reads the body. The time limit and the handling of errors cover it too."""
        options, url = self._options, await url_of(self._call)
        route = Route(self._call.permissions, options.http_version, options.tls)
        try:
            async with (
                in_time(options.timeout, url),
                client_for(route, reuse=options.reuse_connection) as client,
                aclosing(self._call.pieces("request_body")) as body,
                aclosing(await self._last_response(client, await self._first(url, body))) as last,
            ):
                yield last
        except httpx.StreamConsumed:
            reason = "a redirect asks for the body again, and a streamed one is not kept"
            raise failure(StatusCode.FAILED_PRECONDITION, f"{place_of(url)}: {reason}") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, OSError) as error:
            message = f"the request to {place_of(url)} failed: {_reason(error)}"
            raise failure(StatusCode.UNAVAILABLE, message) from None

    async def _first(self, url: httpx.URL, body: AsyncIterator[bytes]) -> httpx.Request:
        method = await self._call.text("method", "GET")
        if not TOKEN.fullmatch(method):
            raise invalid(f"{quoted(method)} is not an HTTP method")
        headers = _USUAL_HEADERS | headers_to_send(self._call, self._options)
        return httpx.Request(
            method,
            url,
            headers=[(name.encode(), value) for name, value in headers.items()],
            content=body if self._options.request_body == "stream" else await _buffered(body),
            extensions={"trace": self._note},
        )

    async def _last_response(
        self, client: httpx.AsyncClient, request: httpx.Request
    ) -> httpx.Response:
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

    async def _note(self, event: str, _details: object) -> None:
        if event.startswith("connection.connect_tcp"):
            self.reused = False


async def _buffered(body: AsyncIterator[bytes]) -> bytes:
    whole = Whole()
    async for piece in body:
        whole.feed(piece)
    return bytes(whole.data)


def _reason(error: BaseException) -> str:
    """The innermost cause says the most: the outer ones may say nothing."""
    reason, cause = type(error).__name__, error
    while True:
        reason = str(cause) or reason
        if (inner := cause.__cause__ or cause.__context__) is None:
            return reason
        cause = inner

"""What the HTTP actions read from their call: the URL, the headers and the limits."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

import httpx2

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.options import WebOptions
from flow_lsp.actions.quotas import Quota
from flow_lsp.actions.texts import ValueEncoder
from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.api.values import text

TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_BREAKS_A_HEADER = re.compile(rb"[\0\n\v\f\r]")
_CODES = {
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    404: StatusCode.NOT_FOUND,
    429: StatusCode.RESOURCE_EXHAUSTED,
}


def body_quota(options: WebOptions) -> Quota:
    return Quota(options.max_body_bytes, "max_body_bytes", "the body", StatusCode.OUT_OF_RANGE)


def check_status(call: ActionContext, status_code: int, *ports: str) -> None:
    """An error page is not the content that was asked for, though `ports` would give it as such.

    So it fails a caller that does not look at the status, and never replaces a file.
    """
    if status_code < 400:
        return
    reason = f"the server answered with status {status_code}"
    call.mark_incomplete(reason, *ports)
    if not call.had_readers("ok", "status_code"):
        usual = StatusCode.FAILED_PRECONDITION if status_code < 500 else StatusCode.UNAVAILABLE
        code = _CODES.get(status_code, usual)
        raise failure(code, f"{reason}; read `status_code` to handle that")


def too_many_redirects(url: httpx2.URL, options: WebOptions) -> StatusException:
    limit = f"`options.max_redirects`, which is {options.max_redirects}"
    return failure(StatusCode.OUT_OF_RANGE, f"{quoted_url(url)} went past {limit}")


async def url_of(call: ActionContext) -> httpx2.URL:
    try:
        return web_url(httpx2.URL((await call.text("url")).strip()))
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise invalid(f"`url` is not a URL: {error}") from None


def web_url(url: httpx2.URL) -> httpx2.URL:
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise invalid(f"{quoted_url(url)} is not a full `http://` or `https://` URL")
    return url


def quoted_url(url: httpx2.URL) -> str:
    """A URL for a message, without the parts that may hold credentials."""
    return quoted(str(url.copy_with(userinfo=b"", query=None, fragment=None)))


def headers_to_send(call: ActionContext, options: WebOptions) -> dict[str, bytes]:
    """The call's headers, except those named `x-a11-*`, overridden by `options.headers`."""
    headers = {name: value for name, value in call.headers.items() if not name.startswith("x-a11-")}
    encoder = ValueEncoder("options.headers")
    for name, value in {"user-agent": options.user_agent or None, **options.headers}.items():
        if value is not None:
            headers[name.lower()] = encoder.encode(value if type(value) is bytes else text(value))
    for name, value in headers.items():
        if not TOKEN.fullmatch(name) or _BREAKS_A_HEADER.search(value):
            raise invalid(f"the header {quoted(name)} has a character that HTTP does not allow")
    return {name: value.strip() for name, value in headers.items()}


def joined(fields: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Fields by name. Repeats are joined by commas, or for cookies by line breaks."""
    headers: dict[str, str] = {}
    for name, value in fields:
        separator = "\n" if name == "set-cookie" else ", "
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers


@asynccontextmanager
async def in_time(seconds: float, url: httpx2.URL) -> AsyncIterator[None]:
    """Fail if the block takes longer than `seconds`. 0 means no limit."""
    try:
        async with asyncio.timeout(seconds or None):
            yield
    except TimeoutError:
        message = f"{quoted_url(url)} took longer than `options.timeout`, which is {seconds:g}s"
        raise failure(StatusCode.DEADLINE_EXCEEDED, message) from None

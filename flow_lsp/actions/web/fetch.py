"""`web-fetch` and `make_http_request`."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial

import httpx2

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.option_values import read_charset
from flow_lsp.actions.options import UTF8, FetchOptions, RequestOptions
from flow_lsp.actions.records import Connection
from flow_lsp.actions.texts import TextDecoder
from flow_lsp.actions.web.client import require_whole_body, watch_trailers
from flow_lsp.actions.web.inputs import body_quota, check_status, joined, quoted_url
from flow_lsp.actions.web.items import item_reader, json_in
from flow_lsp.actions.web.sender import RequestSender


async def web_fetch(call: ActionContext) -> None:
    options = await call.options(FetchOptions)
    async with RequestSender(call, options).opened() as response:
        await _write_head(call, response)
        check_status(call, response.status_code, "body", "text", "json", "items")
        await call.finish("ok", response.status_code < 400)
        subject = f"the body of {quoted_url(response.url)}"
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        reader = item_reader(media_type) if call.has_readers("items") else None
        is_json = media_type.endswith(("/json", "+json"))
        needs_json = call.has_readers("json") or (is_json and call.has_readers("items"))
        decoder = TextDecoder(
            subject,
            options.charset or _declared_charset(response),
            lines=reader is not None,
            whole=needs_json or call.has_readers("text"),
        )
        async with aclosing(_lines(_body(call, response, options), decoder)) as batches:
            if reader:
                await reader(batches, partial(call.put, "items"), subject)
            async for _ in batches:
                pass
    text = decoder.whole_text()
    await call.finish("text", text)
    if needs_json and text.strip():
        # A body is JSON by its media type or by luck, and an error page may be neither.
        values = json_in(text, subject if is_json and response.is_success else None)
        await call.put("json", values)
        if is_json and values and isinstance(values[0], list):
            await call.put("items", values[0])


def _declared_charset(response: httpx2.Response) -> str:
    """Servers declare names such as `binary` and `none`, which leave the default in force."""
    with suppress(ValueError):
        return read_charset(response.charset_encoding)
    return UTF8


async def _lines(body: AsyncGenerator[bytes], decoder: TextDecoder) -> AsyncGenerator[list[str]]:
    async with aclosing(body):
        async for chunk in body:
            for lines in decoder.feed(chunk):
                yield lines
    for lines in decoder.feed(b"", final=True):
        yield lines


async def make_http_request(call: ActionContext) -> None:
    options = await call.options(RequestOptions)
    await call.finish("pushes")  # The client tells servers that it accepts no pushes.
    sender = RequestSender(call, options)
    async with sender.opened() as response:
        await call.put("redirects", sender.redirects)
        await call.finish("redirects")
        check_status(call, response.status_code, "body")
        await _write_head(call, response)
        await call.put("fields", [list(field) for field in response.headers.multi_items()])
        await call.finish("fields")
        version, url = response.http_version.removeprefix("HTTP/"), response.url
        connection = Connection(
            url=str(url), http_version=version, secure=url.scheme == "https", reused=sender.reused
        )
        await call.finish("connection", connection)
        trailers = None if version == "2" else watch_trailers(response)
        async with aclosing(_body(call, response, options)) as chunks:
            async for _ in chunks:
                pass
    if trailers is not None:
        await call.finish("trailers", joined(trailers.multi_items()))


async def _write_head(call: ActionContext, response: httpx2.Response) -> None:
    await call.finish("status_code", response.status_code)
    await call.finish("headers", joined(response.headers.multi_items()))


async def _body(
    call: ActionContext, response: httpx2.Response, options: RequestOptions
) -> AsyncGenerator[bytes]:
    """Write each chunk of the body to the port `body`, and yield it."""
    quota = body_quota(options)
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            quota.spend(len(chunk))
            await call.put("body", [chunk])
            yield chunk
    require_whole_body(response)
    await call.finish("body")

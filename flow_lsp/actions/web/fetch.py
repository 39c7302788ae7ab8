"""`web-fetch` and `make_http_request`."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx2

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.texts import ByteBuffer, LineSplitter
from flow_lsp.actions.web.client import watch_trailers
from flow_lsp.actions.web.inputs import joined
from flow_lsp.actions.web.items import item_reader
from flow_lsp.actions.web.sender import RequestOptions, RequestSender
from flow_lsp.runtime.values.stages import parse_json


async def web_fetch(call: ActionContext) -> None:
    options = await call.options(RequestOptions)
    async with RequestSender(call, options).opened() as response:
        await _write_head(call, response)
        await call.finish("ok", response.status_code < 400)
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        reader = item_reader(media_type) if call.has_readers("items") else None
        may_be_an_array = call.has_readers("items") and not reader and media_type.endswith("json")
        whole = (
            ByteBuffer()
            if call.has_readers("text") or call.has_readers("json") or may_be_an_array
            else None
        )

        async def lines() -> AsyncGenerator[list[str]]:
            splitter = LineSplitter()
            async with aclosing(_body(call, response, options)) as chunks:
                async for chunk in chunks:
                    if whole:
                        whole.feed(chunk)
                    yield splitter.feed(chunk) if reader else []
            yield splitter.finish()

        async with aclosing(lines()) as batches:
            async for items in reader(response, batches) if reader else batches:
                await call.put("items", items)
    if whole:
        await _write_whole(call, whole.text(response.encoding or "utf-8"), may_be_an_array)


async def _write_whole(call: ActionContext, text: str, may_be_an_array: bool) -> None:
    await call.finish("text", text.removeprefix("\ufeff"))
    if (may_be_an_array or call.has_readers("json")) and (parsed := parse_json(text)) is not text:
        await call.put("json", [parsed])
        if may_be_an_array and isinstance(parsed, list):
            await call.put("items", parsed)


async def make_http_request(call: ActionContext) -> None:
    options = await call.options(RequestOptions)
    await call.finish("pushes")  # The client tells servers that it accepts no pushes.
    exchange = RequestSender(call, options)
    async with exchange.opened() as response:
        await call.put("redirects", exchange.redirects)
        await call.finish("redirects")
        await _write_head(call, response)
        await call.put("fields", [list(field) for field in response.headers.multi_items()])
        await call.finish("fields")
        version, url = response.http_version.removeprefix("HTTP/"), response.url
        connection = {"url": str(url), "http_version": version, "secure": url.scheme == "https"}
        await call.finish("connection", connection | {"reused": exchange.reused})
        trailers = None if version == "2" else watch_trailers(response)
        async for _ in _body(call, response, options):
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
    quota = options.body_quota()
    async for chunk in response.aiter_bytes():
        quota.spend(len(chunk))
        await call.put("body", [chunk])
        yield chunk
    await call.finish("body")

"""`web-fetch` and `make_http_request`."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx

from flow_lsp.actions.call import Call
from flow_lsp.actions.texts import Whole
from flow_lsp.actions.web.client import watch_trailers
from flow_lsp.actions.web.exchange import Exchange, RequestOptions
from flow_lsp.actions.web.items import item_reader
from flow_lsp.actions.web.requests import joined
from flow_lsp.runtime.values.stages import parse_json


async def web_fetch(call: Call) -> None:
    options = await call.options(RequestOptions)
    async with Exchange(call, options).opened() as response:
        await _give_head(call, response)
        await call.finish("ok", response.status_code < 400)
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        reader = item_reader(media_type) if call.wants("items") else None
        may_be_an_array = call.wants("items") and not reader and media_type.endswith("json")
        whole = Whole() if call.wants("text") or call.wants("json") or may_be_an_array else None
        async with aclosing(_body(call, response, options)) as pieces:
            async for piece in pieces:
                if whole:
                    whole.feed(piece)
                if reader:
                    await call.put("items", reader.feed(piece))
    if reader:
        await call.put("items", reader.finish())
    if whole:
        await _give_whole(call, whole.text(response.encoding or "utf-8"), may_be_an_array)


async def _give_whole(call: Call, text: str, may_be_an_array: bool) -> None:
    await call.finish("text", text.removeprefix("\ufeff"))
    if (may_be_an_array or call.wants("json")) and (parsed := parse_json(text)) is not text:
        await call.put("json", [parsed])
        if may_be_an_array and isinstance(parsed, list):
            await call.put("items", parsed)


async def make_http_request(call: Call) -> None:
    options = await call.options(RequestOptions)
    await call.finish("pushes")  # The server is told that none are accepted.
    exchange = Exchange(call, options)
    async with exchange.opened() as response:
        await call.put("redirects", exchange.redirects)
        await call.finish("redirects")
        await _give_head(call, response)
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


async def _give_head(call: Call, response: httpx.Response) -> None:
    await call.finish("status_code", response.status_code)
    await call.finish("headers", joined(response.headers.multi_items()))


async def _body(
    call: Call, response: httpx.Response, options: RequestOptions
) -> AsyncGenerator[bytes]:
    """Each piece, once it has been given to the port `body`."""
    quota = options.body_quota()
    async for piece in response.aiter_bytes():
        quota.spend(len(piece))
        await call.put("body", [piece])
        yield piece
    await call.finish("body")

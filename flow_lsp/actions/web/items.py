"""A response's body as values: server-sent events, or lines of JSON."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import cast

import httpx2

from flow_lsp.language.constants import Value
from flow_lsp.runtime.values.sizes import check_size, max_value_bytes
from flow_lsp.runtime.values.stages import parse_json

_EVENT_STREAM = "text/event-stream"
_LINE_TYPES = ("ndjson", "jsonl", "jsonlines", "json-seq")

ItemReader = Callable[[httpx2.Response, AsyncIterator[list[str]]], AsyncGenerator[list[Value]]]
"""Turns batches of a body's lines into batches of items."""


def item_reader(media_type: str) -> ItemReader | None:
    """The reader for a body whose items can be emitted as they arrive."""
    if media_type == _EVENT_STREAM:
        return _events
    return _json_lines if media_type.endswith(_LINE_TYPES) else None


async def _json_lines(
    response: httpx2.Response, batches: AsyncIterator[list[str]]
) -> AsyncGenerator[list[Value]]:
    async for lines in batches:
        yield [parse_json(text) for line in lines if (text := line.strip())]


async def _events(
    response: httpx2.Response, batches: AsyncIterator[list[str]]
) -> AsyncGenerator[list[Value]]:
    limit = max_value_bytes.get()
    source = httpx2.EventSource(_DecodedResponse(response, batches), max_event_size=limit)
    try:
        async with aclosing(cast(AsyncGenerator[httpx2.ServerSentEvent], aiter(source))) as events:
            async for event in events:
                if event.data or event.event != "message":  # A bare `id` or `retry` is no event.
                    yield [_event_record(event)]
    except httpx2.SSEError:
        check_size(limit + 1)  # The media type is right, so the event was too large.


def _event_record(event: httpx2.ServerSentEvent) -> Value:
    record: dict[str, Value] = {"event": event.event, "id": event.id, "data": event.data}
    if event.retry is not None:
        record["retry"] = str(event.retry)
    if (parsed := parse_json(event.data)) is not event.data:
        record["json"] = parsed
    return record


class _DecodedResponse(httpx2.Response):
    """Feeds `EventSource` lines that are already decoded, since other ports read the body too."""

    def __init__(self, response: httpx2.Response, batches: AsyncIterator[list[str]]) -> None:
        headers = {"content-type": _EVENT_STREAM}
        super().__init__(response.status_code, headers=headers, request=response.request)
        self._batches = batches

    async def aiter_text(self, chunk_size: int | None = None) -> AsyncIterator[str]:
        async for lines in self._batches:
            yield "".join(f"{line}\n" for line in lines)
        yield "\n"  # A server may leave out the blank line after its last event.

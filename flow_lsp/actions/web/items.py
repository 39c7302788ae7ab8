"""A response's body as values: server-sent events, or lines of JSON."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import cast

import httpx2
import msgspec

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.values import check_size, max_value_bytes, too_deep

_EVENT_STREAM = "text/event-stream"
_LINE_TYPES = ("ndjson", "jsonl", "jsonlines", "json-seq")

_Batches = AsyncIterator[list[str]]
_Emit = Callable[[list[Value]], Awaitable[None]]
ItemReader = Callable[[_Batches, _Emit, str], Awaitable[None]]
"""Takes batches of a body's lines, a function that emits items, and the body's name."""


def json_in(text: str, subject: str | None = None) -> list[Value]:
    """A list of the one value in a JSON text. Other text gives none, or with a `subject` fails."""
    try:
        return [msgspec.json.decode(text)]
    except msgspec.DecodeError as error:
        if subject:
            raise invalid(f"{subject} is not JSON: {error}") from None
        return []
    except RecursionError:
        raise too_deep() from None


def item_reader(media_type: str) -> ItemReader | None:
    """The reader for a body whose items can be emitted as they arrive."""
    if media_type == _EVENT_STREAM:
        return _events
    return _json_lines if media_type.endswith(_LINE_TYPES) else None


async def _json_lines(batches: _Batches, emit: _Emit, subject: str) -> None:
    number = 0
    async for lines in batches:
        items = []
        for line in lines:
            number += 1
            if text := line.strip():
                items += json_in(text, f"{subject}, line {number},")
        await emit(items)


async def _events(batches: _Batches, emit: _Emit, subject: str) -> None:
    limit = max_value_bytes.get()
    source = httpx2.EventSource(_DecodedResponse(batches), max_event_size=limit)
    try:
        async with aclosing(cast(AsyncGenerator[httpx2.ServerSentEvent], aiter(source))) as events:
            async for event in events:
                if event.data or event.event != "message":  # A bare `id` or `retry` is no event.
                    await emit([_event_record(event)])
    except httpx2.SSEError:
        check_size(limit + 1)  # The media type is right, so the event was too large.


def _event_record(event: httpx2.ServerSentEvent) -> Value:
    record: dict[str, Value] = {"event": event.event, "id": event.id, "data": event.data}
    if event.retry is not None:
        record["retry"] = str(event.retry)
    if parsed := json_in(event.data):
        record["json"] = parsed[0]
    return record


class _DecodedResponse(httpx2.Response):
    """Feeds `EventSource` lines that are already decoded, since other ports read the body too."""

    def __init__(self, batches: _Batches) -> None:
        headers = {"content-type": _EVENT_STREAM}
        super().__init__(200, headers=headers, request=httpx2.Request("GET", ""))
        self._batches = batches

    async def aiter_text(self, chunk_size: int | None = None) -> AsyncIterator[str]:
        async for lines in self._batches:
            yield "".join(f"{line}\n" for line in lines)
        yield "\n"  # A server may leave out the blank line after its last event.

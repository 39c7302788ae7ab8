"""The text and attachments in an interaction's chunks, in the shapes that providers use."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from flow_lsp.base.status import invalid
from flow_lsp.runtime.api.values import Chunk, from_chunk, text, too_deep

_KEPT_ELSEWHERE = ("thinking", "redacted_thinking", "tool_use", "tool_result")
"""Kinds of part that other fields of an interaction hold."""


def read_content(chunks: list[Chunk]) -> tuple[str, list[Chunk]]:
    try:
        parts = [part for chunk in chunks for part in _in_chunk(chunk)]
    except RecursionError:
        raise too_deep() from None
    texts = [part for part in parts if isinstance(part, str) and part]
    return "\n\n".join(texts), [part for part in parts if isinstance(part, Chunk)]


def _in_chunk(chunk: Chunk) -> Iterator[str | Chunk]:
    value = from_chunk(chunk)
    if isinstance(value, bytes):
        yield text(value) if chunk.mimetype.startswith("text/") else chunk
    else:
        yield from _in_value(value)


def _in_value(value: Any) -> Iterator[str | Chunk]:
    match value:
        case {"type": str(kind)} if kind in _KEPT_ELSEWHERE:
            pass
        case {"role": str(), "content": parts} | {"role": str(), "parts": parts}:
            for part in parts if isinstance(parts, list) else [parts]:
                yield from _in_value(part)
        case {"text": str(written)} if "type" in value or len(value) == 1:
            yield written
        case {"source": {"type": "base64", "media_type": str(mimetype), "data": str(data)}}:
            yield _attachment(data, mimetype)
        case {"image_url": {"url": str(url)}} if url.startswith("data:"):
            heading, _, data = url.removeprefix("data:").partition(",")
            yield _attachment(data, heading.removesuffix(";base64"))
        case {"type": "image" | "image_url"}:
            raise invalid("an image is not fetched from its address; give its bytes, as a chunk")
        case _:
            yield text(value)


def _attachment(data: str, mimetype: str) -> Chunk:
    try:
        return Chunk(b64decode(data, validate=True), mimetype)
    except ValueError:
        raise invalid("the data of an attachment is not base64") from None

"""Our requests as pydantic-ai's, and its responses as our replies."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import messages as wire

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.language.types import UNKNOWN
from flow_lsp.llm.fragments import read_arguments
from flow_lsp.llm.interactions import Role, UsageMetadata
from flow_lsp.llm.messages import Message, Reply, Request, ToolCall
from flow_lsp.llm.providers.endpoints import Endpoint
from flow_lsp.llm.providers.spelling import Spelling
from flow_lsp.llm.tools import tool_name

_PARTS = TypeAdapter(list[wire.ModelResponsePart])
_LENGTH = "flow_length"
"""In the details of a text part that is kept without its text: how long that text is."""


def messages_of(request: Request, spelling: Spelling) -> list[wire.ModelMessage]:
    messages: list[wire.ModelMessage] = []
    parts: list[wire.ModelRequestPart] = []
    if request.instructions:
        parts.append(wire.SystemPromptPart(request.instructions))
    for message in request.messages:
        if message.role is Role.ASSISTANT:
            messages += [wire.ModelRequest(parts)] if parts else []
            messages.append(_response(message, spelling))
            parts = []
        else:
            parts += _request_parts(message)
    if not parts:
        raise invalid("`interactions` ends with the model's own answer, so there is nothing to ask")
    return [*messages, wire.ModelRequest(parts)]


def _request_parts(message: Message) -> list[wire.ModelRequestPart]:
    parts: list[wire.ModelRequestPart] = [
        wire.ToolReturnPart(
            tool_name(result.call.name),
            result.text,
            result.call.id,
            outcome="success" if result.status.is_ok() else "failed",
        )
        for result in message.results
    ]
    files = [wire.BinaryContent(c.data, media_type=c.mimetype) for c in message.attachments]
    if files:
        parts.append(wire.UserPromptPart([message.text, *files] if message.text else [*files]))
    elif message.text:
        parts.append(wire.UserPromptPart(message.text))
    return parts


def _response(message: Message, spelling: Spelling) -> wire.ModelResponse:
    """The interaction's own text and calls, in the provider's order and with its signatures."""
    try:
        kept = _PARTS.validate_json(message.extras or b"[]")
    except ValidationError:
        raise invalid("the `backend_specific_metadata` of an interaction is damaged") from None
    kept = _with_slots(kept, message)
    texts, calls = _texts(message.text, kept), iter(message.calls)
    parts: list[wire.ModelResponsePart] = []
    for part in kept:
        if isinstance(part, wire.TextPart):
            details = {k: v for k, v in (part.provider_details or {}).items() if k != _LENGTH}
            if (text := next(texts, "")) or details:
                parts.append(replace(part, content=text, provider_details=details or None))
        elif not isinstance(part, wire.ToolCallPart):
            parts.append(part)
        elif call := next(calls, None):
            part.tool_name, part.tool_call_id = tool_name(call.name), call.id
            part.args = spelling.for_model(_arguments(call))
            parts.append(part)
    provider = next((part.provider_name for part in kept if part.provider_name), None)
    return wire.ModelResponse(parts, provider_name=provider)


def _with_slots(
    kept: list[wire.ModelResponsePart], message: Message
) -> list[wire.ModelResponsePart]:
    """The kept parts, with an empty part added for the text and for each call that has none."""
    calls = [index for index, part in enumerate(kept) if isinstance(part, wire.ToolCallPart)]
    if not any(isinstance(part, wire.TextPart) for part in kept):
        position = calls[0] if calls else len(kept)
        kept = [*kept[:position], wire.TextPart(""), *kept[position:]]
    return [*kept, *(wire.ToolCallPart("") for _ in message.calls[len(calls) :])]


def _texts(text: str, kept: list[wire.ModelResponsePart]) -> Iterator[str]:
    """The text of each text part. If it was edited since, the first part gets all of it."""
    details = (part.provider_details or {} for part in kept if isinstance(part, wire.TextPart))
    lengths = [length for each in details if type(length := each.get(_LENGTH)) is int]
    start = 0
    for length in lengths if sum(lengths) == len(text) else [len(text)]:
        yield text[start : (start := start + length)]


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        return read_arguments(call, UNKNOWN)  # A provider's client cannot write a decimal.
    except StatusException:
        return {}  # A provider refuses a history with broken JSON in it.


def reply_of(response: wire.ModelResponse, spelling: Spelling, endpoint: Endpoint) -> Reply:
    text = "".join(part.content for part in response.parts if isinstance(part, wire.TextPart))
    calls = [spelling.call_of(part) for part in response.tool_calls]
    return Reply(
        Message(Role.ASSISTANT, text, calls=calls, extras=_extras(response)),
        endpoint.provider.name,
        response.model_name or endpoint.model,
        _usage(response),
        response.finish_reason or "error",
        endpoint.model,
        response.usage.cache_write_1h_tokens or None,
    )


def _extras(response: wire.ModelResponse) -> bytes:
    """The parts in their order: the reasoning, and the others without their text and arguments."""
    kept: list[wire.ModelResponsePart] = []
    for part in response.parts:
        if isinstance(part, wire.ThinkingPart):
            kept.append(part)
        elif isinstance(part, wire.ToolCallPart):
            kept.append(replace(part, args=None))
        elif isinstance(part, wire.TextPart):
            details = (part.provider_details or {}) | {_LENGTH: len(part.content)}
            kept.append(replace(part, content="", provider_details=details))
    is_plain = not any(
        isinstance(part, wire.ThinkingPart)
        or part.provider_details
        or (index and isinstance(part, wire.TextPart))
        for index, part in enumerate(response.parts)
    )
    return b"" if is_plain else _PARTS.dump_json(kept, exclude_none=True)


def _usage(response: wire.ModelResponse) -> UsageMetadata:
    usage = response.usage
    if not usage.total_tokens:
        return UsageMetadata()
    return UsageMetadata(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        total_tokens=usage.total_tokens,
        cached_input_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        reasoning_tokens=usage.output_reasoning_tokens or None,
    )

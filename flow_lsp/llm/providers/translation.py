"""Our requests as pydantic-ai's, and its responses as our replies."""

from dataclasses import replace
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import messages as wire
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.language.types import UNKNOWN
from flow_lsp.llm.config import Config
from flow_lsp.llm.fragments import read_arguments
from flow_lsp.llm.interactions import Role, UsageMetadata
from flow_lsp.llm.messages import Message, Reply, Request, ToolCall
from flow_lsp.llm.providers.endpoints import Endpoint
from flow_lsp.llm.tools import tool_name

_PARTS = TypeAdapter(list[wire.ModelResponsePart])
_SAME_SETTINGS = (
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "presence_penalty",
    "frequency_penalty",
    "parallel_tool_calls",
)


def settings_of(config: Config, endpoint: Endpoint) -> ModelSettings:
    body = config.extra_body
    if endpoint.provider.is_local and config.top_k is not None:
        body = {"top_k": config.top_k, **body}  # OpenAI's own protocol lacks it.
    settings: dict[str, Any] = {name: getattr(config, name) for name in _SAME_SETTINGS} | {
        "max_tokens": config.max_tokens if config.max_tokens > 0 else None,
        "stop_sequences": ([config.stop] if isinstance(config.stop, str) else config.stop) or None,
        "thinking": False if config.thinking == "none" else config.thinking,
        "thinking_summary": config.thinking_summaries or None,
        "extra_body": body or None,
        "max_retries": 0,  # Retries are ours, so that they are the same for every provider.
    }
    return cast(ModelSettings, {name: each for name, each in settings.items() if each is not None})


def parameters_of(request: Request, config: Config, model: Model) -> ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=tool_name(tool["name"]),
            description=tool["description"],
            parameters_json_schema=tool["input_schema"],
            strict=False,
        )
        for tool in request.tools
    ]
    if config.json_schema is None and not config.json_output:
        return ModelRequestParameters(function_tools=tools)
    is_enforced = config.json_schema and model.profile.get("supports_json_schema_output")
    return ModelRequestParameters(
        function_tools=tools,
        output_mode="native" if is_enforced else "prompted",
        output_object=OutputObjectDefinition(config.json_schema or {"type": "object"}),
    )


def messages_of(request: Request) -> list[wire.ModelMessage]:
    messages: list[wire.ModelMessage] = []
    parts: list[wire.ModelRequestPart] = []
    if request.instructions:
        parts.append(wire.SystemPromptPart(request.instructions))
    for message in request.messages:
        if message.role is Role.ASSISTANT:
            messages += [wire.ModelRequest(parts)] if parts else []
            messages.append(_response(message))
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


def _response(message: Message) -> wire.ModelResponse:
    """The interaction's own text and calls, with the provider's signatures on them again."""
    try:
        kept = _PARTS.validate_json(message.extras or b"[]")
    except ValidationError:
        raise invalid("the `backend_specific_metadata` of an interaction is damaged") from None
    parts: list[wire.ModelResponsePart] = [p for p in kept if isinstance(p, wire.ThinkingPart)]
    if message.text:
        signed = next((p for p in kept if isinstance(p, wire.TextPart)), wire.TextPart(""))
        parts.append(replace(signed, content=message.text))
    signed_calls = (part for part in kept if isinstance(part, wire.ToolCallPart))
    for call in message.calls:
        blank: wire.ToolCallPart = next(signed_calls, wire.ToolCallPart(""))
        name, arguments = tool_name(call.name), _arguments(call)
        parts.append(replace(blank, tool_name=name, args=arguments, tool_call_id=call.id))
    return wire.ModelResponse(parts, provider_name=kept[0].provider_name if kept else None)


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        return read_arguments(call, UNKNOWN)  # A provider's client cannot write a decimal.
    except StatusException:
        return {}  # A provider refuses a history with broken JSON in it.


def reply_of(response: wire.ModelResponse, request: Request, endpoint: Endpoint) -> Reply:
    actions = {tool_name(tool["name"]): tool["name"] for tool in request.tools}
    calls = [
        ToolCall(actions.get(part.tool_name, part.tool_name), part.args or {}, part.tool_call_id)
        for part in response.tool_calls
    ]
    text = "".join(part.content for part in response.parts if isinstance(part, wire.TextPart))
    return Reply(
        Message(Role.ASSISTANT, text, calls=calls, extras=_extras(response)),
        endpoint.provider.name,
        response.model_name or endpoint.model,
        _usage(response),
        response.finish_reason or "stop",
    )


def _extras(response: wire.ModelResponse) -> bytes:
    """The reasoning, and the other parts emptied of all but their signatures."""
    kept: list[wire.ModelResponsePart] = []
    for part in response.parts:
        if isinstance(part, wire.ThinkingPart):
            kept.append(part)
        elif isinstance(part, wire.ToolCallPart):
            kept.append(replace(part, args=None))
        elif isinstance(part, wire.TextPart) and part.provider_details:
            kept.append(replace(part, content=""))
    is_needed = any(isinstance(p, wire.ThinkingPart) or p.provider_details for p in kept)
    return _PARTS.dump_json(kept, exclude_none=True) if is_needed else b""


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

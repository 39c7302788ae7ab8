"""The streams of each provider's documented API, for answers made of thoughts, texts and calls."""

import json
from typing import NamedTuple

from flow_lsp.testing import Thought, ToolCall

SIGNATURE = "c2lnbmVk"
INPUT_TOKENS, OUTPUT_TOKENS = 12, 7


def _event(data, *, named=False):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _halves(call):
    written = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return written[: len(written) // 2], written[len(written) // 2 :]


class Stream(NamedTuple):
    start: str
    parts: list[str]
    """What is sent for each part of the answer."""
    end: str


def chat_completions(parts, finish, has_usage=True):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m-1"}

    def chunk(delta, reason=None):
        return _event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    sent, calls = [], 0
    for part in parts:
        if isinstance(part, ToolCall):
            first, second = _halves(part)
            function = {"name": part.name, "arguments": first}
            opening = {"index": calls, "id": part.id, "type": "function", "function": function}
            closing = {"index": calls, "function": {"arguments": second}}
            sent.append(chunk({"tool_calls": [opening]}) + chunk({"tool_calls": [closing]}))
            calls += 1
        elif isinstance(part, Thought):
            sent.append(chunk({"reasoning_content": part.text}))
        else:
            sent.append(chunk({"content": part}))
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 19}
    reasons = {"whole": "tool_calls" if calls else "stop", "long": "length"}
    end = chunk({}, (reasons | {"filtered": "content_filter"}).get(finish, finish))
    end += _event({**head, "choices": [], "usage": usage}) if has_usage else ""
    end += "data: [DONE]\n\n"
    return Stream(chunk({"role": "assistant", "content": ""}), sent, end)


def openai_responses(parts, finish):
    def event(kind, **fields):
        return _event({"type": f"response.{kind}", "sequence_number": 0, **fields}, named=True)

    sent, items = [], []
    for index, part in enumerate(parts):
        if isinstance(part, ToolCall):
            empty = {"type": "function_call", "id": f"fc_{index}", "call_id": part.id}
            empty |= {"name": part.name, "arguments": ""}
            whole = empty | {"arguments": "".join(_halves(part))}
            deltas = [("function_call_arguments.delta", {"delta": half}) for half in _halves(part)]
        elif isinstance(part, Thought):
            empty = {"type": "reasoning", "id": f"rs_{index}", "summary": []}
            summary = [{"type": "summary_text", "text": part.text}]
            whole = empty | {"summary": summary, "encrypted_content": SIGNATURE}
            deltas = [("reasoning_summary_text.delta", {"summary_index": 0, "delta": part.text})]
        else:
            empty = {"type": "message", "id": f"msg_{index}", "role": "assistant", "content": []}
            whole = empty | {"content": [{"type": "output_text", "text": part, "annotations": []}]}
            deltas = [("output_text.delta", {"content_index": 0, "delta": part, "logprobs": []})]
        place = {"output_index": index}
        items.append(whole)
        sent.append(
            event("output_item.added", item=empty, **place)
            + "".join(event(kind, item_id=empty["id"], **place, **each) for kind, each in deltas)
            + event("output_item.done", item=whole, **place)
        )
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m-1", "output": []}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": 19}
    last = head | {"output": items, "usage": usage, "status": "completed"}
    if finish != "whole":
        reason = {"long": "max_output_tokens", "filtered": "content_filter"}.get(finish, finish)
        last |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    start = event("created", response=head | {"status": "in_progress"})
    return Stream(start, sent, event(last["status"], response=last))


def anthropic_messages(parts, finish, **cache_usage):
    def event(kind, **fields):
        return _event({"type": kind, **fields}, named=True)

    def block(index, empty, *deltas):
        return (
            event("content_block_start", index=index, content_block=empty)
            + "".join(event("content_block_delta", index=index, delta=delta) for delta in deltas)
            + event("content_block_stop", index=index)
        )

    sent = []
    for index, part in enumerate(parts):
        if isinstance(part, ToolCall):
            empty = {"type": "tool_use", "id": part.id, "name": part.name, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(part)]
        elif isinstance(part, Thought):
            empty = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": part.text},
                {"type": "signature_delta", "signature": SIGNATURE},
            ]
        else:
            empty, deltas = {"type": "text", "text": ""}, [{"type": "text_delta", "text": part}]
        sent.append(block(index, empty, *deltas))
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1, **cache_usage}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m-1", "content": []}
    has_calls = any(isinstance(part, ToolCall) for part in parts)
    reasons = {"whole": "tool_use" if has_calls else "end_turn", "long": "max_tokens"}
    delta = {
        "stop_reason": (reasons | {"filtered": "refusal"}).get(finish, finish),
        "stop_sequence": None,
    }
    end = event("message_delta", delta=delta, usage={"output_tokens": OUTPUT_TOKENS})
    start = event("message_start", message={**message, "usage": usage}) + event("ping")
    return Stream(start, sent, end + event("message_stop"))


def gemini_contents(parts, finish):
    def chunk(part, candidate=None, **fields):
        content = {"content": {"role": "model", "parts": [part]}, "index": 0, **(candidate or {})}
        return _event({"candidates": [content], "modelVersion": "m-1", "responseId": "r", **fields})

    sent = []
    for part in parts:
        if isinstance(part, ToolCall):
            call = {"name": part.name, "args": part.arguments}
            sent.append(chunk({"functionCall": call, "thoughtSignature": SIGNATURE}))
        elif isinstance(part, Thought):
            sent.append(chunk({"text": part.text, "thought": True}))
        else:
            sent.append(chunk({"text": part}))
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    reason = {"whole": "STOP", "long": "MAX_TOKENS", "filtered": "SAFETY"}.get(finish, finish)
    return Stream("", sent, chunk({"text": ""}, {"finishReason": reason}, usageMetadata=usage))


_ERROR_KINDS = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    403: ("permission_error", "PERMISSION_DENIED"),
    404: ("not_found_error", "NOT_FOUND"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
}


def error_body(stream_of, number, message):
    kind, status = _ERROR_KINDS.get(number, ("api_error", "UNAVAILABLE"))
    if stream_of is anthropic_messages:
        return {"type": "error", "error": {"type": kind, "message": message}}
    if stream_of is gemini_contents:
        return {"error": {"code": number, "message": message, "status": status}}
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


FORMATS = {
    "/v1/chat/completions": chat_completions,
    "/v1/responses": openai_responses,
    "/v1/messages": anthropic_messages,
    "streamGenerateContent": gemini_contents,
}
"""By the path, of which Gemini's has the model's name before a colon."""

"""Tool calls and their outcomes, as the fragments that an interaction keeps them in."""

from collections import Counter
from contextlib import suppress
from typing import Any

import msgspec

from flow_lsp.base.status import Status, StatusException, invalid
from flow_lsp.language.types import Type
from flow_lsp.llm.interactions import Interaction, NodeFragment
from flow_lsp.llm.messages import ToolCall
from flow_lsp.runtime.api.values import (
    JSON,
    Chunk,
    decode_as,
    decode_own,
    displayed,
    from_chunk,
    json_text,
    jsonable,
    to_chunk,
    utf8,
    utf8_json,
    with_floats,
)

MAX_RESULT_BYTES = 128 * 2**10
"""How much of one tool's outputs a model is shown."""

_WHOLE = "_"
"""Stands in for a port's name, where a fragment holds the text of all of them."""
_FAILURES_KEY = "tool_statuses"


def read_arguments(call: ToolCall, declared: Type | None = None) -> dict[str, Any]:
    """A call's arguments.

    With `declared`, the type of the tool's inputs, decimals keep every digit.
    """
    if not isinstance(call.arguments, str):
        return call.arguments if declared is None else with_floats(call.arguments, declared)
    try:
        written = call.arguments.strip() or "{}"
        read = decode_own(written) if declared is None else decode_as(written, declared)
        return msgspec.convert(read, dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise invalid(f"the arguments are not one JSON object: {error}") from None


def input_fragments(call: ToolCall) -> list[NodeFragment]:
    try:
        return [_fragment(name, value) for name, value in read_arguments(call).items()]
    except StatusException:
        return [_fragment(_WHOLE, call.arguments if isinstance(call.arguments, str) else "")]


def calls_in(interaction: Interaction) -> list[ToolCall]:
    return [
        ToolCall(call.name, _arguments(interaction.action_inputs.get(call.id, [])), call.id)
        for call in interaction.action_calls
    ]


def _arguments(fragments: list[NodeFragment]) -> dict[str, Any] | str:
    ports = _by_port(fragments)
    whole = ports.get(_WHOLE) if len(ports) == 1 else None
    return whole if isinstance(whole, str | dict) else ports


def output_fragments(outputs: dict[str, list[Any]], max_bytes: int | None) -> list[NodeFragment]:
    fragments = [
        _fragment(port, value, position)
        for port, values in outputs.items()
        for position, value in enumerate(values)
    ]
    shown = utf8(result_text(fragments, Status()))
    if max_bytes is None or len(shown) <= max_bytes:
        return fragments
    # The short ports come first, so that a warning beside a long result is not what is cut.
    sizes = Counter[str]()
    for fragment in fragments:
        sizes[fragment.id] += len(fragment.data.data)
    shown = utf8(result_text(sorted(fragments, key=lambda each: sizes[each.id]), Status()))
    note = f"\n[Cut: the result has {len(shown):,} bytes, and {max_bytes:,} are shown.]"
    return [_fragment(_WHOLE, shown[:max_bytes].decode(errors="ignore") + note)]


def result_text(fragments: list[NodeFragment], status: Status) -> str:
    """A lone text as it is, and anything else as a JSON object by port."""
    if not status.is_ok():
        return str(status)[:MAX_RESULT_BYTES]
    ports = _by_port(fragments)
    if len(ports) == 1 and isinstance(only := next(iter(ports.values())), str) and only:
        return only
    return utf8_json(jsonable(ports, displayed), separators=(",", ":"))


def failure_metadata(failures: dict[str, Status]) -> dict[str, bytes]:
    return {_FAILURES_KEY: msgspec.json.encode(failures)} if failures else {}


def failures_in(interaction: Interaction) -> dict[str, Status]:
    written = interaction.backend_specific_metadata.get(_FAILURES_KEY, b"{}")
    try:
        return msgspec.json.decode(written, type=dict[str, Status])
    except msgspec.DecodeError as error:
        raise invalid(f"the `{_FAILURES_KEY}` of an interaction cannot be read: {error}") from None


def _fragment(port: str, value: Any, position: int = 0) -> NodeFragment:
    if isinstance(value, str | bytes | Chunk):
        chunk = value if isinstance(value, Chunk) else to_chunk(value)
    else:
        chunk = Chunk(utf8(json_text(value, displayed)), JSON)
    return NodeFragment(id=port, data=chunk, seq=position)


def _by_port(fragments: list[NodeFragment]) -> dict[str, Any]:
    """A port with several values has a list."""
    ports: dict[str, list[Any]] = {}
    for fragment in fragments:
        ports.setdefault(fragment.id, []).append(_readable(fragment.data))
    return {port: values[0] if len(values) == 1 else values for port, values in ports.items()}


def _readable(chunk: Chunk) -> Any:
    try:
        value = decode_own(chunk.data) if chunk.mimetype == JSON else from_chunk(chunk)
    except (StatusException, ValueError, RecursionError):
        value = chunk.data  # Such as `NaN`, which Flow writes and JSON lacks.
    if not isinstance(value, bytes):
        return value
    with suppress(UnicodeDecodeError):
        return value.decode()
    return f"[{len(value):,} bytes of {chunk.mimetype}]"

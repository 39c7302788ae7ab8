"""A conversation as the page has it: its turns and usage to show, and its state to edit."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from flow_lsp.base.status import invalid
from flow_lsp.chat import Conversation, Turn
from flow_lsp.runtime.api.events import Usage
from flow_lsp.runtime.api.traces import Exchange, Redactor, Trace
from flow_lsp.runtime.api.values import decode_own
from flow_lsp.ui.markdown import as_html
from flow_lsp.ui.runs import shown_status


def _state_in(text: str) -> dict[str, Any]:
    try:
        return msgspec.convert(decode_own(text), dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise invalid(f"the state must be a JSON object ({error})") from None


def edit_state(conversation: Conversation, opened: str, saved: str) -> None:
    """Apply only the edited keys, so that what a turn remembered meanwhile stays."""
    before, after = _state_in(opened), _state_in(saved)
    encode = msgspec.json.encode  # To Python, `1` equals `true`.
    edited = {k: v for k, v in after.items() if k not in before or encode(before[k]) != encode(v)}
    kept = {k: v for k, v in conversation.state.items() if k in after or k not in before}
    conversation.state = kept | edited


def shown_turn(turn: Turn) -> dict[str, object]:
    return {
        "number": turn.number,
        "message": turn.message,
        "flow": turn.flow,
        "outputs": [{"to": "reply", "count": 0, "html": as_html(turn.reply)}],
        "status": shown_status(turn.status),
        "usage": shown_usage(turn.usage),
        "seconds": turn.seconds,
    }


def redacted_turn(turn: Turn, trace: Trace, headers: Mapping[str, bytes]) -> Turn:
    """A turn without its secrets, for a saved page. An older trace has no `exchange` record."""
    said = next((each for each in trace.records if isinstance(each, Exchange)), turn)
    hide = Redactor(headers).text
    return replace(turn, message=hide(said.message), reply=hide(said.reply))


def shown_usage(usage: Usage) -> dict[str, object]:
    return {
        "requests": usage.requests,
        "input": usage.input_tokens,
        "output": usage.output_tokens,
        "cost": float(usage.known_cost),
        "unpriced": sorted(usage.unpriced),
    }

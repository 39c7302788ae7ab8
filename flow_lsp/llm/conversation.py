"""Interactions, read as the messages of a request and made from its answers."""

from typing import Any

from pydantic import ValidationError

from flow_lsp.base.status import Status, StatusCode, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.llm import fragments
from flow_lsp.llm.contents import read_content
from flow_lsp.llm.interactions import ActionMessage, Interaction, Role
from flow_lsp.llm.messages import Message, Reply, ToolCall, ToolResult
from flow_lsp.runtime.api.values import Chunk, kind_name, normalize, now, to_chunk

_EXTRAS_KEY = "flow.extras/v1"
_UNANSWERED = Status(StatusCode.CANCELLED, "the turn ended before this tool answered")


class Conversation:
    """Every tool call in it has a result by the next message, since providers insist on that."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._instructions: dict[str, None] = {}
        self._open_calls: dict[str, ToolCall] = {}
        self.last_id = ""
        self.call_ids: set[str] = set()

    @property
    def instructions(self) -> str:
        return "\n\n".join(filter(None, self._instructions))

    def instruct(self, text: str) -> None:
        self._instructions[text] = None

    def messages(self) -> list[Message]:
        self._close_calls()
        return list(self._messages)

    def add(self, interaction: Interaction) -> None:
        self.last_id = interaction.id
        self.instruct(read_content(interaction.system_instructions)[0])
        self._answer_calls(interaction)
        text, attachments = read_content(interaction.content)
        calls = fragments.calls_in(interaction)
        if interaction.role is Role.SYSTEM:
            self.instruct(text)
        elif text or attachments or calls:
            self._close_calls()
            extras = interaction.backend_specific_metadata.get(_EXTRAS_KEY, b"")
            role = Role.ASSISTANT if calls else interaction.role
            self._messages.append(Message(role, text, attachments, calls, extras=extras))
            self._open_calls = {call.id: call for call in calls}
            self.call_ids.update(self._open_calls)

    def _answer_calls(self, interaction: Interaction) -> None:
        failures, outputs = fragments.failures_in(interaction), interaction.action_outputs
        for call in list(self._open_calls.values()):
            if call.id in outputs or call.id in failures:
                status = failures.get(call.id, Status())
                self._answer(call, status, fragments.result_text(outputs.get(call.id, []), status))

    def _close_calls(self) -> None:
        for call in list(self._open_calls.values()):
            self._answer(call, _UNANSWERED, str(_UNANSWERED))

    def _answer(self, call: ToolCall, status: Status, text: str) -> None:
        del self._open_calls[call.id]
        if not self._messages[-1].results:
            self._messages.append(Message(Role.USER))
        self._messages[-1].results.append(ToolResult(call, status, text))


def as_interaction(value: Any) -> Interaction:
    """A value of the `interactions` port. A text or a chunk is something that the user says."""
    if isinstance(value, Interaction):
        return value
    value = normalize(value)
    if isinstance(value, str | Chunk):
        value = {"content": value}
    if not isinstance(value, dict):
        raise invalid(f"`interactions` takes interactions and texts, not {kind_name(value)}")
    try:
        return Interaction.model_validate({k: v for k, v in value.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        field = quoted(".".join(map(str, first["loc"])))
        raise invalid(f"{field} of an interaction is wrong: {first['msg']}") from None


def interaction_of(reply: Reply, previous_id: str) -> Interaction:
    message = reply.message
    said = {"role": "assistant", "content": [{"type": "text", "text": message.text}]}
    notes = {"backend": reply.provider.encode(), "finish_reason": reply.finish_reason.encode()}
    return Interaction(
        role=Role.ASSISTANT,
        content=[to_chunk(said)] if message.text else [],
        model=reply.model,
        previous_interaction_id=previous_id,
        created_at_millis=now_in_millis(),
        action_calls=[ActionMessage(id=call.id, name=call.name) for call in message.calls],
        action_inputs={call.id: fragments.input_fragments(call) for call in message.calls},
        backend_specific_metadata=notes | ({_EXTRAS_KEY: message.extras} if message.extras else {}),
        usage_metadata=reply.usage,
    )


def now_in_millis() -> int:
    return now().nanoseconds // 10**6

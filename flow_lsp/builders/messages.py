"""Messages as the builders see them: a role and a text."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.runtime.api.values import text

ROLES = ("system", "user", "assistant")


@dataclass
class Message:
    """Content that is not a text, such as a pydantic model, becomes its JSON."""

    role: str
    content: str

    def __post_init__(self) -> None:
        self.role = "assistant" if self.role == "model" else str(self.role)
        if self.role not in ROLES:
            raise invalid(f"a message's role is {listed(ROLES, 'or')}, not {quoted(self.role)}")
        self.content = text(self.content)

    @classmethod
    def system(cls, content: object) -> Self:
        return cls("system", text(content))

    @classmethod
    def user(cls, content: object) -> Self:
        return cls("user", text(content))

    @classmethod
    def assistant(cls, content: object) -> Self:
        return cls("assistant", text(content))


class Context:
    """The messages that a flow works on. A text that is added to it is a system message."""

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.messages = list(messages)

    def __repr__(self) -> str:
        return f"Context({self.messages!r})"

    def append(self, message: Message | str) -> None:
        self.messages.append(as_message(message))

    def prepend(self, message: Message | str) -> None:
        self.messages.insert(0, as_message(message))

    def clone(self) -> Self:
        cloned = copy(self)
        cloned.messages = list(map(copy, self.messages))
        return cloned


def as_message(given: Message | str, role: str = "system") -> Message:
    if not isinstance(given, Message | str):
        raise invalid(f"a message is a `Message` or a text, not a `{type(given).__name__}`")
    return copy(given) if isinstance(given, Message) else Message(role, given)


def to_records(messages: Iterable[Message | str]) -> list[dict[str, Any]]:
    """Messages as Flow values. Each is also an interaction that a model accepts."""
    return [{"role": each.role, "content": each.content} for each in map(as_message, messages)]


def from_records(records: Iterable[Mapping[str, Any]]) -> list[Message]:
    return [Message(record["role"], record["content"]) for record in records]

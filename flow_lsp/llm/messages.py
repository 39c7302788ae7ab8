"""A conversation as a model is shown it, whoever the provider is."""

from collections.abc import AsyncGenerator
from typing import Any, Protocol

from msgspec import Struct

from flow_lsp.base.status import Status
from flow_lsp.llm.interactions import Role, UsageMetadata
from flow_lsp.runtime.api.values import Chunk


class ToolCall(Struct):
    name: str
    arguments: dict[str, Any] | str = {}
    """A text is JSON as the model wrote it, which may be broken."""
    id: str = ""


class ToolResult(Struct):
    call: ToolCall
    status: Status
    text: str
    """What the model reads: the outputs, or else the failure."""


class Message(Struct):
    role: Role
    text: str = ""
    attachments: list[Chunk] = []
    calls: list[ToolCall] = []
    results: list[ToolResult] = []
    extras: bytes = b""
    """What the provider wants back with this message, such as its signed reasoning."""


class Request(Struct):
    instructions: str
    messages: list[Message]
    tools: list[dict[str, Any]]
    config: dict[str, Any]


class Piece(Struct):
    """A part of an answer, as it is written."""

    text: str
    is_thought: bool = False


class Reply(Struct):
    """An answer that has ended. Its `finish_reason` is `length` if a limit of tokens cut it."""

    message: Message
    provider: str
    model: str
    usage: UsageMetadata
    finish_reason: str
    requested_model: str = ""
    cache_write_1h_tokens: int | None = None


class Model(Protocol):
    def answer(self, request: Request, /) -> AsyncGenerator[Piece | Reply]:
        """The pieces and then the reply, or else a failure with a status."""

"""`a11.sdk.Interaction`: one entry of a conversation, as applications and flows keep it."""

from contextlib import suppress
from enum import StrEnum
from typing import Annotated, Any, ClassVar
from uuid import uuid4

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
)

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.runtime.api.values import Chunk, to_chunk


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "model"
    SYSTEM = "system"

    @classmethod
    def _missing_(cls, value: object) -> "Role | None":
        return cls.ASSISTANT if value == "assistant" else None


def _as_chunk(value: Any) -> Chunk:
    with suppress(ValueError):
        return Chunk.from_record(value)
    match value:
        case {"data": str(data), "metadata": {"mimetype": str(mimetype)}}:
            return Chunk(data.encode(), mimetype)  # A11 writes a chunk of JSON as it is.
    return to_chunk(value)


def _as_status(value: Any) -> Status:
    match value:
        case Status():
            return value
        case {"code": int(number)}:
            return Status(StatusCode(number), str(value.get("message", "")))
        case {"code": str(name)} if name in StatusCode.__members__:
            return Status(StatusCode[name], str(value.get("message", "")))
    raise ValueError("a status is an object with a `code` and a `message`")


_Content = Annotated[Chunk, BeforeValidator(_as_chunk)]
_Status = Annotated[
    Status,
    PlainValidator(_as_status, json_schema_input_type=dict[str, Any]),
    PlainSerializer(lambda status: status.model_dump(mode="json")),
]


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ActionMessage(_Record):
    """A tool call. Its arguments are in `action_inputs`, under its `id`."""

    id: str
    name: str


class NodeFragment(_Record):
    """One value of the port that `id` names."""

    id: str
    data: _Content
    seq: int = 0


class UsageMetadata(_Record):
    """The tokens of one request. A count that the provider does not give is None."""

    A11_SERIAL_TAG: ClassVar[str] = "a11.sdk.UsageMetadata"

    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    cached_input_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class Interaction(_Record):
    """What one side said. An item of `content` that is not a chunk is made into one."""

    A11_SERIAL_TAG: ClassVar[str] = "a11.sdk.Interaction"

    id: str = Field(default_factory=lambda: str(uuid4()))
    role: Role = Role.USER
    content: list[_Content] = []
    system_instructions: list[_Content] = []
    model: str = ""
    previous_interaction_id: str = ""
    created_at_millis: int | None = None
    status: _Status | None = Field(default_factory=Status)
    action_calls: list[ActionMessage] = []
    action_inputs: dict[str, list[NodeFragment]] = {}
    action_outputs: dict[str, list[NodeFragment]] = {}
    action_configs: dict[str, Any] = {}
    backend_specific_metadata: dict[str, bytes] = {}
    usage_metadata: UsageMetadata | None = None

    @field_validator("content", "system_instructions", mode="before")
    @classmethod
    def _take_one_for_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | Chunk) else given

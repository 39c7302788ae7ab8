"""`flow.trace/v1`: a heading, then one record on each line. `t` is seconds since the heading."""

from typing import Any, TypeAlias

import msgspec
from msgspec import Struct

FORMAT = "flow.trace/v1"


class Heading(Struct):
    format: str
    started: str = ""
    previews: bool = True


class _Record(Struct, tag_field="type", omit_defaults=True, kw_only=True):
    t: float


class Document(_Record, tag="source"):
    """A source file. It comes before the first record that points into it."""

    source: int
    name: str
    text: str
    catalogue: dict[str, Any] = {}
    """The actions that it names, as `flow.catalogue/v1`."""


class Place(Struct):
    """`start` and `end` count UTF-8 bytes."""

    source: int
    flow: str
    line: int
    start: int
    end: int


class Start(_Record, tag="start"):
    step: int
    kind: str
    parent: int | None = None
    name: str = ""
    at: Place | None = None


class Passed(Struct, omit_defaults=True):
    to: str
    count: int
    previews: list[str] = []


class Inputs(_Record, tag="inputs"):
    """What an action was given, once its inputs have ended."""

    step: int | None
    values: list[Passed] = []


class End(_Record, tag="end"):
    step: int
    code: str
    message: str = ""
    values: list[Passed] = []
    """What the step wrote, by destination. Those of an action are its outputs."""


class Log(_Record, tag="log"):
    level: str
    message: str
    source: str
    at: Place | None = None


class ToolCall(_Record, tag="tool_call"):
    step: int | None
    id: str
    name: str
    arguments: str = ""


class ToolResult(_Record, tag="tool_result"):
    step: int | None
    id: str
    code: str
    message: str = ""
    outputs: str = ""


class ApprovalRequest(_Record, tag="approval_request"):
    step: int | None
    id: str
    name: str
    arguments: str = ""


class Approval(_Record, tag="approval"):
    step: int | None
    id: str
    approved: bool | None
    """None if the step ended before anyone decided."""


class ModelUsage(_Record, tag="usage"):
    step: int | None
    provider: str
    model: str
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    """In dollars. None if unknown."""


class Exchange(_Record, tag="exchange"):
    """A turn's message and reply without their secrets, if they had any, for a saved page."""

    message: str
    reply: str


Record: TypeAlias = (
    Document
    | Start
    | Inputs
    | End
    | Log
    | ToolCall
    | ToolResult
    | ApprovalRequest
    | Approval
    | ModelUsage
    | Exchange
)

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Record).decode

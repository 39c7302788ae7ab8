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
    last: str | None = None
    """The last value, if it is not among the previews."""


class StageValues(Struct, omit_defaults=True):
    """What a stage gave. `start` and `end` are in the document of its step or `let`."""

    start: int
    end: int
    count: int
    last: str | None = None


class Variable(Struct):
    name: str
    value: str
    kind: str
    """`let` or `loop`."""


class Inputs(_Record, tag="inputs"):
    """What the run or an action was given, once its inputs have ended."""

    step: int | None
    values: list[Passed] = []


class End(_Record, tag="end"):
    step: int
    code: str
    message: str = ""
    values: list[Passed] = []
    """What the step wrote, by destination. Those of the run or an action are its outputs."""
    stages: list[StageValues] = []
    failure: int | None = None
    """The `id` of the failure that ended it, wherever that happened."""


class Let(_Record, tag="let"):
    """A `let` in the body of `step` has been read. `at` is the part after its `=`."""

    step: int | None
    at: Place
    values: list[Passed] = []
    """The values of the `let`, one item for each name."""
    stages: list[StageValues] = []
    failure: int | None = None


class Failure(_Record, tag="failure"):
    """A failure, written once, before the records that name it.

    `at` is the place `flow run` shows.
    """

    id: int
    step: int | None
    """The step that met it first. None if that was a `let`."""
    code: str
    message: str
    at: Place
    cause: str = ""
    """The Python exception behind it, and where that was raised."""
    it: str | None = None
    variables: list[Variable] = []


class ThreadRunsOn(_Record, tag="thread"):
    """A step was stopped, and its plain function is still running."""

    step: int | None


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
    | Let
    | Failure
    | ThreadRunsOn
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

"""The stored format: a run's record, the entries of its journal, and decisions on it.

Each is MessagePack. An entry is an array, so a new field goes last and has a default. Anything
that an older reader would misread needs a new `VERSION`. Times are nanoseconds since 1970, and
values are the bytes of `StoredValues`.
"""

import re
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

VERSION = 1

Scope: TypeAlias = tuple[str, ...]
"""Empty for the run itself. A run that a handler starts adds that call's path, and a label."""
State: TypeAlias = Literal["running", "waiting", "succeeded", "failed", "cancelled"]


def without_attempts(path: str) -> str:
    """A call's path less marks such as `~1`, by which its attempts differ."""
    return re.sub(r"~\d+", "", path) if "~" in path else path


class Failure(Struct, array_like=True):
    code: int
    message: bytes
    """The message, and then the details."""
    is_fatal: bool = False
    is_final: bool = False
    cause: bytes = b""
    """The handler's exception: its class's name, its text, and its frames."""


class Inputs(Struct, array_like=True):
    """What a call was given, as digests."""

    action: bytes
    """Of its action's name and its own headers."""
    ports: dict[str, tuple[int, bool, bytes]]
    """How many values each has had, whether it has ended, and their digest."""


class Values(Struct, array_like=True):
    port: str
    count: int
    data: bytes
    media_type: str = ""


class Closing(Struct, array_like=True):
    port: str
    failure: Failure | None = None
    incomplete: str = ""
    is_absent: bool = False


class End(Struct, array_like=True):
    inputs: Inputs
    failure: Failure | None = None
    has_long_inputs: bool = False
    unread: tuple[str, ...] = ()
    """The outputs that a standard action left out, since nothing read them."""
    variables: dict[str, bool] = {}
    """Whether each variable that `env_get` asked for was set. Their values are not stored."""


class _Entry(Struct, array_like=True, tag=str.lower):
    """Entries are numbered from 0, in the order of the journal."""


class Begun(_Entry):
    """The first entry. `inputs` is one object, with a list of values for each port."""

    at: int
    inputs: bytes


class Setup(_Entry):
    """What a process ran it with, so that it can be played back without that process's actions."""

    file: bytes = b""
    sources: bytes = b""
    """A digest of the documents that it linked."""
    catalogue: bytes = b""
    """One text: the actions that it linked, apart from flows and standard ones."""
    headers: bytes = b""
    """One object, with stars for each credential."""
    limits: dict[str, int | float] = {}
    types: list[str] = []
    """The tags of the host's classes that its sources name. Only the host can build those."""


class Step(_Entry):
    """An entry about one call or timer."""

    scope: Scope
    path: str


class Progress(Step):
    """What a call has written and closed since its last entry, and perhaps its end."""

    at: int
    values: list[Values]
    closings: list[Closing]
    end: End | None = None


class Started(Step):
    inputs: Inputs
    once: bool


class Asked(Step):
    number: int
    inputs: Inputs
    at: int = 0
    is_from_peer: bool = False
    """A peer asks before it starts the call, so the call has had no effect."""


class Remembered(Step):
    """A part of a handler's work that it will not do again, such as a model's answer."""

    name: str
    inputs: Inputs
    value: bytes


class Fired(Step):
    at: int
    after: int
    """The last entry that the run had taken. A timer that was set later is not the one meant."""


class Abandoned(Step):
    """The flow has cancelled a call that had streamed, so those values stay."""


class Reset(Step):
    """A call starts afresh: its `Progress` from entry `since` up to this one does not count."""

    since: int


class Charged(_Entry):
    model: str
    input_tokens: int | None
    output_tokens: int | None
    cost: str | None
    provider: str = ""
    scope: Scope = ()
    path: str = ""
    at: int = 0


class Opened(_Entry):
    """A handler has started a run, which has this scope. A replay does not need to know."""

    scope: Scope
    at: int
    action: str
    arguments: bytes
    """One object."""


class Closed(_Entry):
    """That run has ended."""

    scope: Scope
    at: int
    failure: Failure | None


class Output(_Entry):
    """Values of an output of the run. Each has an event number, from `event` up."""

    event: int
    port: str
    count: int
    data: bytes


class Retracted(_Entry):
    """Only the first `keep` values of an output stay, after a reset or an edit."""

    event: int
    port: str
    keep: int


CallEntry: TypeAlias = Progress | Started | Asked | Remembered
_Note: TypeAlias = Setup | Charged | Opened | Closed | Output | Retracted
Entry: TypeAlias = Begun | CallEntry | Fired | Abandoned | Reset | _Note


class Port(Struct, array_like=True):
    is_stream: bool
    schema: bytes
    """Its type, as JSON Schema."""


class Request(Struct):
    """An approval that waits."""

    number: int
    step: str
    action: str
    arguments: bytes
    outputs: dict[str, Port]
    """Those that a decision may settle."""
    in_doubt: bool
    at: int


class Decision(Struct):
    verdict: Literal["approved", "denied", "settled", "cancelled"]
    by: str
    reason: str
    at: int
    outputs: bytes = b""
    """For `settled`: one object, with a list of values for each port."""


CANCELLATION = 0
"""The number of the decision that cancels a run. Approvals count from 1."""


class Submission(Struct):
    """What a supervisor needs to start a run that another has put in the queue."""

    given: bytes
    """A digest of the inputs before they were converted."""
    headers: bytes
    """One object."""
    credentials: list[str]
    """The names of the headers that are secret, and so not stored."""


class Due(Struct, array_like=True, frozen=True):
    """A run is in the queue once it has this many decisions, or from the time `at`."""

    decisions: int = 0
    at: int | None = None

    def is_met(self, decisions: int, moment: int) -> bool:
        return self.decisions <= decisions or (self.at is not None and self.at <= moment)


class Record(Struct):
    """All that is known of a run without reading its journal."""

    id: str
    flow: str
    seed: str
    """Random. Idempotency keys and digests are made from it."""
    inputs_digest: bytes
    inputs: dict[str, bool]
    outputs: dict[str, bool]
    """Whether each port is a stream."""
    created: int
    updated: int
    owner: str = ""
    launch: bytes = b""
    """One object, in which the host notes how to start the run again."""
    state: State = "running"
    failure: Failure | None = None
    causes: list[int] = []
    """The entries that made it fail."""
    voided: dict[int, int] = {}
    """The causes of earlier failures, which no longer count, each with the time of its mending."""
    requests: list[Request] = []
    decided: int = 0
    """How many decisions it had seen when it was stored as waiting."""
    started: int | None = None
    """When a submitted run left the queue. The clock of its flow starts there."""
    submission: Submission | None = None
    times_out: int | None = None
    """When the first timeout ends of a run that is stored as waiting."""

    @property
    def due(self) -> Due | None:
        """None if no supervisor is to take it."""
        if self.submission and self.state == "waiting":
            return Due(self.decided + 1, self.times_out)
        return Due() if self.submission and self.state == "running" else None


encode = msgspec.msgpack.Encoder().encode
decode_block = msgspec.msgpack.Decoder(list[Entry]).decode
decode_record = msgspec.msgpack.Decoder(Record).decode
decode_decision = msgspec.msgpack.Decoder(Decision).decode

"""The stored format: a run's record, the entries of its journal, and decisions on it.

Each is MessagePack. An entry is an array, so a new field goes last and has a default. Anything
that an older reader would misread needs a new `VERSION`. Times are nanoseconds since 1970, and
values are the bytes of `StoredValues`.
"""

from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from flow_lsp.runtime.journal.call_paths import Scope

VERSION = 1

State: TypeAlias = Literal["running", "waiting", "succeeded", "failed", "cancelled"]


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
    """A digest of the action's name and of the headers that the step set."""
    ports: dict[str, tuple[int, bool, bytes]]
    """For each input: its number of values, whether it has ended, and the values' digest."""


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
    """How a process ran the flow, so that the run can be played back without its actions."""

    file: bytes = b""
    sources: bytes = b""
    """A digest of the sources of the linked flows."""
    catalogue: bytes = b""
    """The catalogue of the linked actions as JSON text, without flows and standard actions."""
    headers: bytes = b""
    """The run's headers as one encoded object, with stars for each credential."""
    limits: dict[str, int | float] = {}
    types: list[str] = []
    """The tags of the host's classes that the sources name. Only the host can build such values."""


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
    """The number of the last entry that the run had taken. It tells this timer from a later one."""


class Abandoned(Step):
    """The flow cancelled a call that had streamed values. Those values still count."""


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
    """A handler has started a nested run with this scope. A replay skips this entry."""

    scope: Scope
    at: int
    action: str
    arguments: bytes
    """The nested run's inputs, as one encoded object."""


class Closed(_Entry):
    """The nested run with this scope has ended."""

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
    """What a supervisor needs to start a run that another process has put in the queue."""

    given: bytes
    """A digest of the inputs before they were converted."""
    headers: bytes
    """The headers that are not secret, as one encoded object."""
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
    """A random text, from which idempotency keys and digests are made."""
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
    """The numbers of the entries that made the run fail."""
    voided: dict[int, int] = {}
    """The entries that caused earlier failures, each with the time at which a resume voided it."""
    requests: list[Request] = []
    decided: int = 0
    """How many decisions the run had seen when it was stored as waiting."""
    started: int | None = None
    """When a submitted run left the queue. The clock of its flow starts there."""
    submission: Submission | None = None
    times_out: int | None = None
    """For a waiting run, when its earliest timeout expires."""

    @property
    def began(self) -> int:
        """Where the flow's clock starts."""
        return self.started or self.created

    @property
    def is_final(self) -> bool:
        """Whether the run will never be written again. A failed run can still be resumed."""
        return self.state in ("succeeded", "cancelled")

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

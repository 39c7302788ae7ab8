"""The bases of terms, streams and steps, and the parts that refer to one another in a circle."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import Enum, auto

from msgspec import Struct

from flow_lsp.base.span import Span
from flow_lsp.base.status_code import StatusCode
from flow_lsp.language import counts
from flow_lsp.language.constants import Value
from flow_lsp.language.counts import Count
from flow_lsp.language.stages import StageRow
from flow_lsp.language.types import UNKNOWN, NullSource, Type, with_null
from flow_lsp.schema.flow_summary import FlowSummary
from flow_lsp.schema.signature import PortSignature, Signature
from flow_lsp.syntax.nodes import Literal, Name

NOWHERE = 2**62
"""An offset after every other."""

# Terms


class Term(Span, kw_only=True):
    """An expression. A bare `Term` stands for one that has been reported as wrong."""

    type: Type = UNKNOWN


class Read(Term):
    """A value read. Those of an expression happen before it is evaluated, except in an arm."""

    stream: Stream
    root: Root
    stage: Stage | None
    in_arm: bool = False
    """Whether it is in an arm of a conditional, and so happens only if that arm is chosen."""
    is_inferred: bool = False

    @property
    def target(self) -> Stream | None:
        """What it names, unless it reads a pipeline."""
        return self.stream.target if isinstance(self.stream, StreamRef) else None


class Access(Span):
    """One `.name` or `[key]` step, or one name that takes a value apart."""

    key: Term
    owner: Type = UNKNOWN
    type: Type = UNKNOWN
    impossible: bool = False
    ruled_out: bool = False
    """Whether only a member of a union that a condition has excluded has this part."""


class InnerPipeline(Term, kw_only=True):
    """A pipeline in parentheses that starts from `it`, and so runs for each value of its stage."""

    pipeline: Stream
    root: Root
    stage: Stage
    in_arm: bool
    it: Type | None = None
    """The type of `it` in its source. None until it has been inferred."""


# Streams


class Stream(Span, kw_only=True):
    """Values in order, then an ending. A bare `Stream` is empty, or has been reported as wrong."""

    type: Type = UNKNOWN
    count: Count = counts.UNKNOWN
    single: bool = False
    """Whether a value read takes it whole and shares the result, instead of moving a cursor."""
    gaps: tuple[NullSource, ...] = ()
    """Why it may have no value at all. A stream that is only declared is presumed to have some."""

    @property
    def read_type(self) -> Type:
        """What a value read gives, and a one-value input takes: no value counts as null."""
        return with_null(self.type, self.gaps) if self.gaps else self.type


class Named(Stream):
    """A stream that several statements can mention. Its span is where it is declared."""

    name: str
    body: Body
    readers: list[StreamRef] = []


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"
    NODE = "node"
    CALL_INPUT = "input of a call"
    CALL_OUTPUT = "output of a call"


class Channel(Named, kw_only=True):
    """A port of the flow or of a call, or a node."""

    role: Role
    port: PortSignature | None = None
    call: CallStep | None = None
    writes: list[Write] = []
    named_at: list[Name] = []
    """For a port of a call, every place that names it."""
    skipped: int = 0
    attach: Computed | None = None
    node_map: NodeMap | None = None
    lent: bool = False
    """Whether the flow reads the node's id, so that an action may write or close the node."""
    first_use: int = NOWHERE
    """The first place that reads it or waits for it."""
    overflow: Write | None = None
    """The write that makes it hold many values."""

    @property
    def title(self) -> str:
        return f"{self.call.title}.{self.name}" if self.call else self.name


class LetValue(Named, kw_only=True):
    """The value at `position` in the stream of a `let`, or one part of it."""

    root: Root
    position: int = 0
    part: tuple[int, Access] | None = None
    alias: tuple[Hashable, tuple[str | int, ...]] | None = None
    """The subject and path of the value that this is only another name for."""


class Variable(Named, kw_only=True):
    """A name that a loop, `fold` or `scan` gives a value. It has an `initial` one if carried."""

    root: Root | None = None
    """The source of a `for`, or what a `repeat` carries."""
    part: tuple[int, Access] | None = None
    initial: Literal | None = None


class StreamRef(Stream):
    """One use of a named stream, a status, a race's winner or a node's id."""

    target: Stream
    root: Root


class Computed(Stream):
    """An expression as a stream of one value."""

    term: Term
    reads: list[Read]
    inner: InnerPipeline | None = None
    """The pipeline whose `it` it can use."""


class Amount(Span):
    """A count or a duration: a literal, or else a value that is worked out in the run."""

    word: str
    """The keyword or stage that it follows."""
    is_duration: bool
    constant: Value = None
    computed: Computed | None = None

    @property
    def count(self) -> int | None:
        """A literal count as a run takes it."""
        return None if self.computed or self.is_duration else whole(self.constant)

    @property
    def may_exceed_one(self) -> bool:
        return self.count is None or self.count > 1

    @property
    def least(self) -> int:
        return int(self.word in ("window", "parallel"))


class Retry(Span):
    times: Amount
    backoff: Amount | None
    codes: frozenset[StatusCode]
    """Empty without `on`."""


class Stage(Stream):
    """One stage. As a stream it is what the stage emits. The row is None for an unknown word."""

    name: Name
    row: StageRow | None
    upstream: Stream
    literal: Literal | None
    """Its string or format."""
    terms: list[Term] = []
    reads: list[Read] = []
    inner_pipelines: tuple[InnerPipeline, ...] = ()
    amounts: tuple[Amount, ...] = ()
    """All of its counts and durations, those of its tails too."""
    amount: Amount | None = None
    within: Amount | None = None
    retry: Retry | None = None
    timeout: Amount | None = None
    operand: Stream | None = None
    """The stream after `then`."""
    accumulator: Variable | None = None
    level: str | None = None
    descending: bool = False
    tried: bool = False
    parallel: Amount | None = None
    unordered: bool = False
    into: Write | None = None

    @property
    def constant_count(self) -> int | None:
        return self.amount.count if self.amount else None

    @property
    def value_type(self) -> Type:
        """The type of its expression, or of the values in hand if it has none."""
        return self.terms[0].type if self.terms else self.upstream.type


class Root(Struct, eq=False):
    """A whole pipeline or expression, as one statement holds it."""

    body: Body
    step: Step | None
    """None for a statement that only declares."""
    stream: Stream | None = None
    mentions: list[StreamRef] = []
    names: tuple[LetValue | Variable, ...] | list[LetValue | Variable] = ()
    """What takes its values by name."""
    clock: Span | None = None
    """Its first `now`."""
    idle: bool = False
    """Whether it is only skipped, and so never runs."""


# Steps


class Body(Span):
    """A scope whose steps start together: a flow's top level, a pass, a branch or a block."""

    owner: Step | None
    guarded: bool = False
    loop: Loop | None = None
    steps: list[Step] = []
    nodes: list[Channel] = []

    @property
    def parent(self) -> Body | None:
        return self.owner.body if self.owner else None

    def outwards(self, limit: Body | None = None) -> Iterator[Body]:
        """This body and those around it, up to but without `limit`."""
        body: Body | None = self
        while body is not None and body is not limit:
            yield body
            body = body.parent


class NodeMap(Span):
    name: str
    used: bool = False


class Awaited(Span):
    """Something with a status, where `after` or `wait` names it."""

    subject: Step | Channel


class Step(Span, kw_only=True):
    body: Body
    name: Name | None = None
    after: list[Awaited] | tuple[()] = ()
    amounts: tuple[Amount, ...] = ()
    """All of its counts and durations."""
    ordered: bool = False
    """Whether it has an `after`, even one whose names did not resolve."""


class Writing(Enum):
    PIPE = auto()
    INTO = auto()
    ABORT = auto()
    DRAIN = auto()


_PIPE = Writing.PIPE


class Write(Span):
    """One place that has a destination as its target."""

    how: Writing
    channel: Channel
    body: Body
    step: Step | None
    writer: Step | None
    """The step of the destination's own body that holds it: the step itself, or a loop around."""
    root: Root | None = None
    stage: Stage | None = None
    """For `into`."""

    @property
    def source(self) -> Stream | None:
        """What a pipe writes here."""
        return self.step.source if isinstance(self.step, Pipe) and self.how is _PIPE else None

    @property
    def carries_values(self) -> bool:
        return self.how is Writing.PIPE or self.how is Writing.INTO


class Pipe(Step):
    """`source -> targets`, or an argument of a call. `_` is a target without a write."""

    source: Stream
    writes: list[Write] = []
    targets: int = 1
    tried: bool = False
    argument_of: CallStep | None = None


class CallStep(Step):
    action: Name
    signature: Signature | None
    remote: bool
    tried: bool
    argument_list: Span | None
    tee: bool
    forwarded: tuple[Name, ...]
    timeout: Amount | None = None
    retry: Retry | None = None
    inputs: dict[str, Channel] = {}
    outputs: dict[str, Channel] = {}
    arguments: list[tuple[Name, Pipe]] = []
    headers: list[tuple[Name, Computed]] = []
    id: Computed | None = None
    node_map: NodeMap | None = None
    cancelled: bool = False
    observed: bool = False
    """Whether anything looks at how it ends."""
    summary: FlowSummary | None = None
    """For a flow of the document."""
    unknown_ports: tuple[tuple[Name, bool], ...] = ()
    """The names that are no ports of its action, and whether each is used as an input."""
    has_unknown_argument: bool = False
    """An argument names no port, and so may have been meant for a port that looks unfed."""
    first_use: int = NOWHERE

    @property
    def title(self) -> str:
        return (self.name or self.action).text


class Loop(Step, kw_only=True):
    bodies: list[Body] = []
    variables: list[Variable] = []
    index: Variable | None = None
    until: Until | None = None

    @property
    def limit(self) -> Amount | None:
        """Its `parallel` or its `max`."""
        return None


class Until(Step):
    is_while: bool
    condition: Computed | None = None


def whole(count: float) -> int:
    """A count as a run takes it."""
    return int(count if -NOWHERE < count < NOWHERE else max(-NOWHERE, min(count, NOWHERE)))

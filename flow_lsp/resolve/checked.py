"""A document after resolution: its flows and structs, with indexes into their graphs."""

from __future__ import annotations

from enum import Enum

from msgspec import Struct

from flow_lsp.base.diagnostic import Diagnostic
from flow_lsp.base.span import Span
from flow_lsp.language.types import Type
from flow_lsp.resolve import graph
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.flow_summary import FlowSummary
from flow_lsp.schema.signature import Signature
from flow_lsp.syntax import nodes
from flow_lsp.syntax.tokens import token_at


class SymbolKind(Enum):
    INPUT = "an input"
    OUTPUT = "an output"
    HEADER = "a header"
    CALL = "a call"
    NODE = "a node"
    NODE_MAP = "a node map"
    BARRIER = "a step"
    VALUE = "a value"
    VARIABLE = "a variable"
    UNKNOWN = "unknown"
    """Declared wrongly. Every use of it is let through, so that one mistake makes one error."""

    __hash__ = object.__hash__


class Symbol(Span):
    """A name and what it stands for. It is visible between two offsets."""

    name: str
    kind: SymbolKind
    target: graph.Named | graph.Step | graph.NodeMap | None
    visible_from: int
    visible_to: int
    uses: list[nodes.Name] = []
    implicit: bool = False
    """The author did not declare the name: `index`, `argv`, an action, or a header."""
    advanced_from: Symbol | None = None

    def is_visible_at(self, offset: int) -> bool:
        return self.visible_from <= offset <= self.visible_to


class TypeUse(Span):
    """A place that names a type."""

    name: str
    type: Type


class Hop(Struct, frozen=True):
    """One event on a cycle: the start, first value or end of a step or stream, and its place."""

    moment: str
    owner: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.moment} of {self.owner}"


class Deadlock(Struct, frozen=True):
    """Events of which each waits for the next, and the last for the first."""

    hops: tuple[Hop, ...]
    assumed: bool
    """Whether the deadlock assumes that an action waits for its required inputs."""
    through_after: bool


class Checked(Struct, eq=False, kw_only=True):
    """What flows and structs share."""

    diagnostics: list[Diagnostic] = []
    type_uses: list[TypeUse] = []
    duplicate: bool = False
    """An earlier declaration has its name. It is resolved for the editor, but not checked."""
    broken_spans: list[Span] = []


class Record(Checked):
    syntax: nodes.Struct
    name: str
    type: Type
    fields: list[tuple[nodes.Field, Type]] = []
    used: bool = True


class Flow(Checked):
    syntax: nodes.Flow
    name: str
    """Empty for the entry flow."""
    signature: Signature
    body: graph.Body
    inputs: dict[str, graph.Channel] = {}
    outputs: dict[str, graph.Channel] = {}
    headers: list[graph.Header] = []
    node_maps: list[graph.NodeMap] = []

    # Everything of a kind, at any depth, so that no rule has to walk the graph.
    symbols: list[Symbol] = []
    steps: list[graph.Step] = []
    calls: list[graph.CallStep] = []
    waits: list[graph.Wait] = []
    loops: list[graph.Loop] = []
    effects: list[graph.Ending | graph.Cancel | graph.Log] = []
    destinations: list[graph.Channel] = []
    roots: list[graph.Root] = []
    pipelines: list[graph.Pipeline] = []
    stages: list[graph.Stage] = []
    reads: list[graph.Read] = []
    accesses: list[graph.Access] = []
    applications: list[graph.Application] = []
    action_uses: list[graph.ActionUse] = []
    operations: list[graph.Operation] = []
    conversions: list[graph.Conversion] = []
    minuses: list[graph.Minus] = []
    conditionals: list[graph.Conditional] = []
    amounts: list[graph.Amount] = []

    lost_writes: bool = False
    """Some target did not resolve, so any destination may have a writer that we cannot see."""
    feeds_back: bool = False
    """Something is read or awaited before its last writer ends. Only then can there be a cycle."""

    # What the flow uses from its document. The result stays valid while these are unchanged.
    used_actions: dict[str, Signature | None] = {}
    used_structs: dict[str, Type | None] = {}
    used_summaries: dict[str, FlowSummary] | None = None
    """None until its types have been inferred."""
    summary: FlowSummary | None = None
    """Made when a caller first needs it."""

    # Results that also depend on the other flows.
    deadlocks: tuple[Deadlock, ...] = ()
    endless_call: graph.CallStep | None = None

    _tried: list[Span] | None = None

    @property
    def tried(self) -> list[Span]:
        """The blocks, pipes and stages whose failures a `try` catches."""
        if self._tried is None:
            steps = (step for step in self.steps if isinstance(step, graph.Block | graph.Pipe))
            self._tried = [step for step in steps if step.tried]
            self._tried += [stage for stage in self.stages if stage.tried]
        return self._tried

    @property
    def callers(self) -> list[graph.CallStep | graph.ActionUse]:
        """Every place that starts an action: `run`, `call`, or a function in a stage."""
        return [*self.calls, *self.action_uses]

    @property
    def local_callers(self) -> list[graph.CallStep | graph.ActionUse]:
        """The `callers` that need a handler in this process, which `call` does not."""
        return [*(call for call in self.calls if not call.remote), *self.action_uses]

    def token_at(self, offset: int) -> Span:
        return token_at(self.syntax.text, offset)

    def keyword_of(self, step: graph.Step) -> Span:
        return token_at(self.syntax.text, step.start)

    def text_of(self, span: Span) -> str:
        return self.syntax.text[span.start : span.end].decode()


class Program(Struct, eq=False):
    env: Environment
    declarations: list[tuple[int, Flow | Record]]
    """Each with the offset that its spans count from."""
    flows: dict[str, Flow]
    records: dict[str, Record]
    offsets: dict[str, int]
    """Of each flow and struct, by the key that a `Label` into it carries."""
    diagnostics: list[Diagnostic]
    """About the declarations together, with offsets into the document."""


def flow_key(name: str) -> str:
    return f"flow {name}"


def struct_key(name: str) -> str:
    return f"struct {name}"

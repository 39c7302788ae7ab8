"""The state of compiling one flow: where its text is, and when each reference is released."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Protocol, TypeAlias

from flow_lsp.base.span import Span
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame, Reference, StreamFactory
from flow_lsp.runtime.failures import FlowFailure, Site, Source
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.batches import Stream

Owner: TypeAlias = graph.Step | graph.Root
"""What releases a reference: a step, or a declaration such as `let`. See `bindings.py`."""
_Stage: TypeAlias = Callable[[Frame, Stream], Stream]
_Work: TypeAlias = Callable[..., Waiting[Any]]


class Hooks(Protocol):
    """Wraps the compiled parts of a flow for a debugger. Any other run has the parts bare."""

    def body(self, cx: Context, body: graph.Body, run: CompiledStep) -> CompiledStep: ...

    def step(self, cx: Context, step: graph.Step, execute: CompiledStep) -> CompiledStep: ...

    def condition(self, cx: Context, step: graph.Until, evaluate: CompiledStep) -> CompiledStep:
        """Wraps the condition of an `until`, which is evaluated after its step has ended."""

    def let(self, cx: Context, root: graph.Root, source: StreamFactory) -> StreamFactory: ...

    def stage(self, cx: Context, stage: graph.Stage, run: _Stage) -> _Stage: ...

    def attempt(self, cx: Context, stage: graph.Stage, attempt: _Work) -> _Work:
        """The work on one value of a `parallel` stage, which has a fiber of its own."""

    def refusal(
        self, cx: Context, stage: graph.Stage
    ) -> Callable[[Frame, FlowFailure, Any], Waiting[None]]:
        """What to do first when a stage has failed on a value."""

    def source(self, mention: graph.StreamRef, source: StreamFactory) -> StreamFactory: ...

    def read(self, mention: graph.StreamRef, read: CompiledStep) -> CompiledStep: ...


current_hooks: ContextVar[Hooks | None] = ContextVar("current_hooks", default=None)


class Context:
    """Sources, expressions and bodies nest in one another, and call their compilers from here."""

    def __init__(
        self,
        flow: Flow,
        source: Source,
        offset: int,
        compile_stream: Callable[[Context, graph.Stream], StreamFactory],
        compile_value: Callable[[Context, graph.Computed], CompiledStep],
        compile_body: Callable[[Context, graph.Body], CompiledStep],
    ) -> None:
        self.flow = flow
        self.hooks = current_hooks.get()
        self._source = source
        self._offset = offset
        self._compile_stream = compile_stream
        self._compile_value = compile_value
        self._compile_body = compile_body
        self.statement: graph.Step | None = None
        """The innermost step that is being compiled."""
        self.nesting = 0
        """How many sources enclose the one that is being compiled."""
        self.rereading = False
        """Whether that source is opened afresh for each value of a stage."""

        self.readers: dict[object, set[object]] = defaultdict(set)
        """For each channel and `let`, the names that will read it from its first value."""
        self.value_readers: dict[graph.Channel, set[object]] = defaultdict(set)
        """For each channel, the value reads that share one cursor."""
        self.at_end: dict[Owner, list[Reference]] = defaultdict(list)
        """The references that each owner releases when it ends."""
        self.if_skipped: dict[graph.Body, list[Reference]] = defaultdict(list)
        """The references to release if a body does not run, or does not run to its end."""

        self.waits: dict[graph.Channel, list[graph.Wait]] = defaultdict(list)
        for wait in flow.waits:
            for awaited in wait.subjects:
                if isinstance(awaited.subject, graph.Channel):
                    self.waits[awaited.subject].append(wait)
        self.lets: dict[graph.Body, list[graph.Root]] = defaultdict(list)
        self.roots: dict[graph.Step | None, list[graph.Root]] = defaultdict(list)
        for root in flow.roots:
            self.roots[root.step].append(root)
            if root.step is None and root.names:
                self.lets[root.body].append(root)
        self.eager = {write.root for c in flow.destinations for write in c.writes if not write.step}
        """The `let`s that write with `into`, and so run even if nothing reads them."""
        self.destinations: dict[graph.Step | None, set[graph.Channel]] = defaultdict(set)
        """For each step, the channels outside it that it or a step inside it writes."""
        for channel in flow.destinations:
            for write in channel.writes:
                owners = (body.owner for body in write.body.outwards(channel.body))
                for step in (write.step, *owners) if write.carries_values else ():
                    self.destinations[step].add(channel)

    @cached_property
    def root_spans(self) -> list[tuple[Span, graph.Root]]:
        """The flow's pipelines and expressions, in the order of its text."""
        spans = ((root.stream, root) for root in self.flow.roots if root.stream)
        return sorted(spans, key=lambda each: each[0].start)

    def stream(self, stream: graph.Stream) -> StreamFactory:
        return self._compile_stream(self, stream)

    def value(self, computed: graph.Computed) -> CompiledStep:
        return self._compile_value(self, computed)

    def body(self, body: graph.Body) -> CompiledStep:
        run = self._compile_body(self, body)
        return self.hooks.body(self, body, run) if self.hooks else run

    def site(self, span: Span) -> Site:
        offset = self._offset
        return Site(self._source, self.flow.name, offset + span.start, offset + span.end)

    def schedule_release(self, reference: Reference, owner: Owner, home: graph.Body) -> bool:
        """Have `owner` release its reference to a channel or `let` that `home` declares.

        Returns whether `owner` is in a loop inside `home`. The outermost such loop then releases
        the reference instead.
        """
        bodies: list[graph.Body] = []
        last, body = owner, owner.body
        while body is not home and body.owner:
            bodies.append(body)
            if isinstance(body.owner, graph.Loop):
                last, bodies = body.owner, []
            body = body.owner.body
        self.at_end[last].append(reference)
        for body in bodies:
            self.if_skipped[body].append(reference)
        return last is not owner

"""The places where a run can stop, and one arrival at such a place."""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

from msgspec import UNSET, Struct

from flow_lsp.base.span import Span
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.failures import Site

Part: TypeAlias = graph.Step | graph.Stage | graph.Root
"""A statement, a stage, or the source of a `let`."""


def span_of(part: Part) -> Span:
    if isinstance(part, graph.Root):
        assert part.stream is not None
        return part.stream
    return part


def parts_that_run(flow: Flow) -> Iterator[Part]:
    idle = [root for root in flow.roots if root.idle]
    lets = (root for root in flow.roots if root.step is None and root.stream and root.names)
    parts: list[Part] = [*flow.steps, *flow.stages, *lets]
    for part in parts:
        if not any(root.stream and _is_within(span_of(part), root.stream) for root in idle):
            yield part


def _is_within(inner: Span, outer: Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


class Point:
    def __init__(self, flow: Flow, part: Part, site: Site) -> None:
        self.flow, self.part, self.site = flow, part, site
        self.stage_name = part.row.name if isinstance(part, graph.Stage) and part.row else ""
        self.is_argument = isinstance(part, graph.Pipe) and part.argument_of is not None
        self.is_retried = isinstance(part, graph.CallStep | graph.Stage) and bool(part.retry)

    @cached_property
    def is_tried(self) -> bool:
        """Whether a `try` of its own flow covers a failure here."""
        if isinstance(self.part, graph.CallStep) and self.part.tried:
            return True
        span = span_of(self.part)
        tries = (*self.flow.stages, *self.flow.steps)
        covers = [t for t in tries if isinstance(t, graph.Stage | graph.Pipe | graph.Block)]
        covers = [each for each in covers if each.tried]

        def is_covered(inner: Span) -> bool:
            return any(_is_within(inner, each) for each in covers)

        for root in self.flow.roots:
            # The failure of a `let` is raised where its value is read.
            if root.step is None and root.names and root.stream and _is_within(span, root.stream):
                readers = [reader for name in root.names for reader in name.readers]
                return is_covered(span) or all(map(is_covered, readers))
        return is_covered(span)


class Visit(Struct, eq=False):
    point: Point
    frame: Frame
    it: Value = UNSET
    """The value that a stage is working on, if there is one."""

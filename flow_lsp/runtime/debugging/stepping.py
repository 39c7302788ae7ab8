"""Where a step over, into or out ends. A step follows a value, from thread to thread."""

from collections.abc import Iterable
from enum import Enum, auto

from flow_lsp.resolve import graph
from flow_lsp.runtime.debugging.points import Visit, span_of
from flow_lsp.runtime.debugging.threads import Thread
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.streams.channel import Channel


class Motion(Enum):
    OVER = auto()
    INTO = auto()
    OUT = auto()


class Stepping:
    def __init__(self, motion: Motion, thread: Thread, start: Visit) -> None:
        self.motion = motion
        self.thread = thread
        """The thread that has the value."""
        self.instance = start.frame.instance
        self._written: list[Batch] = []
        """The value as it was written to each destination, where readers get the same object."""
        self._outputs: list[Channel] = []
        """Those of the call that is stepped over."""
        part = start.point.part
        if isinstance(part, graph.CallStep):
            read = (start.frame.get(port) for port in part.outputs.values() if port.readers)
            self._outputs = [binding.channel for binding in read if binding]
        span, stages = span_of(part), start.point.flow.stages
        self._has_path = bool(
            self._outputs
            or isinstance(part, graph.Stage | graph.Pipe | graph.Block | graph.Branch | graph.Loop)
            or (isinstance(part, graph.CallStep) and motion is Motion.INTO)
            or any(span.start <= stage.start < span.end for stage in stages)
        )
        """Whether it leads anywhere. A step from a `log`, say, goes to the next statement."""

    @property
    def is_in_transit(self) -> bool:
        """Whether the value is in a port or node, so that its readers should run first."""
        return bool(self._written or (self._outputs and self.thread.fiber.done))

    def wrote(self, thread: Thread, batches: Iterable[Batch]) -> None:
        if thread is self.thread and not self._written and self.motion is not Motion.OUT:
            self._written = list(batches)

    def follows(self, thread: Thread, visit: Visit, channel: Channel, batch: Batch | None) -> bool:
        """Whether a reader has got the value, which the step then follows into its thread.

        The batch is None for a value read, such as `total + 1`.
        """
        if self.motion is Motion.OUT:
            return False
        last = channel.last.batch if batch is None else batch
        if channel not in self._outputs and not any(last is each for each in self._written):
            return False
        self.thread, self.instance = thread, visit.frame.instance
        self._written, self._outputs = [], []
        return True

    def ends_at(self, thread: Thread, visit: Visit) -> bool:
        if self.motion is Motion.OUT or visit.point.is_argument:
            return False
        is_same_flow = visit.frame.instance is self.instance
        if self.thread.fiber.done or not self._has_path:
            return is_same_flow
        return (is_same_flow or self.motion is Motion.INTO) and self.thread in thread.lineage()

"""Where a step over, into or out ends. A step follows a value, from thread to thread."""

from collections.abc import Iterable
from enum import Enum, auto

from msgspec import UNSET

from flow_lsp.language.constants import Value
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
        """The outputs of the call that is stepped over."""
        self._start, self._has_moved = start, False
        part = start.point.part
        self._parallel_result: list[Value] | None = None
        """In a `parallel` stage, what the followed value has become.

        It is empty until that is known.
        """
        if isinstance(part, graph.Stage) and part.parallel and start.it is not UNSET:
            uses = (use.stage for use in start.point.flow.action_uses)
            self._parallel_result = [] if part in uses and thread.statement else None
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
        """Whether a value leaves the start.

        If not, as for `log`, the step goes to the next statement.
        """

    def holds_back(self, thread: Thread) -> bool:
        """Whether the value is on its way through other threads, which should run first."""
        if self._written or (self._outputs and self.thread.fiber.done):
            return True
        return self._has_moved and self.thread not in thread.lineage()

    def worked_on(self, visit: Visit, result: Value) -> None:
        """Called with a `parallel` stage's result for a value, which is `UNSET` if it failed."""
        start = self._start
        if self._parallel_result == [] and visit.point is start.point and visit.it is start.it:
            stage = visit.point.stage_name
            if result is not UNSET and (
                stage == "map" or (stage == "where" and result is not False)
            ):
                self._parallel_result = [result if stage == "map" else visit.it]
            else:
                self._parallel_result = None

    def wrote(self, thread: Thread, batches: Iterable[Batch]) -> None:
        if thread is self.thread and not self._written and self.motion is not Motion.OUT:
            self._written = [batch for batch in batches if batch and self._may_be(batch[0])]
            if self._written:
                self._parallel_result = None

    def _may_be(self, value: Value) -> bool:
        return self._parallel_result is None or any(value is each for each in self._parallel_result)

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
        self._written, self._outputs, self._has_moved = [], [], True
        return True

    def ends_at(self, thread: Thread, visit: Visit) -> bool:
        if self.motion is Motion.OUT or visit.point.is_argument:
            return False
        is_same_flow = visit.frame.instance is self.instance
        if self.thread.fiber.done or not self._has_path:
            return is_same_flow
        if is_same_flow and not self._may_be(visit.it):
            return False
        return (is_same_flow or self.motion is Motion.INTO) and self.thread in thread.lineage()

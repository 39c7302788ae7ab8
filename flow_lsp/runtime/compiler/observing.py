"""Shows a run's observers what its stages give, what its `let`s hold, and where it fails."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from flow_lsp.base.status import StatusException
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.lets import Let, part_for
from flow_lsp.runtime.execution.watchers import Observer, Tally, Variable
from flow_lsp.runtime.failures import FlowFailure, Site, located
from flow_lsp.runtime.scheduling.fibers import T, Waiting
from flow_lsp.runtime.streams.batches import Stream


def observers_of(frame: Frame) -> list[Observer]:
    return [each for each in frame.instance.run.watchers if isinstance(each, Observer)]


def _labels_of(root: graph.Root | None) -> list[str]:
    """The names that a pipeline's values come from and go to, which may mark them as secret."""
    if root is None:
        return []
    source = root.stream
    while isinstance(source, graph.Pipeline | graph.Projection):
        source = source.source
    ends: list[object] = [source.target] if isinstance(source, graph.StreamRef) else []
    if isinstance(root.step, graph.Pipe):
        ends += (write.channel for write in root.step.writes)
    if len(root.names) == 1:
        ends += root.names
    return [each.name for each in ends if isinstance(each, graph.Named)]


class StageProbe:
    """Counts what one stage gives. Nothing about it is worked out until a run has an observer."""

    def __init__(self, cx: Context, stage: graph.Stage) -> None:
        self._cx, self._stage, self._step = cx, stage, cx.statement

    @cached_property
    def _root(self) -> graph.Root | None:
        spans = self._cx.root_spans
        at = bisect_right(spans, self._stage.start, key=lambda each: each[0].start) - 1
        while at >= 0 and spans[at][0].end < self._stage.end:
            at -= 1
        return spans[at][1] if at >= 0 else None

    @cached_property
    def _place(self) -> tuple[Site, list[str]]:
        return self._cx.site(self._stage), _labels_of(self._root)

    def _holder(self, frame: Frame) -> object:
        root, step = self._root, self._step
        if root and root.step is None and root.names:
            return frame[root]
        # The condition of `until` is decided after its own step has ended.
        return frame.step_number(step.body.loop if isinstance(step, graph.Until) else step)

    def counted(self, frame: Frame, stream: Stream, observers: list[Observer]) -> Stream:
        holder = self._holder(frame)
        return _counted(stream, [each.tally(holder, *self._place) for each in observers])


def _counted(stream: Stream, tallies: list[Tally]) -> Stream:
    try:
        for batch in stream:
            if batch:
                for tally in tallies:
                    tally.count, tally.last = tally.count + len(batch), batch[-1]
            yield batch
    finally:
        stream.close()


class ObservedLet(Let):
    """A `let` of a run that has watchers."""

    __slots__ = ()

    def variables(self) -> Iterator[Variable]:
        """The names of the `let` whose values have been read."""
        root = self._plan.root
        for name in root.names:
            if isinstance(name, graph.LetValue) and name.position < len(self._values):
                try:
                    [value] = part_for(name, self._values[name.position])
                except StatusException:
                    continue  # Whoever reads the name fails with that.
                yield Variable(name.name, "let", value, _labels_of(root))

    def _read(self) -> Waiting[None]:
        frame, plan = self._frame, self._plan
        step = frame.step_number(plan.root.body.owner)
        is_read = False
        try:
            yield from super()._read()
            is_read = bool(self._wanted)
        finally:
            if self._failure:
                report_failure(frame, None, self._failure, plan.site)
            if is_read or self._values:
                for observer in observers_of(frame):
                    observer.let_ended(self, step, plan.site, [*self.variables()], self._failure)


def variables_of(frame: Frame | None) -> Iterator[Variable]:
    """The loop variables and the `let` values that a frame sees, the innermost first."""
    while frame is not None:
        for key, held in frame.items():
            if isinstance(held, ObservedLet):
                yield from held.variables()
            elif isinstance(key, graph.Variable):
                yield Variable(key.name, "loop", held[0], _labels_of(key.root))
        frame = frame.outer


def report_failure(frame: Frame, step: int | None, failure: FlowFailure, site: Site) -> None:
    """Tell observers of a failure in the step or `let` at `site`. The frame must still be open."""
    if origin := failure.origin:
        is_here = (origin.site.source, origin.site.flow) == (site.source, site.flow)
        for observer in observers_of(frame):
            observer.failed(step, failure, variables_of(frame if is_here else None))


def reporting_failure(frame: Frame, step: int, site: Site, work: Waiting[T]) -> Waiting[T]:
    """The work of a statement, whose failure gets its place before the listeners hear of it."""
    try:
        return (yield from work)
    except StatusException as error:
        failure = located(error, site)
    report_failure(frame, step, failure, site)
    raise failure

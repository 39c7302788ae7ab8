"""A whole expression: its value reads, then its closure, and what that asks for on the way."""

from collections.abc import Callable

from msgspec import UNSET

from flow_lsp.base.span import Span
from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler import names
from flow_lsp.runtime.compiler.completeness import INCOMPLETE
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame
from flow_lsp.runtime.compiler.reading import ValueReader, first_value
from flow_lsp.runtime.compiler.starting import UsePlan
from flow_lsp.runtime.compiler.terms import Deferred, Function, SlotNeeded, Slots, TermCompiler
from flow_lsp.runtime.failures import located
from flow_lsp.runtime.scheduling.fibers import Waiting

ACCUMULATOR = 0
"""The slot of what a stage carries from one value to the next."""
_OUTER_IT = "it"
"""In the frame of an inner pipeline, the key of the value that it runs for."""

_Fetch = Callable[[Frame, Value], Waiting[Value]]


class Expression:
    """The terms of one statement or stage, which share their reads."""

    def __init__(self, cx: Context, at: Span, accumulator: graph.Variable | None = None) -> None:
        self.site = cx.site(at)
        self.terms = TermCompiler(cx, self._slot_of)
        self.reads: list[tuple[int, CompiledStep]] = []
        self.lets: list[graph.LetValue] = []
        self.reducing: list[int] = []
        """The slots of the reads that run a pipeline to its one value."""
        self.reads_again = False
        """Whether two evaluations can read different values."""
        self.fetches: dict[int, _Fetch] = {}
        """How to fill each slot that is filled only if evaluation reaches it."""
        self.per_value: list[int] = []
        """The slots among `fetches` that each evaluation fills anew."""
        self._cx = cx
        self._use: UsePlan | None = None
        self._accumulator = accumulator
        self._slots: dict[object, int] = {accumulator: ACCUMULATOR}
        self._pipeline_reads_accumulator = False

    def add_reads(self, reads: list[graph.Read]) -> None:
        if accumulator := self._accumulator:
            direct = {read.stream for read in reads}
            self._pipeline_reads_accumulator = not direct.issuperset(accumulator.readers)
        for read in reads:
            if not read.in_arm and (key := _key_of(read)) not in self._slots:
                self._slots[key] = len(self._slots)
                self.reads.append((self._slots[key], self._compile_read(read)))
                self.reads_again |= not read.stream.single or self._pipeline_reads_accumulator
                if isinstance(key, graph.LetValue):
                    self.lets.append(key)
                elif isinstance(read.stream, graph.Pipeline) and read.stream.single:
                    self.reducing.append(self._slots[key])

    def _compile_read(self, read: graph.Read) -> CompiledStep:
        cx, stream = self._cx, read.stream
        if isinstance(read.root.step, graph.Until) and read.stage is None:
            factory = cx.stream(stream)
            return lambda frame: first_value(factory(frame))
        if isinstance(stream, graph.StreamRef):
            named = names.compile_read(cx, stream)
            return cx.hooks.read(stream, named) if cx.hooks else named
        # A pipeline that names the accumulator has another result for each value.
        outer = cx.rereading
        cx.rereading = outer or self._pipeline_reads_accumulator
        is_kept = read.stage is not None and not cx.rereading
        factory, title = cx.stream(stream), cx.flow.text_of(stream)
        cx.rereading = outer

        def read_value(frame: Frame) -> Waiting[Value]:
            reader = frame.get(read) or ValueReader(factory(frame))
            if is_kept:
                frame[read] = reader
            value = yield from reader.only_value(title) if stream.single else reader.next_value()
            if not is_kept:
                reader.stream.close()
            return value

        return read_value

    def _slot_of(self, term: Deferred) -> int:
        key = _key_of(term) if isinstance(term, graph.Read) else term
        if key in self._slots:
            return self._slots[key]
        slot = self._slots[key] = len(self._slots)
        if isinstance(term, graph.Read):
            read = self._compile_read(term)
            self.fetches[slot] = lambda frame, _: read(frame)
            if not self._pipeline_reads_accumulator:
                return slot
        elif isinstance(term, graph.ActionUse):
            self._use = UsePlan(self._cx, term)
            self.fetches[slot] = self._use.start
        else:
            self.fetches[slot] = _compile_inner_pipeline(self._cx, term)
        self.per_value.append(slot)
        return slot

    def as_one_use(self, function: Function) -> tuple[UsePlan, Function] | None:
        """If `function` only uses one action: that use, and what gives its arguments."""
        arguments = self.terms.arguments_of.get(function)
        return (
            (self._use, arguments) if self._use and arguments and len(self.fetches) == 1 else None
        )

    def new_slots(self) -> Slots:
        return [UNSET] * len(self._slots)

    def read(self, frame: Frame, slots: Slots) -> Waiting[None]:
        self._show_accumulator(frame, slots)
        for value in self.lets:
            frame[value.root].want(value.position)
        for slot, read in self.reads:
            slots[slot] = yield from read(frame)

    def apply(self, function: Function, frame: Frame, it: Value, slots: Slots) -> Waiting[Value]:
        """Evaluate, filling each empty slot that evaluation gets to."""
        self._show_accumulator(frame, slots)
        for slot in self.per_value:
            slots[slot] = UNSET
        while True:
            try:
                return function(it, slots)
            except SlotNeeded as needed:
                slot, argument = needed.slot, needed.argument
            slots[slot] = yield from self.fetches[slot](frame, argument)

    def _show_accumulator(self, frame: Frame, slots: Slots) -> None:
        if self._pipeline_reads_accumulator:
            frame[self._accumulator] = [slots[ACCUMULATOR]]


def _compile_inner_pipeline(cx: Context, term: graph.InnerPipeline) -> _Fetch:
    outer, cx.rereading = cx.rereading, True
    factory, title, site = cx.stream(term.pipeline), cx.flow.text_of(term), cx.site(term)
    cx.rereading = outer
    marks = term.root, INCOMPLETE

    def fetch(frame: Frame, it: Value) -> Waiting[Value]:
        inner = Frame(frame.instance, frame)
        inner[_OUTER_IT] = it
        reader = ValueReader(factory(inner))
        try:
            return (yield from reader.only_value(title))
        except StatusException as error:
            raise located(error, site) from error.__cause__
        finally:
            reader.stream.close()
            if marks in inner:
                frame[marks] = inner[marks]
            inner.close()

    return fetch


def _key_of(read: graph.Read) -> object:
    """One evaluation reads a name once, however often it mentions it."""
    return read.stream.target if isinstance(read.stream, graph.StreamRef) else read


def compile_value(cx: Context, computed: graph.Computed | None) -> CompiledStep:
    """Compile the expression of a statement, or the source of a pipeline."""
    assert computed is not None
    expression = Expression(cx, computed)
    expression.add_reads(computed.reads)
    function = expression.terms.compile(computed.term)
    # Reducing reads run together. One by one, `[(s | count), (s | sum)]` would buffer all of `s`.
    is_alone = len(expression.reads) < 2
    lets, reducing = ([], set()) if is_alone else (expression.lets, set(expression.reducing))
    in_turn = [(slot, read) for slot, read in expression.reads if slot not in reducing]
    concurrent = [(slot, read) for slot, read in expression.reads if slot in reducing]

    def evaluate(frame: Frame) -> Waiting[Value]:
        slots = expression.new_slots()
        group = frame.scheduler.group() if concurrent else None
        try:
            for value in lets:
                frame[value.root].want(value.position)
            if group:
                for slot, read in concurrent:
                    group.spawn(_fill(slots, slot, read(frame)), expression.site)
            for slot, read in in_turn:
                slots[slot] = yield from read(frame)
            if group:
                yield from group.join()
            it = frame[_OUTER_IT] if computed.inner else None
            if expression.fetches:
                return (yield from expression.apply(function, frame, it, slots))
            return function(it, slots)
        except StatusException as error:
            failure = located(error, expression.site)
        finally:
            if group:
                group.close()
        raise failure

    return evaluate


def _fill(slots: Slots, slot: int, reading: Waiting[Value]) -> Waiting[None]:
    slots[slot] = yield from reading

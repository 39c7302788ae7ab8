"""Infers the type and count of each stream, once those of the names in it are known."""

from functools import reduce

from flow_lsp.language import counts, types
from flow_lsp.language.counts import Amount, Count
from flow_lsp.language.fitting import join, join_all, same_type
from flow_lsp.language.operators import INFIX
from flow_lsp.language.stages import Emits, Gives, StageRow
from flow_lsp.language.types import UNKNOWN, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.term_types import captures_type, constant_type, follow, infer_term

SETTLING_ROUNDS = 4
"""How often a carried variable's type may grow before it is taken for unknown."""

_FIXED = {graph.StatusOf: types.STATUS, graph.Winner: types.INTEGER, graph.NodeId: types.STRING}
_TEXTS = (Kind.STRING, Kind.BYTES)


def infer_stream(stream: graph.Stream) -> None:
    if isinstance(stream, graph.StreamRef):
        target = stream.target
        if fixed := _FIXED.get(type(target)):
            target.type, target.count = fixed, counts.ONE
        stream.type, stream.count = target.type, target.count
    elif isinstance(stream, graph.Pipeline):
        infer_stream(stream.source)
        for stage in stream.stages:
            _infer_stage(stage)
        stream.type, stream.count = stream.stages[-1].type, stream.stages[-1].count
    elif isinstance(stream, graph.Computed):
        for read in stream.reads:
            infer_stream(read.stream)
        stream.type = infer_term(stream.term, UNKNOWN)
        stream.count = counts.UNKNOWN if type(stream.term) is graph.Term else counts.ONE
    elif isinstance(stream, graph.Projection):
        infer_stream(stream.source)
        stream.type = follow(stream.source.type, stream.path, UNKNOWN)
        stream.count = stream.source.count
    elif isinstance(stream, graph.Combination) and stream.sources:
        _infer_combination(stream)


def _infer_combination(stream: graph.Combination) -> None:
    for source in stream.sources:
        infer_stream(source)
    parts = tuple(source.type for source in stream.sources)
    stream.type = types.list_of(join_all(parts), parts) if stream.zipped else join_all(parts)
    combine = counts.largest if stream.zipped else counts.add
    stream.count = reduce(combine, (source.count for source in stream.sources))


def _infer_stage(stage: graph.Stage) -> None:
    it, accumulator = stage.upstream.type, stage.accumulator
    if accumulator:
        # A pipeline nested in the expression is inferred only once, so it gets no precise type.
        accumulator.type, accumulator.count = UNKNOWN, counts.ONE
    for read in stage.reads:
        infer_stream(read.stream)
    if stage.operand:
        infer_stream(stage.operand)
    if accumulator is None or not _settle(stage, accumulator):
        for term in stage.terms:
            infer_term(term, it)
    if stage.row is not None:
        stage.type = _emitted_type(stage, stage.row, it)
        count = _emitted_count(stage, stage.row, stage.upstream.count)
        stage.count = _filtered(count) if stage.tried and not stage.row.reduces else count


def _settle(stage: graph.Stage, accumulator: graph.Variable) -> bool:
    """Widen an accumulator's type until it covers what the expression gives."""
    if accumulator.initial:
        accumulator.type = constant_type(accumulator.initial.value)
        for _ in range(SETTLING_ROUNDS):
            wider = join(accumulator.type, infer_term(stage.terms[0], stage.upstream.type))
            if same_type(wider, accumulator.type):
                return True
            accumulator.type = wider
    accumulator.type = UNKNOWN
    return False


def _emitted_type(stage: graph.Stage, row: StageRow, it: Type) -> Type:
    gives = row.gives
    if gives is Gives.SAME:
        # A piece of a string need not be one of its choices.
        return types.STRING if it.choices and row.name in ("truncate", "chunk") else it
    if gives is Gives.VALUE:
        return stage.value_type
    if gives is Gives.STRING:
        return types.STRING
    if gives is Gives.INTEGER:
        return types.INTEGER
    if gives is Gives.LIST:
        return types.list_of(it)
    if gives is Gives.ITEM:
        return it.element if it.kind is Kind.LIST else it
    if gives is Gives.PARSED:
        return UNKNOWN if it.kind in _TEXTS else it
    if gives is Gives.CAPTURES:
        return captures_type(stage.literal.value if stage.literal else None)
    if gives is Gives.JOINED:
        return join(it, stage.operand.type if stage.operand else UNKNOWN)
    if gives is Gives.ACCUMULATED:
        return stage.accumulator.type if stage.accumulator else UNKNOWN
    value = stage.value_type
    if value.kind is Kind.UNKNOWN or value.kind in types.CONTAINERS:
        return UNKNOWN
    if gives is Gives.SUM:
        return INFIX["+"].result_type(types.INTEGER, value)
    means = {Kind.DURATION: types.DURATION, Kind.DECIMAL: types.DECIMAL}
    return means.get(value.kind, types.NUMBER)


def _emitted_count(stage: graph.Stage, row: StageRow, count: Count) -> Count:
    emits = row.emits
    if emits is Emits.SAME:
        return count
    if emits is Emits.ONE:
        return counts.ONE
    if emits is Emits.ONE_IF_ANY:
        return counts.first(count, 1)
    if emits is Emits.FILTERED:
        return _filtered(count)
    if emits is Emits.DISTINCT:
        return counts.UNKNOWN if count.amount is Amount.MANY else count
    if emits is Emits.GROUPS:
        return count if count.bound is None else counts.UNKNOWN
    if emits is Emits.BOTH:
        return counts.add(count, stage.operand.count if stage.operand else counts.UNKNOWN)
    if emits is Emits.ITEMS or emits is Emits.PIECES:
        return _opened(stage.upstream.type, count, (Kind.LIST,) if emits is Emits.ITEMS else _TEXTS)
    if stage.literal is None:
        return counts.UNKNOWN
    return (counts.first if emits is Emits.LIMITED else counts.drop)(count, stage.amount)


def _filtered(count: Count) -> Count:
    """A filter may pick out one value of many."""
    return counts.UNKNOWN if count.amount is Amount.MANY else counts.held_back(count)


def _opened(type_: Type, count: Count, kinds: tuple[Kind, ...]) -> Count:
    """The count after a stage that splits each value of these kinds into several."""
    if count == counts.NONE or count.amount is Amount.ENDLESS:
        return count
    if type_.kind not in kinds:
        if type_.kind is not Kind.UNKNOWN:
            return count
        return Count(Amount.MANY, None, count.declared) if count.is_many else counts.UNKNOWN
    if count.is_one and type_.positions is not None:
        items = counts.bounded(len(type_.positions))
        return items if count == counts.ONE else counts.held_back(items)
    return Count(Amount.MANY, None, count.declared)

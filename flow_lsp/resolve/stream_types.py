"""Infers the type and count of each stream, once those of the names in it are known."""

from collections.abc import Sequence
from functools import reduce

from flow_lsp.language import counts, types
from flow_lsp.language.counts import Cardinality, Count
from flow_lsp.language.joining import join, join_all, same_type
from flow_lsp.language.narrowing import IS_FALSE, IS_NULL, can_be_narrowed
from flow_lsp.language.nulls import OnNull
from flow_lsp.language.operators import INFIX
from flow_lsp.language.stages import RESIZING_STAGES, STAGES, Emits, Gives, StageRow
from flow_lsp.language.types import UNKNOWN, Field, Kind, NullSource, Type, with_null, without_null
from flow_lsp.resolve import graph
from flow_lsp.resolve.conditions import IT_PLACE, place_of
from flow_lsp.resolve.facts import (
    IT,
    NO_FACTS,
    TRUE,
    Facts,
    Gap,
    Test,
    all_of,
    atom,
    is_possible,
    unconditional,
    values_of,
    when_any,
)
from flow_lsp.resolve.overlaps import picks_one_value
from flow_lsp.resolve.term_types import (
    TERM_RULES,
    Context,
    captures_type,
    constant_type,
    explained,
    follow,
    infer_term,
    items_of,
    read_type,
    resized,
)
from flow_lsp.syntax.nodes import Literal

SETTLING_ROUNDS = 4
"""How often a carried variable's type may grow before it is taken for unknown."""

_FIXED = {graph.StatusOf: types.STATUS, graph.Winner: types.INTEGER, graph.NodeId: types.STRING}
# By name, since most stages are of these sorts and looking up an Enum's member is slow.
_KEEP_TYPE = frozenset(name for name, row in STAGES.items() if row.gives is Gives.SAME)
_KEEP_COUNT = frozenset(name for name, row in STAGES.items() if row.emits is Emits.SAME)
_MAY_LEAVE_NOTHING = frozenset(
    name
    for name, row in STAGES.items()
    if row.emits is Emits.FILTERED or row.on_null is OnNull.SKIPS
)
_TEXTS = (Kind.STRING, Kind.BYTES)


def infer_stream(stream: graph.Stream, facts: Facts) -> None:
    if isinstance(stream, graph.StreamRef):
        _infer_mention(stream, facts)
    elif isinstance(stream, graph.Pipeline):
        infer_stream(stream.source, facts)
        passed = facts
        for stage in stream.stages:
            passed = _infer_stage(stage, facts, passed)
        last = stream.stages[-1]
        stream.type, stream.count, stream.gaps = last.type, last.count, last.gaps
    elif isinstance(stream, graph.Computed):
        _infer_reads(stream.reads, facts)
        it = stream.inner.it if stream.inner else None
        stream.type = infer_term(stream.term, Context(it or UNKNOWN, facts, facts))
        stream.count = counts.UNKNOWN if type(stream.term) is graph.Term else counts.ONE
    elif isinstance(stream, graph.Projection):
        source = stream.source
        infer_stream(source, facts)
        stream.type = follow(source.type, stream.path, Context(UNKNOWN, facts, facts), source)
        stream.count, stream.gaps = source.count, source.gaps
    elif isinstance(stream, graph.Combination) and stream.sources:
        _infer_combination(stream, facts)


def _infer_reads(reads: list[graph.Read], facts: Facts) -> None:
    """Infer the streams that are read. One in an arm waits for `_read` and the arm's condition."""
    for read in reads:
        read.is_inferred = not (read.in_arm and isinstance(read.stream, graph.Pipeline))
        if read.is_inferred:
            infer_stream(read.stream, facts)


def _read(term: graph.Read, cx: Context) -> Type:
    if not term.is_inferred:
        term.is_inferred = True
        infer_stream(term.stream, cx.facts.without(IT))
    return read_type(term, cx)


def _inner_pipeline(term: graph.InnerPipeline, cx: Context) -> Type:
    if term.it is None:
        term.it = cx.facts.narrowed(cx.it, IT_PLACE)
        infer_stream(term.pipeline, cx.facts.without(IT))
    return term.pipeline.read_type


TERM_RULES.update({graph.Read: _read, graph.InnerPipeline: _inner_pipeline})


def _infer_mention(mention: graph.StreamRef, facts: Facts) -> None:
    target = mention.target
    if fixed := _FIXED.get(type(target)):
        target.type, target.count = fixed, counts.ONE
    mention.type, mention.count, mention.gaps = target.type, target.count, target.gaps
    if fixed or facts is NO_FACTS or not (target.gaps or can_be_narrowed(target.type)):
        return
    place = place_of(mention)
    mention.type = facts.narrowed(target.type, place)
    if target.gaps:
        is_empty = all_of(
            (atom(values_of(target), IS_FALSE), atom(place, IS_NULL) if place else TRUE)
        )
        mention.gaps = facts.possible(target.gaps, is_empty)


def _infer_combination(stream: graph.Combination, facts: Facts) -> None:
    sources = stream.sources
    for source in sources:
        infer_stream(source, facts)
    combine = counts.largest if stream.zipped else counts.add
    stream.count = reduce(combine, (source.count for source in sources))
    stream.gaps = _all_empty(sources)
    if stream.zipped:
        parts = tuple(_zipped(source, stream) for source in sources)
        stream.type = types.list_of(join_all(parts), parts)
    else:
        stream.type = join_all(source.type for source in sources)


def _zipped(source: graph.Stream, whole: graph.Combination) -> Type:
    """`zip` fills in null for a source that has ended."""
    if source.count.is_one and whole.count.is_many:
        text = "this has one value, so `zip` gives null for it from the second round on"
        return with_null(source.type, (NullSource(source.start, source.end, text=text),))
    return source.read_type if len(whole.sources) > 1 else source.type


def _all_empty(streams: Sequence[graph.Stream]) -> tuple[NullSource, ...]:
    if not all(stream.gaps for stream in streams):
        return ()
    when, last = all_of([when_any(stream.gaps) for stream in streams]), streams[-1].gaps[0]
    gap = Gap(last.start, last.end, text=last.text, origin=last.origin, when=when)
    return (gap,) if is_possible(when) else ()


def _infer_stage(stage: graph.Stage, outer: Facts, passed: Facts) -> Facts:
    """Infer one stage under the facts of the filters above it, and give those for the next."""
    upstream, accumulator, row = stage.upstream, stage.accumulator, stage.row
    it = upstream.type
    if accumulator:
        # A pipeline nested in the expression is inferred only once, so it gets no precise type.
        accumulator.type, accumulator.count = UNKNOWN, counts.ONE
    if stage.reads:
        _infer_reads(stage.reads, outer)
    for inner in stage.inner_pipelines:
        inner.it = None
    for amount in stage.amounts:
        if amount.computed:
            infer_stream(amount.computed, outer)
    if stage.operand:
        infer_stream(stage.operand, outer)
    cx = Context(it, passed, outer)
    if accumulator and (stage.inner_pipelines or not all(r.is_inferred for r in stage.reads)):
        infer_term(stage.terms[0], cx)
    if accumulator is None or not _settle(stage, accumulator, cx):
        for term in stage.terms:
            infer_term(term, cx)
    if row is None:
        return outer
    stage.type = _emitted_type(stage, row, it)
    count = _emitted_count(stage, row, stage.upstream.count)
    stage.count = _filtered(count) if stage.tried and not row.reduces else count
    may_be_empty = upstream.gaps or stage.tried or row.name in _MAY_LEAVE_NOTHING
    stage.gaps = _gaps(stage, row) if may_be_empty else ()
    if row.name == "where" and stage.terms:
        passed = cx.given(stage.terms[0], True).facts
        stage.type = passed.narrowed(it, IT_PLACE)
        if not stage.tried and _always_holds(stage.terms[0]):
            stage.gaps = stage.upstream.gaps
    elif passed is outer or row.reduces or stage.operand:
        return outer
    elif stage.type is not it or row.name not in _KEEP_TYPE:
        return passed.without(IT)
    return passed


def _always_holds(condition: graph.Term) -> bool:
    """Whether it is `VALUE != null` for a value that cannot be null."""
    if not (isinstance(condition, graph.Operation) and condition.operators[0].text == "!="):
        return False
    value, other = (operand.type for operand in condition.operands)
    return other.kind is Kind.NULL and not (value.may_be_null or value.is_unknown)


def _settle(stage: graph.Stage, accumulator: graph.Variable, cx: Context) -> bool:
    """Widen an accumulator's type until it covers what the expression gives."""
    if accumulator.initial:
        accumulator.type = initial_type(accumulator.initial)
        for _ in range(SETTLING_ROUNDS):
            wider = join(accumulator.type, carried(infer_term(stage.terms[0], cx)))
            if same_type(wider, accumulator.type):
                return True
            accumulator.type = wider
    accumulator.type = UNKNOWN
    return False


def initial_type(start: Literal, when: Test = TRUE) -> Type:
    """The type of a variable's initial value. `when` holds for as long as it has that value."""
    source = Gap(start.start, start.end, text="it starts as null", when=when)
    return explained(constant_type(start.value), source)


def carried(type_: Type) -> Type:
    """The type of a value in the next pass, without what this pass's conditions narrowed."""
    return types.with_null_only_from(type_, unconditional(type_.why_null))


def _gaps(stage: graph.Stage, row: StageRow) -> tuple[NullSource, ...]:
    gaps, name = stage.upstream.gaps, stage.name
    if row.emits is Emits.ONE:
        return ()
    if stage.operand:
        return _all_empty((stage.upstream, stage.operand))
    if row.emits is Emits.FILTERED or stage.tried:
        what = "`try` may drop" if stage.tried else f"`{row.name}` may leave out"
        return (NullSource(name.start, name.end, text=f"{what} every value"), *gaps[:2])
    if row.on_null is OnNull.SKIPS and stage.value_type.may_be_null:
        text = f"`{row.name}` skips null, and gives no value if there is no other"
        return (NullSource(name.start, name.end, text=text), *gaps[:2])
    return gaps


def _emitted_type(stage: graph.Stage, row: StageRow, it: Type) -> Type:
    if row.name in _KEEP_TYPE:
        return resized(it) if row.name in RESIZING_STAGES else it
    gives = row.gives
    if gives is Gives.VALUE:
        return without_null(stage.value_type) if row.on_null is OnNull.SKIPS else stage.value_type
    if gives is Gives.STRING:
        return types.STRING
    if gives is Gives.INTEGER:
        return types.INTEGER
    if gives is Gives.LIST:
        return types.list_of(it)
    if gives is Gives.GROUP:
        key = Field(carried(stage.value_type), description="The key that the values share.")
        values = Field(types.list_of(it), description="The values with this key, in order.")
        return types.record({"key": key, "values": values}, closed=True)
    if gives is Gives.INDEX:
        return types.record({}, closed=False, rest=it)
    if gives is Gives.ITEM:
        return items_of(it)
    if gives is Gives.PARSED:
        return UNKNOWN if any(each.kind in _TEXTS for each in it.members or (it,)) else it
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
    if row.name in _KEEP_COUNT:
        return count
    emits = row.emits
    if emits is Emits.ONE:
        return counts.ONE
    if emits is Emits.ONE_IF_ANY:
        return counts.first(count, 1)
    if emits is Emits.FILTERED:
        picks_one = count.cardinality is Cardinality.MANY and picks_one_value(stage)
        return counts.UNKNOWN if picks_one else _filtered(count)
    if emits is Emits.DISTINCT:
        return _filtered(count) if count.is_many else count
    if emits is Emits.GROUPS:
        return count if count.bound is None else counts.UNKNOWN
    if emits is Emits.BOTH:
        return counts.add(count, stage.operand.count if stage.operand else counts.UNKNOWN)
    if emits is Emits.ITEMS or emits is Emits.PIECES:
        return _opened(stage.upstream.type, count, (Kind.LIST,) if emits is Emits.ITEMS else _TEXTS)
    if stage.amount is None:
        return counts.UNKNOWN
    if (amount := stage.amount.count) is not None:
        return (counts.first if emits is Emits.LIMITED else counts.drop)(count, amount)
    is_cut_short = emits is Emits.LIMITED and count.cardinality is Cardinality.ENDLESS
    return Count(Cardinality.MANY) if is_cut_short else _filtered(count)


def _filtered(count: Count) -> Count:
    """The count after a filter. Many values stay many, but no longer count as declared."""
    return (
        Count(Cardinality.MANY, count.bound)
        if count.cardinality is Cardinality.MANY
        else counts.held_back(count)
    )


def _opened(type_: Type, count: Count, kinds: tuple[Kind, ...]) -> Count:
    """The count after a stage that splits each value of these kinds into several."""
    if count == counts.NONE or count.cardinality is Cardinality.ENDLESS:
        return count
    if not any(each.kind in kinds for each in type_.members or (type_,)):
        if type_.kind is not Kind.UNKNOWN:
            return count
        return Count(Cardinality.MANY, None, count.declared) if count.is_many else counts.UNKNOWN
    if count.is_one and type_.positions is not None:
        items = counts.bounded(len(type_.positions))
        return items if count == counts.ONE else counts.held_back(items)
    return Count(Cardinality.MANY, None, count.declared)

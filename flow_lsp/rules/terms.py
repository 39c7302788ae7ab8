"""Finds a flow's terms, and follows a value back to where it is written."""

from collections.abc import Iterator

from flow_lsp.base.limits import MAX_TYPE_DEPTH
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow

Source = graph.Term | graph.Stream


def origin_of(source: Source) -> Source:
    """The term or stream that a source only passes on, through `let` and a last `map`."""
    for _ in range(MAX_TYPE_DEPTH):
        inner: Source | None = None
        if isinstance(source, graph.Computed):
            inner = source.term
        elif isinstance(source, graph.Read):
            inner = source.stream
        elif isinstance(source, graph.StreamRef):
            inner = source.target
        elif isinstance(source, graph.LetValue):
            inner = None if source.part or source.position else source.root.stream
        elif isinstance(source, graph.Pipeline):
            inner = source.stages[-1]
        elif isinstance(source, graph.Stage) and source.row and source.row.name == "map":
            inner = source.terms[0] if source.terms else None
        if inner is None:
            break
        source = inner
    return source


def alternatives(source: Source) -> list[Source]:
    """The parts of which a source gives one or another unchanged. Empty if it has none."""
    if isinstance(source, graph.Stage) and source.operand:
        return [source.upstream, source.operand]
    if isinstance(source, graph.Stage) and source.row and source.row.name == "flatten":
        listed = origin_of(source.upstream)
        if isinstance(listed, graph.ListOf) and not any(
            isinstance(i, graph.Spread) for i in listed.items
        ):
            return [*listed.items]
    if isinstance(source, graph.Combination) and not source.zipped:
        return [*source.sources]
    if isinstance(source, graph.Conditional):
        return [*source.arms]
    if isinstance(source, graph.Application) and source.row.name == "default":
        return [*source.arguments]
    if isinstance(source, graph.Operation) and source.operators[0].text in ("or", "and"):
        return [*source.operands] if source.operators[0].text == "or" else [source.operands[-1]]
    return []


def read_of_many(term: graph.Term) -> graph.Read | None:
    """The read, if a term is the next value of a stream of many, or a part of that value."""
    read = term.whole if isinstance(term, graph.Part) else term
    return read if isinstance(read, graph.Read) and read.stream.count.is_many else None


def parts_of(source: Source) -> list[Source]:
    """The terms and streams that are written directly inside another."""
    match source:
        case (
            graph.Computed(term=part) | graph.Read(stream=part) | graph.InnerPipeline(pipeline=part)
        ):
            return [part]
        case graph.Part(whole=whole) | graph.Projection(source=whole):
            return [whole, *(access.key for access in source.path)]
        case graph.Negation() | graph.Minus() | graph.Spread() | graph.Conversion():
            return [source.operand]
        case (
            graph.Application(arguments=terms)
            | graph.ActionUse(arguments=terms)
            | graph.Operation(operands=terms)
            | graph.ListOf(items=terms)
        ):
            return [*terms]
        case graph.Conditional():
            return [*source.arms, *source.conditions]
        case graph.ObjectOf():
            return [term for _, term in source.entries]
        case graph.Combination():
            return [*source.sources]
        case graph.Pipeline():
            return [source.source, *source.stages]
        case graph.Stage():
            amounts = (amount.computed for amount in source.amounts)
            return [*source.terms, *filter(None, [source.operand, *amounts])]
    return []


def sources_of(flow: Flow) -> Iterator[Source]:
    """Every term and stream. This walks the whole flow, so call it only when needed."""
    # A pipeline in a place that takes none is part of no root.
    pending: list[Source] = [*flow.pipelines, *(root.stream for root in flow.roots if root.stream)]
    pending += (each for step in flow.steps for each in _held_by(step))
    seen: set[int] = set()
    while pending:
        if id(source := pending.pop()) not in seen:
            seen.add(id(source))
            yield source
            pending += parts_of(source)


def terms_of(flow: Flow) -> Iterator[graph.Term]:
    return (each for each in sources_of(flow) if isinstance(each, graph.Term))


def _held_by(step: graph.Step) -> list[graph.Computed]:
    if isinstance(step, graph.Log):
        return [step.values] if step.values else []
    return [step.operands] if isinstance(step, graph.Ending) and step.operands else []


def conditions_of(flow: Flow) -> Iterator[graph.Term]:
    """The conditions of `if`, `until`, `while` and `where`."""
    for step in flow.steps:
        if isinstance(step, graph.Branch):
            yield from (condition.term for condition in step.conditions)
    for conditional in flow.conditionals:
        yield from conditional.conditions
    for loop in flow.loops:
        if loop.until and loop.until.condition:
            yield loop.until.condition.term
    for stage in flow.stages:
        if stage.row and stage.row.name == "where":
            yield from stage.terms

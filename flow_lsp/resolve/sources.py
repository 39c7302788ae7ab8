"""Resolves an expression: as a stream where it is a source, and as a term where it is a value."""

from collections.abc import Callable
from typing import Any

from flow_lsp.base.diagnostic import Finding, guessed
from flow_lsp.base.span import Span
from flow_lsp.base.status_code import StatusCode, status_code_named
from flow_lsp.base.wording import nearest, quoted
from flow_lsp.language.stages import Emits, Takes
from flow_lsp.resolve import applications, graph, races, references
from flow_lsp.resolve.checked import SymbolKind
from flow_lsp.resolve.references import Steps
from flow_lsp.resolve.scope import Scope
from flow_lsp.syntax import nodes
from flow_lsp.syntax.it_uses import uses_it
from flow_lsp.syntax.literals import as_constant

_STREAM_FORMS = frozenset(
    {nodes.Name, nodes.Status, nodes.Pipeline, nodes.Combination, nodes.Several}
)
_TAKE_A_DURATION = ("timeout", "pace", "within", "backoff")
_MULTIPLYING = (Emits.GROUPS, Emits.ITEMS, Emits.PIECES, Emits.BOTH)


def source(cx: Scope, written: nodes.Expression, step: graph.Step | None) -> graph.Stream:
    """A statement's pipeline. Its root is `cx.root` afterwards."""
    root = _new_root(cx, step)
    root.stream = _stream(cx, written)
    return root.stream


def value(cx: Scope, written: nodes.Expression, step: graph.Step | None) -> graph.Computed:
    """A statement's expression, in which every stream is read as a value."""
    root = _new_root(cx, step)
    root.stream = computed = _computed(cx, written)
    return computed


def winner_of(cx: Scope, wait: graph.Wait, pipe: graph.Pipe) -> graph.Stream:
    """What `wait ... ->` writes, which is nothing unless it is a race."""
    root = _new_root(cx, pipe)
    root.stream = races.winner(cx, wait) if wait.first else graph.Stream(wait.start, wait.end)
    return root.stream


def _new_root(cx: Scope, step: graph.Step | None) -> graph.Root:
    cx.root = graph.Root(cx.body, step)
    cx.flow.roots.append(cx.root)
    return cx.root


# Streams


def _stream(cx: Scope, written: nodes.Expression) -> graph.Stream:
    if type(written) is nodes.Name:
        return references.read(cx, written, [])[0]
    base, steps = references.split_path(written)
    if type(base) not in _STREAM_FORMS or (cx.inner and any(map(uses_it, steps))):
        return _computed(cx, written)
    stream, steps = _head(cx, base, steps)
    if not steps:
        return stream
    for step in steps:
        if isinstance(step, nodes.Index) and not _is_constant(step.key):
            hint = "for a computed one, write `| map it[KEY]` or `get(VALUE, KEY)`"
            finding = Finding(step.key, "an index on a stream must be a constant", hint)
            cx.report("flow.syntax.constant-required", finding)
    outer, cx.reads = cx.reads, []
    path = _accesses(cx, steps)
    cx.reads = outer
    return graph.Projection(written.start, written.end, stream, path, single=stream.single)


def _is_constant(written: nodes.Expression) -> bool:
    return isinstance(written, nodes.Missing) or as_constant(written) is not None


def _head(cx: Scope, base: nodes.Expression, steps: Steps) -> tuple[graph.Stream, Steps]:
    """The stream at the head of a path, and the steps that then take parts of its values."""
    if type(base) is nodes.Name:
        return references.read(cx, base, steps)
    if type(base) is nodes.Status:
        status, fields = references.read_status(cx, base)
        return status, fields + steps
    outer, cx.stage = cx.stage, None
    stream: graph.Stream
    if isinstance(base, nodes.Pipeline):
        stream = _pipeline(cx, base)
    elif isinstance(base, nodes.Combination):
        sources = [_stream(cx, each) for each in base.sources]
        stream = graph.Combination(base.start, base.end, base.name.text.lower() == "zip", sources)
    else:
        assert isinstance(base, nodes.Several)
        stream = races.as_source(cx, base)
    cx.stage = outer
    return stream, steps


def _computed(cx: Scope, written: nodes.Expression) -> graph.Computed:
    outer = cx.reads, cx.in_arm
    cx.reads, cx.in_arm = [], False
    term = _term(cx, written)
    computed = graph.Computed(written.start, written.end, term, cx.reads, cx.inner, single=True)
    cx.reads, cx.in_arm = outer
    return computed


# Amounts


def amount(
    cx: Scope, owner: graph.Step | graph.Stage, word: str, written: nodes.Expression | None
) -> graph.Amount | None:
    """The count or duration after `word`. A stage's is part of the root of its pipeline."""
    if written is None:
        return None
    made = graph.Amount(written.start, written.end, word, word in _TAKE_A_DURATION)
    if nodes.is_bare_literal(written):
        made.constant = written.value
    elif isinstance(owner, graph.Stage):
        made.computed = _computed(cx, written)
    else:
        made.computed = value(cx, written, owner)
    owner.amounts += (made,)
    cx.flow.amounts.append(made)
    return made


def retry(
    cx: Scope, owner: graph.Step | graph.Stage, written: nodes.Retry | None
) -> graph.Retry | None:
    if written is None:
        return None
    times = amount(cx, owner, "retry", written.times)
    assert times is not None
    backoff = amount(cx, owner, "backoff", written.backoff)
    codes = frozenset(filter(None, (_retried_code(cx, word) for word in written.codes)))
    return graph.Retry(written.start, written.end, times, backoff, codes)


def _retried_code(cx: Scope, word: nodes.Name) -> StatusCode | None:
    code = status_code_named(word.text)
    if word.text and code in (None, StatusCode.OK, StatusCode.CANCELLED):
        names = [each.name for each in StatusCode if each > StatusCode.CANCELLED]
        what = "is not a status code" if code is None else "is never retried"
        meant = nearest(word.text.upper(), names) if code is None else None
        note = "" if meant else f"the codes are {', '.join(names)}"
        finding = guessed(word, f"{quoted(word.text)} {what}", meant, note)
        cx.report("flow.form.unknown-status-code", finding)
    return code


# Pipelines


def _pipeline(cx: Scope, written: nodes.Pipeline) -> graph.Pipeline:
    head = upstream = _stream(cx, written.source)
    stages = []
    for each in written.stages:
        upstream = _stage(cx, each, upstream)
        stages.append(upstream)
    pipeline = graph.Pipeline(written.start, written.end, head, stages, single=upstream.single)
    cx.flow.pipelines.append(pipeline)
    cx.flow.stages += stages
    return pipeline


def _stage(cx: Scope, written: nodes.Stage, upstream: graph.Stream) -> graph.Stage:
    row = written.row
    stage = graph.Stage(
        written.start,
        written.end,
        written.name,
        row,
        upstream,
        written.literal,
        level=written.level,
        descending=written.descending,
        tried=written.tried,
        unordered=written.unordered,
    )
    if written.amount and row:
        stage.amount = amount(cx, stage, row.name, written.amount)
    if written.within or written.parallel or written.retry or written.timeout:
        stage.within = amount(cx, stage, "within", written.within)
        stage.parallel = amount(cx, stage, "parallel", written.parallel)
        stage.retry = retry(cx, stage, written.retry)
        stage.timeout = amount(cx, stage, "timeout", written.timeout)
    if row and (row.reduces or (row.name == "first" and stage.constant_count == 1)):
        stage.single = True
    elif row:
        stage.single = upstream.single and row.emits not in _MULTIPLYING and row.name != "match"

    if row and row.takes is Takes.SOURCE:
        stage.operand = _stream(cx, written.values[0])
    elif written.variable:
        with cx.names_within(written):
            name, seed = written.variable, written.seed
            stage.accumulator = graph.Variable(
                name.start, name.end, name.text, cx.body, initial=seed, single=True
            )
            cx.declare(name, SymbolKind.VARIABLE, stage.accumulator, name.end)
            _stage_terms(cx, stage, written.values)
    elif written.values and row:
        _stage_terms(cx, stage, written.values)
    if written.into:
        stage.into = references.write(cx, written.into, graph.Writing.INTO, cx.root.step)
        if stage.into:
            stage.into.root, stage.into.stage = cx.root, stage
    return stage


def _stage_terms(cx: Scope, stage: graph.Stage, written: tuple[nodes.Expression, ...]) -> None:
    outer = cx.stage, cx.reads, cx.inner, cx.in_arm
    cx.stage, cx.reads, cx.inner, cx.in_arm = stage, stage.reads, None, False
    stage.terms = [_TERMS[type(each)](cx, each) for each in written]
    cx.stage, cx.reads, cx.inner, cx.in_arm = outer


# Terms


def _term(cx: Scope, written: nodes.Expression | nodes.Spread) -> graph.Term:
    return _TERMS[type(written)](cx, written)


def _invalid(cx: Scope, written: Span) -> graph.Term:
    return graph.Term(written.start, written.end)


def _constant(cx: Scope, written: nodes.Literal) -> graph.Term:
    return graph.Constant(written.start, written.end, written.value)


def _current(cx: Scope, written: nodes.It) -> graph.Term:
    if stage := cx.stage_of_it:
        return graph.Current(written.start, written.end, stage)
    hint = "it exists only in the expression of a stage such as `map` or `where`"
    cx.report("flow.name.it-outside-stage", Finding(written, "there is no `it` here", hint))
    return _invalid(cx, written)


def _path(cx: Scope, written: nodes.Expression) -> graph.Term:
    base, steps = references.split_path(written)
    whole: graph.Term
    if isinstance(base, nodes.Pipeline) and (stage := cx.stage_of_it) and uses_it(base):
        whole = _inner_pipeline(cx, base, stage)
    elif isinstance(base, nodes.Name | nodes.Status | nodes.Pipeline):
        stream, steps = _head(cx, base, steps)
        whole = graph.Read(stream.start, stream.end, stream, cx.root, cx.stage, cx.in_arm)
        cx.reads.append(whole)
        cx.flow.reads.append(whole)
    else:
        whole = _TERMS[type(base)](cx, base)
    return graph.Part(written.start, written.end, whole, _accesses(cx, steps)) if steps else whole


def _inner_pipeline(cx: Scope, written: nodes.Pipeline, stage: graph.Stage) -> graph.Term:
    start, end = written.start, written.end
    inner = graph.InnerPipeline(
        start, end, pipeline=graph.Stream(start, end), root=cx.root, stage=stage, in_arm=cx.in_arm
    )
    stage.inner_pipelines += (inner,)
    outer, cx.inner = cx.inner, inner
    inner.pipeline, _ = _head(cx, written, [])
    cx.inner = outer
    return inner


def _accesses(cx: Scope, steps: Steps) -> list[graph.Access]:
    path = []
    for step in steps:
        if isinstance(step, nodes.Index):
            key = _term(cx, step.key)
        else:
            key = graph.Constant(step.start, step.end, step.text)
        path.append(graph.Access(key.start, key.end, key))
    cx.flow.accesses += path
    return path


def _stream_as_value(cx: Scope, written: nodes.Combination | nodes.Several) -> graph.Term:
    _head(cx, written, [])
    word = cx.flow.token_at(written.start)
    message = f"{quoted(cx.flow.text_of(word))} gives a stream, and a value is needed here"
    cx.report("flow.syntax.unexpected", Finding(word, message, "name its first value with `let`"))
    return _invalid(cx, written)


def _function(cx: Scope, written: nodes.FunctionCall) -> graph.Term:
    if written.name.text in ("now", "NOW") and cx.root.clock is None:
        cx.root.clock = written.name
    return applications.apply(cx, written, [_term(cx, each) for each in written.arguments])


def _conditional(cx: Scope, written: nodes.Conditional) -> graph.Term:
    conditional, outer = graph.Conditional(written.start, written.end, [], []), cx.in_arm
    for position, arm in enumerate(written.arms):
        cx.in_arm = True
        conditional.arms.append(_term(cx, arm))
        if position < len(written.conditions):
            cx.in_arm = outer or position > 0  # A later condition is part of the `else`.
            conditional.conditions.append(_term(cx, written.conditions[position]))
    cx.in_arm = outer
    cx.flow.conditionals.append(conditional)
    return conditional


def _minus(cx: Scope, written: nodes.Minus) -> graph.Term:
    minus = graph.Minus(written.start, written.end, _term(cx, written.operand), written.times)
    cx.flow.minuses.append(minus)
    return minus


def _operation(cx: Scope, written: nodes.Operation) -> graph.Term:
    operands = [_TERMS[type(each)](cx, each) for each in written.operands]
    operation = graph.Operation(written.start, written.end, operands, written.operators)
    cx.flow.operations.append(operation)
    return operation


def _negation(cx: Scope, written: nodes.Not) -> graph.Term:
    return graph.Negation(written.start, written.end, _term(cx, written.operand), written.times)


def _spread(cx: Scope, written: nodes.Spread) -> graph.Term:
    return graph.Spread(written.start, written.end, _term(cx, written.value))


def _list(cx: Scope, written: nodes.ListLiteral) -> graph.Term:
    return graph.ListOf(written.start, written.end, [_term(cx, item) for item in written.items])


def _object(cx: Scope, written: nodes.ObjectLiteral) -> graph.Term:
    entries: list[tuple[nodes.Name | None, graph.Term]] = [
        (item.key, _term(cx, item.value))
        if isinstance(item, nodes.Pair)
        else (None, _term(cx, item))
        for item in written.items
    ]
    return graph.ObjectOf(written.start, written.end, entries)


def _conversion(cx: Scope, written: nodes.Cast) -> graph.Term:
    casts = [
        graph.CastTo(
            at.start, at.end, cx.type_names.resolve(to), to.name.text if to.quoted else None
        )
        for at, to in written.steps
    ]
    conversion = graph.Conversion(written.start, written.end, _term(cx, written.value), casts)
    cx.flow.conversions.append(conversion)
    return conversion


_TERMS: dict[type, Callable[[Scope, Any], graph.Term]] = {
    nodes.Missing: _invalid,
    nodes.Literal: _constant,
    nodes.It: _current,
    nodes.Name: _path,
    nodes.Path: _path,
    nodes.Status: _path,
    nodes.Pipeline: _path,
    nodes.Combination: _stream_as_value,
    nodes.Several: _stream_as_value,
    nodes.FunctionCall: _function,
    nodes.Operation: _operation,
    nodes.Not: _negation,
    nodes.Minus: _minus,
    nodes.Conditional: _conditional,
    nodes.Spread: _spread,
    nodes.ListLiteral: _list,
    nodes.ObjectLiteral: _object,
    nodes.Cast: _conversion,
}

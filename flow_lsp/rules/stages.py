"""Rules about the stages of a pipeline."""

from collections.abc import Iterator
from itertools import pairwise

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.stages import STAGES, Takes
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.rules.registry import rule

_KEEP_A_STRUCT = ("first", "last", "drop", "sort", "distinct", "distinct by", "then", "log", "logf")


def _name(stage: graph.Stage) -> str:
    return stage.row.name if stage.row else ""


def _is_parallel(stage: graph.Stage) -> bool:
    return stage.parallel is not None and stage.parallel.may_exceed_one


@rule("flow.form.into-without-try", Severity.ERROR)
def into_without_try(flow: Flow) -> Iterator[Finding]:
    """A stage has `into` but no `try`.

    `into` says where to write the failures that `try` catches.

    Example:
          flow decode {
            in  lines:    string stream
            out payloads: bytes stream
            out problems: object stream
        -   lines | map b64decode(it) into problems -> payloads
        +   lines | try map b64decode(it) into problems -> payloads
          }
    """
    for stage in flow.stages:
        if stage.into and stage.row and not stage.tried:
            at = stage.name.start
            fix = Fix("Add `try`", (Edit(at, at, "try "),), safe=flow.text_of(stage)[0] == "|")
            message = "`into` takes the failures of a `try` stage, and this one has no `try`"
            yield Finding(stage.name, message, f"write `| try {stage.name.text}`", fixes=(fix,))


@rule("flow.form.stage-not-parallel", Severity.ERROR)
def not_parallel(flow: Flow) -> Iterator[Finding]:
    """`parallel` is on a stage that depends on the order of its values.

    Example:
          flow total {
            in  prices: number stream
            out sum:    number
        -   prices | sum it parallel 4 -> sum
        +   prices | sum it -> sum
          }
    """
    for stage in flow.stages:
        if stage.parallel and stage.row and _is_parallel(stage) and not stage.row.parallel:
            able = listed(sorted(name for name, row in STAGES.items() if row.parallel))
            message = f"`{stage.row.name}` cannot work on several values at once"
            hint = Advice("remove `parallel`").suggesting(Suggest.REMOVE_CLAUSE, "parallel")
            yield Finding(stage.name, message, hint, notes=(f"{able} can",))


@rule("flow.form.unordered-without-parallel", Severity.WARNING)
def pointless_unordered(flow: Flow) -> Iterator[Finding]:
    """`unordered` is on a stage that takes one value at a time, where it changes nothing.

    Example:
          flow shout {
            in  words: string stream
            out loud:  string stream
        -   words | map upper(it) unordered -> loud
        +   words | map upper(it) parallel 4 unordered -> loud
          }
    """
    for stage in flow.stages:
        if stage.unordered and not _is_parallel(stage):
            message = "`unordered` changes nothing without `parallel` above 1"
            hint = Advice("add `parallel N`, or remove `unordered`")
            yield Finding(stage.name, message, hint.suggesting(Suggest.REMOVE_CLAUSE, "unordered"))


@rule("flow.form.odd-count", Severity.WARNING)
def odd_count(flow: Flow) -> Iterator[Finding]:
    """A count has a fraction, or a stage has `parallel 0`.

    Example:
          flow top {
            in  hits: string stream
            out best: string stream
        -   hits | first 2.5 -> best
        +   hits | first 3 -> best
          }
    """
    widths = {stage.parallel for stage in flow.stages} if flow.amounts else ()
    for amount in flow.amounts:
        if (count := amount.count) is None:
            continue
        if count < 1 and amount.word == "parallel" and amount in widths:
            yield Finding(amount, "`parallel` below 1 is taken as 1", "raise it, or remove it")
        elif amount.constant % 1 and amount.word != "retry":
            message = f"a count is a whole number, so this is taken as {count}"
            yield Finding(amount, message, "remove the fraction")


def _with_reducers(pipeline: graph.Pipeline) -> Iterator[tuple[graph.Stage, graph.Stage | None]]:
    """Each stage, with the reducer above it that has left it a single value."""
    reducer = None
    for stage in pipeline.stages:
        if reducer and _multiplies(stage):
            reducer = None
        yield stage, reducer
        if stage.row and stage.row.reduces:
            reducer = stage


def _multiplies(stage: graph.Stage) -> bool:
    if _name(stage) == "flatten":
        return stage.upstream.type.kind in (Kind.LIST, Kind.UNKNOWN)
    return _name(stage) in ("chunk", "then", "")


def _takes_the_one(stage: graph.Stage) -> bool:
    return _name(stage) in ("first", "last") and stage.constant_count == 1


def _repeats(flow: Flow, stage: graph.Stage) -> bool:
    before = stage.upstream
    if not (stage.row and stage.row.idempotent and isinstance(before, graph.Stage)):
        return False
    text = flow.syntax.text
    return before.row is stage.row and (
        stage.row.takes is not Takes.ORDER
        or text[before.name.end : before.end].split() == text[stage.name.end : stage.end].split()
    )


@rule("flow.sequence.impossible", Severity.WARNING, lint=True)
def impossible_stage(flow: Flow) -> Iterator[Finding]:
    """A stage has a count below 1, or works on many values but follows a reducer, which gives one.

    Example:
          flow top {
            in  hits: string stream
            out best: string[]
        -   hits | collect | first 3 -> best
        +   hits | first 3 | collect -> best
          }
    """
    for pipeline in flow.pipelines:
        for stage, reducer in _with_reducers(pipeline):
            row, count = stage.row, stage.amount.count if stage.amount else None
            if row is None or (row.name == "drop" and count == 0):
                continue
            if count is not None and count < 1:
                message = f"`{row.name}` needs a count of at least 1"
                yield Finding(stage.name, message, f"it has {count}")
            elif (
                reducer and row.needs_many and not (_takes_the_one(stage) or _repeats(flow, stage))
            ):
                message = f"`{row.name}` works on many values, and `{_name(reducer)}` leaves one"
                related = (label(reducer.name, "one value from here on"),)
                yield Finding(stage.name, message, f"put it before `{_name(reducer)}`", related)


@rule("flow.sequence.redundant-stage", Severity.WEAK_WARNING, lint=True)
def redundant_stage(flow: Flow) -> Iterator[Finding]:
    """A stage repeats the one before it, or takes the first of a single value.

    Example:
          flow size {
            in  words: string stream
            out total: integer
        -   words | count | first 1 -> total
        +   words | count -> total
          }
    """
    for pipeline in (each for each in flow.pipelines if len(each.stages) > 1):
        for (before, _), (stage, reducer) in pairwise(_with_reducers(pipeline)):
            if reducer and _takes_the_one(stage):
                message = f"`{_name(reducer)}` already leaves one value"
            elif _repeats(flow, stage):
                message = f"`{_name(stage)}` stands twice in a row"
            else:
                continue
            # A second `collect` or `json` does change the value, though hardly on purpose.
            plain = not stage.tried and b"#" not in flow.syntax.text[before.end : stage.end]
            safe = plain and _name(stage) not in ("collect", "json")
            fix = Fix(f"Remove `{_name(stage)}`", (Edit(before.end, stage.end, ""),), safe)
            yield Finding(stage.name, message, "remove this stage", fixes=(fix,))


@rule("flow.form.not-json-representable", Severity.ERROR)
def bytes_as_json(flow: Flow) -> Iterator[Finding]:
    """A `json` stage is given a struct that holds bytes, which JSON cannot.

    Example:
          struct Photo {
            pixels: bytes
          }
          flow send {
            in  photos: Photo stream
            out wire:   any stream
        -   photos | json -> wire
        +   photos | packb -> wire
          }
    """
    if "json" not in [stage.row.name for stage in flow.stages if stage.row]:
        return
    for pipeline in flow.pipelines:
        struct = pipeline.source.type if _is_port(pipeline.source) else None
        for stage in pipeline.stages:
            if _name(stage) == "json" and struct and struct.is_struct and _holds_bytes(struct):
                message = f"{quoted(str(struct))} holds bytes, which JSON cannot"
                yield Finding(stage.name, message, "use `packb`, or encode them with `b64encode`")
            if (
                _name(stage) == "map"
                and stage.terms
                and isinstance(stage.terms[0], graph.Conversion)
            ):
                struct = stage.type
            elif _name(stage) not in _KEEP_A_STRUCT:
                struct = None


def _is_port(stream: graph.Stream) -> bool:
    target = stream.target if isinstance(stream, graph.StreamRef) else None
    return isinstance(target, graph.Channel) and target.port is not None


def _holds_bytes(struct: Type) -> bool:
    seen, pending = {struct}, [struct]
    while pending:
        type_ = pending.pop()
        parts = {type_.element, *(field.type for field in type_.fields.values())} - seen
        seen |= parts
        pending += parts
    return any(type_.kind is Kind.BYTES for type_ in seen)

"""Rules about what is worked out as a flow runs: amounts, arms and inner pipelines."""

from collections.abc import Iterator

from msgspec import UNSET

from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label
from flow_lsp.base.wording import quoted
from flow_lsp.language import types
from flow_lsp.language.stages import Emits
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.registry import rule

_NO_AMOUNT = types.CONTAINERS | {Kind.TIME, Kind.CHUNK}


@rule("flow.type.amount", Severity.ERROR)
def unfit_amount(flow: Flow) -> Iterator[Finding]:
    """What stands for a count or a duration is not one value of that kind.

    A count is a whole number that is not negative. It is a warning if the value is a float or a
    text, which may not be one.

    Example:
          flow top {
            in  hits: string stream
        -   in  most: integer stream
        +   in  most: integer required
            out best: string stream
            hits | first most -> best
          }
    """
    for amount in flow.amounts:
        wanted = f"`{amount.word}` needs {'a duration' if amount.is_duration else 'a count'}"
        if amount.computed is None:
            if amount.word == "retry" and (amount.constant < 0 or amount.constant % 1):
                yield Finding(amount, wanted, "write a whole number, 0 or more")
            continue
        term = amount.computed.term
        read, type_ = term.whole if isinstance(term, graph.Part) else term, term.type
        members = {each.kind for each in type_.members or (type_,)}
        if isinstance(read, graph.Read) and read.stream.count.is_many:
            message = f"{wanted}, and {quoted(flow.text_of(read))} gives {read.stream.count}"
            yield Finding(amount, message, "name one of them with `let`")
        elif members & _NO_AMOUNT or (Kind.DURATION in members and not amount.is_duration):
            severity = Severity.WARNING if type_.members else None
            yield Finding(amount, wanted, f"this is `{type_}`", severity=severity)
        elif not amount.is_duration and _may_have_a_fraction(term):
            edits = Edit(term.start, term.start, "(floor("), Edit(term.end, term.end, "))")
            fixes = (Fix("Round it down", edits),)
            hint = f"this is `{type_}`, which may have a fraction; `floor` removes that"
            yield Finding(amount, wanted, hint, fixes=fixes, severity=Severity.WARNING)


def _may_have_a_fraction(term: graph.Term) -> bool:
    return term.type.kind in (Kind.NUMBER, Kind.DECIMAL) and constant_of(term) is UNSET


@rule("flow.sequence.read-in-arm", Severity.ERROR)
def read_in_arm(flow: Flow) -> Iterator[Finding]:
    """An arm of `A if CONDITION else B` would take the next value of a stream.

    Which value a later read gets would then depend on the condition.

    Example:
          flow pick {
            in  names:  string stream
            in  formal: bool required
            out name:   string
        -   names if formal else "you" -> name
        +   let given = names
        +   given if formal else "you" -> name
          }
    """
    for read in flow.reads if flow.conditionals else ():
        target = read.target
        is_node = isinstance(target, graph.Channel) and target.role is graph.Role.NODE
        if read.in_arm and not read.stream.single and (is_node or read.stream.count.is_many):
            text = flow.text_of(read)
            message = f"this arm would take the next value of {quoted(text)}"
            hint = f"name the value first, with {quoted(f'let value = {text}')}"
            yield Finding(read, message, hint)


@rule("flow.sequence.inner-pipeline", Severity.ERROR)
def inner_pipeline_of_many(flow: Flow) -> Iterator[Finding]:
    """A pipeline that starts from `it` can give more than one value.

    It is part of an expression, so it must end in one value, or in none.

    Example:
          flow totals {
            in  orders: list[number] stream
            out sums:   number stream
        -   orders | map (it | flatten) -> sums
        +   orders | map (it | flatten | sum) -> sums
          }
    """
    for inner in (inner for stage in flow.stages for inner in stage.inner_pipelines):
        pipeline = inner.pipeline
        assert isinstance(pipeline, graph.Pipeline)
        last = pipeline.stages[-1]
        if last.row and (pipeline.count.is_many or last.row.emits is Emits.ITEMS):
            yield Finding(
                last.name,
                "a pipeline that starts from `it` must give at most one value",
                "end it with `| collect`, `| sum` or `| first 1`",
                fixes=(Fix("Add `| collect`", (Edit(last.end, last.end, " | collect"),)),),
            )


@rule("flow.form.tail-without-action", Severity.ERROR)
def tail_without_action(flow: Flow) -> Iterator[Finding]:
    """A stage has `retry` or `timeout`, but runs no action.

    As a tail, each applies to the actions in the stage's expression. To limit the wait for a
    stream's next value, `timeout` is a stage of its own.

    Example:
          flow shout {
            in  words: string stream
            out loud:  string stream
        -   words | map upper(it) timeout 5s -> loud
        +   words | map upper(it) | timeout 5s -> loud
          }
    """
    tailed = [stage for stage in flow.stages if stage.row and (stage.retry or stage.timeout)]
    with_actions = {use.stage for use in flow.action_uses} if tailed else ()
    for stage in tailed:
        at = stage.retry or stage.timeout
        has_error = any(stage.start <= d.start < stage.end for d in flow.diagnostics)
        if at and stage not in with_actions and not has_error:
            word = "retry" if stage.retry else "timeout"
            hint = "remove it" if stage.retry else "to bound the stream, write `| timeout`"
            related = (label(stage.name, "this stage runs no action"),)
            yield Finding(at, f"`{word}` applies to the actions of a stage", hint, related)

"""Rules about what an expression may hold: arms, inner pipelines and the actions of a stage."""

from collections.abc import Iterator

from flow_lsp.base.advice import stage_advice
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label
from flow_lsp.base.wording import quoted
from flow_lsp.language.stages import Emits
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.references import is_node
from flow_lsp.rules.registry import rule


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
        may_have_several = is_node(read.target) or read.stream.count.is_many
        if read.in_arm and not read.stream.single and may_have_several:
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
                stage_advice("end it with {}, {} or {}", "| collect", "| sum", "| first 1"),
                fixes=(Fix("Add `| collect`", (Edit(last.end, last.end, " | collect"),)),),
            )


@rule("flow.form.tail-without-action", Severity.ERROR)
def tail_without_action(flow: Flow) -> Iterator[Finding]:
    """A stage has `retry` or `timeout`, but runs no action.

    After a stage, `retry` and `timeout` apply to the actions in the stage's expression. To limit
    the wait for a stream's next value, `timeout` is a stage of its own.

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

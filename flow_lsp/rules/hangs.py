"""Rules about waiting for something that never ends."""

from collections.abc import Iterator

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language.counts import Cardinality
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.destinations import passes_of
from flow_lsp.resolve.inference import is_endless_source
from flow_lsp.rules.registry import rule

_BOUND = "| first 10"
_BOUND_IT = Advice("bound the stream, for example with `| first N`").adding(_BOUND)
_LONGEST_CHAIN = 24


def _is_endless(stream: graph.Stream | None) -> bool:
    return stream is not None and stream.count.cardinality is Cardinality.ENDLESS


def _endless_finding(at: Span, message: str, stream: graph.Stream) -> Finding:
    fix = Fix(f"Add `{_BOUND}`", (Edit(stream.end, stream.end, f" {_BOUND}"),))
    while isinstance(stream, graph.Stage | graph.Pipeline):
        stream = stream.upstream if isinstance(stream, graph.Stage) else stream.source
    related = (label(stream, "this never ends"),) if _is_endless(stream) else ()
    return Finding(at, message, _BOUND_IT, related, fixes=(fix,))


@rule("flow.sequence.endless", Severity.WARNING)
def endless_wait(flow: Flow) -> Iterator[Finding]:
    """Something waits for the end of a stream or a step that never ends.

    A reducer, `sort`, `last`, `then` and `after` all wait for an end, and so does an action that
    makes one value of a stream.

    Example:
          flow beats {
            out total: integer
            clock = run ticker(options: {every: 1s})
        -   clock.ticks | count -> total
        +   clock.ticks | first 10 | count -> total
          }
    """
    repeats = (passes_of(loop) for loop in flow.loops if isinstance(loop, graph.RepeatLoop))
    if not (
        any(map(is_endless_source, flow.calls))
        or any(p.cardinality is Cardinality.ENDLESS for p in repeats)
    ):
        return
    for stage in flow.stages:
        if stage.row and (stage.row.waits_for_end or stage.operand) and _is_endless(stage.upstream):
            message = f"`{stage.row.name}` waits for the end of a stream that never ends"
            yield _endless_finding(stage.name, message, stage.upstream)
    for call in flow.calls:
        for channel in call.inputs.values():
            for write in channel.writes if _reduces(call, channel) else ():
                if write.root and write.root.stream and _is_endless(write.root.stream):
                    message = (
                        f"{quoted(call.action.text)} waits for the end of a stream that never ends"
                    )
                    yield _endless_finding(write, message, write.root.stream)
    known: dict[graph.Step, bool] = {}
    for step in flow.steps:
        for awaited in step.after:
            if _never_ends(awaited.subject, known, _LONGEST_CHAIN):
                message = f"{quoted(flow.text_of(awaited))} never ends, so this never starts"
                hint = "bound its stream with a `count` or `| first N`, or remove the `after`"
                advice = Advice(hint).suggesting(Suggest.REMOVE_CLAUSE, "after")
                related = (label(awaited.subject, "this never ends"),)
                yield Finding(awaited, message, advice, related)


def _reduces(call: graph.CallStep, channel: graph.Channel) -> bool:
    """Whether the flow waits for a result that needs all of this input."""
    if (
        call.timeout
        or call.cancelled
        or not (call.signature and channel.port and channel.port.stream)
    ):
        return False
    if call.summary:
        return channel.name in call.summary.reduced
    gives_one = not any(port.stream for port in call.signature.outputs.values())
    return gives_one and any(
        not r.root.idle for each in call.outputs.values() for r in each.readers
    )


def _never_ends(
    subject: graph.Step | graph.Channel, known: dict[graph.Step, bool], levels: int
) -> bool:
    if isinstance(subject, graph.Channel):
        if subject.role is graph.Role.CALL_OUTPUT and subject.call:
            return _is_endless(subject) and _never_ends(subject.call, known, levels - 1)
        is_aborted = any(write.how is graph.Writing.ABORT for write in subject.writes)
        pipes = (write.step for write in subject.writes if isinstance(write.step, graph.Pipe))
        return not is_aborted and any(_is_endless(pipe.source) for pipe in pipes)
    if subject not in known and levels > 0:
        known[subject] = False
        known[subject] = _step_never_ends(subject, known, levels - 1)
    return known.get(subject, False)


def _step_never_ends(step: graph.Step, known: dict[graph.Step, bool], levels: int) -> bool:
    if isinstance(step, graph.Pipe):
        return _is_endless(step.source) and not step.tried
    if isinstance(step, graph.Loop):
        is_left = isinstance(step, graph.ForLoop) and step.until
        return passes_of(step).cardinality is Cardinality.ENDLESS and not is_left
    if isinstance(step, graph.Block):
        return not step.tried and any(
            _never_ends(each, known, levels) for each in step.bodies[0].steps
        )
    if isinstance(step, graph.Wait) and step.subjects and not step.timeout:
        ends = [not _never_ends(each.subject, known, levels) for each in step.subjects]
        return not (any(ends) if step.first else all(ends))
    if isinstance(step, graph.CallStep) and is_endless_source(step):
        # A standard source ends once all its readers have finished.
        roots = [r.root for each in step.outputs.values() for r in each.readers if not r.root.idle]
        return not roots or any(_reads_for_ever(root, known, levels) for root in roots)
    return False


def _reads_for_ever(root: graph.Root, known: dict[graph.Step, bool], levels: int) -> bool:
    return bool(root.step and _is_endless(root.stream) and _never_ends(root.step, known, levels))


@rule("flow.barrier.constant-condition", Severity.WARNING)
def unchanged_variable(flow: Flow) -> Iterator[Finding]:
    """The variable of a `repeat` never changes, so every pass does the same.

    Example:
          flow doubling {
            out sizes: integer stream
            repeat size = 1 max 20 {
              size -> sizes
        +     size <- size + size
              until size > 100
            }
          }
    """
    for loop in flow.loops if not flow.syntax.broken else ():
        if not (isinstance(loop, graph.RepeatLoop) and loop.variables):
            continue
        variable, carry, until = loop.variables[0], loop.carry, loop.until
        name, related = quoted(variable.name), (label(variable, "it keeps this start"),)
        hint = f"give it its next value with {quoted(f'{variable.name} <- ...')}"
        if carry and _is_unchanged(carry.source, variable):
            message = f"{name} is carried on unchanged"
            yield Finding(carry.source, message, "work out its next value here", related)
        elif carry is None and until and until.condition and variable.readers:
            reads = until.condition.reads
            if reads and all(read.target is variable for read in reads) and not reads[0].root.clock:
                message = f"{name} never changes, so neither does this condition"
                yield Finding(flow.keyword_of(until), message, hint, related)
            elif any(r.root.step is not until for r in variable.readers):
                yield Finding(variable, f"{name} never changes, so every pass gets the same", hint)


def _is_unchanged(source: graph.Stream, variable: graph.Variable) -> bool:
    if isinstance(source, graph.StreamRef):
        alias = source.target.alias if isinstance(source.target, graph.LetValue) else None
        return source.target is variable or alias == (variable, ())
    if not (isinstance(source, graph.Computed) and variable.initial):
        return False
    term = source.term
    if isinstance(term, graph.Operation) and all(o.text in "+-" for o in term.operators):
        first, *others = term.operands
        is_variable = isinstance(first, graph.Read) and first.target is variable
        return is_variable and all(constant_of(each) == 0 for each in others)
    return bool(constant_of(term) == variable.initial.value)

"""Rules about how many values reach a port."""

from collections.abc import Iterator

from flow_lsp.base.advice import Advice, Suggest, stage_advice
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Label, Severity, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language import counts
from flow_lsp.language.types import Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.ports import declared_label, empty_argument, optional_in_a11
from flow_lsp.rules.connections import mismatch_of, port_label
from flow_lsp.rules.headers import missing_headers
from flow_lsp.rules.registry import rule
from flow_lsp.schema.signature import PortSignature


def _deciding_span(stream: graph.Stream) -> Span:
    """The span to underline: a pipeline's last stage, which decides its type and count."""
    return stream.stages[-1].name if isinstance(stream, graph.Pipeline) else stream


@rule("flow.sequence.too-many-values", Severity.ERROR)
def too_many_values(flow: Flow) -> Iterator[Finding]:
    """Many values reach a port that takes one.

    It is an error if the values come from a declared stream. It is a warning if there may be
    several because of several writers, a filter, a loop, `flatten` or `chunk`.

    Example:
          flow best {
            in  hits: string stream
            out hit:  string
        -   hits -> hit
        +   hits | first 1 -> hit
          }
    """
    for channel in flow.destinations:
        write, port = channel.overflow, channel.port
        if (
            not (write and port and channel.single)
            or mismatch_of(write, port)
            or _is_twice(channel)
        ):
            continue
        stream = write.root.stream if write.root else None
        if stream and stream.count.is_many:
            cause = label(_deciding_span(stream), f"this gives {stream.count}")
            hint = _reduction(channel, port)
        else:
            cause, hint = _other_cause(flow, write)
        yield Finding(
            write,
            f"{quoted(channel.title)} takes one value, but is given {channel.count}",
            hint,
            (cause, port_label(write, port)),
            severity=None if channel.count.declared else Severity.WARNING,
        )


def _is_twice(channel: graph.Channel) -> bool:
    """Whether the write is a duplicate argument, which another rule reports."""
    pipes = (write.step for write in channel.writes)
    return sum(isinstance(pipe, graph.Pipe) and bool(pipe.argument_of) for pipe in pipes) > 1


def _reduction(channel: graph.Channel, port: PortSignature) -> Advice:
    other = "make the call in a `for`" if channel.call else "declare the port a `stream`"
    if port.type.kind is Kind.STRING:
        hint = stage_advice("take one with {}, or all with {}; or " + other, "| first 1", "| join")
    else:
        hint = stage_advice("take one with {}; or " + other, "| first 1")
    return hint if channel.call else hint.suggesting(Suggest.DECLARE_STREAM)


def _other_cause(flow: Flow, write: graph.Write) -> tuple[Label, Advice]:
    """The loop or the other writer that makes single values many."""
    for body in write.body.outwards(write.channel.body):
        if isinstance(body.owner, graph.Loop):
            hint = "write to a node, and reduce that outside the loop; or declare a `stream`"
            cause = label(flow.keyword_of(body.owner), "every pass writes one")
            return cause, Advice(hint).suggesting(Suggest.DECLARE_STREAM)
    other = next((w for w in write.channel.writes if w is not write and w.carries_values), write)
    hint = "keep one writer, or choose with `if` and `else`"
    return label(other, "also written here"), Advice(hint)


def _is_given_an_empty_list(call: graph.CallStep, port: str) -> bool:
    """`[] | flatten` says that a stream is meant to be empty."""
    sources = (pipe.source for name, pipe in call.arguments if name.text == port)
    return any(
        isinstance(source, graph.Pipeline)
        and isinstance(source.source, graph.Computed)
        and constant_of(source.source.term) == []
        for source in sources
    )


@rule("flow.sequence.missing-input", Severity.ERROR)
def missing_input(flow: Flow) -> Iterator[Finding]:
    """A call is given nothing for a required input or header.

    Example:
          flow read {
            out text: string
        -   file = run read_file()
        +   file = run read_file(path: "notes.txt")
            file.text -> text
          }
    """
    for call in flow.calls if not flow.lost_writes else ():
        if call.signature is None or call.has_unknown_argument:
            continue
        unfed = [
            port
            for name, port in call.signature.inputs.items()
            if port.required
            and (name not in call.inputs or call.inputs[name].count == counts.NONE)
            and not (port.stream and _is_given_an_empty_list(call, name))
        ]
        if unfed:
            names = listed(port.name for port in unfed)
            message = f"{quoted(call.action.text)} needs {names}, and is given no value"
            arguments = ", ".join(f"{port.name}: {empty_argument(port) or '...'}" for port in unfed)
            hint = f"add {quoted(arguments)} to its arguments"
            if any(port.name in call.inputs for port in unfed):
                hint = "what is written to it is always empty"
            related = (declared_label(call.action, call.signature, unfed[0]),)
            fixes = _empty_arguments(call, unfed)
            yield Finding(call.action, message, hint, related, optional_in_a11(unfed), fixes)
    yield from missing_headers(flow)


def _empty_arguments(call: graph.CallStep, unfed: list[PortSignature]) -> tuple[Fix, ...]:
    """Gives a typed function what A11 gives it for the inputs that a call leaves out."""
    left_out = (port for port in unfed if port.name not in call.inputs)
    pairs = [f"{p.name}: {value}" for p in left_out if (value := empty_argument(p))]
    if not (pairs and call.argument_list):
        return ()
    at = call.arguments[0][0].start if call.arguments else call.argument_list.start + 1
    text = ", ".join(pairs)
    return (Fix(f"Add {quoted(text)}", (Edit(at, at, text + ", " * bool(call.arguments)),)),)

"""Rules about what reaches a port: values of its type, and as many as it takes."""

from collections.abc import Iterator

from flow_lsp.base.diagnostic import Finding, Label, Severity, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language import counts, types
from flow_lsp.language.fitting import fits, misfit
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.registry import rule
from flow_lsp.schema.signature import PortSignature

_CONVERSIONS = {
    Kind.STRING: "make it a string with `| text`",
    Kind.BYTES: "encode it with `| map utf8encode(it)`",
    Kind.INTEGER: "convert it with `| map it as integer`",
    Kind.NUMBER: "convert it with `| map number(it)`",
    Kind.BOOL: "compare it with something, or convert it with `| map bool(it)`",
    Kind.DURATION: "convert it with `| map duration(it)`",
    Kind.TIME: "convert it with `| map time(it)`",
}


def _declared(write: graph.Write, port: PortSignature) -> Label:
    channel = write.channel
    if channel.call and channel.call.signature:
        return declared_label(write, channel.call.signature, port)
    return label(channel, f"`{port}` is declared here")


def _last_word(stream: graph.Stream) -> Span:
    """Where a stream gets its type and count: a long pipeline is too much to underline."""
    return stream.stages[-1].name if isinstance(stream, graph.Pipeline) else stream


def _operands(stream: graph.Stream) -> Iterator[graph.Stream]:
    """The streams that are passed on as they are. Their join would hide one of the wrong type."""
    pending = [stream]
    while pending:
        each = pending.pop()
        if isinstance(each, graph.Pipeline):
            pending.append(each.stages[-1])
        elif isinstance(each, graph.Stage) and each.operand:
            pending += [each.operand, each.upstream]
        elif isinstance(each, graph.Combination) and not each.zipped:
            pending += reversed(each.sources)
        else:
            yield each


def _misfit_of(write: graph.Write, port: PortSignature) -> tuple[Span, Type, str] | None:
    """Where a write's values come from, their type, and why the port does not take them."""
    sources: list[tuple[Span, Type]] = []
    if write.how is graph.Writing.INTO:
        sources = [(write, types.STATUS)]
    elif write.how is graph.Writing.PIPE and write.root and write.root.stream:
        streams = _operands(write.root.stream)
        sources = [(s.name if isinstance(s, graph.Stage) else s, s.type) for s in streams]
    for at, type_ in sources:
        if type_ is not port.type and (reason := misfit(type_, port.type)) is not None:
            return at, type_, reason
    return None


def _repair(given: Type, wanted: Type, *, many: bool) -> str:
    if given.kind is Kind.LIST and wanted.kind is not Kind.LIST and fits(given.element, wanted):
        if many:
            return "pass its items one by one with `| flatten`"
        joined = ', or make one text with `| flatten | join ", "`' * (wanted.kind is Kind.STRING)
        return f"take one item with `[0]`{joined}"
    if wanted.kind is Kind.LIST and given.kind is not Kind.LIST and fits(given, wanted.element):
        return "gather the values in a list with `| collect`"
    suitable = [
        name
        for name, f in given.fields.items()
        if f.type.kind is wanted.kind and fits(f.type, wanted)
    ]
    if suitable:
        return f"take a field with {listed((f'| map it.{name}' for name in suitable[:3]), 'or')}"
    if given.kind is Kind.BYTES and wanted.kind is Kind.STRING:
        return "decode it with `| map utf8decode(it)`"
    if wanted.kind is Kind.RECORD or wanted.tag:
        return f"build one with `| map {wanted.tag or wanted.name or ''}{{...}}`"
    convertible = wanted.kind is Kind.STRING or given.kind not in types.CONTAINERS
    fallback = "change the values, or the port's type"
    return _CONVERSIONS.get(wanted.kind, fallback) if convertible else fallback


@rule("flow.type.mismatch", Severity.ERROR)
def mismatch(flow: Flow) -> Iterator[Finding]:
    """A value is not of the type of the port that it is written to.

    Ports convert nothing. The same code is for a cast to a struct of something that is no record.
    Where you know better than the checker, `as any` fits everywhere.

    Example:
          flow size {
            in  words: string stream
            out total: string
        -   words | count -> total
        +   words | count | text -> total
          }
    """
    for channel in flow.destinations:
        port = channel.port
        for write in channel.writes if port and port.type is not types.UNKNOWN else ():
            if port and (found := _misfit_of(write, port)):
                at, given, reason = found
                source = (label(at, f"this is `{given}`"),) if at is not write else ()
                yield Finding(
                    write,
                    f"{quoted(channel.title)} takes `{port.type}`, but is given `{given}`",
                    _repair(given, port.type, many=port.stream),
                    (*source, _declared(write, port)),
                    (reason,) if reason else (),
                )
    yield from _function_mismatches(flow)


def _function_mismatches(flow: Flow) -> Iterator[Finding]:
    for use in flow.action_uses:
        ports = use.signature.as_function() if use.signature else None
        if use.signature and ports and not fits(use.argument.type, ports[0].type):
            message = f"{quoted(use.action.text)} takes `{ports[0].type}`"
            related = (declared_label(use.action, use.signature, ports[0]),)
            yield Finding(use.argument, message, f"this is `{use.argument.type}`", related)


@rule("flow.sequence.too-many-values", Severity.ERROR)
def too_many_values(flow: Flow) -> Iterator[Finding]:
    """Many values reach a port that takes one.

    It is an error where they come from a declared stream, and a warning where several writers, a
    loop, `flatten` or `chunk` make them many.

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
        if not (write and port and channel.single) or _misfit_of(write, port) or _is_twice(channel):
            continue
        stream = write.root.stream if write.root else None
        if stream and stream.count.is_many:
            cause = label(_last_word(stream), f"this gives {stream.count}")
            hint = _reduction(channel, port)
        else:
            cause, hint = _other_cause(flow, write)
        yield Finding(
            write,
            f"{quoted(channel.title)} takes one value, but is given {channel.count}",
            hint,
            (cause, _declared(write, port)),
            severity=None if channel.count.declared else Severity.WARNING,
        )


def _is_twice(channel: graph.Channel) -> bool:
    """Whether it is an argument that is given twice, which is reported as that."""
    pipes = (write.step for write in channel.writes)
    return sum(isinstance(pipe, graph.Pipe) and bool(pipe.argument_of) for pipe in pipes) > 1


def _reduction(channel: graph.Channel, port: PortSignature) -> str:
    ways = "`| first 1`" + ", or all with `| join`" * (port.type.kind is Kind.STRING)
    other = "make the call in a `for`" if channel.call else "declare the port a `stream`"
    return f"take one with {ways}; or {other}"


def _other_cause(flow: Flow, write: graph.Write) -> tuple[Label, str]:
    """The loop or the other writer that makes single values many."""
    for body in write.body.outwards(write.channel.body):
        if isinstance(body.owner, graph.Loop):
            hint = "write to a node, and reduce that outside the loop; or declare a `stream`"
            return label(flow.keyword_of(body.owner), "every pass writes one"), hint
    other = next((w for w in write.channel.writes if w is not write and w.carries_values), write)
    return label(other, "also written here"), "keep one writer, or choose with `if` and `else`"


@rule("flow.sequence.missing-input", Severity.ERROR)
def missing_input(flow: Flow) -> Iterator[Finding]:
    """A call is given nothing for a required input.

    Example:
          flow read {
            out text: string
        -   file = run read_file()
        +   file = run read_file(path: "notes.txt")
            file.text -> text
          }
    """
    for call in flow.calls if not flow.lost_writes else ():
        if call.signature is None or call.misfed:
            continue
        unfed = [
            port
            for name, port in call.signature.inputs.items()
            if port.required and (name not in call.inputs or call.inputs[name].count == counts.NONE)
        ]
        if unfed:
            names = listed(port.name for port in unfed)
            message = f"{quoted(call.action.text)} needs {names}, and is given no value"
            arguments = ", ".join(f"{port.name}: ..." for port in unfed)
            hint = f"add {quoted(arguments)} to its arguments"
            if any(port.name in call.inputs for port in unfed):
                hint = "what is written to it is always empty"
            related = (declared_label(call.action, call.signature, unfed[0]),)
            yield Finding(call.action, message, hint, related)


@rule("flow.sequence.optional-into-required", Severity.WEAK_WARNING)
def optional_into_required(flow: Flow) -> Iterator[Finding]:
    """An optional input is all that a call gets for a required one.

    The call fails whenever the caller leaves that input out.

    Example:
          flow read {
        -   in  path: string
        +   in  path: string required
            out text: string
            file = run read_file(path: path)
            file.text -> text
          }
    """
    for channel in flow.destinations:
        port = channel.port
        if not (port and port.required and channel.call and channel.single):
            continue
        write = channel.writes[0] if len(channel.writes) == 1 else None
        stream = write.root.stream if write and write.root else None
        source = stream.target if isinstance(stream, graph.Mention) else None
        if (
            write
            and isinstance(source, graph.Channel)
            and source.role is graph.Role.INPUT
            and source.count == counts.AT_MOST_ONE
            and not _is_tested(source, write)
        ):
            message = f"{quoted(channel.title)} is required, but {quoted(source.name)} is not"
            hint = f"declare it `required`, or pass {quoted(f'default({source.name}, ...)')}"
            yield Finding(write, message, hint, (label(source, "it may be left out"),))


def _is_tested(source: graph.Channel, write: graph.Write) -> bool:
    branches = (
        body.owner for body in write.body.outwards() if isinstance(body.owner, graph.Branch)
    )
    conditions = (condition for branch in branches for condition in branch.conditions)
    return any(read.target is source for condition in conditions for read in condition.reads)

"""The rule that what reaches a port is of its type."""

import re
from collections.abc import Iterator

from flow_lsp.base.advice import Advice, stage_advice
from flow_lsp.base.diagnostic import Finding, Label, Severity, label, replacement
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language import types
from flow_lsp.language.constants import string_literal
from flow_lsp.language.fitting import fits, misfit
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.inference import type_written
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.conversions import Conversion, conversion, date_hint
from flow_lsp.rules.registry import rule
from flow_lsp.schema.signature import PortSignature

_CONVERSIONS: dict[Kind, str | Advice] = {
    Kind.STRING: stage_advice("make it a string with {}", "| text"),
    Kind.BYTES: stage_advice("encode it with {}", "| map utf8encode(it)"),
    Kind.INTEGER: stage_advice("convert it with {}", "| map it as integer"),
    Kind.NUMBER: stage_advice("convert it with {}", "| map number(it)"),
    Kind.DECIMAL: stage_advice("convert it with {}", "| map decimal(it)"),
    Kind.BOOL: stage_advice("compare it with something, or convert it with {}", "| map bool(it)"),
    Kind.DURATION: stage_advice("convert it with {}", "| map duration(it)"),
    Kind.TIME: stage_advice("convert it with {}", "| map time(it)"),
}
_BARE_SPELLINGS = {
    Kind.INTEGER: r"-?[0-9]+",
    Kind.NUMBER: r"-?[0-9]+(\.[0-9]+)?",
    Kind.BOOL: "true|false",
    Kind.DURATION: "[0-9]+(h|m|s|ms|us|ns)",
}


def port_label(write: graph.Write, port: PortSignature) -> Label:
    channel = write.channel
    if channel.call and channel.call.signature:
        return declared_label(write, channel.call.signature, port)
    return label(channel, f"`{port}` is declared here")


def _operands(stream: graph.Stream) -> Iterator[graph.Stream]:
    """The streams that are passed on unchanged. Their joined type would hide a mismatch."""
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


_Mismatch = tuple[Span, Type, str, Severity | None]


def mismatch_of(write: graph.Write, port: PortSignature) -> _Mismatch | None:
    """Where a write's values come from, their type, why they do not fit, and how surely."""
    if (source := write.source) and source.type is port.type:
        return None
    doubtful: _Mismatch | None = None
    sources: list[tuple[Span, Type]] = []
    if write.how is graph.Writing.INTO:
        sources = [(write, type_written(write))]
    elif write.how is graph.Writing.PIPE and write.root and write.root.stream:
        streams = _operands(write.root.stream)
        sources = [(stream, stream.type) for stream in streams]
    for stream, type_ in sources:
        at = stream.name if isinstance(stream, graph.Stage) else stream
        if type_ is not port.type and (reason := misfit(type_, port.type)) is not None:
            outcome = conversion(stream, type_, port)
            if outcome is Conversion.IMPOSSIBLE:
                return at, type_, reason, None
            if outcome is Conversion.DOUBTFUL:
                doubtful = doubtful or (at, type_, reason, Severity.WARNING)
    return doubtful


def _respelt(source: Span, wanted: Type) -> str | None:
    """A constant as the port would take it, where it only has quotes too many or too few."""
    value = constant_of(source) if isinstance(source, graph.Computed) else None
    if wanted.kind is Kind.STRING and type(value) in (int, float):
        return string_literal(str(value))
    spelling = _BARE_SPELLINGS.get(wanted.kind)
    return value if spelling and isinstance(value, str) and re.fullmatch(spelling, value) else None


def _repair(given: Type, port: PortSignature, reason: str) -> str | Advice:
    wanted, many = port.type, port.stream
    if hint := date_hint(given, wanted) or reason:
        return hint
    if given.kind is Kind.LIST and wanted.kind is not Kind.LIST and fits(given.element, wanted):
        if many:
            return stage_advice("pass its items one by one with {}", "| flatten")
        if wanted.kind is not Kind.STRING:
            return Advice("take one item with `[0]`").adding("| map it[0]")
        joined = '| flatten | join ", "'
        hint = f"take one item with `[0]`, or make one text with `{joined}`"
        return Advice(hint).adding("| map it[0]", joined)
    if wanted.kind is Kind.LIST and given.kind is not Kind.LIST and fits(given, wanted.element):
        return stage_advice("gather the values in a list with {}", "| collect")
    suitable = [
        name
        for name, f in given.fields.items()
        if f.type.kind is wanted.kind and fits(f.type, wanted)
    ]
    if suitable:
        suitable = [port.name] if port.name in suitable else suitable
        stages = [f"| map it.{name}" for name in suitable[:3]]
        return Advice(f"take a field with {listed(stages, 'or')}").adding(*stages)
    if given.kind is Kind.BYTES and wanted.kind is Kind.STRING:
        return stage_advice("decode it with {}", "| map utf8decode(it)")
    if wanted.kind is Kind.RECORD or wanted.tag:
        return f"build one with `| map {wanted.tag or wanted.name or ''}{{...}}`"
    convertible = wanted.kind is Kind.STRING or given.kind not in types.CONTAINERS
    fallback = "change the values, or the port's type"
    return _CONVERSIONS.get(wanted.kind, fallback) if convertible else fallback


@rule("flow.type.mismatch", Severity.ERROR)
def mismatch(flow: Flow) -> Iterator[Finding]:
    """A value is not of the type of the port that it is written to.

    Ports do not convert values, but a typed function converts text to the number, bool, time or
    bytes that its parameter asks for. So text for such a parameter is only a warning, and is
    accepted if it is a header or a constant that converts. The same code is used when something
    that is not a record is cast to a struct. Where you know better than the checker, `as any` fits
    everywhere.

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
            if port and (found := mismatch_of(write, port)):
                at, given, reason, severity = found
                source = (label(at, f"this is `{given}`"),) if at is not write else ()
                respelt = _respelt(at, port.type)
                yield Finding(
                    write,
                    f"{quoted(channel.title)} takes `{port.type}`, but is given `{given}`",
                    f"write {quoted(respelt)}" if respelt else _repair(given, port, reason),
                    (*source, port_label(write, port)),
                    fixes=(replacement(at, respelt),) if respelt else (),
                    severity=severity,
                )
    yield from _function_mismatches(flow)


def _function_mismatches(flow: Flow) -> Iterator[Finding]:
    for use in flow.action_uses:
        for value, port in use.passed:
            if not use.signature or fits(value.type, port.type):
                continue
            if (outcome := conversion(value, value.type, port)) is not Conversion.CERTAIN:
                severity = Severity.WARNING if outcome is Conversion.DOUBTFUL else None
                taker = f"{use.action.text}.{port.name}" if use.names else use.action.text
                message = f"{quoted(taker)} takes `{port.type}`"
                related = (declared_label(use.action, use.signature, port),)
                hints = f"this is `{value.type}`", date_hint(value.type, port.type)
                hint = "; ".join(filter(None, hints))
                yield Finding(value, message, hint, related, severity=severity)

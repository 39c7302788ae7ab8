"""Rules about a union of which only some members suit their use."""

from collections.abc import Iterator

from flow_lsp.base.advice import Advice, Suggest
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Label, Severity, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language import types
from flow_lsp.language.constants import string_literal
from flow_lsp.language.fitting import fits, known_values
from flow_lsp.language.formats import slots_in
from flow_lsp.language.functions import Accepts
from flow_lsp.language.operators import ARITHMETIC_OPERANDS, INFIX, Operands
from flow_lsp.language.risks import Risk, risks
from flow_lsp.language.types import CONTAINERS, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.connections import mismatch_of, port_label
from flow_lsp.rules.null_findings import is_covered
from flow_lsp.rules.registry import rule
from flow_lsp.schema.signature import PortSignature

_TIMES = frozenset({Kind.TIME, Kind.DURATION})
_READ_AS_AMOUNTS = (Accepts.POSITION, Accepts.NUMBER, Accepts.SIGNED, Accepts.DURATION)
_FOR_NUMBERS = ("round", "floor", "ceil", "slice", "*", "/", "%")
_NOT_FOR_TIMES = ("abs", "-v", "sum", "avg", "*", "/", "%")
_ON_AMOUNTS = ("sum", "avg", "min", "max", "sort")
_CASTS = types.NUMBERS | _TIMES | {Kind.STRING, Kind.BOOL, Kind.BYTES}


@rule("flow.type.union-member", Severity.WARNING)
def unfit_member(flow: Flow) -> Iterator[Finding]:
    """A value may be of several types, and one of them does not suit its use.

    Test a field, a key or the value itself in a condition, which narrows it to the types that can
    pass. If none of the types suits a port, the finding is `flow.type.mismatch`.

    Example:
          flow size {
            in  pages: integer
            out label: string
        -   default(pages, "unknown") -> label
        +   text(default(pages, "unknown")) -> label
          }
    """
    for channel in flow.destinations:
        port = channel.port
        for write in channel.writes if port and not port.type.is_unknown else ():
            stream = write.source
            if not (
                port
                and stream
                and stream.type is not port.type
                and (risk := _member_risk(stream.type, port))
            ):
                continue
            call = channel.call
            if not (mismatch_of(write, port) or (call and (call.tried or is_covered(flow, call)))):
                yield _finding(write, quoted(channel.title), stream, risk, port_label(write, port))
    for use in flow.action_uses:
        for value, port in use.passed:
            risk = _member_risk(value.type, port)
            if use.signature and risk and fits(value.type, port.type) and not is_covered(flow, use):
                declared = declared_label(use.action, use.signature, port)
                yield _finding(value, quoted(use.action.text), value, risk, declared)
    found = (*_operands(flow), *_casts(flow))
    yield from (finding for finding in found if not is_covered(flow, finding.at))


def _member_risk(given: Type, port: PortSignature) -> Risk | None:
    if not given.members and given.kind not in CONTAINERS:
        return None
    for risk in risks(given, port.type):
        is_encoded = risk.member and (risk.member.kind, risk.wanted.kind) == (
            Kind.STRING,
            Kind.BYTES,
        )
        if risk.member and not (is_encoded and port.converts):
            return risk
    return None


def _finding(
    at: Span, title: str, value: graph.Term | graph.Stream, risk: Risk, declared: Label
) -> Finding:
    part = f"{quoted(risk.path.lstrip('.'))} of " if risk.path else ""
    whose = f"its {quoted(risk.path.lstrip('.'))}" if risk.path else "this"
    source = value.stages[-1].name if isinstance(value, graph.Pipeline) else value
    test = _test_for(risk)
    hint = f"test for {quoted(test)} first" if test else "test which it is first"
    if risk.wanted.kind in _CASTS:
        hint = f"convert it with `as {risk.wanted.kind.value}`, or {hint}"
    return Finding(
        at,
        f"{part}{title} takes `{risk.wanted}`, and may be given `{risk.member}`",
        Advice(hint).suggesting(Suggest.GUARD, test) if test else hint,
        (label(source, f"{whose} is `{risk.given}`"), declared),
        fixes=() if risk.path else tuple(_fixes(value, risk.wanted, test)),
    )


def _test_for(risk: Risk) -> str | None:
    """A condition on `it` that keeps just the members that fit."""
    good = [member for member in risk.given.members if fits(member, risk.wanted)]
    bad = [member for member in risk.given.members if member not in good]
    for key, field in good[0].fields.items() if len(good) == 1 else ():
        values = known_values(field.type)
        if len(values) == 1 and isinstance(values[0], str):
            return f"it.{key} == {string_literal(values[0])}"
        if not field.optional and all(each.closed and key not in each.fields for each in bad):
            return f"{string_literal(key)} in it"
    return None


def _fixes(value: graph.Term | graph.Stream, wanted: Type, test: str | None) -> Iterator[Fix]:
    is_expression = isinstance(value, graph.Term | graph.Computed)
    if wanted.kind in _CASTS:
        cast = f"as {wanted.kind.value}"
        edits = [Edit(value.end, value.end, f") {cast}" if is_expression else f" | map it {cast}")]
        edits = [Edit(value.start, value.start, "(")] * is_expression + edits
        yield Fix(f"Convert it with `{cast}`", tuple(edits))
    elif test and isinstance(value, graph.Stream):
        yield Fix(f"Add `| where {test}`", (Edit(value.end, value.end, f" | where {test}"),))


def _operands(flow: Flow) -> Iterator[Finding]:
    """Operators and reducers that take numbers or times, and fail on another member."""
    for operation in flow.operations:
        if not [operand for operand in operation.operands if operand.type.members]:
            continue
        symbol = operation.operators[0].text
        takes = INFIX[symbol].operands
        if takes in ARITHMETIC_OPERANDS or takes is Operands.ORDERED:
            for operand in operation.operands:
                yield from _unfit_operand(operand, operand.type, symbol)
    for minus in flow.minuses:
        yield from _unfit_operand(minus.operand, minus.operand.type, "-v")
    for stage in flow.stages:
        if stage.row and stage.row.name in _ON_AMOUNTS and stage.value_type.members:
            at = stage.terms[0] if stage.terms else stage.name
            yield from _unfit_operand(at, stage.value_type, stage.row.name)
    for call in flow.applications:
        for position, argument in enumerate(call.arguments):
            if argument.type.members and _is_read_as_a_number(call, position):
                yield from _unfit_operand(argument, argument.type, call.row.name)


def _is_read_as_a_number(call: graph.Application, position: int) -> bool:
    """Whether the argument must be a number. A parsing function such as `number` takes text."""
    parameter, text = call.row.parameter_at(position), constant_of(call.arguments[0])
    if call.row.name == "strformat" and isinstance(text, str):
        slots = slots_in(text)
        return any(slot.argument == position - 1 and slot.conversion != "s" for slot in slots)
    if parameter is None or call.row.parameters[-1].name == "else":
        return False
    return parameter.accepts in _READ_AS_AMOUNTS or call.row.name in ("least", "greatest")


def _casts(flow: Flow) -> Iterator[Finding]:
    """A cast to a struct converts each field, which fails for some members."""
    for conversion in flow.conversions:
        for cast in conversion.casts:
            for risk in risks(cast.operand, cast.target) if cast.target.fields else ():
                if risk.member and not _converts(risk.member, risk.wanted, cast.target):
                    declared = label(cast, f"the cast to `{cast.target}`")
                    yield _finding(
                        conversion.operand, f"`{cast.target}`", conversion.operand, risk, declared
                    )
                    break


def _converts(member: Type, wanted: Type, target: Type) -> bool:
    if not target.is_struct:
        return False
    if member.kind is wanted.kind is Kind.RECORD:
        return not (member.closed and wanted.missing_fields(member.fields))
    is_amount = member.kind in types.NUMBERS | _TIMES and wanted.kind in _CASTS
    return is_amount or wanted.kind in (Kind.STRING, Kind.BYTES, Kind.LIST)


def _unfit_operand(at: Span, type_: Type, word: str) -> Iterator[Finding]:
    has_number = any(each.kind in types.NUMBERS for each in type_.members)
    refused = CONTAINERS | {Kind.STRING}
    if has_number and word in _FOR_NUMBERS:
        refused |= _TIMES
    if word in _NOT_FOR_TIMES:
        refused |= {Kind.TIME}
    unfit = [each for each in type_.members if each.kind in refused]
    if unfit and len(unfit) < len(type_.members):
        edits = Edit(at.start, at.start, "number("), Edit(at.end, at.end, ", 0)")
        can_wrap = has_number and isinstance(at, graph.Term)
        yield Finding(
            at,
            f"`{word}` may be given `{unfit[0]}`, since this is `{type_}`",
            "convert it first, or test which it is",
            fixes=(Fix("Take 0 for what is no number", edits),) if can_wrap else (),
        )

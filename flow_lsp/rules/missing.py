"""Rules about values that may be missing: null, or no value where one is read."""

from collections.abc import Iterator
from enum import Enum, auto

from msgspec.structs import replace

from flow_lsp.base.advice import stage_advice
from flow_lsp.base.diagnostic import Edit, Finding, Fix, Severity, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import quoted
from flow_lsp.language import counts, types
from flow_lsp.language.fitting import fits
from flow_lsp.language.formats import slots_in
from flow_lsp.language.narrowing import IS_TRUE
from flow_lsp.language.nulls import OnNull
from flow_lsp.language.operators import INFIX
from flow_lsp.language.risks import Risk, risks
from flow_lsp.language.types import CONTAINERS, Kind
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.conditions import place_of
from flow_lsp.resolve.facts import IT, Place, atom
from flow_lsp.resolve.guards import Guards
from flow_lsp.resolve.ports import declared_label
from flow_lsp.rules.connections import mismatch_of, port_label
from flow_lsp.rules.null_findings import (
    NeededValue,
    is_covered,
    null_finding,
    optional_inputs,
    source_labels,
)
from flow_lsp.rules.registry import rule
from flow_lsp.schema.signature import PortSignature, Provenance, Signature

_FAILS = OnNull.FAILS  # Looking up an Enum's member is slow.


def _refuses_null(port: PortSignature) -> bool:
    type_ = port.type
    if type_.may_be_null or (type_.is_unknown and not type_.tag and (port.stream or port.converts)):
        return False
    return port.required or port.stream


def _unmet_inputs(flow: Flow) -> Iterator[tuple[graph.Write, PortSignature, NeededValue]]:
    """The inputs of calls that fail if they get what may be written to them."""
    for call in flow.calls:
        for channel in call.inputs.values() if not call.tried else ():
            port = channel.port
            if not (port and _refuses_null(port)) or channel.count == counts.NONE:
                continue
            if port.stream and call.signature and call.signature.provenance is Provenance.STANDARD:
                continue
            gaps = channel.gaps
            for write in channel.writes:
                stream = write.source
                if stream and (gaps or stream.type.may_be_null):
                    if not (mismatch_of(write, port) or is_covered(flow, call)):
                        yield (
                            write,
                            port,
                            NeededValue(stream, types.with_null(stream.type, gaps), port.type),
                        )
                    gaps = ()


def _is_optional_input(use: NeededValue) -> bool:
    inputs = optional_inputs(use.type)
    is_all = len(inputs) == len(use.type.why_null) and use.type.kind is not Kind.NULL
    return is_all and all(isinstance(each, graph.Channel) for each in inputs)


def _input_finding(
    flow: Flow, write: graph.Write, port: PortSignature, use: NeededValue
) -> Finding:
    call, title = write.channel.call, quoted(write.channel.title)
    assert call is not None
    what = f"{title} takes no null" if port.stream else f"{title} is required"
    is_sure = len(write.channel.writes) == 1 and not port.stream
    finding = null_finding(flow, write, what, use, (port_label(write, port),), sure=is_sure)
    tolerate = Fix("Let the call fail, with `try`", (Edit(call.start, call.start, "try "),))
    return replace(finding, fixes=finding.fixes or (tolerate,))


@rule("flow.sequence.optional-into-required", Severity.WARNING)
def optional_into_required(flow: Flow) -> Iterator[Finding]:
    """A call's required input is fed only by an optional input of the flow.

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
    for write, port, use in _unmet_inputs(flow):
        if _is_optional_input(use):
            yield _input_finding(flow, write, port, use)


@rule("flow.type.missing-value", Severity.ERROR)
def missing_value(flow: Flow) -> Iterator[Finding]:
    """A value that may be null or absent reaches something that fails without it.

    A value is needed by a required input or field, arithmetic, a count, a slot of `strformat`, an
    item of `join`, and a cast to a struct. It is a warning if the value may be missing, and an
    error if it always is. To mend it, test the value in a condition, give it a `default`, or put
    `try` around its use.

    Example:
          struct User {
            name: string
          }
          flow greet {
            in  user:  User required
            out reply: string
        -   strformat("hello, %s", user.name) -> reply
        +   strformat("hello, %s", default(user.name, "stranger")) -> reply
          }
    """
    for write, port, use in _unmet_inputs(flow):
        if not _is_optional_input(use):
            yield _input_finding(flow, write, port, use)
    found = [*_operands(flow), *_arguments(flow), *_stage_values(flow), *_casts(flow)]
    found += _function_inputs(flow)
    yield from (finding for finding in found if not is_covered(flow, finding.at))
    yield from _written_parts(flow)
    yield from _amounts(flow)


def _operands(flow: Flow) -> Iterator[Finding]:
    for operand in (minus.operand for minus in flow.minuses):
        if operand.type.may_be_null:
            wanted = types.INTEGER if operand.type.kind in types.ANYTHING else None
            yield null_finding(
                flow, operand, "`-` fails on null", NeededValue(operand, operand.type, wanted)
            )
    for operation in flow.operations:
        for position, operand in enumerate(operation.operands):
            if operand.type.may_be_null:
                symbol = operation.operators[max(0, position - 1)].text
                if INFIX[symbol].on_null is OnNull.FAILS:
                    wanted = types.INTEGER if operand.type.kind in types.ANYTHING else None
                    use = NeededValue(operand, operand.type, wanted)
                    yield null_finding(flow, operand, f"`{symbol}` fails on null", use)


def _arguments(flow: Flow) -> Iterator[Finding]:
    for call in flow.applications:
        for position, argument in enumerate(call.arguments):
            type_ = argument.type
            if not (type_.may_be_null or (type_.item and type_.item.may_be_null)):
                continue
            parameter, name = call.row.parameter_at(position), call.row.name
            on_null = parameter.on_null if parameter else None
            if on_null is OnNull.FAILS and type_.may_be_null and _is_printed(call, position):
                what = f"a slot of `{name}` fails on null"
                yield null_finding(flow, argument, what, NeededValue(argument, type_))
            elif (
                on_null is OnNull.ITEM_FAILS
                and type_.kind is Kind.LIST
                and type_.element.may_be_null
            ):
                yield _null_item(flow, f"`{name}` fails on a null item", argument)


def _is_printed(call: graph.Application, position: int) -> bool:
    text = call.arguments[0].value if isinstance(call.arguments[0], graph.Constant) else None
    if call.row.name != "strformat" or not isinstance(text, str):
        return True
    return any(slot.argument == position - 1 for slot in slots_in(text))


def _null_item(flow: Flow, what: str, items: graph.Term) -> Finding:
    for item in items.items if isinstance(items, graph.ListOf) else ():
        if item.type.may_be_null and not isinstance(item, graph.Spread):
            return null_finding(flow, item, what, NeededValue(item, item.type))
    filtered = " | flatten | where it != null | collect)"
    edits = Edit(items.start, items.start, "("), Edit(items.end, items.end, filtered)
    return Finding(
        items,
        f"{what}, and this list may have one",
        stage_advice("leave the nulls out with {}", "| flatten | where it != null"),
        source_labels(items, items.type.element),
        fixes=(Fix("Leave the nulls out", edits),),
        severity=Severity.WARNING,
    )


def _stage_values(flow: Flow) -> Iterator[Finding]:
    for stage in flow.stages:
        if stage.row and stage.row.on_null is _FAILS and stage.value_type.may_be_null:
            value = stage.terms[0] if stage.terms else stage.upstream
            is_sure = stage.upstream.count == counts.ONE and not stage.upstream.gaps
            what = f"`{stage.row.name}` fails on null"
            yield null_finding(flow, stage.name, what, NeededValue(value, value.type), sure=is_sure)


def _casts(flow: Flow) -> Iterator[Finding]:
    for conversion in flow.conversions:
        for cast in conversion.casts:
            target, operand = cast.target, cast.operand
            if cast.media_type is not None or not (target.fields or target.element.fields):
                continue
            value = conversion.operand
            if target.fields and operand.may_be_null:
                what = f"a cast to `{target}` fails on null"
                yield null_finding(flow, value, what, NeededValue(value, operand, target))
            else:
                yield from _null_parts(
                    flow, value, NeededValue(value, operand, target), f"`{target}`", _Consumer.CAST
                )


def _function_inputs(flow: Flow) -> Iterator[Finding]:
    for use in flow.action_uses:
        for value, port in use.passed:
            if not (use.signature and fits(value.type, port.type)):
                continue
            given, name = NeededValue(value, value.type, port.type), quoted(use.action.text)
            if value.type.may_be_null and _refuses_null(port):
                related = (declared_label(use.action, use.signature, port),)
                yield null_finding(flow, value, f"{name} needs a value", given, related)
            else:
                yield from _null_parts(flow, value, given, name, _consumer(use.signature, port))


def _amounts(flow: Flow) -> Iterator[Finding]:
    for amount in flow.amounts:
        if amount.computed and (value := amount.computed.term).type.may_be_null:
            use = NeededValue(
                value, value.type, types.DURATION if amount.is_duration else types.INTEGER
            )
            finding = null_finding(flow, value, f"`{amount.word}` fails on null", use)
            # A call of `default` needs parentheses here, and no stand-in is right for every word.
            yield replace(finding, fixes=tuple(f for f in finding.fixes if len(f.edits) == 1))


def _written_parts(flow: Flow) -> Iterator[Finding]:
    for channel in flow.destinations:
        port, call = channel.port, channel.call
        if not port or (port.type.kind not in CONTAINERS and not port.type.members):
            continue
        for write in channel.writes if not (call and call.tried) else ():
            stream = write.source
            if stream is None or stream.type is port.type:
                continue
            consumer = _consumer(call.signature, port) if call else _Consumer.OUTPUT
            found = [
                *_null_parts(
                    flow,
                    write,
                    NeededValue(stream, stream.type, port.type),
                    quoted(channel.title),
                    consumer,
                )
            ]
            if found and not (mismatch_of(write, port) or (call and is_covered(flow, call))):
                yield from found


class _Consumer(Enum):
    """What receives a record or a list, which decides whether a null inside it fails."""

    OUTPUT = auto()
    FLOW = auto()
    HANDLER = auto()
    TYPED_FUNCTION = auto()
    CAST = auto()


def _consumer(action: Signature | None, port: PortSignature) -> _Consumer:
    if action and (action.provenance is Provenance.DOCUMENT or action.summary):
        return _Consumer.FLOW
    return _Consumer.TYPED_FUNCTION if port.converts else _Consumer.HANDLER


def _null_parts(
    flow: Flow, at: Span, use: NeededValue, owner: str, consumer: _Consumer
) -> Iterator[Finding]:
    """The fields and items that may be null where their place takes none."""
    for risk in risks(use.type, use.wanted or types.UNKNOWN):
        is_required = bool(risk.field and risk.field.must_be_given)
        is_strict = consumer in (_Consumer.FLOW, _Consumer.TYPED_FUNCTION) or (
            consumer is _Consumer.CAST and risk.field
        )
        if risk.member or not (is_required or is_strict):
            continue
        part = quoted(risk.path.lstrip("."))
        what = f"{part} of {owner} {'is required' if is_required else 'takes no null'}"
        if term := _term_at(use.value, risk):
            is_sure = is_required and consumer in (_Consumer.CAST, _Consumer.TYPED_FUNCTION)
            yield null_finding(
                flow, term, what, NeededValue(term, risk.given, risk.wanted), sure=is_sure
            )
        else:
            hint = "test it with `if` or `where`, or set it with `{...VALUE, FIELD: default(...)}`"
            labels = source_labels(use.value, risk.given)
            yield Finding(
                at, f"{what}, and may be missing", hint, labels, severity=Severity.WARNING
            )


def _term_at(value: graph.Term | graph.Stream | None, risk: Risk) -> graph.Term | None:
    """The expression of a field or item, if the value is written as a literal."""
    if isinstance(value, graph.Pipeline) and value.stages[-1].name.text == "map":
        value = next(iter(value.stages[-1].terms), None)
    pending = [(value.term if isinstance(value, graph.Computed) else value, "")]
    while pending:
        term, path = pending.pop()
        if path == risk.path and isinstance(term, graph.Term) and term.type is risk.given:
            return term
        if isinstance(term, graph.ObjectOf):
            pending += [(part, f"{path}.{key.text}") for key, part in term.entries if key]
        elif isinstance(term, graph.ListOf):
            pending += [(item, f"{path}[]") for item in term.items]
    return None


@rule("flow.type.missing-bound", Severity.WARNING)
def missing_bound(flow: Flow) -> Iterator[Finding]:
    """An optional input is the bound of `<`, `<=`, `>` or `>=`.

    Such a comparison with null is false, so nothing passes when the caller leaves the input out.

    Example:
          flow large {
            in  prices: number stream
            in  least:  number
            out kept:   number stream
        -   prices | where it >= least -> kept
        +   prices | where it >= default(least, 0) -> kept
          }
    """
    for operation in flow.operations:
        left, right = operation.operands[0], operation.operands[-1]
        symbol = operation.operators[0].text
        if not (left.type.may_be_null or right.type.may_be_null):
            continue
        if INFIX[symbol].on_null is OnNull.IS_FALSE:
            for bound, other in ((right, left), (left, right)):
                if optional_inputs(bound.type) and _is_bound(bound, other):
                    use = NeededValue(bound, bound.type, other.type)
                    what = f"`{symbol}` is false with null"
                    yield null_finding(flow, bound, what, use, sure=False)
                    break


def _is_bound(term: graph.Term, other: graph.Term) -> bool:
    """Whether `term` is the limit in a comparison. Beside a constant, it is the tested value."""
    if isinstance(other, graph.Constant):
        return False
    place = place_of(other)
    return not isinstance(term, graph.Part) or bool(place and place.subject == IT)


@rule("flow.type.always-missing", Severity.WARNING)
def always_missing(flow: Flow) -> Iterator[Finding]:
    """A value is used in a branch whose condition means that it is always missing.

    The value is a field of a member of a union that the condition has excluded, or an output of a
    call that the condition says has failed.

    Example:
          flow read {
            out text: string
            file = try run lookup(key: "motd")
        -   if not file.status.ok {
        +   if file.status.ok {
              file.value -> text
            }
          }
          flow lookup {
            in  key:   string required
            out value: string
            key -> value
          }
    """
    for access in flow.accesses:
        if access.ruled_out:
            message = (
                f"here the value is `{access.owner}`, which has no {quoted(flow.text_of(access))}"
            )
            note = f"only another member of `{access.owner.union}` has it, so this is always null"
            yield Finding(access, message, "move it to the other branch", notes=(note,))
    guards = None
    for call in flow.calls:
        # An action with several outputs may write some, such as its errors, and then fail.
        if not (
            call.tried and call.observed and call.signature and len(call.signature.outputs) == 1
        ):
            continue
        guards = guards or Guards(flow)
        readers = (
            r for channel in call.outputs.values() if channel.single for r in channel.readers
        )
        for reader in filter(_is_piped_on, readers):
            if reader.gaps and not guards.at(reader.root).allows(
                atom(Place(call, ("ok",)), IS_TRUE)
            ):
                message = f"here {quoted(call.title)} has failed, so it has given no value"
                hint = "use it where `status.ok` is true"
                yield Finding(reader, message, hint, (label(call.action, "a `try` call"),))


def _is_piped_on(reader: graph.StreamRef) -> bool:
    stream, step = reader.root.stream, reader.root.step
    stream = stream.source if isinstance(stream, graph.Projection) else stream
    return stream is reader and isinstance(step, graph.Pipe) and not step.argument_of

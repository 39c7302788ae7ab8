"""Rules about values whose declared type does not suit an operator or a format's slot."""

from collections.abc import Iterator

from flow_lsp.base.advice import stage_advice
from flow_lsp.base.diagnostic import Finding, Label, Severity, label, replacement
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, nearest, quoted
from flow_lsp.language.constants import NANOSECONDS
from flow_lsp.language.formats import Slot, slots_in
from flow_lsp.language.operators import ARITHMETIC_OPERANDS, INFIX, Operands
from flow_lsp.language.readings import read_number
from flow_lsp.language.types import NUMBERS, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.constants import constant_of
from flow_lsp.rules.registry import rule
from flow_lsp.rules.terms import Source, alternatives, origin_of, read_of_many
from flow_lsp.schema.signature import Provenance

_YEAR_2001 = 10**9
"""In seconds since 1970. A smaller number is not meant as an instant."""


def declared_text(source: Source) -> Label | None:
    """Where a value comes from, if that is a field or a function's result of type `string`."""
    type_ = source.type
    if type_.kind is not Kind.STRING or type_.constraints.matching:
        return None
    if type_.choices and all(read_number(each) is not None for each in type_.choices):
        return None
    origin = origin_of(source)
    if isinstance(origin, graph.Term) and (parts := alternatives(origin)):
        origin = origin_of(parts[0])
    if isinstance(origin, graph.Part | graph.Projection):
        owner, key = origin.path[-1].owner, constant_of(origin.path[-1].key)
        if (
            (owner.title or owner.name or owner.tag)
            and isinstance(key, str)
            and key in owner.fields
        ):
            return label(origin, f"{quoted(key)} of `{owner}` is a `string`")
    if isinstance(origin, graph.Channel) and origin.call and origin.port:
        action = origin.call.signature
        is_function = origin.port.media_type == "application/json"
        if action and action.provenance is Provenance.PROJECT and is_function:
            return label(source, f"{quoted(action.name)} gives a `string`")
    return None


def _text_finding(
    flow: Flow, term: graph.Term, word: str, function: str, declared: Label
) -> Finding:
    if term.type.constraints.keywords.get("format") == "date" or function == "time":
        function = "time"
    meant = f"{function}({flow.text_of(term)})"
    message = f"`{word}` is given text, and fails unless that reads as a number"
    if function == "time":
        message = f"`{word}` does not read text as a time"
    hint = f"if it is one, write {quoted(meant)}"
    return Finding(term, message, hint, (declared,), fixes=(replacement(term, meant),))


@rule("flow.type.operand", Severity.WARNING)
def text_as_number(flow: Flow) -> Iterator[Finding]:
    for operation in flow.operations:
        word, operands = operation.operators[0].text, operation.operands
        takes = INFIX[word].operands
        if takes not in ARITHMETIC_OPERANDS and takes is not Operands.ORDERED:
            continue
        kinds = {each.type.kind for each in operands}
        if takes is Operands.ORDERED and Kind.TIME in kinds and kinds & NUMBERS:
            yield from _time_against_number(operation)
        is_numeric = (
            operation.type.kind is not Kind.UNKNOWN
            if takes in ARITHMETIC_OPERANDS
            else kinds & NUMBERS
        )
        for operand in operands if Kind.STRING in kinds and is_numeric else ():
            if declared := declared_text(operand):
                function = "time" if kinds & {Kind.TIME, Kind.DURATION} else "number"
                if takes is Operands.FACTORS:
                    function = "decimal" if Kind.DECIMAL in kinds else "number"
                yield _text_finding(flow, operand, word, function, declared)
                break
    for stage in flow.stages:
        word = stage.row.name if stage.row else ""
        if word not in ("sum", "avg"):
            continue
        declared = declared_text(stage.terms[0] if stage.terms else stage.upstream)
        if declared and stage.terms:
            yield _text_finding(flow, stage.terms[0], word, "number", declared)
        elif declared:
            message = f"`{word}` is given text, and fails unless that reads as a number"
            fixes = (replacement(stage.name, f"{word} number(it)"),)
            yield Finding(stage.name, message, "convert it with `number`", (declared,), fixes=fixes)


@rule("flow.type.operand", Severity.WARNING)
def text_as_argument(flow: Flow) -> Iterator[Finding]:
    numeric = [(minus.operand, "-") for minus in flow.minuses]
    for call in flow.applications:
        name = call.row.name
        if name in ("round", "floor", "ceil", "abs") or (
            name in ("least", "greatest") and any(a.type.kind in NUMBERS for a in call.arguments)
        ):
            numeric += ((argument, name) for argument in call.arguments)
    for term, word in numeric:
        if declared := declared_text(term):
            yield _text_finding(flow, term, word, "number", declared)


def _time_against_number(operation: graph.Operation) -> Iterator[Finding]:
    instant, number = sorted(operation.operands[:2], key=lambda each: each.type.kind in NUMBERS)
    constant = constant_of(number)
    if type(constant) in (int, float) and 0 < constant < _YEAR_2001:
        is_year = type(constant) is int and len(str(constant)) == len("2030")
        fixes = (replacement(number, f'time("{constant}-01-01")'),) if is_year else ()
        message = "beside a time, a number counts as seconds since 1970"
        hint = 'write a date such as `time("2030-12-31")`'
        yield Finding(number, message, hint, (label(instant, "this is `time`"),), fixes=fixes)


@rule("flow.type.format", Severity.WARNING)
def unsuitable_slot(flow: Flow) -> Iterator[Finding]:
    for call in flow.applications:
        if call.row.name != "strformat" or not call.arguments:
            continue
        written, *arguments = call.arguments
        template = constant_of(written)
        for slot in slots_in(template) if isinstance(template, str) else ():
            if slot.argument < len(arguments):
                argument = arguments[slot.argument]
                yield from _unknown_unit(written, slot, argument.type)
                if found := _stream_in_slot(flow, argument):
                    yield from found
                elif not _is_json(template):
                    yield from _record_in_slot(flow, slot, argument)
    for stage in flow.stages:
        if stage.row and stage.row.name == "strformat" and stage.literal:
            for slot in slots_in(stage.literal.value)[:1]:
                given = stage.upstream.type
                yield from _unknown_unit(stage.literal, slot, given)
                if (
                    slot.conversion == "s"
                    and _is_declared_record(given)
                    and not _is_json(stage.literal.value)
                ):
                    hint = stage_advice("take a field first; for its JSON, put {} first", "| text")
                    yield Finding(stage.literal, f"this prints a whole `{given}`", hint)


def _is_json(template: str) -> bool:
    """Whether a format writes a JSON object, in which a whole record is likely meant."""
    return template.lstrip().startswith("{")


def _unknown_unit(at: Span, slot: Slot, given: Type) -> Iterator[Finding]:
    if given.kind is Kind.DURATION and slot.spec and slot.spec not in NANOSECONDS:
        meant = nearest(slot.spec, NANOSECONDS) or next(
            (u for u in "hms" if u == slot.spec[0]), None
        )
        hint = f"did you mean `{meant}`?" if meant else ""
        notes = (f"the units are {listed(NANOSECONDS)}",)
        yield Finding(at, f"a duration has no unit {quoted(slot.spec)}", hint, notes=notes)
    elif slot.spec and (given.kind is Kind.STRING or given.kind in NUMBERS):
        function = "duration" if slot.spec in NANOSECONDS else "time"
        message = f"{quoted(slot.spec)} formats only a {function}, and this slot is given `{given}`"
        yield Finding(at, message, f"convert the value with `{function}(...)`")


def _is_declared_record(type_: Type) -> bool:
    """Whether it is a record, or a list of them, with known fields to suggest."""
    record = type_.element if type_.kind is Kind.LIST else type_
    return record.kind is Kind.RECORD and bool(record.fields)


def _record_in_slot(flow: Flow, slot: Slot, argument: graph.Term) -> list[Finding]:
    type_, text = argument.type, flow.text_of(argument)
    is_written_out = isinstance(argument, graph.ObjectOf | graph.ListOf | graph.Conversion)
    if slot.conversion != "s" or is_written_out or not _is_declared_record(type_):
        return []
    texts = [name for name, field in type_.fields.items() if field.type.kind is Kind.STRING]
    fixes = [replacement(argument, f"{text}.{name}") for name in texts[:1] if name.isidentifier()]
    hint = f"take a field, or write {quoted(f'text({text})')} for its JSON"
    message = f"the slot {quoted(slot.written)} prints a whole `{type_}`"
    return [
        Finding(argument, message, hint, fixes=(*fixes, replacement(argument, f"text({text})")))
    ]


def _stream_in_slot(flow: Flow, argument: graph.Term) -> list[Finding]:
    if not (read := read_of_many(argument)):
        return []
    target = read.target
    if not isinstance(target, graph.Channel):
        return []
    # A loop, a stage or several reads may well mean to take one value after another.
    in_loop = any(
        isinstance(body.owner, graph.Loop) for body in read.root.body.outwards(target.body)
    )
    if in_loop or read.stage or sum(each.target is target for each in flow.reads) > 1:
        return []
    text = flow.text_of(argument)
    joined = f'({text} | join ", ")'
    message = f"{quoted(text)} is a stream, and the slot prints only its first value"
    related = (label(read, f"this gives {read.stream.count}"),)
    fixes = replacement(argument, joined), replacement(argument, f"({text} | first 1)")
    return [
        Finding(argument, message, f"for all of them, write {quoted(joined)}", related, fixes=fixes)
    ]

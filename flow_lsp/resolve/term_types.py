"""Infers the type of each term. The streams that it reads have been inferred before."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from flow_lsp.base.span import Origin, Span
from flow_lsp.base.wording import quoted
from flow_lsp.language import types
from flow_lsp.language.constants import Value
from flow_lsp.language.functions import Derived
from flow_lsp.language.joining import join, join_all, part_of
from flow_lsp.language.narrowing import IS_FALSE, IS_NULL, IS_TRUE, can_be_narrowed, narrow
from flow_lsp.language.nulls import CASTS_THAT_PASS_NULL, OnNull
from flow_lsp.language.operators import INFIX, PREFIX, Operands, signed
from flow_lsp.language.patterns import PatternError, read_pattern
from flow_lsp.language.types import (
    NEVER,
    UNEXPLAINED,
    UNKNOWN,
    Field,
    Kind,
    NullSource,
    Type,
    with_null,
    without_null,
)
from flow_lsp.resolve import graph
from flow_lsp.resolve.arithmetic import fold_types
from flow_lsp.resolve.conditions import IT_PLACE, place_of, place_within, test_of
from flow_lsp.resolve.facts import IT, TRUE, Facts, Gap, Place, atom
from flow_lsp.resolve.summaries import sources_in_caller, type_in_caller
from flow_lsp.schema.signature import PortSignature


class Context(Struct, frozen=True):
    """Where a term stands: the type of `it`, and what is known there."""

    it: Type
    facts: Facts
    of_reads: Facts
    """The facts under which its streams were inferred, before the expression added its own."""

    def given(self, condition: graph.Term, holds: bool) -> Context:
        """The context of an operand that is evaluated only if `condition` has this outcome."""
        return Context(self.it, self.facts.given(test_of, condition, holds), self.of_reads)


def infer_term(term: graph.Term, cx: Context) -> Type:
    term.type = found = TERM_RULES[type(term)](term, cx)
    return found


def constant_type(value: Value) -> Type:
    if isinstance(value, list):
        return _tuple_of([constant_type(item) for item in value])
    if isinstance(value, dict):
        fields = {key: Field(constant_type(item)) for key, item in value.items()}
        return types.record(fields, closed=True)
    return types.SCALAR_TYPES.get(type(value), UNKNOWN)


def captures_type(pattern: Value) -> Type:
    if isinstance(pattern, str):
        with suppress(PatternError):
            return read_pattern(pattern).type
    return UNKNOWN


def explained(type_: Type, source: NullSource) -> Type:
    """The type, with `source` as the reason for a null that had none."""
    sources = tuple(source if each is UNEXPLAINED else each for each in type_.why_null)
    return types.with_null_only_from(type_, sources)


def follow(
    owner: Type, path: list[graph.Access], cx: Context, whole: graph.Term | graph.Stream | None
) -> Type:
    """The type at the end of a path into `whole`, noting what each step is taken from."""
    for position, access in enumerate(path, start=1):
        access.owner, key = owner, access.key
        infer_term(key, cx)
        found = _part(owner, key)
        if found and whole and type(key) is not graph.Constant:
            keys = [each.key for each in path[:position]]
            found = cx.facts.narrowed(found, place_within(whole, keys))
        access.ruled_out = found is None and bool(owner.union and _part(owner.union, key))
        access.impossible = found is None and not access.ruled_out
        if access.ruled_out:
            text = f"here the value is `{owner}`, which has no such field"
            found = with_null(NEVER, (_gap(access, text, None),))
        elif found and (found.may_be_null or owner.may_be_null):
            place = place_within(whole, [each.key for each in path[:position]]) if whole else None
            found = _missing_part(found, owner, key, place)
            found = cx.facts.without_ruled_out_null(found, place)
        access.type = owner = found or UNKNOWN
    return owner


def _part(owner: Type, key: graph.Term) -> Type | None:
    if isinstance(key, graph.Constant):
        return part_of(owner, key.value)
    is_uniform = owner.kind is Kind.LIST or (owner.kind is Kind.RECORD and not owner.fields)
    return owner.element if is_uniform and not owner.members else UNKNOWN


def _missing_part(part: Type, owner: Type, key: graph.Term, place: Place | None) -> Type:
    """A part's type, with the reasons for which it or its owner may be null."""
    if UNEXPLAINED not in part.why_null:
        return with_null(part, owner.why_null)
    value = key.value if isinstance(key, graph.Constant) else None
    field, name = owner.fields.get(value or ""), quoted(str(value))
    if lacking := [each for each in owner.members if _part(each, key) is None]:
        text = f"the value may be `{lacking[0]}`, which has no {name}"
    elif field and (owner.name or owner.tag or owner.title):
        text = f"{name} of `{owner}` may be {'left out' if field.optional else 'null'}"
    else:
        text = f"{name if field else 'this item'} may be null"
    gap = _gap(key, text, place, field.origin if field else None)
    return with_null(explained(part, gap), owner.why_null)


def _gap(at: Span, text: str, place: Place | None, origin: Origin | None = None) -> Gap:
    when = atom(place, IS_NULL) if place and place.subject != IT else TRUE
    return Gap(at.start, at.end, text=text, origin=origin, when=when)


def _tuple_of(positions: list[Type]) -> Type:
    return types.list_of(join_all(positions), tuple(positions))


def _merged(parts: Iterable[tuple[str | None, Type]]) -> Type:
    """The record made of named fields and of whole records spread into it."""
    fields: dict[str, Field] = {}
    overwritable: dict[str, Field] = {}
    closed = True
    for key, type_ in parts:
        if key is not None:
            fields[key] = Field(type_)
            continue
        if type_.kind is Kind.UNKNOWN or (type_.kind is Kind.RECORD and not type_.closed):
            # An open record may overwrite any of the fields so far, with any type.
            overwritable |= {name: Field(UNKNOWN) for name in fields}
            fields, closed = {}, False
        for name, field in type_.fields.items():
            fields[name] = _spread_field(
                type_, name, field, fields.get(name) or overwritable.get(name)
            )
    return types.record(overwritable | fields, closed=closed)


def _spread_field(whole: Type, name: str, field: Field, earlier: Field | None) -> Field:
    """Where the spread record lacks a key, an earlier field of that name stays."""
    always_there = all(name in member.fields for member in whole.members)
    if whole.is_struct or not field.optional:
        field = Field(field.value_type, description=field.description)
    if always_there and not (field.optional or whole.nullable):
        return field
    if earlier:
        return Field(join(earlier.type, field.type), optional=earlier.optional)
    return Field(field.type, description=field.description, optional=True)


def _constant(term: graph.Constant, cx: Context) -> Type:
    if term.value is None:
        return with_null(NEVER, (NullSource(term.start, term.end, text="this is null"),))
    return types.SCALAR_TYPES.get(type(term.value), UNKNOWN)


def read_type(term: graph.Read, cx: Context) -> Type:
    stream = term.stream
    if term.stage and term.stage.accumulator and term.target is term.stage.accumulator:
        stream = term.stage.accumulator  # Its type changes while its stage is being settled.
    if cx.facts is cx.of_reads or not (stream.gaps or can_be_narrowed(stream.type)):
        return stream.read_type
    return cx.facts.narrowed(stream.read_type, place_of(term), cx.of_reads)


def _path(term: graph.Part, cx: Context) -> Type:
    return follow(infer_term(term.whole, cx), term.path, cx, term.whole)


def _application(term: graph.Application, cx: Context) -> Type:
    given = [infer_term(argument, cx) for argument in term.arguments]
    result, parameters = term.row.result, term.row.parameters
    if not given:
        return result if isinstance(result, Type) else UNKNOWN
    first = given[0]
    if result is Derived.NUMBER:
        result = _converted(types.NUMBER, without_null(first))
    elif result is Derived.ROUNDED and len(given) > 1:
        return with_null(signed(first), first.why_null + given[1].why_null)
    elif result is Derived.ROUNDED or result is Derived.SIGNED:
        result = types.INTEGER if result is Derived.ROUNDED else signed(first)
    elif result is Derived.EXTREME:
        nulls = first.why_null if all(each.may_be_null for each in given) else ()
        return with_null(join_all(map(without_null, given)), nulls)
    if isinstance(result, Type):
        if not parameters or parameters[0].on_null is not OnNull.PASSES:
            return result
        if len(given) > 1 and parameters[-1].name == "else":
            return join(result, given[1])
        for parameter, argument in zip(parameters, given, strict=False):
            if parameter.on_null is OnNull.PASSES:
                result = with_null(result, argument.why_null)
        return result
    if result is Derived.DEFAULTED:
        return join(without_null(first), _fallback(term, cx)) if len(given) > 1 else first
    if result is Derived.PART:
        return _got(term, cx) if len(given) > 1 else UNKNOWN
    if result is Derived.SLICED:
        return resized(first)
    if result is Derived.MERGED:
        known = all(part.kind in types.ANYTHING or part.kind is Kind.RECORD for part in given)
        return _merged((None, part) for part in given) if known else UNKNOWN
    if result is Derived.CAPTURES:
        pattern, place = term.arguments[0], place_of(term)
        captures = captures_type(pattern.value) if isinstance(pattern, graph.Constant) else UNKNOWN
        gap = _gap(term.name, "`match` gives null for a text that does not fit", place)
        return cx.facts.without_ruled_out_null(with_null(captures, (gap,)), place)
    return UNKNOWN if first.kind is Kind.CHUNK else first


def resized(type_: Type) -> Type:
    """The type of a piece of a value, which need not be one of its choices."""
    if type_ is types.STRING:
        return type_
    if type_.members:
        piece = join_all(map(resized, type_.members))
    elif type_.kind is Kind.STRING or type_.kind is Kind.LIST:
        piece = types.STRING if type_.kind is Kind.STRING else types.list_of(type_.element)
    else:
        return type_
    return with_null(piece, type_.why_null)


def _fallback(term: graph.Application, cx: Context) -> Type:
    """The second argument of `default`, which is the result only if the first is false."""
    first, second = term.arguments[:2]
    if not second.type.may_be_null:
        return second.type
    return cx.given(first, False).facts.without_ruled_out_null(second.type, place_of(second))


def _got(term: graph.Application, cx: Context) -> Type:
    whole, key, *fallback = term.arguments
    found, place = _part(whole.type, key), place_of(term)
    if fallback:
        return join(without_null(found or NEVER), fallback[0].type)
    found = found or with_null(NEVER, (_gap(key, f"`{whole.type}` has no such part", None),))
    return cx.facts.without_ruled_out_null(_missing_part(found, whole.type, key, place), place)


def _action_use(term: graph.ActionUse, cx: Context) -> Type:
    for argument in term.arguments:
        infer_term(argument, cx)
    if term.signature is None or term.signature.open_outputs:
        return UNKNOWN
    outputs, name = term.signature.outputs, term.action
    fields = {
        key: Field(_output(term, port), description=port.description, origin=port.origin)
        for key, port in outputs.items()
    }
    if len(fields) > 1:
        return types.record(fields, closed=True)
    nothing = with_null(NEVER, (_gap(name, f"{quoted(name.text)} has no output", None),))
    return next((field.type for field in fields.values()), nothing)


def _output(term: graph.ActionUse, port: PortSignature) -> Type:
    result, name = port.type, term.action
    if result.nullable:
        text = f"{quoted(name.text)} may give null"
        result = explained(result, _gap(name, text, None, port.origin))
    if summary := term.summary:
        result = type_in_caller(summary, port)
        unfed = (NullSource(name.start, name.end, text="another of its inputs gets no value"),)
        nulls = {taken.name: argument.type.why_null for argument, taken in term.passed}
        for missing in (summary.null, {} if port.stream else summary.empty):
            sources = sources_in_caller(
                missing.get(port.name), name, name.text, lambda input: nulls.get(input, unfed)
            )
            result = with_null(result, sources)
    return types.list_of(result) if port.stream else result


def _conditional(term: graph.Conditional, cx: Context) -> Type:
    result = NEVER
    for arm, condition in zip(term.arms, term.conditions, strict=False):
        infer_term(condition, cx)
        result = join(result, infer_term(arm, cx.given(condition, True)))
        cx = cx.given(condition, False)
    return join(result, infer_term(term.arms[-1], cx))


def _operation(term: graph.Operation, cx: Context) -> Type:
    row = INFIX[term.operators[0].text]
    if row.operands is Operands.CONDITIONS:
        return _first_that_decides(term.operands, cx, goes_on_if=row.symbol == "and")
    for operand in term.operands:
        infer_term(operand, cx)
    return fold_types(term)[0]


def _first_that_decides(operands: list[graph.Term], cx: Context, *, goes_on_if: bool) -> Type:
    """`and` or `or`. Each operand is evaluated only if those before it did not decide."""
    result = NEVER
    for operand in operands[:-1]:
        deciding = narrow(infer_term(operand, cx), (), IS_FALSE if goes_on_if else IS_TRUE)
        result, cx = join(result, deciding), cx.given(operand, goes_on_if)
    return join(result, infer_term(operands[-1], cx))


def _list(term: graph.ListOf, cx: Context) -> Type:
    items = [infer_term(item, cx) for item in term.items]
    if not any(isinstance(item, graph.Spread) for item in term.items):
        return _tuple_of(items)
    element = NEVER
    for item, type_ in zip(term.items, items, strict=True):
        element = join(
            element, items_of(without_null(type_)) if isinstance(item, graph.Spread) else type_
        )
    return types.list_of(element)


def items_of(type_: Type) -> Type:
    """The type of a list's items. Any other value, null too, stands for itself."""
    if type_.members:
        return with_null(join_all(map(items_of, type_.members)), type_.why_null)
    return with_null(type_.element, type_.why_null) if type_.kind is Kind.LIST else type_


def _object(term: graph.ObjectOf, cx: Context) -> Type:
    return _merged((key.text if key else None, _entry(value, cx)) for key, value in term.entries)


def _entry(value: graph.Term, cx: Context) -> Type:
    """The type of an object's field. It keeps its constant, which may be a union's tag."""
    type_ = infer_term(value, cx)
    if isinstance(value, graph.Constant) and type(value.value) in (str, bool, int):
        return Type(type_.kind, literals=(value.value,), base=type_)
    return type_


def _conversion(term: graph.Conversion, cx: Context) -> Type:
    type_ = infer_term(term.operand, cx)
    for cast in term.casts:
        cast.operand = type_
        type_ = UNKNOWN if cast.media_type is not None else _converted(cast.target, type_)
    return type_


def _converted(target: Type, operand: Type) -> Type:
    """A cast to `number` leaves an integer or a decimal as it is."""
    if target.kind is Kind.LIST and target.item:
        return types.list_of(_converted(target.item, items_of(operand)))
    if target.fields:
        return _with_given_fields(target, operand)
    if target is types.NUMBER:
        target = types.DECIMAL if operand.kind is Kind.DECIMAL else types.NUMERIC
    passes_null = target.kind in CASTS_THAT_PASS_NULL or target.kind is Kind.RECORD
    return with_null(target, operand.why_null) if passes_null else target


def _with_given_fields(target: Type, operand: Type) -> Type:
    """The target of a cast, without null in the fields for which the operand has a value."""
    given = {}
    for name, field in target.fields.items() if operand.fields else ():
        if (field.optional or field.type.nullable) and name in operand.fields:
            part = part_of(operand, name) or types.NULL
            type_ = types.with_null_only_from(field.type, part.why_null)
            given[name] = replace(field, type=type_, optional=False, default=UNSET)
    return replace(target, fields=target.fields | given, base=target) if given else target


TERM_RULES: dict[type, Callable[[Any, Context], Type]] = {
    graph.Term: lambda term, cx: UNKNOWN,
    graph.Constant: _constant,
    graph.Current: lambda term, cx: cx.facts.narrowed(cx.it, IT_PLACE),
    graph.Conditional: _conditional,
    graph.Minus: lambda term, cx: PREFIX["-"].result_type(infer_term(term.operand, cx)),
    graph.Part: _path,
    graph.Application: _application,
    graph.ActionUse: _action_use,
    graph.Operation: _operation,
    graph.Negation: lambda term, cx: PREFIX["not"].result_type(infer_term(term.operand, cx)),
    graph.Spread: lambda term, cx: infer_term(term.operand, cx),
    graph.ListOf: _list,
    graph.ObjectOf: _object,
    graph.Conversion: _conversion,
}
"""`stream_types` adds the terms that hold a stream."""

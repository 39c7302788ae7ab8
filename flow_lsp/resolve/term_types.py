"""Infers the type of each term. The streams that it reads have been inferred before."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from flow_lsp.language import types
from flow_lsp.language.constants import Value
from flow_lsp.language.fitting import join, join_all, part_of
from flow_lsp.language.functions import Derived
from flow_lsp.language.operators import PREFIX
from flow_lsp.language.patterns import PatternError, read_pattern
from flow_lsp.language.types import UNKNOWN, Field, Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.arithmetic import fold_types


def infer_term(term: graph.Term, it: Type) -> Type:
    term.type = found = _RULES[type(term)](term, it)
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


def follow(owner: Type, path: Iterable[graph.Access], it: Type) -> Type:
    """The type at the end of a path, noting what each step is taken from."""
    for access in path:
        access.owner = owner
        infer_term(access.key, it)
        found = _part(owner, access.key)
        access.impossible = found is None
        access.type = owner = found or UNKNOWN
    return owner


def _part(owner: Type, key: graph.Term) -> Type | None:
    if isinstance(key, graph.Constant):
        return part_of(owner, key.value)
    return owner.element if owner.kind is Kind.LIST else UNKNOWN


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
        fields |= {
            name: Field(f.type, description=f.description) for name, f in type_.fields.items()
        }
    return types.record(overwritable | fields, closed=closed)


def _read(term: graph.Read, it: Type) -> Type:
    stream = term.stream
    # An accumulator's type changes while its stage is being settled.
    return stream.target.type if isinstance(stream, graph.StreamRef) else stream.type


def _application(term: graph.Application, it: Type) -> Type:
    given = [infer_term(argument, it) for argument in term.arguments]
    result = term.row.result
    if result is Derived.NUMBER:
        result = _converted(types.NUMBER, given[0] if given else UNKNOWN)
    if isinstance(result, Type):
        second = term.row.parameter_at(1)
        return join_all([result, *given[1:2]]) if second and second.name == "else" else result
    if not given:
        return UNKNOWN
    first = given[0]
    if result is Derived.DEFAULTED:
        return join_all(given[:2])
    if result is Derived.PART:
        found = _part(first, term.arguments[1]) if len(given) > 1 else UNKNOWN
        return join_all([found or types.NULL, *given[2:3]])
    if result is Derived.SLICED:
        if first.kind is Kind.STRING:
            return types.STRING
        return types.list_of(first.element) if first.positions is not None else first
    if result is Derived.MERGED:
        known = all(part.kind in types.ANYTHING or part.kind is Kind.RECORD for part in given)
        return _merged((None, part) for part in given) if known else UNKNOWN
    if result is Derived.CAPTURES:
        pattern = term.arguments[0]
        return captures_type(pattern.value) if isinstance(pattern, graph.Constant) else UNKNOWN
    return UNKNOWN if first.kind is Kind.CHUNK else first


def _action_use(term: graph.ActionUse, it: Type) -> Type:
    infer_term(term.argument, it)
    ports = term.signature.as_function() if term.signature else None
    if ports is None:
        return UNKNOWN
    return types.list_of(ports[1].type) if ports[1].stream else ports[1].type


def _operation(term: graph.Operation, it: Type) -> Type:
    for operand in term.operands:
        infer_term(operand, it)
    return fold_types(term)[0]


def _list(term: graph.ListOf, it: Type) -> Type:
    items = [infer_term(item, it) for item in term.items]
    if not any(isinstance(item, graph.Spread) for item in term.items):
        return _tuple_of(items)
    element = types.NULL
    for item, type_ in zip(term.items, items, strict=True):
        opened = isinstance(item, graph.Spread) and type_.kind is Kind.LIST
        element = join(element, type_.element if opened else type_)
    return types.list_of(element)


def _object(term: graph.ObjectOf, it: Type) -> Type:
    return _merged(
        (key.text if key else None, infer_term(value, it)) for key, value in term.entries
    )


def _conversion(term: graph.Conversion, it: Type) -> Type:
    type_ = infer_term(term.operand, it)
    for cast in term.casts:
        cast.operand = type_
        type_ = UNKNOWN if cast.media_type is not None else _converted(cast.target, type_)
    return type_


def _converted(target: Type, operand: Type) -> Type:
    """A cast to `number` leaves an integer or a decimal as it is."""
    if target.kind is Kind.LIST and target.item:
        return types.list_of(_converted(target.item, operand.element))
    if target is not types.NUMBER:
        return target
    return types.DECIMAL if operand.kind is Kind.DECIMAL else types.NUMERIC


_RULES: dict[type, Callable[[Any, Type], Type]] = {
    graph.Term: lambda term, it: UNKNOWN,
    graph.Constant: lambda term, it: types.SCALAR_TYPES.get(type(term.value), UNKNOWN),
    graph.Current: lambda term, it: it,
    graph.Read: _read,
    graph.Part: lambda term, it: follow(infer_term(term.whole, it), term.path, it),
    graph.Application: _application,
    graph.ActionUse: _action_use,
    graph.Operation: _operation,
    graph.Negation: lambda term, it: PREFIX["not"].result_type(infer_term(term.operand, it)),
    graph.Spread: lambda term, it: infer_term(term.operand, it),
    graph.ListOf: _list,
    graph.ObjectOf: _object,
    graph.Conversion: _conversion,
}

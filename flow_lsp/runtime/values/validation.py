"""Validates a value from outside against the declared type of an input."""

import json
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from msgspec.structs import replace

from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Duration, Value
from flow_lsp.language.constraints import regex_problem
from flow_lsp.language.types import ANYTHING, Constraints, Field, Kind, Type
from flow_lsp.runtime.values import conversions
from flow_lsp.runtime.values.coercion import (
    Cast,
    Coercer,
    HostTypes,
    TypeMismatch,
    cast_fields,
    expected,
    fields_in,
    unchanged,
)
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import Instant
from flow_lsp.runtime.values.sizes import with_text_keys
from flow_lsp.schema.json_schema.dialects import Validator

_ANNOTATIONS = frozenset({"default", "deprecated", "description", "examples", "format", "title"})
"""The keywords of JSON Schema that refuse no value."""


def refusal(port: str, action: str, side: str = "input") -> str:
    """How a message about a value that does not fit its port begins."""
    return f"the {side} {quoted(port)} of {quoted(action)} is wrong"


def compile_validator(declared: Type, port: str, preface: str, host_types: HostTypes) -> Cast:
    """Gives the value as the flow should see it, or fails with the path to what does not fit.

    Only what JSON cannot carry is converted: text to bytes, text or a number to a decimal, and
    text or seconds to a duration or an instant. A struct takes its defaults and its shape as in a
    cast. Null stands for a missing value, and so fits every type but that of a list's items.
    """
    return _Validator(host_types).finished(declared, preface, port)


class _Validator(Coercer):
    def __init__(self, host_types: HostTypes) -> None:
        super().__init__(host_types)
        self._fields: dict[int, dict[str, Cast]] = {}
        """By the identity of a record's `fields`, which may contain that record."""

    def scalar(self, type_: Type) -> Cast:
        if type_.kind is Kind.NUMBER and self.is_in_struct:
            return lambda value: conversions.float_or_decimal(_number(value))
        return _SCALARS[type_.kind]

    def item(self, type_: Type) -> Cast:
        cast = self.compile(type_)
        return cast if cast is unchanged else lambda value: None if value is None else cast(value)

    def list_item(self, type_: Type) -> Cast:
        return self.item(type_) if admits_null(type_) else partial(_not_null, self.compile(type_))

    def items_in(self, value: Value) -> list[Value]:
        items = normalize(value)
        if not isinstance(items, list):
            raise expected("a list", value)
        return items

    def without_host_type(self, type_: Type) -> Cast:
        """With no class to build, the value is held to the fields that a catalogue lists."""
        return self.record(type_) if type_.kind is Kind.RECORD else unchanged

    def unconstrained(self, type_: Type) -> Cast:
        if not type_.members:
            return super().unconstrained(type_)
        return partial(_first_that_fits, type_, [self.compile(each) for each in type_.members])

    def constrained(self, cast: Cast, constraints: Constraints) -> Cast:
        if constraints.matching and regex_problem(constraints.matching):
            # A JSON Schema may use syntax that we lack, and its owner can still check that.
            constraints = replace(constraints, matching=None)
        cast = super().constrained(cast, constraints)
        is_stated = constraints.keywords.keys() - _ANNOTATIONS
        return _held_to_schema(cast, constraints.keywords) if is_stated else cast

    def record(self, type_: Type) -> Cast:
        """A record from a schema keeps its other keys, and its action applies the defaults."""
        if not type_.fields and not type_.closed:
            return super().record(type_)
        if (casts := self._fields.get(id(type_.fields))) is None:
            casts = self._fields[id(type_.fields)] = {}
            casts |= {name: self.item(field.type) for name, field in type_.fields.items()}
        return partial(_checked_record, type_, casts, self.item(type_.element))


def _checked_record(type_: Type, casts: dict[str, Cast], rest: Cast, value: Value) -> Value:
    record, fields = with_text_keys(fields_in(value)), type_.fields
    given = {key for key, each in record.items() if each is not None or _has_null(fields.get(key))}
    if missing := type_.missing_fields(given):
        raise TypeMismatch("is required", missing[0])
    if type_.closed and not type_.tag and (unknown := [key for key in record if key not in fields]):
        raise TypeMismatch(f"is not a field; they are {listed(fields) or 'none'}", unknown[0])
    # Scalars come first, so that the wrong member of a union is refused by its tag at once.
    keys = sorted(record, key=lambda key: isinstance(record[key], list | dict))
    done = cast_fields({key: casts.get(key, rest) for key in keys}, record)
    return record | done if type(value) is dict else value


def _has_null(field: Field | None) -> bool:
    return field is not None and admits_null(field.type)


def admits_null(type_: Type) -> bool:
    return type_.nullable or type_.kind in ANYTHING


def _not_null(cast: Cast, value: Value) -> Value:
    if value is None:
        raise TypeMismatch("must not be null")
    return cast(value)


def _first_that_fits(union: Type, casts: list[Cast], value: Value) -> Value:
    mismatches = []
    for cast in casts:
        try:
            return cast(value)
        except TypeMismatch as mismatch:
            mismatches.append(mismatch)
    if (deepest := max(mismatches, key=lambda each: len(each.path))).path:
        raise deepest
    raise expected(listed(map(str, union.members), "or"), value)


def _held_to_schema(cast: Cast, schema: dict[str, Value]) -> Cast:
    if (validator := Validator(schema)).own_problem():
        return cast
    # Python cannot mix floats and decimals, as `multipleOf` would have to.
    exact_schema = json.loads(json.dumps(schema, default=str), parse_float=Decimal)
    exact_validator = Validator(exact_schema)

    def check(value: Value) -> Value:
        value = cast(value)
        given = conversions.jsonable(value, conversions.displayed)
        if problem := (exact_validator if type(given) is Decimal else validator).problem(given):
            # The message starts with the value, which may be long, and ends with the reason.
            raise TypeMismatch(f"is refused: {problem.message[-300:]}", *problem.absolute_path)
        return value

    return check


def _only(wanted: str, *classes: type) -> Cast:
    def check(value: Value) -> Value:
        if type(value) not in classes and type(value := normalize(value)) not in classes:
            raise expected(wanted, value)
        return value

    return check


def _readable(wanted: str, convert: Callable[[Value], Value], *classes: type) -> Cast:
    check_kind = _only(wanted, int, float, Decimal, *classes)

    def read(value: Value) -> Value:
        try:
            return convert(check_kind(value))
        except conversions.Unreadable:
            raise expected(wanted, value) from None

    return read


_text_or_bytes = _only("bytes or a string", bytes, str)
_number = _only("a number", int, float, Decimal)
_SCALARS: dict[Kind, Cast] = {
    Kind.BOOL: _only("`true` or `false`", bool),
    # JSON does not tell 3 from 3.0.
    Kind.INTEGER: _readable("an integer", conversions.whole_number),
    Kind.NUMBER: _number,
    Kind.NUMERIC: _number,
    Kind.STRING: _only("a string", str),
    Kind.BYTES: lambda value: conversions.utf8(_text_or_bytes(value)),
    Kind.DECIMAL: _readable("a decimal such as `19.90`", conversions.decimal, str),
    Kind.DURATION: _readable(conversions.A_DURATION, conversions.duration, Duration, str),
    Kind.TIME: _readable(conversions.A_TIME, conversions.instant, Instant, str),
}

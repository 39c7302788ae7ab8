"""Reads JSON text, and keeps decimals exact where JSON has only one kind of number."""

import json
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from flow_lsp.base.status import invalid
from flow_lsp.language.constants import Value
from flow_lsp.language.decimals import exact, read_decimal
from flow_lsp.language.types import Kind, Type, types_within
from flow_lsp.runtime.values.conversions import decimal, described, text, too_many_digits
from flow_lsp.runtime.values.sizes import deep_normalize, too_deep

_decode = msgspec.json.Decoder().decode


def read_json(written: str) -> Value:
    """Also reads what Python's `json` writes beyond the standard: `NaN` and lone surrogates."""
    try:
        with suppress(msgspec.DecodeError, UnicodeError):
            return _decode(written)
        return json.loads(written)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " * ("\n" in written.rstrip())
        problem = f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"
        raise invalid(
            f"{described(written)} is not JSON: {problem} at {line}column {error.colno}"
        ) from None
    except ValueError:
        raise too_many_digits() from None
    except RecursionError:
        raise too_deep() from None


def holds_decimals(type_: Type) -> bool:
    return any(each.kind is Kind.DECIMAL for each in types_within([type_]))


def decode_as(written: str | bytes, type_: Type) -> Any:
    """`msgspec.json.decode`, except that a number where the type has a decimal keeps its digits."""
    if not holds_decimals(type_):
        return _decode(written)
    return with_floats(_decode_exactly(written), type_)


def exact_fraction(written: str) -> Decimal | float:
    """A JSON number with a fraction or an exponent, for `with_floats`."""
    amount = read_decimal(written)
    return float(written) if amount is None else amount


def with_floats(value: Value, type_: Type) -> Any:
    """The value with each decimal that is not in the place of one as a float."""

    def scalar(part: Value, is_decimal: bool) -> Value:
        return float(part) if type(part) is Decimal and not is_decimal else part

    return _along(value, [type_], scalar)


def _own_fraction(written: str) -> Decimal | float:
    amount = float(written)
    return amount if "e" in written or repr(amount) == written else Decimal(written)


_decode_exactly = msgspec.json.Decoder(float_hook=exact_fraction).decode
decode_own = msgspec.json.Decoder(float_hook=_own_fraction).decode
"""Reads what `dump_json` wrote. A number that no float is written as was a decimal."""


def without_decimals(value: Value) -> Value:
    """For another library's JSON: a decimal is a float if that is the same number, or else text."""

    def scalar(part: Value, _is_decimal: bool) -> Value:
        if type(part) is not Decimal:
            return part
        return float(part) if exact(float(part)) == part else text(part)

    return _along(value, [], scalar)


def with_decimals(value: Value, type_: Type) -> Value:
    """The value with what stands in the place of a decimal converted to one."""

    def scalar(part: Value, is_decimal: bool) -> Value:
        return decimal(part) if is_decimal and part is not None else part

    if type_.kind is Kind.DECIMAL:
        return scalar(value, True)
    if type(value) is not list and type(value) is not dict:
        return value  # A host's class has validated its own fields.
    deep_normalize(value)  # The walk copies a shared part each time that it occurs.
    try:
        return _along(value, [type_], scalar, into_unions=False)
    except RecursionError:
        raise too_deep() from None


def _along(
    value: Value,
    types: list[Type],
    scalar: Callable[[Value, bool], Value],
    *,
    into_unions: bool = True,
) -> Value:
    """Maps the scalars of a value that has one of `types`."""
    if into_unions:
        types = [member for each in types for member in each.members or [each]]
    else:
        types = [each for each in types if not each.members]
    if type(value) is list:
        items = [each.element for each in types if each.kind is Kind.LIST]
        return [_along(item, items, scalar, into_unions=into_unions) for item in value]
    if type(value) is dict:
        records = [each for each in types if each.kind is Kind.RECORD]
        return {
            key: _along(item, _field_types(records, key), scalar, into_unions=into_unions)
            for key, item in value.items()
        }
    return scalar(value, any(each.kind is Kind.DECIMAL for each in types))


def _field_types(records: list[Type], key: str) -> list[Type]:
    found = (each.fields[key].type if key in each.fields else each.element for each in records)
    return list(dict.fromkeys(found))

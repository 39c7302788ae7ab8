"""`strformat`: printf-style formats, filled as C fills them."""

from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from functools import lru_cache
from math import isfinite
from typing import TypeAlias

from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.decimals import MAX_DECIMAL_DIGITS, rounding_to
from flow_lsp.language.formats import Slot, read_format
from flow_lsp.runtime.values.conversions import (
    NullOperand,
    as_float,
    bounded,
    displayed,
    integer,
    number,
    text,
)
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import TIMES
from flow_lsp.runtime.values.sizes import check_size, max_value_bytes
from flow_lsp.runtime.values.times import time_text

_Printer: TypeAlias = Callable[[Value], str]
_Piece: TypeAlias = tuple[str, int, _Printer | None]
"""Text as written, and for a slot its argument and how to print that."""

_WORD = 2**64


def compile_format(template: str) -> Callable[..., str]:
    """A function from the arguments to the filled format. A `NullOperand` counts the format too."""
    pieces = _pieces(template)
    return lambda *arguments: _fill(pieces, arguments)


def compile_log_format(template: str) -> Callable[..., str]:
    """The same for `logf`, which prints null, and bytes that are not UTF-8."""
    pieces = _pieces(template, for_log=True)
    return lambda *arguments: _fill(pieces, arguments, takes_null=True)


def strformat(template: Value, *arguments: Value) -> str:
    return _fill(_pieces(text(template)), arguments)


def _fill(pieces: Sequence[_Piece], arguments: Sequence[Value], takes_null: bool = False) -> str:
    filled, count, limit = "", len(arguments), max_value_bytes.get()
    for written, argument, printer in pieces:
        if printer is None or argument >= count:
            filled += written
        elif (value := arguments[argument]) is not None or takes_null:
            filled += printer(value)
        else:
            raise NullOperand(argument + 1, f"the slot {quoted(written)} needs a value")
        if len(filled) > limit:
            check_size(len(filled))
    return filled


@lru_cache(maxsize=64)
def _pieces(template: str, *, for_log: bool = False) -> tuple[_Piece, ...]:
    printer = _log_printer if for_log else _printer
    return tuple(
        (part, 0, None) if isinstance(part, str) else (part.written, part.argument, printer(part))
        for part in read_format(template)
    )


def _log_printer(slot: Slot) -> _Printer:
    printer = _printer(slot)

    def print_slot(value: Value) -> str:
        if value is None:
            check_size(slot.width or 0)
            return _padded(slot, "null")
        is_text = slot.conversion == "s" and slot.spec is None
        return printer(displayed(value) if is_text else value)

    return print_slot


def _printer(slot: Slot) -> _Printer:
    if slot.written == "%s":
        return text
    if slot.written in ("%d", "%i"):
        return lambda value: text(integer(value))
    is_text = slot.conversion == "s"
    convert = _string if is_text else _integer if slot.conversion in "dixXo" else _float
    least_size = max(slot.width or 0, 0 if is_text else slot.precision or 0)

    def print_slot(value: Value) -> str:
        check_size(least_size)
        if slot.spec is not None and type(value := normalize(value)) in TIMES:
            value = time_text(value, slot.spec)
        return convert(slot, value)

    return print_slot


def _string(slot: Slot, value: Value) -> str:
    return _padded(slot, text(value)[: slot.precision])


def _integer(slot: Slot, value: Value) -> str:
    """Python's own `%` differs from C's in signs, prefixes and the precision."""
    amount, signed = integer(value), slot.conversion in "di"
    if not signed and -_WORD // 2 <= amount < 0:
        amount += _WORD
    digits = text(abs(amount)) if signed else format(abs(amount), slot.conversion)
    if slot.precision is not None:
        digits = digits.lstrip("0").zfill(slot.precision)
    prefix = "-" if amount < 0 else _plus_sign(slot) if signed else ""
    if "#" in slot.flags:
        if slot.conversion == "o" and not digits.startswith("0"):
            digits = f"0{digits}"
        elif slot.conversion in "xX" and amount:
            prefix += f"0{slot.conversion}"
    if slot.width and "0" in slot.flags and "-" not in slot.flags and slot.precision is None:
        digits = digits.zfill(slot.width - len(prefix))
    return _padded(slot, prefix + digits)


def _float(slot: Slot, value: Value) -> str:
    amount, precision = number(value), 6 if slot.precision is None else slot.precision
    if isinstance(amount, Decimal) and amount.is_finite():
        return _decimal(slot, bounded(amount), precision)
    amount = as_float(amount)
    flags = slot.flags if isfinite(amount) else slot.flags.replace("0", "")
    return f"%{flags}*.*{slot.conversion}" % (slot.width or 0, precision, amount)


def _decimal(slot: Slot, amount: Decimal, precision: int) -> str:
    """As C prints a float of exactly this value. A `Decimal`'s own `e` and `g` differ from C's."""
    sign = "-" if amount.is_signed() else _plus_sign(slot)
    amount, style, exponent = amount.copy_abs(), slot.conversion.lower(), ""
    with localcontext(rounding_to(4 * MAX_DECIMAL_DIGITS)):
        if style != "f":
            precision = precision if style == "e" else max(precision, 1) - 1
            power = int(f"{amount:.{precision}e}".partition("e")[2]) if amount else 0
            if style == "g" and -4 <= power <= precision:
                precision -= power
            else:
                amount, exponent = amount.scaleb(-power), f"e{power:+03}"
        digits = f"{amount:.{precision}f}"
    if "#" in slot.flags:
        digits += "." * (precision == 0)
    elif style == "g" and precision:
        digits = digits.rstrip("0").removesuffix(".")
    digits += exponent.upper() if slot.conversion.isupper() else exponent
    if slot.width and "0" in slot.flags and "-" not in slot.flags:
        digits = digits.zfill(slot.width - len(sign))
    return _padded(slot, sign + digits)


def _plus_sign(slot: Slot) -> str:
    return "+" if "+" in slot.flags else " " if " " in slot.flags else ""


def _padded(slot: Slot, printed: str) -> str:
    return printed.ljust(slot.width or 0) if "-" in slot.flags else printed.rjust(slot.width or 0)

"""`strformat`: printf-style formats, filled as C fills them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import isfinite
from typing import TypeAlias

from flow_lsp.language.constants import Value
from flow_lsp.language.formats import Slot, read_format
from flow_lsp.runtime.values.conversions import as_float, integer, number, text
from flow_lsp.runtime.values.hosts import normalize
from flow_lsp.runtime.values.kinds import TIMES, Guess
from flow_lsp.runtime.values.sizes import check_size, max_value_bytes
from flow_lsp.runtime.values.times import time_text

_Printer: TypeAlias = Callable[[Value, Guess], str]
_Piece: TypeAlias = tuple[str, int, _Printer | None]
"""Text as written, and for a slot its argument and how to print that."""

_WORD = 2**64


def compile_format(template: str, guess: Guess) -> Callable[..., str]:
    """A function from the arguments to the filled format."""
    pieces = _pieces(template)
    return lambda *arguments: _fill(pieces, arguments, guess)


def strformat(template: Value, *arguments: Value, guess: Guess) -> str:
    return _fill(_pieces(text(template)), arguments, guess)


def _fill(pieces: Sequence[_Piece], arguments: Sequence[Value], guess: Guess) -> str:
    filled, count, limit = "", len(arguments), max_value_bytes.get()
    for written, argument, printer in pieces:
        filled += printer(arguments[argument], guess) if printer and argument < count else written
        if len(filled) > limit:
            check_size(len(filled))
    return filled


@lru_cache(maxsize=64)
def _pieces(template: str) -> tuple[_Piece, ...]:
    return tuple(
        (part, 0, None) if isinstance(part, str) else (part.written, part.argument, _printer(part))
        for part in read_format(template)
    )


def _printer(slot: Slot) -> _Printer:
    if slot.written == "%s":
        return lambda value, _guess: text(value)
    if slot.written in ("%d", "%i"):
        return lambda value, guess: text(integer(value, guess))
    is_text = slot.conversion == "s"
    convert = _string if is_text else _integer if slot.conversion in "dixXo" else _float
    least_size = max(slot.width or 0, 0 if is_text else slot.precision or 0)

    def print_slot(value: Value, guess: Guess) -> str:
        check_size(least_size)
        if slot.spec is not None and type(value := normalize(value)) in TIMES:
            value = time_text(value, slot.spec)
        return convert(slot, value, guess)

    return print_slot


def _string(slot: Slot, value: Value, _guess: Guess) -> str:
    return _padded(slot, text(value)[: slot.precision])


def _integer(slot: Slot, value: Value, guess: Guess) -> str:
    """Python's own `%` differs from C's in signs, prefixes and the precision."""
    amount, signed = integer(value, guess), slot.conversion in "di"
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


def _float(slot: Slot, value: Value, guess: Guess) -> str:
    amount = as_float(number(value, guess))
    flags = slot.flags if isfinite(amount) else slot.flags.replace("0", "")
    precision = 6 if slot.precision is None else slot.precision
    return f"%{flags}*.*{slot.conversion}" % (slot.width or 0, precision, amount)


def _plus_sign(slot: Slot) -> str:
    return "+" if "+" in slot.flags else " " if " " in slot.flags else ""


def _padded(slot: Slot, printed: str) -> str:
    return printed.ljust(slot.width or 0) if "-" in slot.flags else printed.rjust(slot.width or 0)

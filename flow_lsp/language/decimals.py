"""Exact numbers. Nothing here depends on the thread's decimal context, which a host may change."""

import re
from decimal import (
    MAX_EMAX,
    MIN_EMIN,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
    DecimalException,
    Inexact,
    InvalidOperation,
)

from flow_lsp.base.lazy_regex import lazy_regex

MAX_DECIMAL_DIGITS = 10_000
"""On each side of the point. A decimal's text has no exponent, so `1e999999999` would be huge."""

_DECIMAL = lazy_regex(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?", re.I | re.A)
_QUOTIENT_DIGITS = 28


def rounding_to(digits: int) -> Context:
    return Context(digits, ROUND_HALF_EVEN, MIN_EMIN, MAX_EMAX, traps=[])


EXACT = rounding_to(4 * MAX_DECIMAL_DIGITS)
"""Its operations raise a `DecimalException` rather than round."""
EXACT.traps[Inexact] = EXACT.traps[InvalidOperation] = True


def read_decimal(text: str) -> Decimal | None:
    if not _DECIMAL.fullmatch(text := text.strip()):
        return None
    try:
        amount = EXACT.create_decimal(text)
    except DecimalException:
        return None
    return amount if is_within_limit(amount) else None


def is_within_limit(amount: Decimal) -> bool:
    return -MAX_DECIMAL_DIGITS <= amount.adjusted() < MAX_DECIMAL_DIGITS


def exact(amount: int | float | Decimal) -> Decimal:
    """A float counts as its shortest text, so `0.1` is one tenth."""
    return Decimal(repr(amount) if isinstance(amount, float) else amount)


def quotient(dividend: Decimal, divisor: Decimal) -> Decimal:
    """Exact if it ends, and otherwise rounded to 28 digits. The divisor must not be zero."""
    context = rounding_to(_QUOTIENT_DIGITS)
    rounded = context.divide(dividend, divisor)
    if not context.flags[Inexact]:
        return rounded
    from fractions import Fraction

    denominator = (Fraction(dividend) / Fraction(divisor)).denominator
    ends = pow(10, denominator.bit_length(), denominator) == 0
    return EXACT.divide(dividend, divisor) if ends else rounded

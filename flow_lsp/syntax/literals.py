"""The values of string and number tokens, and of expressions made only of them."""

import re

from flow_lsp.base.diagnostic import Diagnostic, Finding, replacement
from flow_lsp.base.limits import MAX_NUMBER_DIGITS
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import NANOSECONDS, Duration, Value, nanoseconds_in
from flow_lsp.syntax import nodes
from flow_lsp.syntax.tokens import string_closes

UNTERMINATED = "flow.syntax.unterminated-string"

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_PIECE = re.compile(r"([0-9.]+)([A-Za-z]*)")


class MalformedError(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


def string_value(token: str, at: Span) -> str:
    token = token.replace("\r\n", "\n")
    if not string_closes(token.encode(), 0):
        raise MalformedError(unterminated(token, at))
    text = _dedented(token[3:-3]) if token.startswith('"""') else token[1:-1]
    return _ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), text)


def unterminated(token: str, at: Span) -> Diagnostic:
    if token.startswith('"""'):
        where, hint = Span(at.start, at.start + 3), 'close it with `"""`'
    else:
        where = Span(at.start, at.end - (token[-1] == "\r"))
        hint = 'close it on this line, or use `"""` for several'
    return Finding(where, "this string is never closed", hint).coded(UNTERMINATED)


def _dedented(text: str) -> str:
    lines = text.split("\n")
    for end in (0, -1):
        if len(lines) > 1 and not lines[end].strip(" \t\r"):
            del lines[end]
    margins = (len(line) - len(line.lstrip(" \t")) for line in lines if line.strip(" \t\r"))
    margin = min(margins, default=0)
    return "\n".join(line[margin:] for line in lines)


def number_value(token: str, at: Span) -> int | float | Duration:
    """The value of a number or duration token."""
    if len(token) > MAX_NUMBER_DIGITS:
        finding = Finding(at, f"a number can have at most {MAX_NUMBER_DIGITS} digits")
        raise MalformedError(finding.coded("flow.form.bad-number"))
    if token.isdigit():
        return int(token)
    total = 0
    for piece in _PIECE.finditer(token):
        digits, unit = piece.groups()
        if digits.count(".") > 1:
            where = Span(at.start, at.start + piece.end(1))
            message = f"{quoted(digits)} has more than one decimal point"
            finding = Finding(where, message, "put it in quotes if it is a text")
            raise MalformedError(finding.coded("flow.form.bad-number"))
        if not unit:
            return float(token) if "." in token else int(token)
        if unit not in NANOSECONDS:
            raise MalformedError(_bad_unit(unit, at.start + piece.start(2)))
        total += nanoseconds_in(digits, unit)
    return Duration(-total if token[0] == "-" else total)


_UNITS_ELSEWHERE = {
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "m"),
    **dict.fromkeys(("hr", "hrs", "hour", "hours"), "h"),
    **dict.fromkeys(("day", "days"), "d"),
}


def _bad_unit(unit: str, start: int) -> Diagnostic:
    at = Span(start, start + len(unit))
    meant = _UNITS_ELSEWHERE.get(unit.lower(), unit.lower())
    notes = (f"the units are {listed(NANOSECONDS)}",)
    message = f"{quoted(unit)} is not a unit of duration"
    if meant in NANOSECONDS:
        fix = replacement(at, meant, safe=unit != "M")
        finding = Finding(at, message, f"did you mean `{meant}`?", notes=notes, fixes=(fix,))
    else:
        hint = "numbers have no exponent; write the digits out" if meant == "e" else ""
        finding = Finding(at, message, hint, notes=notes)
    return finding.coded("flow.form.duration-unit")


def as_constant(expression: nodes.Expression) -> nodes.Literal | None:
    """The expression as one literal, if it is a literal or a list or object of constants."""
    if isinstance(expression, nodes.Literal):
        return expression
    value: Value
    if isinstance(expression, nodes.ListLiteral):
        value = []
    elif isinstance(expression, nodes.ObjectLiteral):
        value = {}
    else:
        return None
    for item in expression.items:
        part = as_constant(item.value if isinstance(item, nodes.Spread | nodes.Pair) else item)
        if part is None:
            return None
        if isinstance(item, nodes.Pair):
            value[item.key.text] = part.value
        elif not isinstance(item, nodes.Spread):
            value.append(part.value)
        elif type(part.value) is type(value):
            value.extend(part.value) if isinstance(value, list) else value.update(part.value)
        else:
            return None
    return nodes.Literal(expression.start, expression.end, value)

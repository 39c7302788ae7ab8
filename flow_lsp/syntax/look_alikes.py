"""Finds characters that an editor shows as a line break or a space, and the parser does not.

A lone CR leaves the next line inside a comment, and a no-break space becomes part of a name.
Either can give a flow that parses and means something else.
"""

import re
from bisect import bisect_left

from flow_lsp.base.diagnostic import Diagnostic, Edit, Finding, Fix, in_order
from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.lines import LineIndex
from flow_lsp.base.span import Span
from flow_lsp.syntax.tokens import CLOSED_STRING, WORD

_CODE = "flow.syntax.unexpected-character"
_NO_BREAK_SPACES = tuple(space.encode() for space in "\u00a0\u2007\u202f")
_LONE_CR = lazy_regex(rb"\r(?!\r*+\n)")
_PARTS = lazy_regex(
    rb"(?P<string>%b)|(?P<comment>#[^\n]*+)|(?P<spaces>(?:%b)++)|\"[^\n]*+"
    % (CLOSED_STRING.pattern, b"|".join(_NO_BREAK_SPACES)),
    re.DOTALL,
)


def with_look_alikes(source: bytes, found: list[Diagnostic]) -> list[Diagnostic]:
    """Add errors for such characters, in place of the parser's errors on their lines."""
    has_lone_cr = b"\r" in source and source.count(b"\r") > source.count(b"\r\n")
    if not has_lone_cr and (source.isascii() or not any(s in source for s in _NO_BREAK_SPACES)):
        return found
    lines = LineIndex(source)
    parts = list(_PARTS.finditer(source))
    spaces = [Span(*part.span()) for part in parts if part["spaces"]]
    errors, causes = list(map(_no_break_space, spaces)), [space.start for space in spaces]
    crs = [match.start() for match in _LONE_CR.finditer(source)]
    if harmful := _harmful(crs, parts, lines, found):
        errors.append(_lone_cr(harmful[0], crs))
    explained = set(map(lines.line_of, causes + harmful))
    return in_order([*errors, *(d for d in found if lines.line_of(d.start) not in explained)])


def is_misread_name(source: bytes, found: Diagnostic) -> bool:
    """Whether a finding is about a name with a no-break space, which has its own error."""
    name = re.compile(WORD).fullmatch(source, found.start, found.end)
    return name is not None and any(space in name[0] for space in _NO_BREAK_SPACES)


def _harmful(
    crs: list[int], parts: list[re.Match[bytes]], lines: LineIndex, found: list[Diagnostic]
) -> list[int]:
    """The lone CRs to report. Between tokens a CR is a space, so there it needs an error."""
    wrong_lines = {lines.line_of(each.start) for each in found}
    harmful = {offset for offset in crs if lines.line_of(offset) in wrong_lines}
    for part in parts:
        if part["comment"] or part[0].startswith(b'"""'):
            end = part.start() + len(part[0].rstrip())
            harmful.update(crs[bisect_left(crs, part.start()) : bisect_left(crs, end)])
    return sorted(harmful)


def _no_break_space(at: Span) -> Diagnostic:
    fix = Fix("Replace with a space", (Edit(at.start, at.end, " "),), safe=True)
    message = "a no-break space stands where a space should"
    return Finding(at, message, "it would count as part of a name", fixes=(fix,)).coded(_CODE)


def _lone_cr(first: int, crs: list[int]) -> Diagnostic:
    # The fix is not safe, since it may turn the rest of a comment into code.
    fix = Fix("End the lines with LF", tuple(Edit(at, at + 1, "\n") for at in crs))
    hint = "save the file with LF or CRLF"
    finding = Finding(Span(first, first + 1), "a lone CR does not end a line", hint, fixes=(fix,))
    return finding.coded(_CODE)

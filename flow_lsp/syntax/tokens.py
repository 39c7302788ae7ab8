"""Finds the token at an offset, for underlining it and naming it in a message."""

import re

from flow_lsp.base.lazy_regex import lazy_regex
from flow_lsp.base.span import Span

WORD = rb"[A-Za-z_$\x80-\xff](?:-?[\w$\x80-\xff])*+"
_TOKEN = re.compile(
    rb'\xe2\x80\xa6|%b|"""|"(?:[^"\\\n]|\\.)*+"?|-?\d(?:\w|\.(?!\.))*+|\.{2,3}|->|<-|[=!<>]=|.'
    % WORD
)
CLOSED_STRING = lazy_regex(
    rb'"""(?:[^"\\]|\\.|"(?!""))*+"""|"(?!"")(?:[^"\\\n]|\\\r\n|\\.)*+"', re.DOTALL
)
_STATEMENT_START = lazy_regex(rb"%b(?:\.%b)*+[ \t]*(?:->|<-|[|:]|=(?!=))" % (WORD, WORD))
_ON_THIS_LINE = lazy_regex(rb"[ \t\r]*?(?=\r\n)|[ \t\r]*+(?:#(?:[^\r\n]|\r(?!\n))*+)?")
_ON_ANY_LINE = lazy_regex(rb"(?:[ \t\r\n]++|#[^\n]*+)*+")


def token_at(text: bytes, offset: int) -> Span:
    """The token that starts at `offset`. A line break or the end of the text is an empty one."""
    match = None if text.startswith(b"\r\n", offset) else _TOKEN.match(text, offset)
    return Span(offset, match.end() if match else offset)


def string_closes(text: bytes, offset: int) -> bool:
    return CLOSED_STRING.match(text, offset) is not None


def starts_statement(text: bytes, offset: int) -> bool:
    """Whether a name stands at `offset`, and what follows it makes it a statement or field."""
    return _STATEMENT_START.match(text, offset) is not None


def next_token(text: bytes, offset: int, *, across_lines: bool = False) -> Span:
    """The first token from `offset` on, past white space and comments."""
    blank = (_ON_ANY_LINE if across_lines else _ON_THIS_LINE).match(text, offset)
    return token_at(text, blank.end() if blank else offset)

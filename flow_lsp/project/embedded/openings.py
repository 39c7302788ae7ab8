"""Tells a flow from prose, and from other languages, by how it opens."""

import re

from flow_lsp.language.words import BUILTIN_TYPES

HOLE = rb"\xff\d++\xfe"
"""Stands for an interpolation while a text is worked out. No UTF-8 has these two bytes."""

MARKER = rb"language[ \t]*+=[ \t]*+(\w++)"

_NAME = rb'(?:"[^"\n]*+"|[\w$.\x80-\xff-]++)'
_KEYWORD = rb"(?:flow|FLOW)(?![\w$-])[ \t]*+%b?" % _NAME
_PORT = rb"(?i:in|out)[ \t]++%b[ \t]*+:" % _NAME
_MEMBER = rb'%b|(?i:describe|header)[ \t]++"' % _PORT
# `flow {name} failed` and `flow rate {}` are messages: a placeholder starts with no space.
_BODY = rb"[ \t\r]*+(?:\n|#|\Z|%b)|[ \t]++(?:\}\s*+\Z|%b|[^\n]{0,500}?(?:->|\b(?i:run|call) ))" % (
    _MEMBER,
    HOLE,
)
_FLOW = rb"%b(?:\s*+\{(?:%b)|[ \t\r]*+\n\s*+%b)" % (_KEYWORD, _BODY, _PORT)
_STRUCT = rb"(?:struct|STRUCT)[ \t]++%b\s*+\{" % _NAME
_PREAMBLE = rb"(?:\s++|#[^\n]*+|%b(?=[ \t\r]*+\n|flow|struct)|%b\s*+\{\s*+\})*" % (HOLE, _KEYWORD)

# These are compiled when first used, which a run over `.flow` files alone never does.
_OPENS_FLOW = _PREAMBLE + _FLOW
_OPENS_STRUCT = _PREAMBLE + _STRUCT
_LATER_FLOW = rb"[\n}][ \t]*+" + _FLOW
_OUR_FIELD = rb"[\n{][ \t]*+%b[ \t]*+:[ \t]*+(?:%b)\b" % (_NAME, "|".join(BUILTIN_TYPES).encode())
_FOREIGN_FIELD = rb"(?m)^[^\n\"#\[]*[;,][ \t\r]*+(?:$|//|})"
_OWN_MARKER = rb"\s*+#[ \t]*+" + MARKER

_AFTER_WORD = (
    rb"(?=[ \t{\\])(?![ \t]*+=)(?=[^\n{]{0,200}+\s*+\{|[^\n\\]{0,200}+(?:\s|\\[nrt])++%b)" % _PORT
)
# Each starts with a literal, which `re` finds many times faster than an alternation.
# The `n`, `r` or `t` of an escape may stand before a keyword.
_HINTS = (
    *(
        rb"%b(?<![A-Za-mo-qsu-z0-9_.]%b)%b" % (word, word, _AFTER_WORD)
        for word in (b"flow", b"FLOW", b"struct", b"STRUCT")
    ),
    rb"flow(?<![\w.`]flow)`",
    rb"flow\.(?:loads|register)\(\s*+\w{0,2}[\"']",
    rb"language[ \t]*+=[ \t]*+(?i:flow)\b",
)


def hints_in(source: bytes) -> list[int]:
    """The offsets in a program at which a flow or its marker may stand. Most programs have none."""
    return sorted(match.end() - 1 for hint in _HINTS for match in re.finditer(hint, source))


def opens_as_flow(text: bytes) -> bool:
    if marker := re.match(_OWN_MARKER, text):
        return marker[1].lower() == b"flow"
    if re.match(_OPENS_FLOW, text):
        return True
    if not re.match(_OPENS_STRUCT, text):
        return False
    # C, Rust and shaders have structs too.
    return bool(
        re.search(_LATER_FLOW, text)
        or (re.search(_OUR_FIELD, text) and not re.search(_FOREIGN_FIELD, text))
    )

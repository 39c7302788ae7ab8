"""Tells a flow from prose, and from other languages, by how it opens."""

import re

from flow_lsp.language.words import BUILTIN_TYPES

HOLE = rb"\xff\d++\xfe"
"""Stands for an interpolation while a text is worked out. No UTF-8 has these two bytes."""

MARKER = rb"language(?:=| = )(\w++)"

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

_AFTER_FLOW = (
    rb"(?=[ \t{\\])(?![ \t]*+=)(?=[^\n{]{0,200}+\s*+\{|[^\n\\]{0,200}+(?:\s|\\[nrt])++%b)" % _PORT
)
_AFTER_STRUCT = rb"(?=[ \t]++[^\s{]{0,200}+\s*+\{)"
_ALONE = rb"(?<![A-Za-mo-qsu-z0-9_.].{%d})"
"""The start of a word of that length. The escapes for LF, CR and tab count as spaces."""
_AFTER_MARKER = rb"(?<=language=.{4})|(?<=language = .{4})"
_TAG_OR_CALL = rb"(?<![\w.`]flow)`|\.(?:loads|register)\(\s*+\w{0,2}[\"']"
# Every program of a project is searched. Each pattern starts with a literal, which `re` finds
# many times faster than an alternation.
_CANDIDATES = (
    rb"low(?<=[fF]low)(?:%b%b|%b|%b)" % (_ALONE % 4, _AFTER_FLOW, _AFTER_MARKER, _TAG_OR_CALL),
    rb"FLOW(?:%b%b|%b)" % (_ALONE % 4, _AFTER_FLOW, _AFTER_MARKER),
    rb"struct%b%b" % (_ALONE % 6, _AFTER_STRUCT),
    rb"STRUCT%b%b" % (_ALONE % 6, _AFTER_STRUCT),
)


def candidate_offsets(source: bytes) -> list[int]:
    """The offsets in a program at which a flow or its marker may stand. Most programs have none."""
    return sorted(match.end() - 1 for each in _CANDIDATES for match in re.finditer(each, source))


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

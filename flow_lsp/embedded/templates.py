"""Strings that are filled in later: by `format`, `%`, `Template`, `replace` or Jinja."""

import re
from typing import NamedTuple

from flow_lsp.embedded.uses import Use

_STRINGS_AND_COMMENTS = re.compile(rb'"""(?s:.*?)(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|#[^\n]*+')
_OPENS_DOUBLED = re.compile(
    rb"(?i:flow|struct)\b(?:[^{}\n]|\{[^{}\s]*+\}){0,200}+\{\{(?![ \t]*+[\w.|]++[ \t]*+\}\})"
)
_FORMAT = rb"\{\{|\}\}|\{(?:[^{}\n]|\{[^{}\n]*+\})*+\}"
_PERCENT = rb"%%|%(?:\(\w++\))?[-#0+]*+\d*+(?:\.\d++)?[sdrifgax]"
_DOLLAR = rb"\$\$|\$\{\w++\}|\$[A-Za-z_]\w*+"
_JINJA = rb"\{\{[ \t]*+\w[^{}\n>]*+\}\}|\{%[^\n]{0,500}?%\}"


class Template(NamedTuple):
    fields: re.Pattern[bytes]
    """Matches what is filled in, and each doubled character."""
    doubled: str


def template_of(text: bytes, use: Use) -> Template | None:
    """The kind of template that a string is, judged by its use or by its placeholders.

    Its use alone is not enough, since it may be filled in another file.
    """
    code = _STRINGS_AND_COMMENTS.sub(b"", text)
    kinds = [
        (re.escape(word), "")
        for word in sorted(use.replaced, key=len, reverse=True)
        if word.strip()
    ]
    if _OPENS_DOUBLED.search(code):
        kinds.append((_FORMAT, "{}"))
    elif re.search(_JINJA, code):
        kinds.append((_JINJA, ""))
    if use.percent or re.search(rb"%(?:\(\w++\))?[sd]\b", code):
        kinds.append((_PERCENT, "%"))
    if use.dollar or re.search(rb"\$\{\w++\}", code):
        kinds.append((_DOLLAR, "$"))
    if not kinds:
        return None
    fields = re.compile(b"|".join(pattern for pattern, _ in kinds))
    return Template(fields, "".join(doubled for _, doubled in kinds))

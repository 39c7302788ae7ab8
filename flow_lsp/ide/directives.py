"""The comments that ignore a finding: adding one, and the codes inside one."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.lines import indentation, line_start
from flow_lsp.base.span import Span
from flow_lsp.ide.files import Cursor
from flow_lsp.ide.help import Help
from flow_lsp.ide.trees import path_to, statement_in
from flow_lsp.rules.pages import page_of

_OPEN_DIRECTIVE = rb"[ \t]*+#[ \t]*+flow:[ \t]*+%b[ \t]*+\[[^]\n]++(?=])"
_UP_TO_A_CODE = re.compile(rb"#[ \t]*+flow:[ \t]*+ignore(?:-file)?[ \t]*+\[(?:[^]\n]*[, ])?")
_CODE = re.compile(rb"[a-z.-]*")


def code_at(cursor: Cursor) -> Span | None:
    """The code that the cursor is in, which may be empty so far."""
    document, offset = cursor
    if document.root is None:
        return None
    comment = path_to(document.root, max(offset - 1, 0), offset)[0]
    if comment.type != "comment":
        return None
    before = _UP_TO_A_CODE.search(document.text, comment.start_byte, offset)
    code = before and _CODE.match(document.text, before.end())
    return Span(*code.span()) if code and offset <= code.end() else None


def rule_help(code: str) -> Help:
    page = page_of(code)
    return Help(f"`{code}`: {page.summary}", page.reason)


def ignoring(cursor: Cursor, code: str) -> Iterator[Fix]:
    """The fixes that suppress a code: for the statement, and for the whole document."""
    document, short = cursor.document, code.removeprefix("flow.")
    text = document.text
    path = path_to(document.root, cursor.offset, cursor.offset + 1) if document.root else []
    statement = statement_in(path)
    if statement and statement.is_named:
        start = line_start(text, statement.start_byte)
        edit = _directive(text, line_start(text, max(start - 1, 0)), start, "ignore", short)
        yield Fix(f"Ignore `{short}` here", (edit,))
    top = text.find(b"\n") + 1 if text.startswith(b"#!") else 0
    yield Fix(
        f"Ignore `{short}` in this document", (_directive(text, top, top, "ignore-file", short),)
    )


def _directive(text: bytes, existing: int, new: int, word: str, code: str) -> Edit:
    """Add to the directive on the line at `existing`, or else make a line for one at `new`."""
    if text.startswith(BOM_UTF8):
        existing, new = max(existing, len(BOM_UTF8)), max(new, len(BOM_UTF8))
    if match := re.compile(_OPEN_DIRECTIVE % word.encode()).match(text, existing):
        return Edit(match.end(), match.end(), f", {code}")
    return Edit(new, new, f"{indentation(text, new)}# flow: {word}[{code}]\n")

"""Indents a pipeline's lines as they are typed. It needs only the parse, so it never waits."""

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.lines import indentation, line_start
from flow_lsp.embedded import FLOW
from flow_lsp.ide.files import SourceFile
from flow_lsp.ide.text_edits import INDENT
from flow_lsp.ide.trees import path_to
from flow_lsp.syntax.grammar import parse_tree

_CONTINUED = ("pipeline", "pipe", "wait", "group")


def indenting(file: SourceFile, offset: int) -> Edit | None:
    """The edit for a typed `|` or `->` that starts its line, or a line break after such a pipe."""
    if file.language != FLOW:
        return None
    text, start = file.source, line_start(file.source, offset)
    typed, margin = text[start:offset].strip(), indentation(text, offset)
    if typed in (b"|", b"->"):
        statement = _start_of_continued(text, offset - len(typed))
        wanted = None if statement is None else indentation(text, statement) + INDENT
    elif not typed and start:
        above = line_start(text, start - 1)
        arrow = above + len(indentation(text, above))
        is_complete = text.startswith(b"->", arrow) and not text[:start].rstrip().endswith(b",")
        statement = _start_of_continued(text, arrow) if is_complete else None
        wanted = None if statement is None else indentation(text, statement)
    else:
        return None
    return None if wanted in (None, margin) else Edit(start, start + len(margin), wanted or "")


def _start_of_continued(text: bytes, token: int) -> int | None:
    """Where the statement that a `|` or `->` continues starts. None in a string or a comment."""
    path = path_to(parse_tree(text).root_node, token, token + 1)
    if path[0].type not in ("|", "->"):
        return None
    return next((node.start_byte for node in path if node.type in _CONTINUED), None)

"""The completions at a cursor, in order, as edits of the file."""

import re
from typing import NamedTuple

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.span import Span
from flow_lsp.ide.completion.contexts import items_for
from flow_lsp.ide.completion.items import Item, codes
from flow_lsp.ide.completion.site import Site, site_at
from flow_lsp.ide.directives import code_at
from flow_lsp.ide.files import Cursor, Location

TRIGGERS = (".", '"', " ")
_TRIGGER = re.compile(
    rb'(?:(?<!\.)\.|"|(?:\||->|(?<![\w$.-])(?i:run|call|as|(?:in|out)[ \t]+[^\s:]+:)) )\Z'
)
_LONGEST_TRIGGER = 200
_WANTS_SPACE = (b"|", b"->")


class Completions(NamedTuple):
    typed: Location
    """From the start of the word to the cursor."""
    whole: Location
    items: list[Item]
    """Best first. Each has a `text`, and that and its `template` are escaped for the file."""


def is_triggered(cursor: Cursor) -> bool:
    """Whether the character just typed should trigger completion."""
    start = max(cursor.offset - _LONGEST_TRIGGER, 0)
    return _TRIGGER.search(cursor.document.text, start, cursor.offset) is not None


def offers(cursor: Cursor) -> Completions | None:
    if code := code_at(cursor):
        typed, document = Span(code.start, cursor.offset), cursor.document
        return Completions(document.place(typed), document.place(code), list(codes()))
    site = site_at(cursor)
    if site is None:
        return None
    start = _start_of(site)
    typed = Span(start, max(start, cursor.offset))
    found: dict[str, Item] = {}
    for item in sorted(items_for(site), key=lambda item: item.rank):
        if item.label not in found and _escape_for_file(item, site, typed):
            found[item.label] = item
    whole = Span(start, max(site.word.end, typed.end))
    return Completions(
        cursor.document.place(typed), cursor.document.place(whole), [*found.values()]
    )


def _start_of(site: Site) -> int:
    """Where the replaced text starts. A dotted action or type is replaced whole."""
    if site.kind(0) == "word" and site.kind(1) in ("dotted_name", "type"):
        return site.base + site.offset_of(site.path[1])
    return site.word.start


def _escape_for_file(item: Item, site: Site, typed: Span) -> bool:
    space = " " * site.document.text.endswith(_WANTS_SPACE, 0, typed.start)

    def escaped(text: str) -> str:
        edit = site.document.region.host_edit(Edit(typed.start, typed.end, space + text))
        return edit.text if edit else ""

    item.text = escaped(item.text or item.label)
    item.template = item.template and escaped(item.template)
    return bool(item.text)

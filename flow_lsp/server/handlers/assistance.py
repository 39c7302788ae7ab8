"""Help while writing: completion, hover and signatures."""

import re

from lsprotocol import types as lsp

from flow_lsp.ide import signatures
from flow_lsp.ide.completion import completions as offers
from flow_lsp.ide.completion.items import STOP_END, STOP_START
from flow_lsp.ide.help import Help
from flow_lsp.ide.hover import hover
from flow_lsp.ide.outline import Category
from flow_lsp.server.handlers.register import handles
from flow_lsp.server.positions import as_bytes
from flow_lsp.server.server import Server

_KINDS = {
    Category.ACTION: lsp.CompletionItemKind.Function,
    Category.FUNCTION: lsp.CompletionItemKind.Function,
    Category.STAGE: lsp.CompletionItemKind.Method,
    Category.STRUCT: lsp.CompletionItemKind.Struct,
    Category.TYPE: lsp.CompletionItemKind.Class,
    Category.FIELD: lsp.CompletionItemKind.Field,
    Category.PORT: lsp.CompletionItemKind.Property,
    Category.HEADER: lsp.CompletionItemKind.Constant,
    Category.CALL: lsp.CompletionItemKind.Variable,
    Category.NODE_MAP: lsp.CompletionItemKind.Module,
    Category.VARIABLE: lsp.CompletionItemKind.Variable,
    Category.CHOICE: lsp.CompletionItemKind.EnumMember,
    Category.KEYWORD: lsp.CompletionItemKind.Keyword,
}


@handles(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=offers.TRIGGERS))
def completion(server: Server, params: lsp.CompletionParams) -> lsp.CompletionList | None:
    # Completion resolves the flow again, with a word at the cursor.
    cursor = server.quick_cursor(params, may_be_whole=False)
    is_automatic = params.context and params.context.trigger_character
    if cursor is None or (is_automatic and not offers.is_triggered(cursor)):
        return None
    if (found := offers.offers(cursor)) is None:
        return None
    typed, whole = server.positions.range(found.typed), server.positions.range(found.whole)
    # The protocol wants one line around the cursor, which may be in a string's margin.
    if not (typed.start <= params.position <= whole.end and typed.start.line == whole.end.line):
        typed = whole = lsp.Range(params.position, params.position)
    can = server.can
    has_two_ranges = typed != whole and can.insert_or_replace
    items = []
    for number, item in enumerate(found.items):
        is_snippet = can.snippets and item.template
        text = _snippet(item.template) if is_snippet else item.text
        edit = lsp.InsertReplaceEdit(text, typed, whole) if has_two_ranges else None
        kind = _KINDS[item.category]
        items.append(
            lsp.CompletionItem(
                label=item.label,
                kind=kind if kind in can.item_kinds else lsp.CompletionItemKind.Value,
                detail=item.detail or None,
                documentation=_documentation(item.help, can.item_markup),
                sort_text=f"{number:05}",
                insert_text_format=lsp.InsertTextFormat.Snippet if is_snippet else None,
                text_edit=edit or lsp.TextEdit(typed, text),
            )
        )
    return lsp.CompletionList(is_incomplete=cursor.document.file.is_slow, items=items)


def _marked_up(help_text: Help, kind: lsp.MarkupKind) -> lsp.MarkupContent:
    return lsp.MarkupContent(
        kind, help_text.markdown if kind is lsp.MarkupKind.Markdown else help_text.plain
    )


def _documentation(help_text: Help, kind: lsp.MarkupKind) -> lsp.MarkupContent | str | None:
    if not help_text:
        return None
    return _marked_up(help_text, kind) if kind is lsp.MarkupKind.Markdown else help_text.plain


def _snippet(template: str) -> str:
    first, *stops = re.sub(r"[\\$}]", r"\\\g<0>", template).replace(STOP_END, "}").split(STOP_START)
    return first + "".join(f"${{{number}:{rest}" for number, rest in enumerate(stops, 1))


@handles(lsp.TEXT_DOCUMENT_HOVER)
def on_hover(server: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    cursor = server.quick_cursor(params)
    if cursor is None:
        return None
    found = [(each.place, each.help) for each in [hover(cursor)] if each]
    file = cursor.document.file
    if server.last_run and not file.has_slow_check_due:
        offset = server.positions.offset(file.lines, params.position)
        found += filter(None, [server.last_run.help_at(file, offset)])
    if not found:
        return None
    contents = _marked_up(
        sum((help_text for _, help_text in found), Help()), server.can.hover_markup
    )
    return lsp.Hover(contents, server.positions.range(found[0][0]))


@handles(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(signatures.TRIGGERS))
def signature_help(server: Server, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    cursor = server.quick_cursor(params)
    if cursor is None or (usage := signatures.usage_at(cursor)) is None:
        return None
    markup = server.can.signature_markup

    def label(start: int, end: int) -> str | tuple[int, int]:
        before, through = (server.positions.width(as_bytes(usage.label[:n])) for n in (start, end))
        return (before, through) if server.can.label_offsets else usage.label[start:end]

    parameters = [
        lsp.ParameterInformation(label(start, end), _documentation(help_text, markup))
        for start, end, help_text in usage.parameters
    ]
    help_text = _documentation(usage.help, markup)
    active = len(parameters) if usage.active is None else usage.active
    return lsp.SignatureHelp(
        [lsp.SignatureInformation(usage.label, help_text, parameters)], 0, active
    )

"""Help while writing: completion, hover and signatures."""

import re

from lsprotocol import types as lsp

from flow_lsp.ide import signatures
from flow_lsp.ide.completion import offers
from flow_lsp.ide.completion.items import STOP_END, STOP_START
from flow_lsp.ide.hover import hover
from flow_lsp.ide.outline import Category
from flow_lsp.server.handlers.register import handles
from flow_lsp.server.positions import as_bytes
from flow_lsp.server.server import Server

_ITEM = "text_document.completion.completion_item"
_SIGNATURE = "text_document.signature_help.signature_information"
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
    cursor = server.cursor(params)
    is_unasked = params.context and params.context.trigger_character
    if cursor is None or (is_unasked and not offers.is_invited(cursor)):
        return None
    if (found := offers.offers(cursor)) is None:
        return None
    typed, whole = server.positions.range(found.typed), server.positions.range(found.whole)
    has_snippets = server.supports(f"{_ITEM}.snippet_support")
    has_two_ranges = typed != whole and server.supports(f"{_ITEM}.insert_replace_support")
    marked_up = server.markup(f"{_ITEM}.documentation_format")
    items = []
    for number, item in enumerate(found.items):
        is_snippet = has_snippets and item.template
        text = _snippet(item.template) if is_snippet else item.text
        edit = lsp.InsertReplaceEdit(text, typed, whole) if has_two_ranges else None
        items.append(
            lsp.CompletionItem(
                label=item.label,
                kind=_KINDS[item.category],
                detail=item.detail or None,
                documentation=marked_up(item.help) if item.help else None,
                sort_text=f"{number:05}",
                insert_text_format=lsp.InsertTextFormat.Snippet if is_snippet else None,
                text_edit=edit or lsp.TextEdit(typed, text),
            )
        )
    return lsp.CompletionList(is_incomplete=False, items=items)


def _snippet(template: str) -> str:
    first, *stops = re.sub(r"[\\$}]", r"\\\g<0>", template).replace(STOP_END, "}").split(STOP_START)
    return first + "".join(f"${{{number}:{rest}" for number, rest in enumerate(stops, 1))


@handles(lsp.TEXT_DOCUMENT_HOVER)
def on_hover(server: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    cursor = server.cursor(params)
    if cursor is None or (found := hover(cursor)) is None:
        return None
    contents = server.markup("text_document.hover.content_format")(found.help)
    return lsp.Hover(contents, server.positions.range(found.place))


@handles(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(signatures.TRIGGERS))
def signature_help(server: Server, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    cursor = server.cursor(params)
    if cursor is None or (usage := signatures.usage_at(cursor)) is None:
        return None
    marked_up = server.markup(f"{_SIGNATURE}.documentation_format")
    has_offsets = server.supports(f"{_SIGNATURE}.parameter_information.label_offset_support")

    def label(start: int, end: int) -> str | tuple[int, int]:
        before, through = (server.positions.width(as_bytes(usage.label[:n])) for n in (start, end))
        return (before, through) if has_offsets else usage.label[start:end]

    parameters = [
        lsp.ParameterInformation(label(start, end), marked_up(told) if told else None)
        for start, end, told in usage.parameters
    ]
    told = marked_up(usage.help) if usage.help else None
    active = len(parameters) if usage.active is None else usage.active
    return lsp.SignatureHelp([lsp.SignatureInformation(usage.label, told, parameters)], 0, active)

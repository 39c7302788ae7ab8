"""The client's capabilities. A feature that the client does not declare is not used."""

from typing import Any

from lsprotocol import types as lsp
from pygls.capabilities import get_capability

# The protocol's first version had 18 kinds of symbol and 18 of completion item.
_FIRST_KINDS = range(1, 19)

_REFRESHES = {
    "semantic_tokens": lsp.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
    "inlay_hint": lsp.WORKSPACE_INLAY_HINT_REFRESH,
    "code_lens": lsp.WORKSPACE_CODE_LENS_REFRESH,
}


class Capabilities:
    def __init__(self, capabilities: lsp.ClientCapabilities) -> None:
        def declared(path: str, default: Any = False) -> Any:
            return get_capability(capabilities, path, default)

        def markup(path: str) -> lsp.MarkupKind:
            known = (kind for kind in declared(path, ()) if isinstance(kind, lsp.MarkupKind))
            return next(known, lsp.MarkupKind.PlainText)

        diagnostic = "text_document.publish_diagnostics"
        self.related_places: bool = declared(f"{diagnostic}.related_information")
        self.rule_links: bool = declared(f"{diagnostic}.code_description_support")
        self.diagnostic_tags = frozenset(declared(f"{diagnostic}.tag_support.value_set", ()))

        item = "text_document.completion.completion_item"
        self.snippets: bool = declared(f"{item}.snippet_support")
        self.insert_or_replace: bool = declared(f"{item}.insert_replace_support")
        self.item_markup = markup(f"{item}.documentation_format")
        self.item_kinds = frozenset(declared(f"{item}_kind.value_set", _FIRST_KINDS))

        signature = "text_document.signature_help.signature_information"
        self.label_offsets: bool = declared(
            f"{signature}.parameter_information.label_offset_support"
        )
        self.signature_markup = markup(f"{signature}.documentation_format")
        self.hover_markup = markup("text_document.hover.content_format")

        symbol = "text_document.document_symbol"
        self.nested_symbols: bool = declared(f"{symbol}.hierarchical_document_symbol_support")
        self.outline_kinds = frozenset(declared(f"{symbol}.symbol_kind.value_set", _FIRST_KINDS))
        self.search_kinds = frozenset(
            declared("workspace.symbol.symbol_kind.value_set", _FIRST_KINDS)
        )

        self.action_literals = bool(
            declared("text_document.code_action.code_action_literal_support")
        )
        self.show_documents: bool = declared("window.show_document.support")
        self.offer_choices = bool(declared("window.show_message"))
        self.versioned_edits: bool = declared("workspace.workspace_edit.document_changes")
        self.watching: bool = declared("workspace.did_change_watched_files.dynamic_registration")
        self.progress: bool = declared("window.work_done_progress")
        self.refreshes = [
            method
            for feature, method in _REFRESHES.items()
            if declared(f"workspace.{feature}.refresh_support")
        ]
        """The refresh requests to send when a change in one file alters another file's meaning."""

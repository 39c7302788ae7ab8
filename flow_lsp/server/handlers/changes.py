"""Changing the text: formatting, renaming and code actions."""

from collections.abc import Iterable, Mapping

from lsprotocol import types as lsp

from flow_lsp.base.diagnostic import Edit
from flow_lsp.embedded.formatting import formatting_edits
from flow_lsp.ide import code_actions, rename
from flow_lsp.ide.code_actions import CodeActionKind
from flow_lsp.ide.files import SourceFile
from flow_lsp.ide.indenting import indenting
from flow_lsp.ide.rename_python import RenameError
from flow_lsp.server.diagnostics import converted
from flow_lsp.server.handlers.commands import APPLY_EDIT, refusal
from flow_lsp.server.handlers.register import handles
from flow_lsp.server.server import Server

_KINDS = {
    CodeActionKind.FIX: lsp.CodeActionKind.QuickFix.value,
    CodeActionKind.FIX_ALL: "source.fixAll.flow",
    CodeActionKind.EXTRACT: lsp.CodeActionKind.RefactorExtract.value,
    CodeActionKind.INLINE: lsp.CodeActionKind.RefactorInline.value,
    CodeActionKind.REWRITE: lsp.CodeActionKind.RefactorRewrite.value,
}


def _formatting(file: SourceFile) -> list[Edit]:
    return [edit for region in file.regions for edit in formatting_edits(region)]


@handles(lsp.TEXT_DOCUMENT_FORMATTING)
def format_document(
    server: Server, params: lsp.DocumentFormattingParams
) -> list[lsp.TextEdit] | None:
    file = server.file(params.text_document.uri)
    return server.text_edits(file, _formatting(file)) if file.regions else None


@handles(lsp.TEXT_DOCUMENT_RANGE_FORMATTING)
def format_range(
    server: Server, params: lsp.DocumentRangeFormattingParams
) -> list[lsp.TextEdit] | None:
    file = server.file(params.text_document.uri)
    start, end = server.positions.offsets(file.lines, params.range)
    edits = (edit for edit in _formatting(file) if start <= edit.end and edit.start < end)
    return server.text_edits(file, edits) if file.regions else None


@handles(
    lsp.TEXT_DOCUMENT_ON_TYPE_FORMATTING,
    lsp.DocumentOnTypeFormattingOptions(
        first_trigger_character="|", more_trigger_character=[">", "\n"]
    ),
)
def format_on_type(
    server: Server, params: lsp.DocumentOnTypeFormattingParams
) -> list[lsp.TextEdit] | None:
    file = server.file(params.text_document.uri)
    edit = indenting(file, server.positions.offset(file.lines, params.position))
    return server.text_edits(file, [edit]) if edit else None


@handles(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(
    server: Server, params: lsp.PrepareRenameParams
) -> lsp.PrepareRenamePlaceholder | None:
    try:
        found = rename.renamable(server.files, *server.offset(params))
    except RenameError as error:
        raise refusal(f"Cannot rename: {error}") from None
    return found and lsp.PrepareRenamePlaceholder(server.positions.range(found[0]), found[1])


@handles(lsp.TEXT_DOCUMENT_RENAME)
def on_rename(server: Server, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    try:
        changes = rename.rename(server.files, *server.offset(params), params.new_name)
    except RenameError as error:
        raise refusal(f"Cannot rename: {error}") from None
    return None if changes is None else _workspace_edit(server, changes)


def _workspace_edit(
    server: Server, edits: Mapping[SourceFile, Iterable[Edit]]
) -> lsp.WorkspaceEdit:
    changes = {file: server.text_edits(file, edits[file]) for file in edits}
    if not server.can.versioned_edits:
        return lsp.WorkspaceEdit(changes={server.uri(file): changes[file] for file in changes})
    versioned = [lsp.TextDocumentEdit(_versioned(server, file), changes[file]) for file in changes]
    return lsp.WorkspaceEdit(document_changes=versioned)


def _versioned(server: Server, file: SourceFile) -> lsp.OptionalVersionedTextDocumentIdentifier:
    """With its version, an editor can refuse an edit for a text that has changed since."""
    version = server.opened[file.path].version if file.path in server.opened else None
    return lsp.OptionalVersionedTextDocumentIdentifier(uri=server.uri(file), version=version)


@handles(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions(code_action_kinds=[*_KINDS.values()]))
def offer_code_actions(
    server: Server, params: lsp.CodeActionParams
) -> list[lsp.CodeAction | lsp.Command] | None:
    file = server.file(params.text_document.uri)
    start, end = server.positions.offsets(file.lines, params.range)
    only = params.context.only
    if file.is_slow and params.context.trigger_kind is lsp.CodeActionTriggerKind.Automatic:
        return None  # Each action is tried out, which is too slow here for a move of the cursor.

    def is_wanted(kind: CodeActionKind) -> bool:
        return not only or any(f"{_KINDS[kind]}.".startswith(each + ".") for each in only)

    found = (
        code_actions.quick_fixes(server.files, file, start, end)
        if is_wanted(CodeActionKind.FIX)
        else []
    )
    # `fix_all` checks the file repeatedly, which is too slow for every move of the cursor.
    if is_wanted(CodeActionKind.FIX_ALL) and (only or any(each.preferred for each in found)):
        found += code_actions.fix_all(file)
    if any(is_wanted(kind) for kind, name in _KINDS.items() if name.startswith("refactor")):
        refactorings = code_actions.refactorings(server.files, file, start, end)
        found += (each for each in refactorings if is_wanted(each.kind))
    return [_offer(server, file, action) for action in found] or None


def _offer(
    server: Server, file: SourceFile, action: code_actions.CodeAction
) -> lsp.CodeAction | lsp.Command:
    edits = action.changes
    edit = _workspace_edit(server, edits)
    if not server.can.action_literals:
        opened = (server.opened[each.path] for each in edits if each.path in server.opened)
        versions = {each.uri: each.version for each in opened}
        return lsp.Command(action.title, APPLY_EDIT, arguments=[action.title, edit, versions])
    return lsp.CodeAction(
        title=action.title,
        kind=_KINDS[action.kind],
        diagnostics=[converted(server, file, action.diagnostic)] if action.diagnostic else None,
        is_preferred=action.preferred or None,
        edit=edit,
    )

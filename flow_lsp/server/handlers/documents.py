"""The session's start, and following the editor's documents, folders and files."""

from typing import Literal

import msgspec
from lsprotocol import types as lsp

from flow_lsp.embedded import FLOW, language_of
from flow_lsp.ide.lines import Lines
from flow_lsp.server import watcher
from flow_lsp.server.capabilities import Capabilities
from flow_lsp.server.handlers.register import handles
from flow_lsp.server.positions import Positions, as_bytes, path_of
from flow_lsp.server.server import Server


@handles(lsp.INITIALIZE)
def initialize(server: Server, params: lsp.InitializeParams) -> None:
    server.positions = Positions(server.workspace.position_encoding or "utf-16")
    server.can = Capabilities(params.capabilities)
    _configure(server, params.initialization_options)
    if params.process_id:
        server.end_with(params.process_id)
    uris = [folder.uri for folder in params.workspace_folders or ()]
    for uri in uris or filter(None, [server.workspace.root_uri]):
        server.files.add_folder(path_of(uri))


@handles(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
def did_change_configuration(server: Server, params: lsp.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict):
        _configure(server, params.settings.get("flow"))


class _Options(msgspec.Struct):
    diagnostics: Literal["workspace", "openFiles"] | None = None


def _configure(server: Server, given: object) -> None:
    try:
        options = msgspec.convert(given or {}, _Options)
    except msgspec.ValidationError as error:
        server.complain(f"The options of flow-lsp are ignored: {error}")
        return
    if options.diagnostics:
        server.closed.enable(options.diagnostics == "workspace")


@handles(lsp.INITIALIZED)
def initialized(server: Server, params: lsp.InitializedParams) -> None:
    if server.can.watching:
        server.client_register_capability(watcher.registration())


@handles(lsp.TEXT_DOCUMENT_DID_OPEN)
def did_open(server: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    document, path = params.text_document, path_of(params.text_document.uri)
    named = language_of(path) if document.language_id != FLOW else None
    server.opened[path] = lsp.VersionedTextDocumentIdentifier(document.version, document.uri)
    file = server.files.open(path, named or document.language_id, as_bytes(document.text))
    server.closed.note_opened(path, document.uri)
    if file.regions:
        server.note_changed(server.files.changed_on_disk())
    server.note_edited(file)


@handles(lsp.TEXT_DOCUMENT_DID_CHANGE)
def did_change(server: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    file = server.files.open_files.get(path_of(params.text_document.uri))
    if file is None:
        return
    source = file.source
    for change in params.content_changes:
        text = as_bytes(change.text)
        if isinstance(change, lsp.TextDocumentContentChangePartial):
            lines = file.lines if source is file.source else Lines(source, file.lines)
            start, end = server.positions.offsets(lines, change.range)
            text = b"".join((source[:start], text, source[end:]))
        source = text
    server.opened[file.path] = params.text_document
    server.files.edit(file, source)
    server.note_edited(file)


@handles(lsp.TEXT_DOCUMENT_DID_SAVE)
def did_save(server: Server, params: lsp.DidSaveTextDocumentParams) -> None:
    server.note_changed(filter(server.files.may_matter, [path_of(params.text_document.uri)]))


@handles(lsp.TEXT_DOCUMENT_DID_CLOSE)
def did_close(server: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    if file := server.files.open_files.get(path_of(params.text_document.uri)):
        server.files.close(file)
        server.note_closed(file, server.opened.pop(file.path).uri)


@handles(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def did_change_files(server: Server, params: lsp.DidChangeWatchedFilesParams) -> None:
    paths = (path_of(change.uri) for change in params.changes)
    server.note_changed(filter(server.files.may_matter, paths))


@handles(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def did_change_folders(server: Server, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
    for folder in params.event.removed:
        server.files.remove_folder(path_of(folder.uri))
    for folder in params.event.added:
        server.files.add_folder(path_of(folder.uri))
    server.invalidate_all()

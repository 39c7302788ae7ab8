"""An editor for tests: pytest-lsp's client on a real `flow-lsp`, with marked-up sources."""

import asyncio
import re
import sys
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from textwrap import dedent

from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pytest_lsp import client_capabilities, make_test_lsp_client

from flow_lsp.embedded import language_of
from tests.ide.marked import unmarked

COMMAND = [str(Path(sys.executable).with_name("flow-lsp")), "--stdio"]
INDEX_WAIT_SECONDS = 30

_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def capable(encoding="utf-16"):
    """Neovim, which cannot watch files here, with all that we make use of."""
    capabilities = client_capabilities("neovim@v0.11.0")
    capabilities.general.position_encodings = [encoding]
    capabilities.workspace.did_change_watched_files = None
    capabilities.workspace.workspace_edit.document_changes = True
    capabilities.text_document.publish_diagnostics.code_description_support = True
    capabilities.text_document.completion.completion_item.insert_replace_support = True
    return capabilities


class Document:
    """Keeps its own text and counts its own columns, apart from the server's code."""

    def __init__(self, editor, uri, text):
        self.editor, self.uri, self.version = editor, uri, 1
        source, cursor, ranges = unmarked(text)
        self.text = source.decode()
        self.id = lsp.TextDocumentIdentifier(uri)
        self.cursor = None if cursor is None else self.position(len(source[:cursor].decode()))
        self.marked = [self.range(*(len(source[:at].decode()) for at in span)) for span in ranges]

    def _width(self, text):
        codec, unit = _UNITS[self.editor.encoding]
        return len(text.encode(codec)) // unit

    def position(self, index):
        *above, before = _LINE_BREAK.split(self.text[:index])
        return lsp.Position(len(above), self._width(before))

    def range(self, start=0, end=None):
        return lsp.Range(
            self.position(start), self.position(len(self.text) if end is None else end)
        )

    def index(self, position):
        """It fails for a position that is outside its line or inside a character."""
        start = [0, *(each.end() for each in _LINE_BREAK.finditer(self.text))][position.line]
        line = _LINE_BREAK.split(self.text[start:], maxsplit=1)[0]
        codec, unit = _UNITS[self.editor.encoding]
        assert position.character <= self._width(line)
        return start + len(line.encode(codec)[: position.character * unit].decode(codec))

    def text_in(self, span):
        return self.text[self.index(span.start) : self.index(span.end)]

    def change(self, start, end, text):
        change = lsp.TextDocumentContentChangePartial(self.range(start, end), text)
        self.text = self.text[:start] + text + self.text[end:]
        self.send(change)

    def send(self, *changes):
        self.version += 1
        versioned = lsp.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.editor.client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(versioned, list(changes))
        )

    def replace(self, old, new):
        start = self.text.index(old)
        self.change(start, start + len(old), new)

    def apply(self, edits):
        changes = [(self.index(e.range.start), self.index(e.range.end), e.new_text) for e in edits]
        for change in sorted(changes, key=lambda change: change[:2])[::-1]:
            self.change(*change)

    def close(self):
        self.editor.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.id))

    async def ask(self, feature, **params):
        """`feature` is what follows `textDocument/`. The position is the marked cursor."""
        method = f"textDocument/{feature}"
        params_type = lsp.METHOD_TO_TYPES[method][2]
        if hasattr(params_type, "position"):
            params.setdefault("position", self.cursor)
        return await self.editor.ask(method, params_type(text_document=self.id, **params))

    async def diagnostics(self):
        """Those for the text as it is now."""
        published = self.editor.published
        await until(lambda: self.uri in published and published[self.uri].version == self.version)
        return list(published[self.uri].diagnostics)

    async def comes_to_have(self, *codes):
        def shown():
            published = self.editor.published.get(self.uri)
            return published and tuple(d.code.removeprefix("flow.") for d in published.diagnostics)

        await self.diagnostics()
        await until(lambda: shown() == codes, shown)


async def until(condition, describe=lambda: ""):
    for _ in range(INDEX_WAIT_SECONDS * 200):
        if condition():
            return
        await asyncio.sleep(0.005)
    raise AssertionError(f"waited in vain: {describe()}")


class Editor:
    def __init__(self, capabilities):
        self.capabilities = capabilities
        self.published, self.requests, self.documents = {}, [], []
        self.client = client = make_test_lsp_client()
        features = client.protocol.fm.features
        features[lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = self._note_published
        for method, answer in _ANSWERS.items():
            features[method] = partial(self._note_request, method, answer)

    def _note_request(self, method, answer, params):
        self.requests.append((method, params))
        return answer(params)

    async def asked(self, method):
        """The parameters of a request from the server, once it has come."""
        await until(lambda: method in dict(self.requests), lambda: self.client.messages)
        return dict(self.requests)[method]

    async def execute(self, command):
        params = lsp.ExecuteCommandParams(command.command, command.arguments)
        await self.ask(lsp.WORKSPACE_EXECUTE_COMMAND, params)

    def _note_published(self, params):
        self.published[params.uri] = params

    async def ask(self, method, params):
        answer = self.client.protocol.send_request_async(method, params)
        return await asyncio.wait_for(answer, INDEX_WAIT_SECONDS)

    def open(self, file, text=None):
        """`file` is a path or a URI. A path's text is also saved."""
        if isinstance(file, Path):
            if text is not None:
                save(file, unmarked(text)[0].decode())
            file, text = file.as_uri(), text or file.read_bytes().decode()
        document = Document(self, file, text)
        language = language_of(to_fs_path(file) or "") or "flow"
        item = lsp.TextDocumentItem(file, language, document.version, document.text)
        self.published.pop(file, None)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        self.documents.append(document)
        return document

    def change_folders(self, added=(), removed=()):
        event = lsp.WorkspaceFoldersChangeEvent(_folders(added), _folders(removed))
        self.client.workspace_did_change_workspace_folders(
            lsp.DidChangeWorkspaceFoldersParams(event)
        )

    async def symbols(self, query=""):
        found = await self.ask(lsp.WORKSPACE_SYMBOL, lsp.WorkspaceSymbolParams(query))
        return [each.name for each in found]


_REFRESHES = (
    lsp.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
    lsp.WORKSPACE_INLAY_HINT_REFRESH,
    lsp.WORKSPACE_CODE_LENS_REFRESH,
)
_ANSWERS = {
    **dict.fromkeys((lsp.CLIENT_REGISTER_CAPABILITY, *_REFRESHES), lambda params: None),
    lsp.WINDOW_SHOW_DOCUMENT: lambda params: lsp.ShowDocumentResult(True),
    lsp.WINDOW_SHOW_MESSAGE_REQUEST: lambda params: params.actions[0],
    lsp.WORKSPACE_APPLY_EDIT: lambda params: lsp.ApplyWorkspaceEditResult(True),
}


def _folders(paths):
    return [lsp.WorkspaceFolder(path.as_uri(), path.name) for path in paths]


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def lines(text):
    return dedent(text).removeprefix("\n")


@asynccontextmanager
async def started(capabilities, folders=(), root_uri=None, command=COMMAND, options=None):
    editor = Editor(capabilities)
    await editor.client.start_io(*command)
    try:
        params = lsp.InitializeParams(
            capabilities,
            initialization_options=options,
            root_uri=root_uri,
            workspace_folders=_folders(folders) or None,
        )
        editor.offered = (await editor.client.initialize_session(params)).capabilities
        editor.encoding = editor.offered.position_encoding
        yield editor
    finally:
        await editor.client.shutdown_session()
        await editor.client.stop()


@asynccontextmanager
async def visiting(editor, folder):
    """One test's share of a server: a project of its own, and no failure in the log."""
    (folder / ".git").mkdir(exist_ok=True)
    editor.change_folders(added=[folder])
    editor.client.log_messages.clear()
    editor.client.messages.clear()
    editor.requests.clear()
    yield editor
    while editor.documents:
        editor.documents.pop().close()
    editor.change_folders(removed=[folder])
    assert [each.message for each in editor.client.log_messages] == []

"""The server's state, and what handlers share: finding a request's file and wording its answer."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInternalError
from pygls.lsp.server import LanguageServer

from flow_lsp.base.diagnostic import Edit
from flow_lsp.base.version import VERSION
from flow_lsp.ide.files import Cursor, Location, SourceFile
from flow_lsp.ide.workspace import Workspace
from flow_lsp.server.capabilities import Capabilities
from flow_lsp.server.pages import Pages
from flow_lsp.server.positions import Positions, path_of, uri_of
from flow_lsp.server.protocol import QueuedProtocol

if TYPE_CHECKING:
    from flow_lsp.server.last_run import LastRun


class AtPosition(Protocol):
    text_document: lsp.TextDocumentIdentifier
    position: lsp.Position


def at(uri: str, line: int, character: int) -> AtPosition:
    position = lsp.Position(line, character)
    return lsp.TextDocumentPositionParams(lsp.TextDocumentIdentifier(uri), position)


class Session(LanguageServer):
    protocol: QueuedProtocol

    def __init__(self) -> None:
        super().__init__("flow-lsp", VERSION, protocol_cls=QueuedProtocol)
        self.files = Workspace(self.complain)
        self.positions = Positions(lsp.PositionEncodingKind.Utf16)
        self.can = Capabilities(lsp.ClientCapabilities())
        self.pages = Pages()
        self.last_run: LastRun | None = None
        self.opened: dict[str, lsp.VersionedTextDocumentIdentifier] = {}
        """By path. An editor knows a document only by the very URI that it gave."""

    def tell(self, text: str) -> None:
        self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, text))

    def complain(self, line: str) -> None:
        self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Error, line))

    def report_server_error(self, error: Exception, source: Any) -> None:
        """A failure goes to the editor's log, and the next message is served as usual."""
        if isinstance(error, JsonRpcInternalError) or not isinstance(error, JsonRpcException):
            details = getattr(error, "data", None) or {}
            trace = "".join(details.get("traceback", ()))
            self.window_log_message(lsp.LogMessageParams(lsp.MessageType.Error, f"{trace}{error}"))

    # From the editor

    def file(self, uri: str) -> SourceFile:
        """A file that is neither open nor readable counts as empty."""
        path = path_of(uri)
        return self.files.file(path) or self.files.blank(path)

    def offset(self, params: AtPosition) -> tuple[SourceFile, int]:
        file = self.file(params.text_document.uri)
        return file, self.positions.offset(file.lines, params.position)

    def cursor(self, params: AtPosition) -> Cursor | None:
        file, offset = self.offset(params)
        return file.cursor(offset)

    def quick_cursor(self, params: AtPosition, *, may_be_whole: bool = True) -> Cursor | None:
        """Waits for no slow check. In a very large flow, its document may be an excerpt."""
        file, offset = self.offset(params)
        is_whole = may_be_whole and not file.has_slow_check_due
        return file.cursor(offset) if is_whole else file.excerpt_cursor(offset)

    # To the editor

    def uri(self, file: SourceFile) -> str:
        return self.opened[file.path].uri if file.path in self.opened else uri_of(file.path)

    def location(self, place: Location) -> lsp.Location:
        return lsp.Location(self.uri(place.file), self.positions.range(place))

    def text_edits(self, file: SourceFile, edits: Iterable[Edit]) -> list[lsp.TextEdit]:
        return [
            lsp.TextEdit(self.positions.range(Location(file, edit.start, edit.end)), edit.text)
            for edit in edits
        ]

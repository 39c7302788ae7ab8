"""pygls' protocol, with messages queued for one thread and the documents left to us."""

from collections.abc import Callable
from enum import Enum, EnumType
from queue import SimpleQueue
from typing import Any

from cattrs import Converter
from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcParseError,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

Job = Callable[[], None]
Message = dict[str, Any]

# pygls' own copy of a document breaks lines where editors do not, which corrupts it.
_LEFT_TO_US = (
    lsp.TEXT_DOCUMENT_DID_OPEN,
    lsp.TEXT_DOCUMENT_DID_CHANGE,
    lsp.TEXT_DOCUMENT_DID_CLOSE,
)


class QueuedProtocol(LanguageServerProtocol):
    """A second thread reads messages, so a cancellation or newer edit is seen before any work."""

    def __init__(self, server: LanguageServer, converter: Converter) -> None:
        # pygls reads every property while it starts.
        self._newest_edit: Message | None = None
        self._served_edit: Message | None = None
        super().__init__(server, converter)
        for method in _LEFT_TO_US:
            del self.fm.builtin_features[method]
        # Left to itself, the converter would visit each number.
        converter.register_unstructure_hook(lsp.SemanticTokens, lambda each: {"data": each.data})
        for each in vars(lsp).values():
            if isinstance(each, EnumType):
                converter.register_structure_hook(each, _member_or_itself)
        self.jobs: SimpleQueue[Job] = SimpleQueue()
        self.must_wait: Callable[[str, str | None], bool] = lambda method, uri: False
        self.postponed: list[Message] = []
        """The requests that had to wait. Later messages are served meanwhile."""
        self._unanswered: set[int | str] = set()

    @property
    def has_edits_waiting(self) -> bool:
        return self._newest_edit is not self._served_edit

    @property
    def is_shut_down(self) -> bool:
        return self._shutdown

    # In the thread that reads

    def structure_message(self, data: Message) -> Any:
        """Leave JSON objects unconverted until `handle_message` has the whole message."""
        return data

    def handle_message(self, message: Any) -> None:
        if message.get("method") == lsp.CANCEL_REQUEST:
            self._unanswered.discard(message["params"]["id"])
            return
        if _is_request(message):
            self._unanswered.add(message["id"])
        elif message.get("method") == lsp.TEXT_DOCUMENT_DID_CHANGE:
            self._newest_edit = message
        self.jobs.put(lambda: self._handle(message))

    def note_unreadable(self, error: Exception, source: object) -> None:
        refusal = JsonRpcParseError() if isinstance(error, ValueError) else JsonRpcInvalidRequest()
        answer = {"jsonrpc": self.VERSION, "id": None, "error": refusal.to_response_error()}
        self.jobs.put(lambda: self._send_data(answer))

    # In the thread that serves

    def resume(self) -> None:
        waiting, self.postponed = self.postponed, []
        for message in waiting:
            self._handle(message)

    def drop_postponed(self, uri: str) -> None:
        """Refuse the postponed requests for a document, whose positions an edit has made stale."""
        outdated = JsonRpcException("The document has changed", lsp.LSPErrorCodes.ContentModified)
        for message in [each for each in self.postponed if _uri_in(each) == uri]:
            self.postponed.remove(message)
            self._refuse(message, outdated)

    def _handle(self, message: Message) -> None:
        if message is self._newest_edit:
            self._served_edit = message
        try:
            if _is_request(message):
                self._admit(message)
            elif self._workspace is None and message.get("method") != lsp.EXIT:
                return
            structured = super().structure_message(message)
            if _is_request(message) and self.must_wait(message["method"], _uri_in(message)):
                self.postponed.append(message)
                return
        except JsonRpcException as error:
            self._refuse(message, error)
        except Exception as error:
            self._refuse(message, JsonRpcInternalError(str(error)))
            raise
        else:
            self._settle(message)
            self._dispatch(message, structured)

    def _dispatch(self, message: Message, structured: Any) -> None:
        """Serve a message directly. pygls' test of its kind takes longer than most answers."""
        if self._shutdown or "method" not in message:
            super().handle_message(structured)
        elif _is_request(message):
            self._handle_request(structured.id, structured.method, structured.params)
        else:
            self._handle_notification(structured.method, structured.params)

    def _admit(self, request: Message) -> None:
        is_first = request["method"] == lsp.INITIALIZE
        if request["id"] not in self._unanswered:
            raise JsonRpcRequestCancelled
        if request.get("jsonrpc") != self.VERSION:
            raise JsonRpcInvalidRequest(f'`jsonrpc` must be "{self.VERSION}"')
        if self._shutdown:
            raise JsonRpcInvalidRequest("The server is shutting down")
        if self._workspace is None and not is_first:
            raise JsonRpcServerNotInitialized
        if self._workspace is not None and is_first:
            raise JsonRpcInvalidRequest("The server is initialized already")
        if request["method"] not in self.fm.features | self.fm.builtin_features:
            raise JsonRpcMethodNotFound.of(request["method"])

    def _settle(self, message: Message) -> None:
        if _is_request(message):
            self._unanswered.discard(message["id"])

    def _refuse(self, message: Message, error: JsonRpcException) -> None:
        self._settle(message)
        if _is_request(message):
            self._send_response(message["id"], error=error.to_response_error())
        else:
            self._server.window_log_message(
                lsp.LogMessageParams(
                    lsp.MessageType.Error, f"Cannot read {message.get('method')}: {error}"
                )
            )


def _member_or_itself(value: Any, enumeration: type[Enum]) -> Any:
    """An enumeration's member, or the bare value if a later protocol has added it."""
    try:
        return enumeration(value)
    except ValueError:
        return value


def _is_request(message: Message) -> bool:
    return "method" in message and message.get("id") is not None


def _uri_in(request: Message) -> str | None:
    match request.get("params"):
        case {"textDocument": {"uri": str(uri)}} | {"item": {"uri": str(uri)}} | {"data": str(uri)}:
            return uri
    return None

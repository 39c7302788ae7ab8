"""pygls' protocol, with messages queued for one thread and the documents left to us."""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from cattrs import Converter
from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidRequest,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

Job = Callable[[], None]

# pygls' own copy of a document breaks lines where editors do not, which corrupts it.
_LEFT_TO_US = (
    lsp.TEXT_DOCUMENT_DID_OPEN,
    lsp.TEXT_DOCUMENT_DID_CHANGE,
    lsp.TEXT_DOCUMENT_DID_CLOSE,
    lsp.WORKSPACE_EXECUTE_COMMAND,
)


class QueuedProtocol(LanguageServerProtocol):
    """Another thread reads. So a cancellation or a newer edit is seen before work is spent."""

    def __init__(self, server: LanguageServer, converter: Converter) -> None:
        super().__init__(server, converter)
        for method in _LEFT_TO_US:
            del self.fm.builtin_features[method]
        self.jobs: SimpleQueue[Job] = SimpleQueue()
        self._waiting: set[int | str] = set()

    @property
    def is_shut_down(self) -> bool:
        return self._shutdown

    def structure_message(self, data: dict[str, Any]) -> Any:
        """Objects are left as they are until `handle_message`, which gets the whole."""
        return data

    def handle_message(self, message: Any) -> None:
        """Called by the thread that reads."""
        method, id_ = message.get("method"), message.get("id")
        if method == lsp.CANCEL_REQUEST:
            self._waiting.discard(message["params"]["id"])
            return
        if method and id_ is not None:
            self._waiting.add(id_)
        self.jobs.put(lambda: self._handle(message))

    def _handle(self, message: dict[str, Any]) -> None:
        method, id_ = message.get("method"), message.get("id")
        is_request = method is not None and id_ is not None
        try:
            if is_request:
                self._admit(id_)
            if self._workspace is not None or method in (lsp.INITIALIZE, lsp.EXIT):
                super().handle_message(super().structure_message(message))
            elif is_request:
                raise JsonRpcServerNotInitialized
        except JsonRpcException as error:
            if id_ is not None and is_request:
                self._send_response(id_, error=error.to_response_error())

    def _admit(self, id_: Any) -> None:
        try:
            self._waiting.remove(id_)
        except KeyError:
            raise JsonRpcRequestCancelled from None
        if self._shutdown:
            raise JsonRpcInvalidRequest("The server is shutting down")

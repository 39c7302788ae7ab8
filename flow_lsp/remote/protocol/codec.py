"""Values and statuses on the wire."""

from contextlib import suppress

from flow_lsp.base.status import Status, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.remote.protocol.frames import Failure, ProtocolError
from flow_lsp.runtime.api.transport import ValueCodec
from flow_lsp.runtime.failures import FlowFailure

_MAX_DETAIL_BYTES = 2**20
_LONGEST_MESSAGE = 2**20


class Codec(ValueCodec):
    """One link's codec."""

    malformed = ProtocolError

    def sent_failure(self, status: Status) -> Failure:
        details = b""
        with suppress(StatusException):
            details = self.encode(list(status.details)) if status.details else b""
        message = status.message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
        return Failure(status.code, message, details if len(details) < _MAX_DETAIL_BYTES else b"")

    def received_failure(self, failure: Failure) -> FlowFailure:
        details: list[Value] = []
        with suppress(StatusException):
            details = self.decode(failure.details) if failure.details else []
        return FlowFailure(Status(failure.code, failure.message, details))

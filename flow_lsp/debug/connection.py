"""Messages of the Debug Adapter Protocol, each behind a `Content-Length` header."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, TypeAlias

import msgspec
from msgspec import Struct

from flow_lsp.base.errors import InputError

Body: TypeAlias = dict[str, Any]

_MAX_BYTES = 256 * 2**20


class Refusal(Exception):
    """A request cannot be served, for a reason that the user is told."""


class Request(Struct):
    seq: int
    type: str
    command: str = ""
    arguments: Body | None = None


class Connection:
    """The adapter's end of the protocol. Any thread may send."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader, self._writer = reader, writer
        self._lock = threading.Lock()
        self._sent = 0

    def requests(self) -> Iterator[Request]:
        """The requests, until the input ends.

        Raises `InputError` for anything that is not a message.
        """
        while (length := self._read_length()) is not None:
            try:
                request = msgspec.json.decode(self._reader.read(length), type=Request)
            except (ValueError, RecursionError) as error:
                raise InputError(f"not a message of the Debug Adapter Protocol: {error}") from None
            if request.type == "request":
                yield request

    def _read_length(self) -> int | None:
        length = ""
        while (line := self._reader.readline(1024)).strip():
            name, _, value = line.decode(errors="replace").partition(":")
            length = value.strip() if name.lower() == "content-length" else length
        if not line:
            return None
        if not length.isdecimal() or int(length) > _MAX_BYTES:
            raise InputError(f"a message needs a `Content-Length` of at most {_MAX_BYTES:,} bytes")
        return int(length)

    def event(self, name: str, **body: Any) -> None:
        self._send({"type": "event", "event": name} | ({"body": body} if body else {}))

    def answer(self, request: Request, body: Body | None = None) -> None:
        self._send(_response(request, success=True) | ({} if body is None else {"body": body}))

    def refuse(self, request: Request, reason: str) -> None:
        # An editor reads braces in `format` as variables, so the reason goes in as a variable.
        error = {"id": 1, "format": "{reason}", "variables": {"reason": reason}}
        body = {"error": error | {"showUser": request.command == "launch"}}
        self._send(_response(request, success=False) | {"message": reason, "body": body})

    def _send(self, message: Body) -> None:
        with self._lock, suppress(OSError):  # If the editor has gone, the input ends too.
            self._sent += 1
            text = json.dumps({"seq": self._sent, **message}, ensure_ascii=False)
            data = text.encode(errors="replace")
            self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
            self._writer.flush()


def _response(request: Request, *, success: bool) -> Body:
    about = {"request_seq": request.seq, "command": request.command}
    return {"type": "response", **about, "success": success}


def start_thread(work: Callable[[], None]) -> None:
    """A thread of the adapter's own, which Python's debugger neither lists nor stops."""
    thread = threading.Thread(target=work, daemon=True)
    vars(thread).update(pydev_do_not_trace=True, is_pydev_daemon_thread=True)
    thread.start()

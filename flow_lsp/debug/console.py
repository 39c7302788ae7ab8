"""Takes the standard streams for the protocol, and sends what is printed as output events.

It works on descriptors, so that it also gets what C code and child processes print.
"""

import codecs
import os
import sys
import threading
from contextlib import suppress
from secrets import token_hex

from flow_lsp.debug.connection import Connection, start_thread

_FLUSH_SECONDS = 2.0


class Console:
    def __init__(self) -> None:
        self.connection = Connection(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        self.own_errors = os.fdopen(os.dup(2), "w", encoding="utf-8")
        """The adapter's real standard error."""
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        self._pipes = [_Pipe(self.connection, 1, "stdout"), _Pipe(self.connection, 2, "stderr")]
        # The old stream objects have cached whether they are terminals and can seek.
        sys.stdout, sys.stderr = (
            os.fdopen(descriptor, "w", buffering=1, encoding="utf-8", closefd=False)
            for descriptor in (1, 2)
        )

    def flush(self) -> None:
        """Return when all that has been printed has been sent."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        for pipe in self._pipes:
            pipe.flush()

    def say(self, line: str) -> None:
        """A line of the debugger's own, after what the run has printed."""
        self.flush()
        self.connection.event("output", category="console", output=f"{line}\n")


class _Pipe:
    def __init__(self, connection: Connection, descriptor: int, category: str) -> None:
        self._connection, self._category = connection, category
        self._reader, self._writer = os.pipe()
        os.dup2(self._writer, descriptor)
        self._mark = f"\0{token_hex(8)}".encode()
        """`flush` writes this mark to the pipe, and waits until `_forward` has read it."""
        self._marks_read = threading.Semaphore(0)
        start_thread(self._forward)

    def flush(self) -> None:
        os.write(self._writer, self._mark)
        self._marks_read.acquire(timeout=_FLUSH_SECONDS)

    def _forward(self) -> None:
        decoder, mark = codecs.getincrementaldecoder("utf-8")("replace"), self._mark
        held = b""
        while data := os.read(self._reader, 2**16):
            *marked, rest = (held + data).split(mark)
            _, nul, tail = rest.rpartition(b"\0")
            held = nul + tail if nul and mark.startswith(nul + tail) else b""
            if text := decoder.decode(b"".join(marked) + rest.removesuffix(held)):
                self._connection.event("output", category=self._category, output=text)
            for _ in marked:
                self._marks_read.release()

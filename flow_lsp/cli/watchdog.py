"""Ends the process when a command that was told to stop does not.

Cancelling is a request. A handler can ignore it or block the event loop, a thread cannot be
cancelled at all, and a write to an unread pipe waits for ever. So a thread keeps the deadline.
"""

import faulthandler
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Any

from flow_lsp.base.drafts import discard_unfinished

GRACE_SECONDS = 6.0
"""How long a command has to end in good order. A spawned program gets 5 seconds of that."""
_REPORT_SECONDS = 0.5
_BACKSTOP_SECONDS = 2.0
_LONGEST_WAIT = 2_000_000.0
"""About the most seconds that every system's timers take."""
_WAKE = 0
"""A byte for the thread that is not the number of a signal."""

SignalHandler = Callable[[int], None]


class Watchdog:
    def __init__(self) -> None:
        self.outcome: int | None = None
        """The command's exit status, once only its threads keep the process alive."""
        self._deadline = inf
        self._status = 1
        self._report: Callable[[], None] = lambda: None
        self._on_arrival: dict[int, SignalHandler] = {}
        self._previous_handlers: dict[int, Any] = {}
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        self._nowhere = os.open(os.devnull, os.O_WRONLY)
        self._thread = threading.Thread(target=self._watch, name="watchdog", daemon=True)
        self._thread.start()

    def expect_end(self, seconds: float, status: int, report: Callable[[], None]) -> None:
        """Call `report` and exit with `status`, unless the process ends within `seconds`.

        The earliest deadline holds. It takes no lock, so a signal handler may call it.
        """
        if (deadline := monotonic() + seconds) >= self._deadline:
            return
        self._deadline, self._status, self._report = deadline, status, report
        with suppress(OSError):
            self._writer.send(bytes([_WAKE]))
        if seconds < _LONGEST_WAIT:
            # This timer is a C thread, so it also works while another thread holds the GIL.
            later = seconds + _BACKSTOP_SECONDS
            faulthandler.dump_traceback_later(later, file=self._nowhere, exit=True)

    def on_signal(self, number: int, on_arrival: SignalHandler, handler: SignalHandler) -> None:
        """Python runs `handler` on the main thread, which may be stuck in a C function.

        So `on_arrival` is called at once, on the watchdog's thread, and again before `handler`.
        """

        def handle(number: int, _: object) -> None:
            on_arrival(number)
            handler(number)

        if not self._previous_handlers:
            signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
            if hasattr(os, "register_at_fork"):  # A forked child's signals are not ours.
                os.register_at_fork(after_in_child=self._restore_signals)
        self._on_arrival[number] = on_arrival
        self._previous_handlers.setdefault(number, signal.signal(number, handle))

    def close(self) -> None:
        """Stop watching, and restore the signal handlers."""
        self._restore_signals()
        if self._deadline < inf:
            faulthandler.cancel_dump_traceback_later()
        self._writer.shutdown(socket.SHUT_WR)
        self._thread.join()
        self._writer.close()
        self._reader.close()
        os.close(self._nowhere)

    def _restore_signals(self) -> None:
        if self._previous_handlers:
            signal.set_wakeup_fd(-1)
        while self._previous_handlers:
            signal.signal(*self._previous_handlers.popitem())

    def _watch(self) -> None:
        while (left := self._deadline - monotonic()) > 0:
            self._reader.settimeout(min(left, _LONGEST_WAIT))
            with suppress(TimeoutError):
                if not (received := self._reader.recv(64)):
                    return  # Its other end was closed.
                for number in received:
                    if on_arrival := self._on_arrival.get(number):
                        on_arrival(number)
        self._end_process()

    def _end_process(self) -> None:
        status = self._status if self.outcome is None else self.outcome
        try:
            discard_unfinished()
            if self.outcome is None:
                _kill_children()
                _attempt(self._report)
            _attempt(sys.stdout.flush)
        finally:
            os._exit(status)


def _attempt(write: Callable[[], object]) -> None:
    """Give up on a write that blocks."""

    def quietly() -> None:
        with suppress(OSError, ValueError):
            write()

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    thread.join(_REPORT_SECONDS)


def _kill_children() -> None:
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()


_started: list[Watchdog] = []


def watchdog() -> Watchdog:
    """The process's one watchdog, which starts at its first use."""
    if not _started:
        _started.append(Watchdog())
    return _started[0]


def command_ended(status: int | None, *, process_ends: bool) -> None:
    """Note the command's status. If the process ends next, the watchdog stays for its threads."""
    if _started and process_ends:
        _started[0].outcome = status
    elif _started:
        _started.pop().close()

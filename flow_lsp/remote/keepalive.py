"""Beats from a server whose event loop is busy, so that one large value fails no other call.

Decoding, checking or sorting a large value can hold the loop for longer than a peer waits. A thread
could not write to the loop's sockets safely, but a signal handler runs in the loop's own thread.
It is prompted by processor time, so a process that is frozen or asleep still falls silent. No
handler runs during a long call of native code, so each such beat also asks for a grace period.

The signal is only simulated. A real one corrupts memory if it interrupts oneDNN, which models such
as Whisper use, since that library points the stack at a buffer on the heap.
"""

import _thread
import asyncio
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from flow_lsp.remote.protocol import frames
from flow_lsp.remote.protocol.link import open_links

_LONGEST_WORK_SECONDS = 300
"""Work that holds the loop for longer is taken for an endless loop."""
_CHECK_SECONDS = 0.05
_WORK_SECONDS = 0.04
"""The processor time between two prompts."""
_BUSY_SECONDS = 0.2
_LATE_SECONDS = 0.75
_CALM_SECONDS = 1
_SOCKET_CODE = (
    *("asyncio", "nats", "selectors", "ssl", "websockets"),
    *("flow_lsp.remote.nats", "flow_lsp.remote.protocol.websocket", __name__),
)


class _KeepAlive:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._signalled_at = time.thread_time()
        self._busy_from: float | None = None
        """The thread's processor time when the loop last turned, if it has not turned since."""
        self._probed_at = 0.0
        self._told_at: float | None = None
        """When the peers were last told of this stretch of work."""
        self._calm: asyncio.TimerHandle | None = None

    def on_signal(self, _number: int, frame: FrameType | None) -> None:
        earlier, self._signalled_at = self._signalled_at, time.thread_time()
        if self._busy_from is None:
            # A signal waits for native code to return, so the work began at the one before.
            self._busy_from, self._probed_at = earlier, time.monotonic()
            self._loop.call_soon_threadsafe(self._note_turn)
        worked, waited = self._signalled_at - self._busy_from, time.monotonic() - self._probed_at
        # On a crowded machine, even little work keeps the loop waiting.
        is_busy = (
            worked > _BUSY_SECONDS or waited > _LATE_SECONDS
        ) and waited < _LONGEST_WORK_SECONDS
        is_due = self._told_at is None or time.monotonic() - self._told_at > frames.BEAT_SECONDS
        if is_busy and is_due and not _may_be_writing(frame):
            self._told_at = time.monotonic()
            _ask_for_grace(frames.MAX_GRACE_SECONDS)

    def _note_turn(self) -> None:
        """Work on a large value comes in stretches, so one turn does not end the grace."""
        was_busy, self._busy_from, self._told_at = self._told_at is not None, None, None
        if was_busy:
            if self._calm:
                self._calm.cancel()
            self._calm = self._loop.call_later(_CALM_SECONDS, self._note_calm)

    def _note_calm(self) -> None:
        if self._told_at is None:
            _ask_for_grace(0)


def _ask_for_grace(seconds: int) -> None:
    message = frames.encode([frames.Credit(0, seconds)])
    for link in list(open_links):
        # An exception would come out of whatever code the signal has interrupted.
        with suppress(Exception):
            if link.send_now and link.has_hello:
                link.send_now(message)


def _may_be_writing(frame: FrameType | None) -> bool:
    """Whether the interrupted code works for a socket's library, and not for a run."""
    while frame:
        module = frame.f_globals.get("__name__") or ""
        if module.startswith(_SOCKET_CODE):
            return True
        if module.startswith("flow_lsp."):
            return False
        frame = frame.f_back
    return True


def _prompt_while_working(is_over: threading.Event) -> None:
    prompted_at = time.process_time()
    while not is_over.wait(_CHECK_SECONDS):
        if time.process_time() - prompted_at >= _WORK_SECONDS:
            prompted_at = time.process_time()
            _thread.interrupt_main(signal.SIGVTALRM)


@contextmanager
def beating_while_busy() -> Iterator[None]:
    """Send heartbeats while the loop is busy. This takes a signal, and does nothing on Windows."""
    if sys.platform == "win32":
        yield
        return
    earlier, is_over = signal.signal(signal.SIGVTALRM, _KeepAlive().on_signal), threading.Event()
    thread = threading.Thread(
        target=_prompt_while_working, args=[is_over], name="flow-keepalive", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
        signal.signal(signal.SIGVTALRM, earlier)

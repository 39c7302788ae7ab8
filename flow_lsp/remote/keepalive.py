"""Beats from a server whose event loop is busy, so that one large value fails no other call.

Decoding, checking or sorting a large value can hold the loop for longer than a peer waits. A thread
could not write to the loop's sockets safely, but a signal handler runs in the loop's own thread.
Its timer counts processor time, so a process that is frozen or asleep still falls silent.
"""

import asyncio
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from flow_lsp.remote.protocol.frames import BEAT_SECONDS
from flow_lsp.remote.protocol.link import open_links

_LONGEST_WORK_SECONDS = 300
"""Work that holds the loop for longer is taken for an endless loop."""
_CHECK_SECONDS = 0.05
_LATE_SECONDS = BEAT_SECONDS / 2
_SOCKET_CODE = (
    *("asyncio", "nats", "selectors", "ssl", "websockets"),
    *("flow_lsp.remote.nats", "flow_lsp.remote.protocol.websocket", __name__),
)


class _KeepAlive:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._probed_at: float | None = None
        """When the loop was given a callback that it has not run yet."""
        self._beaten_at = 0.0

    def on_signal(self, _number: int, frame: FrameType | None) -> None:
        now = time.monotonic()
        if self._probed_at is None:
            self._probed_at = self._beaten_at = now
            self._loop.call_soon_threadsafe(self._note_turn)
        elif (
            now - self._beaten_at > _LATE_SECONDS
            and now - self._probed_at < _LONGEST_WORK_SECONDS
            and not _may_be_writing(frame)
        ):
            self._beaten_at = now
            for link in list(open_links):
                # An exception would come out of whatever code the signal has interrupted.
                with suppress(Exception):
                    if link.send_now:
                        link.send_now()

    def _note_turn(self) -> None:
        self._probed_at = None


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


@contextmanager
def beating_while_busy() -> Iterator[None]:
    """For a process of our own, since it takes a signal. Windows has no such timer."""
    if sys.platform == "win32":
        yield
        return
    earlier = signal.signal(signal.SIGVTALRM, _KeepAlive().on_signal)
    signal.siginterrupt(signal.SIGVTALRM, False)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CHECK_SECONDS, _CHECK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)

"""Ends a command's work when its process is told to stop: in good order if it can."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress

from flow_lsp.cli.process import complain
from flow_lsp.cli.watchdog import GRACE_SECONDS, SignalHandler, watchdog

_KILLED_BY = 128
"""A shell adds this to the number of the signal that ended a program."""
_SECOND_INTERRUPT_SECONDS = 0.5


def handle_signals(numbers: list[int], set_deadline: SignalHandler, stop: SignalHandler) -> None:
    """At each signal, call `stop` in the running event loop.

    `set_deadline` is called first, on any thread and perhaps twice, even if that loop is blocked.
    """
    loop = asyncio.get_running_loop()

    def soon(callback: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # The loop has closed, and the process is on its way out.
            loop.call_soon_threadsafe(callback, *arguments)

    def on_arrival(number: int) -> None:
        set_deadline(number)
        soon(lambda: None)  # The signal may have interrupted another thread than the loop's.

    for number in numbers if threading.current_thread() is threading.main_thread() else ():
        watchdog().on_signal(number, on_arrival, lambda number: soon(stop, number))


async def until_signalled(work: Awaitable[int]) -> int:
    """The work's exit status. A signal cancels it, so child processes and temporary files go."""
    task = asyncio.current_task()
    assert task is not None
    received: list[int] = []

    def set_deadline(number: int, seconds: float = GRACE_SECONDS) -> None:
        watchdog().expect_end(seconds, _KILLED_BY + number, _report)

    def stop(number: int) -> None:
        if not received:
            task.cancel()
        elif number == signal.SIGINT:
            set_deadline(number, _SECOND_INTERRUPT_SECONDS)
        received.append(number)

    known = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    # `nohup` has us ignore one.
    numbers = [each for each in known if each and signal.getsignal(each) is not signal.SIG_IGN]
    handle_signals(numbers, set_deadline, stop)
    try:
        return await work
    except asyncio.CancelledError:
        if not received:
            raise
        return _KILLED_BY + received[0]


def _report() -> None:
    complain("error[CANCELLED]: the run did not stop when it was cancelled, so it was killed")

"""Ends a command's work in good order when its process is told to stop."""

import asyncio
import os
import signal
from collections.abc import Awaitable

_KILLED_BY = 128
"""A shell adds this to the number of the signal that ended a program."""


async def until_signalled(work: Awaitable[int]) -> int:
    """The work's exit status. A signal cancels it, so child processes and temporary files go."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    received: list[int] = []

    def stop(number: int) -> None:
        received.append(number)
        assert task is not None
        task.cancel()

    for number in (signal.SIGTERM, signal.SIGHUP) if os.name == "posix" else ():
        if signal.getsignal(number) is signal.SIG_DFL:  # `nohup` has us ignore one.
            loop.add_signal_handler(number, stop, number)
    try:
        return await work
    except asyncio.CancelledError:
        if not received:
            raise  # This is Ctrl-C, which asyncio turns into `KeyboardInterrupt`.
        return _KILLED_BY + received[0]

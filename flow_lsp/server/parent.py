"""Ends the server with the editor. Its input stays open if another process has inherited it."""

from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from time import sleep

import psutil

_POLL_SECONDS = 1


def when_gone(process_id: int, act: Callable[[], None]) -> None:
    """Watch the editor's process. An unknown id is ignored, as it may be outside our container."""
    try:
        process = psutil.Process(process_id)
    except (psutil.Error, ValueError, OverflowError):
        return

    def wait() -> None:
        with suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                sleep(_POLL_SECONDS)
        act()

    Thread(target=wait, daemon=True).start()

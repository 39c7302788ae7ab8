"""Notices changes on disk, for editors that cannot, and for files that editors do not watch."""

import logging
import time
from collections.abc import Callable
from threading import Event

from lsprotocol import types as lsp

from flow_lsp.ide.watched_files import SETTINGS_FILES, SOURCE_SUFFIXES

_SHORTEST_PAUSE_SECONDS = 0.5
_PAUSE_PER_LOOK = 50
"""Looking takes at most one part in this many of the time, however large the project."""

logger = logging.getLogger(__name__)


def watch(look: Callable[[], set[str]], tell: Callable[[set[str]], None], stop: Event) -> None:
    pause = _SHORTEST_PAUSE_SECONDS
    while not stop.wait(pause):
        started = time.thread_time()
        try:
            if changed := look():
                tell(changed)
        except Exception:
            logger.exception("Looking for changed files failed")
        pause = max(_SHORTEST_PAUSE_SECONDS, _PAUSE_PER_LOOK * (time.thread_time() - started))


def registration() -> lsp.RegistrationParams:
    """Asks the editor to tell of changes, which in a large project is sooner than our look."""
    names = [*(f"*{suffix}" for suffix in (*SOURCE_SUFFIXES, ".json")), *SETTINGS_FILES]
    watchers = [lsp.FileSystemWatcher(f"**/{name}") for name in names]
    options = lsp.DidChangeWatchedFilesRegistrationOptions(watchers)
    method = lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES
    return lsp.RegistrationParams([lsp.Registration("flow-files", method, options)])

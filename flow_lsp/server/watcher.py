"""Notices changes on disk, for editors that cannot, and for files that editors do not watch."""

import logging
import os
import time
from collections.abc import Callable
from threading import Event

import watchfiles
from lsprotocol import types as lsp

from flow_lsp.ide.watched_files import SETTINGS_FILES, SOURCE_SUFFIXES
from flow_lsp.ide.workspace import Workspace

_WAKE_MILLISECONDS = 200
_RETRY_SECONDS = 2
_PAUSE_PER_LOOK = 10
"""A look walks the project, so a build that writes many files must not cause one for each."""

logger = logging.getLogger(__name__)


def watch(workspace: Workspace, tell: Callable[[set[str]], None], stop: Event) -> None:
    """Tell of the changed files until `stop` is set. The system's events only prompt a look."""

    def look() -> None:
        started = time.thread_time()
        if changed := workspace.changed_on_disk():
            tell(changed)
        stop.wait(_PAUSE_PER_LOOK * (time.thread_time() - started))

    while not stop.is_set():
        try:
            try:
                _watch_present_folders(workspace, look, stop)
            except OSError as error:  # A folder has gone, or the system has no watch left.
                logger.info("Cannot watch for changed files: %s", error)
                look()
                stop.wait(_RETRY_SECONDS)
        except Exception:
            logger.exception("Looking for changed files failed")
            stop.wait(_RETRY_SECONDS)


def _watch_present_folders(workspace: Workspace, look: Callable[[], None], stop: Event) -> None:
    """Returns when the watches must be set up again."""
    projects = workspace.watched_folders()
    folders = {folder for each in projects.values() for folder in each}
    batches = watchfiles.watch(
        *filter(os.path.isdir, folders),
        watch_filter=None,  # With a filter, a stream of other events would block this loop.
        debounce=_WAKE_MILLISECONDS,
        rust_timeout=_WAKE_MILLISECONDS,
        yield_on_timeout=True,
        stop_event=stop,
        recursive=False,  # Recursion would enter `node_modules`, or all of a home folder.
        ignore_permission_denied=True,
    )
    for number, events in enumerate(batches):
        paths = {path for _, path in events}
        # The first look finds what changed before the watches began.
        if number == 0 or any(each.may_matter(path) for each in projects for path in paths):
            look()
        # A folder that was replaced has the same path, but has lost its watch.
        if workspace.watched_folders() != projects or paths & folders:
            return


def registration() -> lsp.RegistrationParams:
    """Asks the editor to tell of changes, which also works where the system sends no events."""
    names = [*(f"*{suffix}" for suffix in (*SOURCE_SUFFIXES, ".json")), *SETTINGS_FILES]
    watchers = [lsp.FileSystemWatcher(f"**/{name}") for name in names]
    options = lsp.DidChangeWatchedFilesRegistrationOptions(watchers)
    method = lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES
    return lsp.RegistrationParams([lsp.Registration("flow-files", method, options)])

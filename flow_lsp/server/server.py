"""The main loop. Its priorities: edits, their diagnostics, messages, indexing, closed files."""

import logging
from collections.abc import Iterable
from queue import Empty
from threading import Event, Thread
from time import monotonic
from typing import TYPE_CHECKING, BinaryIO

from lsprotocol import types as lsp
from pygls import io_

from flow_lsp.ide.calls import calls_in, flows_in
from flow_lsp.ide.files import SourceFile
from flow_lsp.server import garbage, parent
from flow_lsp.server.closed_files import ClosedFiles
from flow_lsp.server.diagnostics import diagnostics_of
from flow_lsp.server.positions import path_of
from flow_lsp.server.progress import IndexingProgress
from flow_lsp.server.protocol import Job
from flow_lsp.server.runs import Runs
from flow_lsp.server.session import Session
from flow_lsp.server.slow_checks import SlowChecks
from flow_lsp.server.watcher import watch

if TYPE_CHECKING:
    from flow_lsp.server.last_run import LastRun

_PAUSE_SECONDS = 0.1
"""A pause in typing, after which the other open files are checked and indexing goes on."""
_LONG_PAUSE_SECONDS = 0.5
"""The pause in typing that a very large flow waits for, once a check of it has been wasted."""
_SLICE_SECONDS = 0.005

_NEED_THE_INDEX = (
    *(lsp.TEXT_DOCUMENT_REFERENCES, lsp.WORKSPACE_SYMBOL),
    *(lsp.TEXT_DOCUMENT_PREPARE_RENAME, lsp.TEXT_DOCUMENT_RENAME),
    *(lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, lsp.CALL_HIERARCHY_INCOMING_CALLS),
)
_WAIT_FOR_A_RESCAN = (lsp.TEXT_DOCUMENT_CODE_LENS, lsp.TEXT_DOCUMENT_CODE_ACTION)
"""The requests that wait for a rescan, so that adding a file loses none of their items.

They do not wait for the first index.
"""
_NEED_NO_CHECK = (
    *(lsp.TEXT_DOCUMENT_HOVER, lsp.TEXT_DOCUMENT_COMPLETION, lsp.TEXT_DOCUMENT_SIGNATURE_HELP),
    *(lsp.TEXT_DOCUMENT_FORMATTING, lsp.TEXT_DOCUMENT_RANGE_FORMATTING),
    lsp.TEXT_DOCUMENT_ON_TYPE_FORMATTING,
)

logger = logging.getLogger(__name__)


class Server(Session):
    def __init__(self) -> None:
        super().__init__()
        self._edited: dict[str, None] = {}
        self._stale: dict[str, None] = {}
        self._changed_on_disk: set[str] = set()
        self._published: dict[str, tuple[object, list[lsp.Diagnostic]]] = {}
        self._last_edit = 0.0
        self._was_indexed = False
        self._progress = IndexingProgress(self)
        self._needs_refresh = False
        self._open_calls: list[tuple[str, str, int]] = []
        """The calls of the open files, as the lenses of Python's actions last counted them."""
        self._stop = Event()
        self._slow = SlowChecks(self.protocol.jobs.put, self._edited.setdefault)
        self.closed = ClosedFiles(self, self._slow)
        self.runs = Runs(self.protocol.jobs.put)
        self.protocol.must_wait = self._must_wait

    def serve(self, incoming: BinaryIO, outgoing: BinaryIO) -> int:
        """Until the editor says `exit` or goes away. Gives the exit status."""
        self.protocol.set_writer(io_.StdoutWriter(outgoing))
        jobs = self.protocol.jobs

        def read() -> None:
            try:
                protocol = self.protocol
                io_.run(self._stop, incoming, protocol, error_handler=protocol.note_unreadable)
            finally:
                jobs.put(self._stop.set)

        def tell(paths: set[str]) -> None:
            jobs.put(lambda: self.note_changed(paths))

        Thread(target=read, daemon=True).start()
        watcher = Thread(target=watch, args=(self.files, tell, self._stop), daemon=True)
        watcher.start()
        try:
            while not self._stop.is_set():
                self._survive(self._next_job())
        except BrokenPipeError:
            return 1
        finally:
            self._stop.set()
            self.runs.stop()
            self.pages.remove()
            watcher.join()  # A thread that is in native code at exit can abort the process.
        return 0 if self.protocol.is_shut_down else 1

    def end_with(self, process_id: int) -> None:
        parent.when_gone(process_id, lambda: self.protocol.jobs.put(self._stop.set))

    def _survive(self, job: Job) -> None:
        try:
            with self._slow.lock:
                job()
        except BrokenPipeError:
            raise
        except Exception as error:
            logger.exception("A task failed")
            self.report_server_error(error, None)

    def _next_job(self) -> Job:
        task, delay = self._next_idle_task()
        if task and self._edited and not self.protocol.has_edits_waiting:
            return task  # The requests that follow an edit need its check anyway.
        try:
            return self.protocol.jobs.get(timeout=max(delay, 0) if task else None)
        except Empty:
            assert task
            return task

    def _next_idle_task(self) -> tuple[Job | None, float]:
        """What to do if no message comes, and how long to wait for one."""
        if self.protocol.is_shut_down:
            return self.protocol.resume if self.protocol.postponed else None, 0
        if self.protocol.postponed and self.files.is_indexed and not self._slow.is_busy:
            return self.protocol.resume, 0
        if self._changed_on_disk:
            return self.catch_up, 0
        if self._edited:
            return lambda: self._publish(self._edited.popitem()[0], always=True), 0
        if self._slow.is_busy:
            pause = self._last_edit + _LONG_PAUSE_SECONDS * self._slow.was_overtaken - monotonic()
            return None if self._slow.is_running else self._slow.start, pause
        if self.protocol.postponed:
            return self._index, 0
        pause = self._last_edit + _PAUSE_SECONDS - monotonic()
        if self._stale:
            return lambda: self._publish(self._stale.popitem()[0], always=False), pause
        if self._needs_refresh:
            return self._refresh, pause
        if not self.files.is_indexed or self._progress.is_under_way:
            return self._index, pause
        if self.closed.has_work:
            return self._check_closed, pause
        if garbage.is_due():
            return garbage.collect, pause
        return None, 0

    # What makes diagnostics stale

    def note_edited(self, file: SourceFile) -> None:
        self._edited[file.path] = None
        self._last_edit = monotonic()
        self.protocol.drop_postponed(self.uri(file))
        self.invalidate_all([file.path])

    def note_closed(self, file: SourceFile, uri: str) -> None:
        _, shown = self._published.pop(file.path, (None, []))
        self._slow.due.pop(file.path, None)
        self.closed.note_closed(file.path, uri, shown)
        self.protocol.drop_postponed(uri)
        self.invalidate_all([file.path])

    def show_run(self, run: "LastRun | None") -> None:
        if run or self.last_run:
            self.last_run, self._stale = run, dict.fromkeys(self.opened)
            if lsp.WORKSPACE_INLAY_HINT_REFRESH in self.can.refreshes:
                self.protocol.send_request(lsp.WORKSPACE_INLAY_HINT_REFRESH)

    def note_changed(self, paths: Iterable[str]) -> None:
        self._changed_on_disk.update(paths)

    def invalidate_all(self, changed: Iterable[str] = ()) -> None:
        self._stale = dict.fromkeys(self.opened)
        self.closed.invalidate(changed)

    def catch_up(self) -> None:
        """Take in the changes on disk that are known of."""
        if self._changed_on_disk:
            paths, self._changed_on_disk = self._changed_on_disk, set()
            self._was_indexed |= self.files.is_indexed
            self.invalidate_all(paths)
            self.files.files_changed(paths)

    def file(self, uri: str) -> SourceFile:
        self.catch_up()
        return super().file(uri)

    def _must_wait(self, method: str, uri: str | None) -> bool:
        """Whether a request needs a slow check first, or more than is indexed so far."""
        file = self.files.open_files.get(path_of(uri)) if uri else None
        if file and method not in _NEED_NO_CHECK and self._put_off(file):
            return True
        if method in _WAIT_FOR_A_RESCAN and self._was_indexed:
            self.catch_up()
            return not self.files.is_indexed
        if method not in _NEED_THE_INDEX:
            return False
        # Edits that are computed from stale text would corrupt a file.
        if method == lsp.TEXT_DOCUMENT_RENAME:
            self.note_changed(self.files.changed_on_disk())
        self.catch_up()
        deadline = monotonic() + _PAUSE_SECONDS
        while not self.files.is_indexed and monotonic() < deadline:
            self._index()
        return not self.files.is_indexed

    def _put_off(self, file: SourceFile) -> bool:
        """Whether the file needs a slow check, which is then made in a pause."""
        if is_due := file.has_slow_check_due:
            self._slow.due[file.path] = file
        return is_due

    # Idle tasks

    def _publish(self, path: str, *, always: bool) -> None:
        file = self.files.open_files.get(path)
        if file is None:
            return
        self._stale.pop(path, None)
        if self._put_off(file):
            return
        diagnostics = diagnostics_of(self, file)
        env = file.settings.env if file.regions else None
        earlier_env, earlier = self._published.get(path, (env, None))
        self._published[path] = env, diagnostics
        if earlier is None or env is not earlier_env:
            self.files.history.note(flow for _, _, flow in flows_in(file))
        self._needs_refresh |= env is not earlier_env and not always
        if always or diagnostics != earlier:
            uri, version = self.opened[path].uri, self.opened[path].version
            params = lsp.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics, version=version)
            self.text_document_publish_diagnostics(params)

    def _check_closed(self) -> None:
        has_changed = self.closed.step()
        if self._shows_python_lenses and not self.closed.has_work:
            files = (each for each in self.files.open_files.values() if not each.is_slow)
            calls = [(file.path, e.action, e.flow) for file in files for e in calls_in(file)]
            self._needs_refresh |= has_changed or calls != self._open_calls
            self._open_calls = calls

    @property
    def _shows_python_lenses(self) -> bool:
        return any(file.language == "python" for file in self.files.open_files.values())

    def _refresh(self) -> None:
        self._needs_refresh = False
        for method in self.can.refreshes:
            self.protocol.send_request(method)

    def _index(self) -> None:
        share = self.files.index(_SLICE_SECONDS)
        if self.files.is_indexed:
            self._progress.end()
            has_flows = any(file.regions for file in self.files.open_files.values())
            self._needs_refresh = has_flows or self._shows_python_lenses
        else:
            self._progress.report(share)
        if share == 1:
            self.invalidate_all()

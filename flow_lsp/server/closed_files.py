"""The diagnostics of the workspace's closed files, worked out one file at a time in pauses."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from lsprotocol import types as lsp

from flow_lsp.ide.calls import flows_in, home_of, note_calls
from flow_lsp.ide.files import Settings, SourceFile
from flow_lsp.server import garbage
from flow_lsp.server.diagnostics import diagnostics_of
from flow_lsp.server.positions import uri_of
from flow_lsp.server.session import Session
from flow_lsp.server.slow_checks import SlowChecks

_LARGE_BYTES = 16 * 1024
"""More Flow than this takes long enough to be felt by a keystroke, so another thread checks it."""


class _Checked(NamedTuple):
    """What a file's diagnostics came from. They hold while these are the same objects."""

    source: bytes
    settings: Settings
    used_files: frozenset[str]

    def holds_for(self, file: SourceFile, settings: Settings) -> bool:
        env, config = self.settings
        return file.source is self.source and settings.env is env and settings.config is config


class ClosedFiles:
    def __init__(self, session: Session, slow: SlowChecks) -> None:
        self._session, self._slow = session, slow
        self._is_enabled = True
        self._is_stale = True
        self._is_waiting = False
        self._has_checked = False
        self._changed: set[str] = set()
        self._due: list[SourceFile] = []
        """The files to check in this round, taken from the end."""
        self._checked: dict[str, _Checked] = {}
        self._shown: dict[str, list[lsp.Diagnostic]] = {}

    @property
    def has_work(self) -> bool:
        return not self._is_waiting and (self._is_stale or self._has_checked or bool(self._due))

    def enable(self, is_enabled: bool) -> None:
        self._is_enabled, self._is_stale = is_enabled, True

    def invalidate(self, changed: Iterable[str]) -> None:
        self._is_stale = True
        self._changed.update(changed)

    def note_opened(self, path: str, uri: str) -> None:
        self._checked.pop(path, None)
        if self._shown.pop(path, None) and uri != uri_of(path):
            self._send(uri_of(path), [])

    def note_closed(self, path: str, uri: str, shown: list[lsp.Diagnostic]) -> None:
        """Keep a closed file's diagnostics until its saved text is checked, to avoid flicker."""
        is_reported = self._is_enabled and path in self._session.files.reported_files()
        if shown and is_reported and uri == uri_of(path):
            self._shown[path] = shown
        else:
            self._send(uri, [])

    def step(self) -> bool:
        """Take one step of a round.

        True at the end of one in which a file was checked or has gone.
        """
        if self._is_stale:
            self._start_round()
        elif self._due:
            self._visit(self._due.pop())
            garbage.collect_young()
        else:
            self._has_checked = False
            self._changed.clear()
            return True
        return False

    def _start_round(self) -> None:
        self._is_stale = False
        files = self._session.files.reported_files() if self._is_enabled else {}
        for path in (self._checked.keys() | self._shown.keys()) - files.keys():
            self._checked.pop(path, None)
            self._show(path, [])
            self._has_checked = True
        self._due = sorted(files.values(), key=self._is_likely_affected)

    def _is_likely_affected(self, file: SourceFile) -> bool:
        known = self._checked.get(file.path)
        if known is None or known.source is not file.source:
            return True
        return not known.used_files.isdisjoint(self._changed)

    def _visit(self, file: SourceFile) -> None:
        settings, known = file.settings, self._checked.get(file.path)
        if known and known.holds_for(file, settings):
            return
        if sum(len(region.text) for region in file.regions) < _LARGE_BYTES:
            self._check(file, settings)
        else:
            self._is_waiting = True
            self._slow.check(file, partial(self._finish_large, file, settings))

    def _finish_large(self, file: SourceFile, settings: Settings, succeeded: bool) -> None:
        """Publish a slow check's result.

        If the file has changed, the next round checks it again.
        """
        self._is_waiting = False
        files = self._session.files
        is_wanted = self._is_enabled and files.reported_files().get(file.path) is file
        if succeeded and is_wanted and file.settings.env is settings.env:
            self._check(file, settings)
        file.release()

    def _check(self, file: SourceFile, settings: Settings) -> None:
        self._show(file.path, diagnostics_of(self._session, file))
        flows = list(flows_in(file))
        note_calls(file, flows)
        self._session.files.history.note(flow for _, _, flow in flows)
        used = frozenset(home_of(e.signature) for _, _, flow in flows for e in flow.callers)
        self._checked[file.path] = _Checked(file.source, settings, used)
        self._has_checked = True
        file.release()

    def _show(self, path: str, diagnostics: list[lsp.Diagnostic]) -> None:
        if diagnostics != self._shown.pop(path, []):
            self._send(uri_of(path), diagnostics)
        if diagnostics:
            self._shown[path] = diagnostics

    def _send(self, uri: str, diagnostics: list[lsp.Diagnostic]) -> None:
        params = lsp.PublishDiagnosticsParams(uri, diagnostics)
        self._session.text_document_publish_diagnostics(params)

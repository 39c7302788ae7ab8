"""Shows the editor how far indexing has come, once it has taken long enough to notice."""

from concurrent.futures import Future
from itertools import count
from time import monotonic

from lsprotocol import types as lsp

from flow_lsp.server.session import Session

_NOTICEABLE_SECONDS = 0.05


class IndexingProgress:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._tokens = (f"flow-indexing-{number}" for number in count())
        self._started: float | None = None
        self._token = ""
        self._created: Future[None] | None = None
        self._shown: int | None = None

    @property
    def is_under_way(self) -> bool:
        return self._started is not None

    def report(self, share: float) -> None:
        self._started = self._started or monotonic()
        progress, percentage = self._session.work_done_progress, int(100 * share)
        if self._created is None:
            is_slow = monotonic() - self._started > _NOTICEABLE_SECONDS
            if is_slow and self._session.can.progress:
                self._token = next(self._tokens)
                self._created = progress.create(self._token)
        elif self._shown is None:
            if self._created.done() and not self._created.exception():
                self._shown = percentage
                begin = lsp.WorkDoneProgressBegin(title="Indexing flows", percentage=percentage)
                progress.begin(self._token, begin)
        elif percentage > self._shown:
            self._shown = percentage
            progress.report(self._token, lsp.WorkDoneProgressReport(percentage=percentage))

    def end(self) -> None:
        progress = self._session.work_done_progress
        if self._shown is not None:
            progress.end(self._token, lsp.WorkDoneProgressEnd())
        progress.tokens.pop(self._token, None)
        self._started = self._created = self._shown = None

"""The log of a server or a worker: one JSON object a line."""

import json
import logging
import os
import queue
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from flow_lsp.base.status import Status, StatusException
from flow_lsp.runtime.api.events import LEVELS, Logged
from flow_lsp.runtime.api.traces import LIGHT_EFFORT, Redactor, SecretFinder

logger = logging.getLogger("flow_lsp.remote")

_MAX_UNWRITTEN = 2_000
_LONGEST_TEXT = 8_000
_FLUSH_SECONDS = 1


def event(name: str, level: str = "info", **facts: object) -> None:
    if logger.isEnabledFor(LEVELS[level]):
        logger.log(LEVELS[level], name, extra={"facts": facts})


def entry_of_a_flow(entry: Logged, secrets: SecretFinder, **names: str) -> None:
    if logger.isEnabledFor(LEVELS[entry.level]):
        secrets.scan([entry.value], False, LIGHT_EFFORT)
        message = secrets.redactor().message(entry.message)[:_LONGEST_TEXT]
        event("log", entry.level, **names, at=str(entry.site or entry.source), message=message)


def end_of(
    kind: str,
    names: dict[str, str],
    status: Status,
    seconds: float,
    cause: BaseException | None,
    secrets: SecretFinder,
) -> None:
    """`kind` is `call` or `run`. A handler's traceback goes here, and never to the caller."""
    facts = {**names, "status": status.code.name}
    if cause is None or isinstance(cause, StatusException):
        event(kind, "info", **facts, seconds=round(seconds, 4))
    else:
        trace = secrets.redactor().message("".join(traceback.format_exception(cause)))
        event(kind, "error", **facts, seconds=round(seconds, 4), traceback=trace[-_LONGEST_TEXT:])


class _JsonLines(logging.Handler):
    """A thread writes, so that a log that nobody reads loses lines and stops no call."""

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._lines: queue.Queue[bytes | None] = queue.Queue(_MAX_UNWRITTEN)
        self._lost = 0
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        if not hasattr(record, "facts"):  # Another library or a handler wrote it.
            line["event"] = Redactor({}).text(line["event"])
        facts: dict[str, object] = dict(getattr(record, "facts", None) or {"logger": record.name})
        if record.exc_info and record.exc_info[1]:
            trace = "".join(traceback.format_exception(record.exc_info[1]))
            facts["traceback"] = Redactor({}).text(trace)[-_LONGEST_TEXT:]
        if self._lost:
            facts["lines_lost"] = self._lost
        try:
            self._lines.put_nowait(json.dumps(line | facts, default=str).encode() + b"\n")
            self._lost = 0
        except queue.Full:
            self._lost += 1

    def _write(self) -> None:
        while line := self._lines.get():
            with suppress(OSError):
                while line:
                    line = line[os.write(self._descriptor, line) :]

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put(None, timeout=_FLUSH_SECONDS)
        self._writer.join(_FLUSH_SECONDS)
        super().close()


@contextmanager
def as_json_lines(level: str, descriptor: int = 2) -> Iterator[None]:
    """Ours from `level` up, and other libraries' from `warning`, since theirs may show headers."""
    root, handler = logging.getLogger(), _JsonLines(descriptor)
    root.addHandler(handler)
    logger.setLevel(LEVELS[level])
    try:
        yield
    finally:
        root.removeHandler(handler)
        handler.close()

"""A run that the page follows. It belongs to the server, so it outlasts a reload."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from math import inf
from secrets import token_hex
from time import perf_counter

from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.chat.store import storable
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.events import ApprovalAsked
from flow_lsp.runtime.api.traces import Record, Redactor, records
from flow_lsp.ui.drawings import for_the_page
from flow_lsp.ui.outputs import Output, in_full

MAX_RECORDS = 300_000
"""Later trace records are dropped. The run goes on, with its outputs and approvals."""
_RECORDS_AT_ONCE = 20_000
_PAUSE_SECONDS = 0.03
_LONGEST_WAIT_SECONDS = 10
_logger = logging.getLogger("flow_lsp.ui")


class LiveRun:
    def __init__(self, work: Callable[["LiveRun"], Awaitable[Status]], message: str = "") -> None:
        self.id = token_hex(8)
        self.message = message
        self.records: list[Record] = []
        self.status: Status | None = None
        self.turn: int | None = None
        """The run's turn number in its conversation, once it is stored."""
        self.is_outdated = False
        """One of its files has been edited since it began."""
        self.inputs: Mapping[str, list[Value]] = {}
        self.redactor: Callable[[], Redactor] | None = None
        """Knows the run's secrets. Without it, no values may be saved."""
        self._began: float | None = None
        self._outputs: dict[str, Output] = {}
        self._questions: dict[str, tuple[dict[str, object], asyncio.Future[bool]]] = {}
        self._version = 0
        self._changed = asyncio.Event()
        self._pause = _PAUSE_SECONDS
        self.task = asyncio.ensure_future(work(self))
        self.task.add_done_callback(self._end)

    def _end(self, task: "asyncio.Future[Status]") -> None:
        if task.cancelled():
            self.status = Status(StatusCode.CANCELLED, "it was stopped")
        elif error := task.exception():
            if not isinstance(error, StatusException):
                _logger.error("a run of the page failed", exc_info=error)
            self.status = Status.from_exception(error)
        else:
            self.status = task.result()
        self._note_change()

    def _note_change(self) -> None:
        self._version += 1
        self._changed.set()

    def record(self, record: Record) -> None:
        # A resumed run goes through its earlier times at once.
        self._began = min(perf_counter() - record.t, self._began or inf)
        if len(self.records) < MAX_RECORDS:
            self.records.append(record)
            self._note_change()

    def write(self, port: str, values: list[Value]) -> None:
        if port not in self._outputs:
            self._outputs[port] = Output(port)
        self._outputs[port].add(values)
        self._note_change()

    @property
    def outputs(self) -> list[dict[str, object]]:
        return [output.shown() for output in self._outputs.values()]

    @property
    def is_asking(self) -> bool:
        return bool(self._questions)

    @property
    def files(self) -> set[str]:
        """The real paths of the files that it has run so far."""
        documents = (each for each in self.records if isinstance(each, records.Document))
        return {os.path.realpath(each.name) for each in documents}

    def saved(self) -> dict[str, object] | None:
        """What a saved page has beside the trace, which keeps only the start of each value."""
        if self.redactor is None:
            return None
        redactor, inputs = self.redactor(), []
        for name, values in self.inputs.items():
            inputs.append(port := Output(name, may_be_answer=False))
            port.add(values)
        return {
            "inputs": [each.saved(redactor) for each in inputs],
            "outputs": [each.saved(redactor) for each in self._outputs.values()],
            "status": shown_status(self.status),
        }

    async def ask(self, request: ApprovalAsked) -> bool:
        """The run's approver."""
        arguments = [(name, in_full(value)) for name, value in request.arguments.items()]
        shown: dict[str, object] = {"id": request.id, "name": request.name, "arguments": arguments}
        if request.in_doubt:
            shown["isInDoubt"] = True
        decision = asyncio.get_running_loop().create_future()
        self._questions[request.id] = shown, decision
        self._note_change()
        try:
            return bool(await decision)
        finally:
            del self._questions[request.id]
            self._note_change()

    def decide(self, approval: str, *, approved: bool) -> None:
        if approval not in self._questions or self._questions[approval][1].done():
            raise failure(
                StatusCode.FAILED_PRECONDITION, "that step no longer waits for a decision"
            )
        self._questions[approval][1].set_result(approved)

    async def poll(self, version: int, known: int) -> dict[str, object]:
        """Wait for a change after `version`. The page polls, so a slow page holds up no run."""
        if version == self._version and known >= len(self.records) and self.status is None:
            self._changed.clear()
            with suppress(TimeoutError):  # The page may have stopped waiting.
                await asyncio.wait_for(self._changed.wait(), _LONGEST_WAIT_SECONDS)
        if self.status is None and version >= 0:
            await asyncio.sleep(self._pause)
        began, end = perf_counter(), known + _RECORDS_AT_ONCE
        update = {
            "version": self._version,
            "records": for_the_page(self.records[known:end]),
            "elapsed": None if self._began is None else began - self._began,
            "isCutOff": len(self.records) >= MAX_RECORDS,
            "outputs": self.outputs,
            "questions": [shown for shown, _ in self._questions.values()],
            "status": shown_status(self.status) if end >= len(self.records) else None,
            "turn": self.turn,
        }
        # However long the answer grows, most of the time is left to the run.
        self._pause = _PAUSE_SECONDS + 4 * (perf_counter() - began)
        return update


def shown_status(status: Status | None) -> dict[str, str] | None:
    if status is None:
        return None
    return {"code": status.code.name, "message": storable(status.message)}

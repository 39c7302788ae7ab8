"""The approvals that a durable run waits for, and the decisions that its store has on them."""

import asyncio
from collections.abc import Callable
from time import perf_counter

from flow_lsp.base.status import StatusCode, StatusException
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.journal.entries import (
    CANCELLATION,
    Decision,
    Request,
    decode_decision,
    encode,
)
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.storage import Storage

_POLL_SECONDS = 0.25


class PendingApprovals:
    def __init__(self, log: Log, storage: Storage) -> None:
        self._log, self._storage = log, storage
        self._count = log.summary.approvals
        self.decisions: dict[int, Decision] = {}
        self.waiting: dict[int, tuple[Request, Callable[[], None]]] = {}
        """The requests by number, each with the function to call when it is decided."""
        self.is_closed = False

    def new_number(self) -> int:
        self._count += 1
        return self._count

    def add(self, request: Request, on_decision: Callable[[], None]) -> None:
        self.waiting[request.number] = request, on_decision
        self._publish()

    def remove(self, number: int) -> None:
        # A run that its host leaves still waits, as it does after a kill.
        if not (self.is_closed or self._log.run.is_cancelled) and number in self.waiting:
            del self.waiting[number]
            self._publish()

    def _publish(self) -> None:
        self._log.record.requests = [request for request, _ in self.waiting.values()]
        self._log.note_record()

    async def decide(self, number: int, decision: Decision) -> None:
        await self._storage.decide(self._log.record.id, number, encode(decision))
        await self.refresh()

    async def refresh(self) -> None:
        for number, data in (await self._storage.decisions(self._log.record.id)).items():
            if number not in self.decisions:
                self.decisions[number] = decode_decision(data)
                if number in self.waiting:
                    self.waiting[number][1]()
        if cancellation := self.decisions.get(CANCELLATION):
            self._log.stop(failed(StatusCode.CANCELLED, cancelled_by(cancellation), fatal=True))

    async def watch(self) -> None:
        """Poll the store for the decisions that other processes make while the run goes on."""
        try:
            seconds = _POLL_SECONDS
            while True:
                before = perf_counter()
                await asyncio.sleep(seconds)
                # A test's virtual clock skips the pause, and would poll all through a long sleep.
                seconds = seconds * 2 if perf_counter() - before < seconds / 2 else _POLL_SECONDS
                await self._log.confirm_lease()
                await self.refresh()
        except StatusException as error:
            self._log.stop(FlowFailure(error.status, fatal=True))


def cancelled_by(decision: Decision) -> str:
    return f"the run was cancelled{attribution(decision)}"


def attribution(decision: Decision) -> str:
    return (decision.by and f" by {decision.by}") + (decision.reason and f": {decision.reason}")

"""Takes runs from a store's queue and runs them, for `flow serve` and `flow worker --store`."""

import asyncio
import contextvars
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from random import sample
from typing import Any

from msgspec.structs import replace

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.loader.programs import FlowPlan
from flow_lsp.remote import logs
from flow_lsp.runtime.api.actions import ActionRegistry, PortValues, RunOptions, Timeout
from flow_lsp.runtime.api.durable import (
    QueueView,
    RunWaiting,
    Store,
    StoredRun,
    fail_unstarted,
    input_values,
    submitted_headers,
)
from flow_lsp.runtime.api.policy import as_headers
from flow_lsp.runtime.api.programs import batches_of
from flow_lsp.runtime.api.traces import StatusRedactor

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5
_READS_AT_ONCE = 32
_OLDEST, _RIVALRY_SECONDS = 512, 30
"""For this long after it has lost a run to another, it takes any of this many."""
_PASSING = (StatusCode.ABORTED, StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED)
"""How a start fails while another process has the run, or the store is in trouble."""


class Supervisor:
    """Several may share a store. Each takes only runs of its own flows, `max_runs` at a time."""

    def __init__(
        self,
        plans: Mapping[str, FlowPlan],
        store: Store,
        *,
        max_runs: int,
        options_for: Callable[[str, Mapping[str, bytes]], RunOptions],
        registry: ActionRegistry | None = None,
        headers: Mapping[str, object] | None = None,
        timeout: Timeout = None,
    ) -> None:
        self.plans, self.store, self.headers = plans, store, as_headers(headers)
        self._max_runs, self._options_for = max_runs, options_for
        self._registry, self._timeout = registry, timeout
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._credentials: dict[str, dict[str, bytes]] = {}
        """By run: the secret headers that its caller gave, which the store does not keep."""
        self._passed_over: dict[str, float] = {}
        """Queued runs that cannot start here, each with the time to look at it again."""
        self._has_rivals_until = 0.0
        self._polling: asyncio.Task[None] | None = None
        self._is_stopping = False
        self.owners: dict[str, str] = {}
        """Of the runs that are under way here, by their ids."""

    def open(self) -> None:
        if self._polling is None or self._polling.done():
            self._is_stopping = False
            self._polling = _detached(self._poll())

    async def finish_calls(self, seconds: float) -> None:
        """Take no more runs, and give those under way this long to end."""
        self._is_stopping = True
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=seconds)

    async def close(self) -> None:
        """Runs that are under way stay in the queue, and go on in the next process."""
        self._is_stopping = True
        tasks = [*self._tasks.values(), *filter(None, [self._polling])]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)

    async def submit(
        self,
        flow: str,
        run_id: str,
        inputs: Mapping[str, Any],
        owner: str,
        headers: Mapping[str, bytes],
    ) -> StoredRun:
        """Under an id that is used, it only checks that the flow and the inputs are the same."""
        await self.plans[flow].submit(
            inputs,
            store=self.store,
            run_id=run_id,
            owner=owner,
            registry=self._registry,
            headers={**self.headers, **headers},
        )
        run = await self.store.get(run_id)
        self.give(run, headers)
        return run

    def give(self, run: StoredRun, headers: Mapping[str, bytes]) -> None:
        """Keep those headers that are the run's credentials, and start it if it can go on."""
        given = {name: headers[name] for name in run.credentials if name in headers}
        if given and run.status is None:
            self._credentials.setdefault(run.id, {}).update(given)
        self.take(run)

    def missing_credentials(self, run: StoredRun) -> list[str]:
        known = self.headers.keys() | self._credentials.get(run.id, {}).keys()
        return [name for name in run.credentials if name not in known]

    def take(self, run: StoredRun) -> None:
        """Start a run, if it is in the queue, can run here and there is room."""
        if run.status is not None:
            self._credentials.pop(run.id, None)
        if not run.is_queued or run.id in self._tasks or not self._has_room:
            return
        if run.flow not in self.plans or self.missing_credentials(run):
            self._passed_over[run.id] = time.monotonic() + _RETRY_SECONDS
            return
        self.owners[run.id] = run.owner
        self._tasks[run.id] = task = _detached(self._run(run))
        task.add_done_callback(lambda _: (self._tasks.pop(run.id), self.owners.pop(run.id)))

    @property
    def _has_room(self) -> bool:
        return not self._is_stopping and len(self._tasks) < self._max_runs

    async def _poll(self) -> None:
        while True:
            try:
                await self._take_queued()
            except StatusException as error:
                logs.event("the queue cannot be read", "error", status=str(error.status))
                await asyncio.sleep(_RETRY_SECONDS)
            # A run that ends makes room for the next.
            if self._tasks and not self._has_room and not self._is_stopping:
                first = asyncio.FIRST_COMPLETED
                await asyncio.wait(self._tasks.values(), return_when=first)
            else:
                await asyncio.sleep(_POLL_SECONDS)

    async def _take_queued(self) -> None:
        moment = time.monotonic()
        self._passed_over = {id: then for id, then in self._passed_over.items() if then > moment}
        due = await self.store.storage.queue()
        ids = [each for each in due if each not in self._tasks and each not in self._passed_over]
        while ids and self._has_room:
            if time.monotonic() < self._has_rivals_until:
                # Supervisors that all take the oldest run would only get in each other's way.
                ids[:_OLDEST] = sample(oldest := ids[:_OLDEST], len(oldest))
            count = min(_READS_AT_ONCE, self._max_runs - len(self._tasks))
            for run in filter(None, await asyncio.gather(*map(self._read, ids[:count]))):
                self.take(run)
            del ids[:count]

    async def _read(self, run_id: str) -> StoredRun | None:
        try:
            return await self.store.get(run_id)
        except StatusException as error:  # One damaged run must not hold up the others.
            self._pass_over(run_id, error.status)
            return None

    def _pass_over(self, run_id: str, status: Status) -> None:
        self._passed_over[run_id] = time.monotonic() + _RETRY_SECONDS
        logs.event("a run cannot start now", "warning", run=run_id, status=str(status))

    async def _run(self, run: StoredRun) -> None:
        started, status, cause = time.monotonic(), Status(), None
        headers = self.headers | self._credentials.get(run.id, {})
        secrets = StatusRedactor(headers)
        try:
            await self._go_on(run, headers)
        except RunWaiting:
            logs.event("waiting", run=run.id, flow=run.flow)
            return
        except Exception as error:
            status, cause = Status.from_exception(error), error.__cause__ or error
        if status.is_ok() or not await self._is_unstarted(run, status, headers):
            self._credentials.pop(run.id, None)
            seconds = time.monotonic() - started
            logs.end_of("run", {"run": run.id, "flow": run.flow}, status, seconds, cause, secrets)

    async def _go_on(self, run: StoredRun, credentials: dict[str, bytes]) -> None:
        headers = credentials | await submitted_headers(self.store, run.id)
        inputs = await input_values(self.store, run.id, headers)
        options = replace(
            self._options_for(run.id, headers), store=QueueView(self.store), run_id=run.id
        )
        async with self.plans[run.flow].start(
            {name: PortValues(values) for name, values in inputs.items()},
            registry=self._registry,
            headers=headers,
            timeout=self._timeout,
            run_options=options,
        ) as running:
            async for _ in batches_of(running):
                pass  # The journal has the outputs, so the run need not keep them.

    async def _is_unstarted(
        self, run: StoredRun, status: Status, headers: Mapping[str, bytes]
    ) -> bool:
        """A failure that will not pass, such as a missing action, becomes the run's end."""
        with suppress(StatusException):
            if status.code not in _PASSING:
                await fail_unstarted(self.store, run, status, headers)
            if (ending := (await self.store.get(run.id)).status) is not None:
                self._credentials.pop(run.id, None)
                if status.code is not StatusCode.ABORTED or ending.code is status.code:
                    return False
        if status.code is StatusCode.ABORTED:
            self._has_rivals_until = time.monotonic() + _RIVALRY_SECONDS
            logs.event("left to another process", run=run.id, reason=status.message)
        else:
            self._pass_over(run.id, status)
        return True


def _detached(work: Any) -> "asyncio.Task[None]":
    """A run must not see the context variables of whichever request happened to start it."""
    return asyncio.create_task(work, context=contextvars.Context())

"""A plain function, run in its own thread while its task reads and writes the ports for it."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeAlias

from msgspec import Struct

from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.watchers import Observer
from flow_lsp.runtime.scheduling.handler_tasks import current_handler_task

_Turn: TypeAlias = tuple[Future[Any], Callable[[], Any]]


class _Request(Struct):
    work: Callable[[], Awaitable[Any]]


class SyncHandlerThread(Executor):
    """The thread and the task take turns, so the task waits whenever the function waits for a
    port. Deadlock detection and the virtual clock both rely on that.

    A pool would not do. Functions that stream to each other must all run at once, and one that
    blocks must not keep the process from ending.
    """

    def __init__(self) -> None:
        self._turns: SimpleQueue[_Turn] = SimpleQueue()
        self._turn: Future[Any] = Future()
        self._last_turn = self._turn
        """The turn that the thread was given last. The function is running until that is done."""
        self._is_abandoned = False
        self._on_end: Callable[[], None] | None = None

    async def run(self, function: Callable[[], Any]) -> Any:
        """If this is cancelled, the function is stopped at its next use of a port."""
        loop = asyncio.get_running_loop()
        threading.Thread(target=copy_context().run, args=(self._main,), daemon=True).start()
        # A thread cannot be interrupted, so it counts against `concurrency` until it has ended.
        task = current_handler_task()
        if task and isinstance(task.owner, BaseActivation) and task.owner.permit:
            self._on_end = task.owner.permit.extend()
        try:
            outcome = await loop.run_in_executor(self, function)
            while isinstance(outcome, _Request):
                answer: Future[Any] = Future()
                try:
                    answer.set_result(await outcome.work())
                except Exception as error:
                    answer.set_exception(error)
                outcome = await loop.run_in_executor(self, answer.result)
        finally:
            if task and not self._last_turn.done():
                _report_running_on(task.owner)
            self._is_abandoned = True
            self.submit(_cancel)
        return outcome

    def ask(self, work: Callable[..., Awaitable[Any]], *arguments: Any) -> Any:
        """In the thread: have the task await `work`, and give its result."""
        if self._is_abandoned:
            _cancel()
        self._turn.set_result(_Request(partial(work, *arguments)))
        return self._take_turn()

    def submit(self, job: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        """Give the thread a turn that starts with `job`, and ends at `ask` or a return."""
        turn: Future[Any] = Future()
        self._last_turn = turn
        turn.set_running_or_notify_cancel()
        self._turns.put((turn, partial(job, *arguments, **named)))
        return turn

    def _take_turn(self) -> Any:
        self._turn, job = self._turns.get()
        return job()

    def _main(self) -> None:
        try:
            try:
                result = self._take_turn()
            finally:
                if self._on_end:
                    self._on_end()
        except StopIteration as error:  # An asyncio future refuses this exception.
            self._turn.set_exception(RuntimeError(f"the function raised {error!r}"))
        except BaseException as error:
            self._turn.set_exception(error)
        else:
            self._turn.set_result(result)


def _report_running_on(owner: object) -> None:
    if isinstance(owner, BaseActivation) and isinstance(owner.run, BaseRun):
        for watcher in owner.run.watchers:
            if isinstance(watcher, Observer):
                watcher.thread_runs_on(owner.step)


def _cancel() -> None:
    raise asyncio.CancelledError

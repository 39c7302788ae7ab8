"""One run: the fibers and tasks of an action or flow that a host started, and how it ends."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar, copy_context
from itertools import count
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.base.wording import counted
from flow_lsp.runtime.execution import stalls
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_options import BaseOptions
from flow_lsp.runtime.execution.costs import Budget, Usage, cost_of
from flow_lsp.runtime.execution.events import (
    Event,
    Logged,
    ModelUsed,
    StepEnded,
    StepStarted,
    logger,
)
from flow_lsp.runtime.execution.journaling import Journal
from flow_lsp.runtime.execution.watchers import Watcher
from flow_lsp.runtime.failures import FlowFailure, Site, cancelled, failed
from flow_lsp.runtime.limits import Timeout, seconds_of
from flow_lsp.runtime.scheduling.fibers import Fiber, Group, Resource, Waiting, scheduler_factory
from flow_lsp.runtime.scheduling.handler_tasks import Callback, HandlerTask
from flow_lsp.runtime.scheduling.signals import Blocker, Signal, changed
from flow_lsp.runtime.streams.channel import Buffers
from flow_lsp.runtime.values.sizes import max_value_bytes

_Item = TypeVar("_Item")

current_run: ContextVar[BaseRun] = ContextVar("current_run")

GRACE_SECONDS = 5.0
"""How long a run that has ended waits for cancelled handlers to clean up."""
_STALL_CHECK_SECONDS = 0.02
_STALL_CHECK_SECONDS_PER_STEP = 0.00005
_step_numbers = count(1)


class HandlerWrapper(Protocol):
    """Middleware, which is given each handler that has passed the gate."""

    def __call__(
        self, handler: Callback[_Item], activation: BaseActivation, /
    ) -> Callback[_Item]: ...


class BaseRun(Signal):
    """All of `Run` but its guards and its peer.

    As a signal, it changes when the run is over and has left no task behind.
    """

    def __init__(self, activation: BaseActivation, options: BaseOptions, strict: bool) -> None:
        self.waiters = {}
        self.activation, activation.run = activation, self
        self.options = options
        self.strict = strict
        """Whether a warning in a linked source keeps the run from starting."""
        self.limits = options.limits
        self.listeners = options.listeners
        self.watchers: Sequence[Watcher] = (
            [each for each in self.listeners if isinstance(each, Watcher)] if self.listeners else ()
        )
        self.handler_wrappers: Sequence[HandlerWrapper] = ()
        self.resources: Sequence[Resource] = ()
        """Closed when the run ends, after its last event."""
        self.budgets: Sequence[Budget] = (options.budget,) if options.budget else ()
        self.types: Mapping[str, type] = {}
        """The host's pydantic models, by tag."""
        self.scheduler = scheduler_factory.get()(self.limits, copy_context(), self._after_turns)
        self.buffers = Buffers(self.limits, self._watch)
        self.memo: dict[object, Any] = {}
        """A cache for the length of the run, such as of each flow's linked body."""
        self.running_programs: int | None = None
        """How many child processes are running.

        None until one starts. See `compiler/early_readers.py`.
        """
        self.journal: Journal | None = None
        self.is_over = self.is_cancelled = False
        self._caller: BaseActivation | None = None
        self._outer: BaseRun | None = None
        self._top = Group(self.scheduler, None)
        self._root: Fiber | None = None
        self._deadline = 0.0
        self._timeout_failure: Callable[[], FlowFailure] = self._out_of_time
        self._deadline_timer: asyncio.TimerHandle | None = None
        self._stall_timer: asyncio.TimerHandle | None = None
        self._cancelled_tasks: set[asyncio.Task[None]] = set()

    def _nest_in(self, outer: BaseRun, caller: BaseActivation) -> None:
        """A run that a handler starts shares the listeners and budgets of the handler's run."""
        self._outer, self._caller = outer, caller
        self.listeners = _joined(outer.listeners, self.listeners)
        self.watchers = _joined(outer.watchers, self.watchers)
        self.budgets = _joined(outer.budgets, self.budgets)
        self.handler_wrappers = outer.handler_wrappers
        self.activation.depth, self.activation.step = caller.depth + 1, caller.step
        if outer.journal:
            outer.journal.nest(self, caller)

    @property
    def is_observed(self) -> bool:
        """Whether a listener or a journal follows the run, so that no step may be left out."""
        return bool(self.listeners or self.watchers or self.journal)

    @property
    def waits_for_approval(self) -> bool:
        """Whether the run is durable, and one of its calls waits for an approval."""
        return self.journal is not None and self.journal.waits_for_approval()

    @property
    def is_waiting(self) -> bool:
        """Whether the run is durable, and can do nothing but wait for approvals."""
        if not (self._root and self.waits_for_approval):
            return False
        return stalls.is_stalled(self._root, self.buffers)

    @property
    def outermost(self) -> BaseRun:
        """The run that the host started, of which this may be a part."""
        return self._outer.outermost if self._outer else self

    def share_ports(self) -> None:
        """Apply this run's limits to ports that were made before the run."""
        for channel in (*self.activation.inputs.values(), *self.activation.outputs.values()):
            channel.buffers = self.buffers
        for channel in self.activation.outputs.values():
            channel.is_read_from_outside = True
            channel.writers = self.causes

    def start(self, work: Waiting[None], timeout: Timeout = None, *, at_once: bool = False) -> None:
        """With `at_once`, the first turns are taken now, and a short flow is over on return."""
        seconds, scheduler = seconds_of(timeout), self.scheduler
        if seconds < self.limits.max_seconds:
            message = f"the run took longer than its timeout of {seconds:g}s"
            self._timeout_failure = lambda: failed(
                StatusCode.DEADLINE_EXCEEDED, message, fatal=True
            )
        self._deadline = scheduler.loop.time() + min(seconds, self.limits.max_seconds)
        if self._caller:
            self._caller.nested[self] = None
        if self.journal:
            work = self.journal.around(work)
        self._root = self._top.spawn(self._main(work), None)
        if at_once:
            scheduler.context.run(scheduler.take_turns)
        else:
            scheduler.schedule()

    def _main(self, work: Waiting[None]) -> Waiting[None]:
        current_run.set(self)
        max_value_bytes.set(self.limits.max_value_bytes)
        yield from work

    def stop(self, failure: FlowFailure) -> None:
        if self._root:
            self._root.interrupt(failure)

    def cancel(self) -> None:
        self.is_cancelled = True
        self.stop(cancelled("the run"))

    async def over(self) -> None:
        while not self.is_over:
            self._watch()
            await changed(self)

    def causes(self) -> Iterable[Blocker]:
        return self._top.members

    def run_in_task(
        self, function: Callback[_Item], argument: _Item, of: BaseActivation
    ) -> Waiting[None]:
        """Run a host's function in a task, which is cancelled if the fiber stops waiting."""
        handler_task = HandlerTask(self.scheduler, function, argument, of)
        try:
            while not handler_task.done:
                yield self.scheduler.park(handler_task)
        finally:
            if not handler_task.done:
                self.cancel_task(handler_task.task, of)
        if failure := handler_task.failure:
            for watcher in self.watchers:
                failure = watcher.reword(failure)
            raise failure

    def cancel_task(self, task: asyncio.Task[None], of: BaseActivation) -> None:
        """Cancel a handler.

        The run is over when the task has cleaned up, or after `GRACE_SECONDS`.
        """
        if task.cancel():
            self._cancelled_tasks.add(task)
            task.add_done_callback(self._on_cancelled_task_done)
            if of.permit:
                release = of.permit.extend()
                task.add_done_callback(lambda _: release())

    # Events

    def show_to_watchers(self, activation: BaseActivation) -> None:
        for watcher in self.watchers:
            watcher.watch(activation)

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception:
                logger.exception("a listener failed, and the run goes on")

    def log(self, entry: Logged) -> None:
        self.options.log(entry)
        self.emit(entry)

    def charge(self, used: ModelUsed) -> None:
        """Price a model's request, and stop every run whose budget it has broken."""
        if not (self.listeners or self.budgets or self.journal):
            return
        self.emit(used := replace(used, cost=cost_of(used, self.options.prices)))
        if self.journal:
            self.journal.charge(used)
        for budget in self.budgets:
            budget.spent += Usage.of(used)
        run: BaseRun | None = self
        while run and (breach := run.breach_of_budget()):
            run.stop(breach)
            run = run._outer

    def breach_of_budget(self) -> FlowFailure | None:
        return next(filter(None, (budget.breach() for budget in self.budgets)), None)

    def step_started(self, parent: int | None, kind: str, name: str, site: Site | None) -> int:
        number = next(_step_numbers)
        self.emit(StepStarted(number, parent, kind, name, site))
        return number

    def reported(self, number: int, work: Waiting[Status | None]) -> Waiting[Status | None]:
        """Do the work of a step, and tell the listeners how it ended."""
        status: Status | None = Status(StatusCode.CANCELLED, "the step was cancelled")
        failure = None
        try:
            status = yield from work
        except Exception as error:
            status = Status.from_exception(error)
            failure = error if isinstance(error, FlowFailure) else None
            raise
        finally:
            self.emit(StepEnded(number, status or Status(), failure))
        return status

    # Watching and ending

    def _after_turns(self) -> None:
        if self.activation.done:
            return
        if not self._top.members:
            self._finish()
            return
        if self._deadline_timer is None:
            left = self._deadline - self.scheduler.loop.time()
            self._deadline_timer = self.scheduler.call_later(left, self._stop_for_time)
        self._watch()

    def _stop_for_time(self) -> None:
        assert self._root is not None
        self.stop(stalls.at_unfinished_step(self._timeout_failure(), self._root))

    def _out_of_time(self) -> FlowFailure:
        return self.limits.exceeded("max_seconds", "the run took longer")

    def _watch(self) -> None:
        """Schedule a check for a deadlock, since a fiber or task may have begun to wait."""
        if self._stall_timer is None and not self.activation.done:
            delay = _STALL_CHECK_SECONDS + _STALL_CHECK_SECONDS_PER_STEP * self.scheduler.live
            self._stall_timer = self.scheduler.call_later(delay, self._look_for_stall)

    def _look_for_stall(self) -> None:
        self._stall_timer = None
        full = [backlog for backlog in self.buffers.backlogs if backlog.waiters]
        stuck = [backlog for backlog in full if stalls.holds_up_its_readers(backlog)]
        if not stuck and self._root and stalls.is_stalled(self._root, self.buffers):
            # Waiting for a reader only saves memory, so it must never be what stops a run.
            stuck = full
            if not full and self.journal and self.waits_for_approval:
                self.journal.on_waiting()
            elif not full:
                self.stop(stalls.deadlock(self._root))
        for backlog in stuck:
            backlog.widen()

    def _finish(self) -> None:
        self.activation.finish(self._top.failure)
        self.memo.clear()
        for resource in self.resources:
            resource.close()
        if self._caller:
            del self._caller.nested[self]
        for handle in (self._deadline_timer, self._stall_timer):
            if handle:
                handle.cancel()
        if self._cancelled_tasks:
            self._deadline_timer = self.scheduler.call_later(
                GRACE_SECONDS, self._abandon_cancelled_tasks
            )
        else:
            self._mark_over()

    def _on_cancelled_task_done(self, task: asyncio.Task[None]) -> None:
        self._cancelled_tasks.discard(task)
        if self.activation.done and not self._cancelled_tasks:
            self._mark_over()

    def _abandon_cancelled_tasks(self) -> None:
        handlers = counted(len(self._cancelled_tasks), "cancelled handler")
        logger.warning("%s did not end within %g seconds", handlers, GRACE_SECONDS)
        for task in self._cancelled_tasks:
            task.cancel()
        self._mark_over()

    def _mark_over(self) -> None:
        if self._deadline_timer:
            self._deadline_timer.cancel()
        self.is_over = True
        self.wake()


def _joined(outer: Sequence[_Item], own: Sequence[_Item]) -> Sequence[_Item]:
    return (*outer, *(item for item in own if item not in outer))

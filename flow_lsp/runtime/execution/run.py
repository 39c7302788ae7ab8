"""One run: the fibers and tasks of an action or flow that a host started, and how it ends."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import ContextVar, copy_context
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.base.wording import counted
from flow_lsp.runtime.execution import stalls
from flow_lsp.runtime.execution.activation import Activation
from flow_lsp.runtime.execution.events import (
    Event,
    Logged,
    ModelUsed,
    StepEnded,
    StepStarted,
    logger,
)
from flow_lsp.runtime.execution.options import RunOptions
from flow_lsp.runtime.failures import FlowFailure, Site, cancelled, failed
from flow_lsp.runtime.limits import Timeout, seconds_of
from flow_lsp.runtime.scheduling.fibers import Fiber, Group, Scheduler, Waiting
from flow_lsp.runtime.scheduling.handler_tasks import HandlerTask, current_handler_task
from flow_lsp.runtime.scheduling.signals import Party, Signal, changed
from flow_lsp.runtime.streams.buffers import Buffers
from flow_lsp.runtime.values.sizes import max_value_bytes

if TYPE_CHECKING:
    from flow_lsp.runtime.execution.costs import Budget
    from flow_lsp.runtime.tracing.files import TraceWriter
    from flow_lsp.runtime.tracing.spans import Spans

_Item = TypeVar("_Item")

current_run: ContextVar[Run] = ContextVar("current_run")

GRACE_SECONDS = 5.0
"""How long a run that has ended waits for cancelled handlers to clean up."""
_STALL_CHECK_SECONDS = 0.02
_STALL_CHECK_SECONDS_PER_STEP = 0.00005
_DEFAULT_OPTIONS = RunOptions()
_NO_TYPES: dict[str, type] = {}
_step_numbers = count(1)


class Run(Signal):
    """As a signal, it changes when it is over and has left no task behind."""

    def __init__(
        self, activation: Activation, options: RunOptions | None = None, *, strict: bool = False
    ) -> None:
        super().__init__()
        self.activation, activation.run = activation, self
        self.options = options or _DEFAULT_OPTIONS
        self.strict = strict
        self.listeners = self.options.listeners
        self.budgets: Sequence[Budget] = (self.options.budget,) if self.options.budget else ()
        self.spans: Spans | None = None
        self._caller: Activation | None = None
        self._trace: TraceWriter | None = None
        if (handler_task := current_handler_task.get()) and not handler_task.done:
            self._nest_in(handler_task.purpose, options)
        elif _has_tracer_provider():
            self._make_spans()
        if options and options.trace is not None:
            self._open_trace(options.trace)
        self.limits = self.options.limits
        self.types = activation.registry.types if activation.registry else _NO_TYPES
        self.scheduler = Scheduler(self.limits, copy_context(), self._after_turns)
        self.buffers = Buffers(self.limits, self._watch)
        self.memo: dict[object, Any] = {}
        """What is worked out once in a run, by what it is about."""
        self.is_over = False
        self._top = Group(self.scheduler, None)
        self._root: Fiber | None = None
        self._deadline = 0.0
        self._overdue: Callable[[], FlowFailure] = self._out_of_time
        self._alarm: asyncio.TimerHandle | None = None
        self._stall_timer: asyncio.TimerHandle | None = None
        self._stragglers: set[asyncio.Task[None]] = set()

    def _nest_in(self, caller: Activation, own: RunOptions | None) -> None:
        """What a handler starts stays behind the guards and budgets of the handler's own run."""
        assert caller.run is not None
        self._caller, outer = caller, caller.run.options
        self.options = outer if own is None else _within(outer, own)
        self.listeners = _joined(caller.run.listeners, self.listeners)
        self.budgets, self.spans = _joined(caller.run.budgets, self.budgets), caller.run.spans
        self.strict = self.strict or caller.run.strict
        self.activation.depth, self.activation.step = caller.depth + 1, caller.step

    def _make_spans(self) -> None:
        from flow_lsp.runtime.tracing.spans import Spans

        self.spans = Spans(self.activation.headers)
        self.listeners = (*self.listeners, self.spans)

    def _open_trace(self, path: str | os.PathLike[str]) -> None:
        from flow_lsp.runtime.tracing.files import TraceWriter
        from flow_lsp.runtime.tracing.tracer import Tracer

        activation, previews = self.activation, self.options.trace_previews
        self._trace = TraceWriter(path, previews=previews)
        tracer = Tracer(
            self._trace.write, activation.registry, activation.headers, previews=previews
        )
        self.listeners = (*self.listeners, tracer)

    def share_ports(self) -> None:
        """Hold the ports that a caller works with to this run's limits."""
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
            self._overdue = lambda: failed(StatusCode.DEADLINE_EXCEEDED, message, fatal=True)
        self._deadline = scheduler.loop.time() + min(seconds, self.limits.max_seconds)
        if self._caller:
            self._caller.nested[self] = None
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
        self.stop(cancelled("the run"))

    async def over(self) -> None:
        while not self.is_over:
            self._watch()
            await changed(self)

    def causes(self) -> Iterable[Party]:
        return self._top.members

    def run_in_task(
        self, function: Callable[[Any], Awaitable[object] | None], argument: Any, of: Activation
    ) -> Waiting[None]:
        """Run a host's function in a task, which is cancelled if the fiber stops waiting."""
        handler_task = HandlerTask(self.scheduler, function, argument, of)
        try:
            while not handler_task.done:
                yield self.scheduler.park(handler_task)
        finally:
            if not handler_task.done and handler_task.task.cancel():
                self._stragglers.add(handler_task.task)
                handler_task.task.add_done_callback(self._on_straggler_done)
        if handler_task.failure:
            raise handler_task.failure

    # Events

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
        if not (self.listeners or self.budgets):
            return
        from flow_lsp.runtime.execution.costs import Usage, cost_of

        self.emit(used := replace(used, cost=cost_of(used, self.options.prices)))
        for budget in self.budgets:
            budget.spent += Usage.of(used)
        run: Run | None = self
        while run and (breach := run.breach_of_budget()):
            run.stop(breach)
            run = run._caller.run if run._caller else None

    def breach_of_budget(self) -> FlowFailure | None:
        return next(filter(None, (budget.breach() for budget in self.budgets)), None)

    def step_started(self, parent: int | None, kind: str, name: str, site: Site | None) -> int:
        number = next(_step_numbers)
        self.emit(StepStarted(number, parent, kind, name, site))
        return number

    def reported(self, number: int, work: Waiting[Status | None]) -> Waiting[Status | None]:
        """Do the work of a step, and tell the listeners how it ended."""
        status: Status | None = Status(StatusCode.CANCELLED, "the step was cancelled")
        try:
            status = yield from work
        except Exception as error:
            status = Status.from_exception(error)
            raise
        finally:
            self.emit(StepEnded(number, status or Status()))
        return status

    # Watching and ending

    def _after_turns(self) -> None:
        if self.activation.done:
            return
        if not self._top.members:
            self._finish()
            return
        if self._alarm is None:
            left = self._deadline - self.scheduler.loop.time()
            self._alarm = self.scheduler.call_later(left, self._stop_for_time)
        self._watch()

    def _stop_for_time(self) -> None:
        assert self._root is not None
        self.stop(stalls.at_unfinished_step(self._overdue(), self._root))

    def _out_of_time(self) -> FlowFailure:
        return self.limits.exceeded("max_seconds", "the run took longer")

    def _watch(self) -> None:
        """Somebody may have begun to wait, so look for a stall soon."""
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
            if not full:
                self.stop(stalls.deadlock(self._root))
        for backlog in stuck:
            backlog.widen()

    def _finish(self) -> None:
        self.activation.finish(self._top.failure)
        self.memo.clear()
        if self._trace:
            self._trace.close()
        if self._caller:
            del self._caller.nested[self]
        for handle in (self._alarm, self._stall_timer):
            if handle:
                handle.cancel()
        if self._stragglers:
            self._alarm = self.scheduler.call_later(GRACE_SECONDS, self._abandon_stragglers)
        else:
            self._be_over()

    def _on_straggler_done(self, task: asyncio.Task[None]) -> None:
        self._stragglers.discard(task)
        if self.activation.done and not self._stragglers:
            self._be_over()

    def _abandon_stragglers(self) -> None:
        handlers = counted(len(self._stragglers), "cancelled handler")
        logger.warning("%s did not end within %g seconds", handlers, GRACE_SECONDS)
        for task in self._stragglers:
            task.cancel()
        self._be_over()

    def _be_over(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self.is_over = True
        self.wake()


def _within(outer: RunOptions, own: RunOptions) -> RunOptions:
    return replace(
        own,
        guards=(*outer.guards, *own.guards),
        approver=own.approver or outer.approver,
        prices={**outer.prices, **own.prices},
    )


def _joined(outer: Sequence[_Item], own: Sequence[_Item]) -> Sequence[_Item]:
    return (*outer, *(item for item in own if item not in outer))


def _has_tracer_provider() -> bool:
    """An application that has set OpenTelemetry up has imported it."""
    api = sys.modules.get("opentelemetry.trace")
    return api is not None and not isinstance(
        api.get_tracer_provider(), api.ProxyTracerProvider | api.NoOpTracerProvider
    )

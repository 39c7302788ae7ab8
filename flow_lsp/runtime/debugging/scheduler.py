"""The scheduler of a debugged run, and of every run that its handlers start."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from math import inf
from time import perf_counter
from typing import Any

from flow_lsp.base.status import StatusException
from flow_lsp.runtime.compiler.context import current_hooks
from flow_lsp.runtime.debugging.debugger import Debugger
from flow_lsp.runtime.debugging.hooks import DebugHooks
from flow_lsp.runtime.debugging.threads import Thread
from flow_lsp.runtime.execution.watchers import Watcher
from flow_lsp.runtime.failures import as_failure
from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.scheduling.fibers import (
    TURN_SECONDS,
    Fiber,
    Scheduler,
    Waiting,
    scheduler_factory,
)
from flow_lsp.runtime.values.times import wall_clock


def attach(debugger: Debugger) -> Watcher:
    """Debug the runs that start in the current context.

    The first run needs the returned listener.
    """
    hooks = DebugHooks(debugger)

    def new_scheduler(limits: Limits, context: Context, then: Callable[[], None]) -> Scheduler:
        # A handler's thread may have an event loop of its own, which the debugger cannot hold.
        is_ours = asyncio.get_running_loop() is debugger.clock.loop
        context.run(current_hooks.set, hooks if is_ours else None)
        if is_ours:
            return _DebugScheduler(limits, context, then, debugger, hooks)
        return Scheduler(limits, context, then)

    scheduler_factory.set(new_scheduler)
    wall_clock.set(debugger.clock.wall_time)
    return hooks


class _DebugScheduler(Scheduler):
    def __init__(
        self,
        limits: Limits,
        context: Context,
        after_turns: Callable[[], None],
        debugger: Debugger,
        hooks: DebugHooks,
    ) -> None:
        super().__init__(limits, context, after_turns)
        self._debugger, self._hooks = debugger, hooks
        self._caller = debugger.threads.of_handler()

    @property
    def clock(self) -> Callable[[], float]:
        return self._debugger.clock.time

    def call_later(self, seconds: float, then: Callable[[], None]) -> asyncio.TimerHandle | None:
        if seconds == inf:
            return None
        return self._debugger.clock.call_later(seconds, lambda: self.context.run(then))

    def take_turns(self) -> None:
        """A stopped scheduler is not idle, so that the run does not count as stalled."""
        debugger, ready = self._debugger, self.ready
        self.is_idle = False
        self._turn_ends = perf_counter() + TURN_SECONDS
        while ready and not debugger.stop and perf_counter() < self._turn_ends:
            if not (fiber := ready.popleft()).done:
                self._give_turn(fiber)
        if debugger.stop:
            debugger.after_stop.append(self.schedule)
        elif ready:
            self.schedule()
        else:
            self.is_idle = True
        self._after_turns()

    def _give_turn(self, fiber: Fiber) -> None:
        hooks, thread = self._hooks, self._debugger.threads.of(fiber, self._caller)
        if fiber.interruption and self._debugger.interrupts(thread, fiber.interruption):
            self.ready.appendleft(fiber)
            return
        if not thread.has_started and fiber.site and not fiber.interruption:
            fiber.work = self._stopping_at_failure(thread, fiber.work)
        thread.has_started, hooks.running = True, thread
        super()._give_turn(fiber)
        hooks.running = None
        while hooks.after_turn:
            hooks.after_turn.pop()()

    def _stopping_at_failure(self, thread: Thread, work: Waiting[Any]) -> Waiting[Any]:
        """Stop at a failure that no hook sees, such as one in an `after`."""
        try:
            return (yield from work)
        except StatusException as error:
            yield from self._debugger.fail(thread, thread.statement, as_failure(error))
            raise

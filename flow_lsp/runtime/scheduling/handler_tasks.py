"""A host's coroutine, run in a task for a fiber that waits for it."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Iterable
from contextvars import Context, ContextVar
from inspect import isawaitable
from typing import Any

from flow_lsp.runtime.failures import FlowFailure, cancelled, raised_by_host
from flow_lsp.runtime.scheduling.fibers import Scheduler
from flow_lsp.runtime.scheduling.signals import Party, Signal

current_handler_task: ContextVar["HandlerTask | None"] = ContextVar("current_errand", default=None)


class HandlerTask(Signal):
    __slots__ = ("_context", "done", "failure", "has_helpers", "purpose", "task")

    def __init__(
        self,
        scheduler: Scheduler,
        function: Callable[[Any], Awaitable[object] | None],
        argument: object,
        purpose: Any,
    ) -> None:
        self.waiters = {}
        self.purpose = purpose
        """What code inside the task is to know of the run around it."""
        self.done = False
        self.failure: FlowFailure | None = None
        self.has_helpers = False
        self._context = scheduler.context.copy()
        self.task = scheduler.loop.create_task(self._run(function, argument), context=self._context)

    async def _run(
        self, function: Callable[[Any], Awaitable[object] | None], argument: object
    ) -> None:
        token = current_handler_task.set(self)
        try:
            if (work := function(argument)) is not None and isawaitable(work):
                await work
        except asyncio.CancelledError:
            self.failure = cancelled("the action")
        except (Exception, SystemExit, BaseExceptionGroup) as error:
            self.failure = raised_by_host(error)
        finally:
            self.done = True
        current_handler_task.reset(token)
        self.wake()

    def causes(self) -> Iterable[Party]:
        return (self.task,)


def any_has_helpers(handler_tasks: list[HandlerTask]) -> bool:
    """Whether one has started a task, timer or thread job that could still act for it.

    asyncio keeps no list of those, but each holds a copy of its starter's context. Finding the
    copies is slow, so an errand that has had one is not asked about again.
    """
    suspects, found = set(handler_tasks), False
    for each in gc.get_objects() if suspects else ():
        if type(each) is Context:
            handler_task = each.get(current_handler_task)
            if (
                handler_task is not None
                and handler_task in suspects
                and each is not handler_task._context
            ):
                handler_task.has_helpers = found = True
    return found

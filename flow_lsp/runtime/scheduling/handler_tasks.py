"""The asyncio task in which a handler, guard or approver runs while a fiber waits for it."""

import asyncio
import weakref
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from inspect import isawaitable
from types import CoroutineType
from typing import Any, TypeAlias, TypeVar

from flow_lsp.runtime.failures import FlowFailure, cancelled, raised_by_host
from flow_lsp.runtime.scheduling.fibers import Scheduler
from flow_lsp.runtime.scheduling.signals import Blocker, Signal

T = TypeVar("T")
Callback: TypeAlias = Callable[[T], Awaitable[object] | None]
"""A function of the host's, plain or async."""


class HandlerTask(Signal):
    """A host function's task. As a signal, it changes when that ends. `owner` is its activation."""

    __slots__ = ("_context", "_old_marker", "done", "failure", "owner", "result", "task")

    def __init__(
        self, scheduler: Scheduler, function: Callback[T], argument: T, owner: object
    ) -> None:
        self.waiters = {}
        self.owner = owner
        self.done = False
        self.result: Any = None
        self.failure: FlowFailure | None = None
        self._old_marker: weakref.ref[_Marker] | None = None
        self._context = scheduler.context.copy()
        self.task = scheduler.loop.create_task(
            self._main(function, argument), context=self._context
        )

    async def _main(self, function: Callback[T], argument: T) -> None:
        token = _marker.set(_Marker(self))
        try:
            work = function(argument)
            if type(work) is CoroutineType or (work is not None and isawaitable(work)):
                self.result = await work
        except asyncio.CancelledError:
            self.failure = cancelled("the action")
        except (Exception, SystemExit, BaseExceptionGroup) as error:
            self.failure = raised_by_host(error)
        finally:
            self.done = True
        _marker.reset(token)
        self.conclude()
        self.wake()

    def conclude(self) -> None:
        """Called in the task once the function has ended, before any waiter hears of that."""

    def causes(self) -> Iterable[Blocker]:
        return (self.task,)

    def has_background_work(self) -> bool:
        """Whether a task, timer or thread job that the function started could still act.

        asyncio keeps no list of those, but each holds a copy of the function's context, and so
        the marker in it. Once the context has a new marker, only a copy keeps the old one alive.
        """
        if self._old_marker is None or self._old_marker() is None:
            self._old_marker = weakref.ref(self._context[_marker])
            self._context.run(_marker.set, _Marker(self))
        return self._old_marker() is not None


class _Marker:
    __slots__ = ("__weakref__", "handler_task")

    def __init__(self, handler_task: HandlerTask) -> None:
        self.handler_task = handler_task


_marker: ContextVar[_Marker] = ContextVar("handler_task_marker")


def current_handler_task() -> HandlerTask | None:
    """The handler task that this code runs in, or was started from. It may have ended since."""
    marker = _marker.get(None)
    return marker.handler_task if marker else None

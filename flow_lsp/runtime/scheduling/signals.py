"""Things to wait for. They form a wait-for graph, from which a deadlock is explained."""

import asyncio
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

Blocker: TypeAlias = "Signal | asyncio.Task[Any]"
"""A vertex of the wait-for graph: something that another may be waiting for."""


class Waiter(Protocol):
    def resume(self) -> None: ...


class Signal:
    """Wakes its waiters when something changes. Each must then check its own condition."""

    __slots__ = ("waiters",)

    def __init__(self) -> None:
        self.waiters: dict[Waiter, None] = {}

    def wake(self) -> None:
        if waiters := self.waiters:
            self.waiters = {}
            for waiter in waiters:
                waiter.resume()

    def causes(self) -> Iterable[Blocker]:
        """The fibers, tasks or signals that have to act before this signal changes."""
        return ()


awaited_by_task: dict["asyncio.Task[Any] | None", Signal] = {}
"""What each task that is inside `changed` waits for."""


class _Sleeper(asyncio.Future[None]):
    task: "asyncio.Task[Any] | None"

    def resume(self) -> None:
        if not self.done():
            awaited_by_task.pop(self.task, None)
            self.set_result(None)


async def changed(signal: Signal) -> None:
    """Wait, in a task, until the signal wakes its waiters."""
    sleeper = _Sleeper()
    task = sleeper.task = asyncio.current_task()
    signal.waiters[sleeper] = None
    awaited_by_task[task] = signal
    try:
        await sleeper
    finally:
        signal.waiters.pop(sleeper, None)
        awaited_by_task.pop(task, None)

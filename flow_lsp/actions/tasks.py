"""Concurrency that leaves nothing behind: no task, no thread and no open resource."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A `TaskGroup` that raises its first failure as it is, so that the status survives."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__


@asynccontextmanager
async def alongside(*helpers: Callable[[], Coroutine[Any, Any, None]]) -> AsyncIterator[None]:
    """Run the helpers for as long as the block runs. If one fails, so does the block."""
    async with task_group() as group:
        tasks = [group.create_task(helper()) for helper in helpers]
        yield
        for task in tasks:
            task.cancel()


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """If cancelled, this still waits for the work, whose file must not be closed under it."""
    outcome = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        return await asyncio.shield(outcome)
    finally:
        while not outcome.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([outcome])


class PerLoop(Generic[T]):
    """A resource that outlives calls. Each event loop gets its own, and closes it as it ends."""

    def __init__(self, opener: Callable[[], AbstractAsyncContextManager[T]]) -> None:
        self._opener = opener
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[T]]] = {}

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            holder = self._hold(loop)
            self._held[loop] = await anext(holder), holder
        return self._held[loop][0]

    async def _hold(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[T]:
        """A suspended generator is the one thing that a loop cleans up without being told."""
        try:
            async with self._opener() as resource:
                yield resource
        finally:
            del self._held[loop]

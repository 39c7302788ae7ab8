"""Tasks, threads and shared resources that are always cleaned up."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Generic, TypeVar

from flow_lsp.runtime.api.actions import task_group

T = TypeVar("T")


@asynccontextmanager
async def background_tasks(
    *helpers: Callable[[], Coroutine[Any, Any, None]],
) -> AsyncIterator[None]:
    """Run the helpers for as long as the block runs. If one fails, so does the block."""
    async with task_group() as group:
        tasks = [group.create_task(helper()) for helper in helpers]
        yield
        for task in tasks:
            task.cancel()


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """Run `work` in a thread. Cancellation waits for it, so that its file stays open."""
    outcome = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    try:
        return await asyncio.shield(outcome)
    finally:
        while not outcome.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([outcome])


class LoopLocal(Generic[T]):
    """A resource that outlives calls. Each event loop gets its own, and closes it as it ends."""

    def __init__(
        self, create: Callable[[], T], close: Callable[[T], Awaitable[None]] | None = None
    ) -> None:
        self._create = create
        self._close = close
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[T]]] = {}

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            holder = self._hold(loop)
            self._held[loop] = await anext(holder), holder
        return self._held[loop][0]

    async def _hold(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[T]:
        """An event loop has no shutdown hook, but it closes suspended generators as it ends.

        It closes them all at once, so this one must not hold another open.
        """
        resource = self._create()
        try:
            yield resource
        finally:
            del self._held[loop]
            if self._close:
                await self._close(resource)

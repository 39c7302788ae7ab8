"""An event loop whose clock jumps ahead whenever everything waits for a timer."""

import asyncio
import selectors
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from contextvars import copy_context
from datetime import datetime
from typing import Any, TypeVar, TypeVarTuple

from flow_lsp.runtime.api.values import normalize, wall_clock

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class _JumpingSelector(selectors.DefaultSelector):
    def __init__(self) -> None:
        super().__init__()
        self.now = 0.0
        self.busy_threads = 0
        self.processes: list[asyncio.SubprocessTransport] = []

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout == 0 or timeout is None:
            return super().select(timeout)
        if self.busy_threads:
            return super().select(None)
        # The loop always has one registered socket, by which threads wake it.
        if len(self.get_map()) > 1 or any(p.get_returncode() is None for p in self.processes):
            started = time.monotonic()
            events = super().select(timeout)
            self.now += time.monotonic() - started
            return events
        if not (events := super().select(0)):
            self.now += timeout
        return events


class _VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._clock = _JumpingSelector()
        super().__init__(self._clock)

    def time(self) -> float:
        return self._clock.now

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*_Arguments], _Result], *args: *_Arguments
    ) -> asyncio.Future[_Result]:
        job = super().run_in_executor(executor, func, *args)
        self._clock.busy_threads += 1
        job.add_done_callback(self._on_thread_done)
        return job

    async def subprocess_exec(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(await super().subprocess_exec(*arguments, **options))

    async def subprocess_shell(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(await super().subprocess_shell(*arguments, **options))

    def _watched(self, started: tuple[asyncio.SubprocessTransport, Any]) -> Any:
        self._clock.processes.append(started[0])
        return started

    def _on_thread_done(self, _job: object) -> None:
        self._clock.busy_threads -= 1


def run(work: Coroutine[Any, Any, _Result], *, start: datetime | None = None) -> _Result:
    """Like `asyncio.run`, on a virtual clock that `now()` reads too. It starts at `start`.

    The clock stands still while code runs, in a thread too. While a socket is open or a process
    runs it keeps real time, since the other end does.
    """
    origin = time.time_ns() if start is None else normalize(start).nanoseconds
    with asyncio.Runner(loop_factory=_VirtualLoop) as runner:
        loop, context = runner.get_loop(), copy_context()
        context.run(wall_clock.set, lambda: origin + round(loop.time() * 10**9))
        return runner.run(work, context=context)

"""A clock that stands still while a run is stopped, and an event loop whose timeouts follow it."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable
from contextvars import Context
from typing import TYPE_CHECKING, Any, TypeVarTuple, cast

_Ts = TypeVarTuple("_Ts")

if TYPE_CHECKING or sys.platform != "win32":
    _Loop = asyncio.SelectorEventLoop
else:
    _Loop = asyncio.ProactorEventLoop


class DebugLoop(_Loop):
    """A loop on which `asyncio.timeout` pauses during a stop, while a handler's `sleep` goes on."""

    def __init__(self) -> None:
        super().__init__()
        self.clock = Clock(self)

    def call_at(
        self, when: float, callback: Callable[[*_Ts], object], *args: *_Ts, context: Any = None
    ) -> asyncio.TimerHandle:
        if isinstance(getattr(callback, "__self__", None), asyncio.Timeout):
            return self.clock.call_later(when - self.time(), lambda: callback(*args))
        return super().call_at(when, callback, *args, context=context)


class Clock:
    """A clock that stands still while it is held. Any thread may hold and release it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._lock = threading.Lock()
        self._holders: set[object] = set()
        self._held_since = 0.0
        self._lost = 0.0
        self._overdue: list[_Timer] = []

    def hold(self, holder: object) -> None:
        with self._lock:
            if not self._holders:
                self._held_since = self.loop.time()
            self._holders.add(holder)

    def release(self, holder: object) -> None:
        with self._lock:
            if self._holders == {holder}:
                self._lost += self.loop.time() - self._held_since
                while self._overdue:
                    self.loop.call_soon_threadsafe(self._overdue.pop(0).check)
            self._holders.discard(holder)

    def time(self) -> float:
        with self._lock:
            return (self._held_since if self._holders else self.loop.time()) - self._lost

    def wall_time(self) -> int:
        """Nanoseconds since 1970, less the time that the clock has stood still."""
        return time.time_ns() - round((self.loop.time() - self.time()) * 10**9)

    def call_later(self, seconds: float, then: Callable[[], object]) -> asyncio.TimerHandle:
        return cast(asyncio.TimerHandle, _Timer(self, seconds, then))

    def defers(self, timer: "_Timer") -> bool:
        """Whether the clock is held. If so, it checks the timer again when it is released."""
        with self._lock:
            if self._holders:
                self._overdue.append(timer)
            return bool(self._holders)


class _Timer:
    """Stands in for a `TimerHandle`, of which its users need only `cancel`."""

    def __init__(self, clock: Clock, seconds: float, then: Callable[[], object]) -> None:
        self._clock, self._due = clock, clock.time() + seconds
        self._then: Callable[[], object] | None = then
        self._handle = clock.loop.call_later(seconds, self.check, context=Context())

    def check(self) -> None:
        clock = self._clock
        if self._then is None or clock.defers(self):
            return
        if (left := self._due - clock.time()) > 0:
            self._handle = clock.loop.call_later(left, self.check)
        else:
            self._then()

    def cancel(self) -> None:
        self._then = None
        self._handle.cancel()

"""`concurrency` and `rate`: one queue for an action, shared by every run, thread and event loop."""

from __future__ import annotations

import re
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import inf
from threading import RLock
from weakref import WeakKeyDictionary

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.scheduling.fibers import Scheduler, Timer, Waiting
from flow_lsp.runtime.scheduling.signals import Blocker, Signal
from flow_lsp.runtime.values.times import wall_clock

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_RATE = re.compile(rf"\s*([1-9][0-9]{{0,8}})\s*/\s*([1-9][0-9]{{0,8}})?({'|'.join(_SECONDS)})\s*")
_TIMER_SLACK_SECONDS = 0.01
"""A start that is this late keeps the schedule, or late timers would lower a high rate."""


class _Pace:
    """Spaces starts evenly, and never has more than `count` within `period` seconds."""

    def __init__(self, count: int, period: float) -> None:
        self._count, self._period = count, period
        self._scheduled = -inf
        self._starts: deque[float] = deque(maxlen=count)

    def due(self) -> float:
        is_full = len(self._starts) == self._count
        return max(self._scheduled, self._starts[0] + self._period if is_full else -inf)

    def note_start(self, now: float) -> None:
        is_on_schedule = now - self._scheduled < _TIMER_SLACK_SECONDS
        self._scheduled = (self._scheduled if is_on_schedule else now) + self._period / self._count
        while self._starts and self._starts[0] + self._period < now:
            self._starts.popleft()
        self._starts.append(now)


class Limiter:
    """First come, first served. Only the permit at the head of the queue may start."""

    def __init__(self, action: str, concurrency: int | None, rate: str | None) -> None:
        if concurrency is not None and (type(concurrency) is not int or concurrency < 1):
            wanted = "must be a whole number of at least 1"
            raise invalid(f"`concurrency` of {quoted(action)} {wanted}, not {concurrency!r}")
        self._concurrency = concurrency or inf
        self._rate = None if rate is None else _read_rate(action, rate)
        # Reentrant, since the collector may close an abandoned run's permit at any point.
        self._lock = RLock()
        self._queue: OrderedDict[Permit, None] = OrderedDict()
        self._running: dict[Permit, None] = {}
        self._paces: WeakKeyDictionary[object, _Pace] = WeakKeyDictionary()
        """The pace of starts on each clock: the real one, and each virtual one of a test."""

    def __deepcopy__(self, _memo: object) -> Limiter:
        return self

    def join(self, permit: Permit) -> None:
        with self._lock:
            self._queue[permit] = None

    def try_start(self, permit: Permit) -> float | None:
        """Grant the permit and return None.

        Otherwise give the seconds to wait, unless it is woken.
        """
        with self._lock:
            if self._head() is not permit or self._is_full():
                return inf
            if self._rate:
                clock, now = wall_clock.get(), permit.scheduler.loop.time()
                pace = self._paces.get(clock) or self._paces.setdefault(clock, _Pace(*self._rate))
                if (due := pace.due()) > now:
                    return due - now
                pace.note_start(now)
            del self._queue[permit]
            self._running[permit] = None
            self._wake_head()
            return None

    def retain(self, permit: Permit) -> None:
        with self._lock:
            permit.references += 1

    def release(self, permit: Permit) -> None:
        with self._lock:
            permit.references -= 1
            if not permit.references:
                self._queue.pop(permit, None)
                self._running.pop(permit, None)
                self._wake_head()

    def blockers(self) -> list[Permit]:
        """The running permits, if one of them has to end before another starts."""
        with self._lock:
            return list(self._running) if self._is_full() else []

    def _is_full(self) -> bool:
        if len(self._running) >= self._concurrency:
            for permit in [each for each in list(self._running) if each.is_abandoned]:
                self._running.pop(permit, None)
        return len(self._running) >= self._concurrency

    def _head(self) -> Permit | None:
        while (head := next(iter(self._queue), None)) and head.is_abandoned:
            self._queue.pop(head, None)
        return head

    def _wake_head(self) -> None:
        if len(self._running) < self._concurrency and (head := self._head()):
            with suppress(RuntimeError):  # Its loop has just been closed.
                head.scheduler.loop.call_soon_threadsafe(head.wake)


class Permit(Signal):
    """The right to one start of a handler. As a signal, it changes when it may be granted."""

    def __init__(self, limiter: Limiter, scheduler: Scheduler) -> None:
        super().__init__()
        self.scheduler = scheduler
        self.references = 1
        self._limiter, self._fiber = limiter, scheduler.current
        self._is_closed = False
        limiter.join(self)

    def wait(self) -> Waiting[None]:
        scheduler = self.scheduler
        while (seconds := self._limiter.try_start(self)) is not None:
            scheduler.park(self)
            if seconds == inf:
                yield None
            else:
                with Timer(scheduler, seconds) as timer:
                    yield scheduler.park(timer)

    def extend(self) -> Callable[[], None]:
        """Keep the place until the result is called, for work that may outlast its fiber."""
        self._limiter.retain(self)
        return lambda: self._limiter.release(self)

    def close(self) -> None:
        self._is_closed = True
        self._limiter.release(self)

    @property
    def is_abandoned(self) -> bool:
        """Whether its event loop was closed under it, so that it will never end by itself."""
        return not self._is_closed and self.scheduler.loop.is_closed()

    def causes(self) -> Iterable[Blocker]:
        """The steps that it waits for, if all are of its own run. Otherwise it is no stall."""
        blockers = self._limiter.blockers()
        if any(each._is_closed or each.scheduler is not self.scheduler for each in blockers):
            return ()
        return [each._fiber for each in blockers]


def limiter_for(action: str, concurrency: int | None, rate: str | None) -> Limiter | None:
    return None if concurrency is None and rate is None else Limiter(action, concurrency, rate)


def _read_rate(action: str, rate: str) -> tuple[int, float]:
    match = _RATE.fullmatch(rate) if isinstance(rate, str) else None
    if match is None:
        wanted = 'must be a count and a period, such as "10/s", "500/m" or "1/2h"'
        raise invalid(f"`rate` of {quoted(action)} {wanted}, not {rate!r}")
    return int(match[1]), int(match[2] or 1) * _SECONDS[match[3]]

"""The timers of a durable flow. Each fires by an entry of the journal, and never by itself."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from math import inf

from flow_lsp.base.status import StatusCode
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.scheduling.fibers import Scheduler, Timer
from flow_lsp.runtime.values.times import nanoseconds_of, now


class Timers:
    """`on_due` is told of an armed timer whose time has come."""

    def __init__(self, scheduler: Scheduler, on_due: Callable[[JournalTimer], None]) -> None:
        self.scheduler, self.on_due = scheduler, on_due
        self.open: dict[str, list[JournalTimer]] = {}

    def add(
        self,
        path: str,
        seconds: float,
        then: Callable[[], None] | None,
        is_timeout: bool,
        start: int,
        position: int,
    ) -> JournalTimer:
        timer = JournalTimer(self, path, seconds, then, is_timeout, position)
        timer.restart(start)
        self.open.setdefault(path, []).append(timer)
        return timer

    def find(self, path: str, after: int) -> JournalTimer | None:
        return next((each for each in self.open.get(path, ()) if each.position <= after), None)

    def by_due_time(self) -> list[JournalTimer]:
        return sorted((each for some in self.open.values() for each in some), key=lambda t: t.due)

    def timeouts(self) -> list[int]:
        """When each timeout is due, from the earliest."""
        return [each.due for each in self.by_due_time() if each.is_timeout and each.seconds < inf]

    def any_can_fire(self, *, with_timeouts: bool) -> bool:
        timers = (each for some in self.open.values() for each in some)
        return any(each.seconds < inf and (with_timeouts or not each.is_timeout) for each in timers)


class JournalTimer(Timer):
    """`position` is the last entry that the run had taken when it set the timer."""

    __slots__ = (
        "_alarm",
        "_site",
        "_timers",
        "due",
        "is_open",
        "is_timeout",
        "path",
        "position",
        "seconds",
    )

    def __init__(
        self,
        timers: Timers,
        path: str,
        seconds: float,
        then: Callable[[], None] | None,
        is_timeout: bool,
        position: int,
    ) -> None:
        super().__init__(timers.scheduler, inf, then)
        self.path, self.seconds, self.is_timeout = path, seconds, is_timeout
        self.position, self.due, self.is_open = position, 0, True
        self._timers, self._site = timers, timers.scheduler.current.site
        self._alarm: asyncio.TimerHandle | None = None

    def restart(self, moment: int) -> None:
        self.due = moment + nanoseconds_of(self.seconds)

    def stand_still(self, since: int, until: int) -> None:
        if since < self.due:
            self.due += max(until - since, 0)

    def arm(self) -> None:
        if (left := (self.due - now().nanoseconds) / 10**9) <= 0:
            self._timers.on_due(self)
        elif self.seconds < inf:
            loop = self._timers.scheduler.loop
            self._alarm = loop.call_later(left, self._timers.on_due, self)

    def fire(self) -> None:
        self._fire()

    def has_caused(self, failure: FlowFailure) -> bool:
        """Whether the failure is this timeout's own, and not one that a later `fail` made."""
        own = self._site
        if not self.is_timeout or failure.status.code is not StatusCode.DEADLINE_EXCEEDED:
            return False
        return own is None or any(
            site.source is own.source and own.start <= site.start < own.end
            for site in failure.sites
        )

    def close(self) -> None:
        super().close()
        if self.is_open:
            self.is_open = False
            if self._alarm:
                self._alarm.cancel()
            siblings = self._timers.open[self.path]
            siblings.remove(self)
            if not siblings:
                del self._timers.open[self.path]

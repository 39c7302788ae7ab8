"""`sleep_for` and `ticker`. They keep time by the event loop, so a virtual clock drives them."""

import asyncio

from flow_lsp.actions.context import ActionContext
from flow_lsp.actions.option_values import read_seconds
from flow_lsp.actions.options import TickerOptions
from flow_lsp.actions.records import Tick, Woke
from flow_lsp.base.status import invalid
from flow_lsp.runtime.api.values import Instant, instant_text, now

_MILLISECOND = 10**6
_SECOND = 10**9


class _Stopwatch:
    """Counts whole nanoseconds, since in floats three times 100ms is more than 300ms."""

    def __init__(self, call: ActionContext) -> None:
        """In a durable run it counts from the call's first start, whichever process made that."""
        self._clock, moment = asyncio.get_running_loop().time, now().nanoseconds
        journaled = call.journaled()
        self._started_at = min(journaled.began_at, moment) if journaled else moment
        self._start = self._clock() - (moment - self._started_at) / _SECOND

    def elapsed(self) -> int:
        return round((self._clock() - self._start) * _SECOND)

    async def sleep_until(self, elapsed: int) -> None:
        await asyncio.sleep((elapsed - self.elapsed()) / _SECOND)

    def time_at(self, elapsed: int) -> str:
        return instant_text(Instant(self._started_at + elapsed))


async def sleep_for(call: ActionContext) -> None:
    seconds = read_seconds(await call.required("duration"), "duration")
    watch = _Stopwatch(call)
    async with call.until_stopped(or_deadline=True) as stop:
        await asyncio.sleep(seconds - (watch.elapsed() / _SECOND if call.journaled() else 0))
    elapsed = watch.elapsed()
    at, elapsed_ms = watch.time_at(elapsed), elapsed // _MILLISECOND
    await call.finish("woke", Woke(at=at, elapsed_ms=elapsed_ms, interrupted=stop.expired()))


async def ticker(call: ActionContext) -> None:
    ticks = _Ticks(await call.options(TickerOptions))
    async with call.while_read(), call.until_stopped(or_deadline=True):
        await ticks.emit(call)
    await call.finish("count", ticks.given)
    await call.finish("skipped", ticks.skipped)


class _Ticks:
    """Each tick is due at a multiple of the interval, so that lateness does not add up."""

    def __init__(self, options: TickerOptions) -> None:
        self.given = self.skipped = 0
        self._options = options
        self._every = round(options.every * _SECOND)
        self._end = None if options.lasting is None else round(options.lasting * _SECOND)
        if self._every < _MILLISECOND:
            raise invalid("`options.every` must be at least `1ms`")

    async def emit(self, call: ActionContext) -> None:
        watch, due = _Stopwatch(call), 0 if self._options.immediate else self._every
        if journaled := call.journaled():
            self.given = journaled.values_given("ticks")
            due += self.given * self._every
        while self._has_more(due):
            await watch.sleep_until(due)
            elapsed = max(watch.elapsed(), due)
            if not self._options.catch_up:
                latest = elapsed if self._end is None else min(elapsed, self._end)
                missed = (latest - due) // self._every
                self.skipped += missed
                due += missed * self._every
            self.given += 1
            at, scheduled = watch.time_at(elapsed), watch.time_at(due)
            late = (elapsed - due) // _MILLISECOND
            await call.put(
                "ticks", [Tick(number=self.given, at=at, scheduled=scheduled, late_ms=late)]
            )
            due += self._every

    def _has_more(self, due: int) -> bool:
        counted_out = 0 < self._options.count == self.given
        return not counted_out and (self._end is None or due <= self._end)

"""The steps of a run, as generators that take turns inside one callback of the event loop.

A task for each step would cost several times as much, could be cancelled only by waiting for
it, and would hide what it waits for. A generator yields None when it has to wait, having named
with `park` every signal that it waits for. It may be resumed early, so it waits in a loop.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextvars import Context, ContextVar
from math import inf
from time import perf_counter
from typing import Any, Protocol, TypeAlias, TypeVar

from flow_lsp.runtime.failures import FlowFailure, Site, as_failure
from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.scheduling.signals import Blocker, Signal

T = TypeVar("T")
Waiting: TypeAlias = Generator[None, None, T]
"""Work that may have to wait before it gives a `T`."""

TURN_SECONDS = 0.002
"""How long a run or a handler keeps the event loop. It is real time, whatever the loop's clock."""


class Resource(Protocol):
    def close(self) -> None: ...


class Fiber(Signal):
    """One running step. As a signal, it changes when it ends."""

    __slots__ = (
        "awaited",
        "done",
        "group",
        "interruption",
        "owned",
        "queued",
        "result",
        "site",
        "work",
    )

    def __init__(self, work: Waiting[Any], group: Group, site: Site | None) -> None:
        scheduler = group.scheduler
        if scheduler.live >= scheduler.limits.max_live_steps:
            raise scheduler.limits.exceeded("max_live_steps", "more steps would run at once")
        scheduler.live += 1
        group.members[self] = None
        self.waiters = {}
        self.work = work
        self.group = group
        self.site = site
        self.awaited: list[Signal] = []
        self.owned: dict[Resource, None] = {}
        """Closed when the fiber ends, however it ends."""
        self.queued = True
        self.done = False
        self.result: Any = None
        self.interruption: FlowFailure | None = None

    def resume(self) -> None:
        if not self.queued:
            self.queued = True
            scheduler = self.group.scheduler
            scheduler.ready.append(self)
            if scheduler.is_idle:
                scheduler.schedule()

    def interrupt(self, failure: FlowFailure) -> None:
        """Raise `failure` where the fiber waits, in its next turn."""
        if not self.done and self.interruption is None:
            self.interruption = failure
            self.resume()

    def causes(self) -> Iterable[Blocker]:
        return self.awaited

    def children(self) -> Iterator[Fiber]:
        for resource in self.owned:
            if isinstance(resource, Group):
                yield from resource.members

    def subtree(self) -> list[Fiber]:
        """This fiber and its descendants, each before its children."""
        found = [self]
        for fiber in found:
            found += fiber.children()
        return found

    def finish(self, result: Any) -> None:
        self.result, group = result, self.group
        self.mark_done()
        if len(group.members) <= group.wake_at and group.waiters:
            group.wake()

    def mark_done(self) -> None:
        self.done = self.queued = True
        del self.group.members[self]
        self.group.scheduler.live -= 1
        while self.owned:
            self.owned.popitem()[0].close()
        if self.waiters:
            self.wake()


class Group(Signal):
    """Fibers that end together: the first to fail stops the others, and so does their owner."""

    __slots__ = ("failure", "members", "owner", "scheduler", "wake_at")

    def __init__(self, scheduler: Scheduler, owner: Fiber | None) -> None:
        self.waiters = {}
        self.scheduler = scheduler
        self.owner = owner
        self.members: dict[Fiber, None] = {}
        self.failure: FlowFailure | None = None
        self.wake_at = 0
        """The group wakes its waiters when no more than this many members are left."""
        if owner:
            owner.owned[self] = None

    def spawn(self, work: Waiting[Any], site: Site | None) -> Fiber:
        fiber = Fiber(work, self, site)
        self.scheduler.ready.append(fiber)
        return fiber

    def join(self) -> Waiting[None]:
        while len(self.members) > self.wake_at:
            yield self.scheduler.park(self)
        if self.failure:
            raise self.failure

    def fail(self, failure: FlowFailure) -> None:
        self.failure = failure
        self.stop()
        if self.owner and self.owner in self.waiters:
            # The owner goes first, so the failure reaches the top before any other step runs.
            self.owner.queued = True
            self.scheduler.ready.appendleft(self.owner)
        self.wake()

    def stop(self) -> None:
        """End every member at once. Going from the leaves up needs no recursion."""
        for member in list(self.members):
            for fiber in reversed(member.subtree()):
                if not fiber.done:
                    for signal in fiber.awaited:
                        signal.waiters.pop(fiber, None)
                    fiber.work.close()
                    fiber.mark_done()

    def close(self) -> None:
        if self.members:
            self.stop()
        if self.owner:
            self.owner.owned.pop(self, None)

    def causes(self) -> Iterable[Blocker]:
        return self.members


class Timer(Signal):
    """Fires once, by the event loop's clock, unless the fiber that set it has ended."""

    __slots__ = ("_handle", "_owner", "_then", "has_fired")

    def __init__(
        self, scheduler: Scheduler, seconds: float, then: Callable[[], None] | None = None
    ) -> None:
        super().__init__()
        self.has_fired = False
        self._then = then
        self._handle = scheduler.call_later(seconds, self._fire)
        self._owner = scheduler.current
        self._owner.owned[self] = None

    def __enter__(self) -> Timer:
        return self

    def __exit__(self, *_raised: object) -> None:
        self.close()

    def _fire(self) -> None:
        self.has_fired = True
        self.close()
        if self._then:
            self._then()
        self.wake()

    def close(self) -> None:
        self._owner.owned.pop(self, None)
        if self._handle:
            self._handle.cancel()

    @property
    def will_fire(self) -> bool:
        return self._handle is not None and not self.has_fired


class Scheduler:
    """Gives each ready fiber a turn, and the event loop back every `TURN_SECONDS`."""

    current: Fiber
    """The fiber whose turn it is."""

    def __init__(self, limits: Limits, context: Context, after_turns: Callable[[], None]) -> None:
        self.loop = asyncio.get_running_loop()
        self.limits = limits
        self.context = context
        self.ready: deque[Fiber] = deque()
        self.live = 0
        self.is_idle = True
        self._after_turns = after_turns
        self._turn_ends = 0.0

    @property
    def clock(self) -> Callable[[], float]:
        """Gives the seconds by which `call_later` goes."""
        return self.loop.time

    def group(self) -> Group:
        return Group(self, self.current)

    def park(self, signal: Signal) -> Any:
        """Have the signal wake the current fiber. Returns None, for `yield park(signal)`."""
        signal.waiters[self.current] = None
        self.current.awaited.append(signal)

    def should_pause(self) -> bool:
        """Whether a busy fiber has to yield now. If so, it will get another turn."""
        if perf_counter() < self._turn_ends:
            return False
        self.current.resume()
        return True

    def call_later(self, seconds: float, then: Callable[[], None]) -> asyncio.TimerHandle | None:
        if seconds == inf:
            return None
        # The loop keeps a cancelled timer and its context, which would keep the whole run.
        return self.loop.call_later(seconds, self.context.run, then, context=Context())

    def schedule(self) -> None:
        self.is_idle = False
        self.loop.call_soon(self.take_turns, context=self.context)

    def take_turns(self) -> None:
        self.is_idle = False
        ready, ends = self.ready, perf_counter() + TURN_SECONDS
        self._turn_ends = ends
        while ready and perf_counter() < ends:
            fiber = ready.popleft()
            if not fiber.done:
                self._give_turn(fiber)
        if ready:
            self.schedule()
        else:
            self.is_idle = True
        self._after_turns()

    def _give_turn(self, fiber: Fiber) -> None:
        self.current = fiber
        fiber.queued = False
        while fiber.awaited:
            fiber.awaited.pop().waiters.pop(fiber, None)
        try:
            if fiber.interruption is None:
                fiber.work.send(None)
            else:
                interruption, fiber.interruption = fiber.interruption, None
                fiber.work.throw(interruption)
        except StopIteration as stop:
            fiber.finish(stop.value)
        except Exception as error:
            fiber.mark_done()
            fiber.group.fail(as_failure(error))


scheduler_factory: ContextVar[Callable[[Limits, Context, Callable[[], None]], Scheduler]] = (
    ContextVar("scheduler_factory", default=Scheduler)
)
"""A debugger sets one whose schedulers can stand still."""

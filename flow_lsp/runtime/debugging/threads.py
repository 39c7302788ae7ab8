"""Each fiber of a debugged run as a thread: where it is, who started it, and what it waits for."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from flow_lsp.base.wording import quoted
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.lets import Let
from flow_lsp.runtime.debugging.points import Point, Visit
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.scheduling.fibers import Fiber, Group, Scheduler, Timer
from flow_lsp.runtime.scheduling.handler_tasks import HandlerTask, current_handler_task
from flow_lsp.runtime.scheduling.signals import Signal
from flow_lsp.runtime.streams.channel import Backlog, Channel


class Thread:
    def __init__(self, threads: Threads, number: int, fiber: Fiber, parent: Thread | None) -> None:
        self._threads = threads
        self.id, self.fiber, self.parent = number, fiber, parent
        self.statement: Visit | None = None
        self.stage: Visit | None = None
        """The stage that is working on a value."""
        self.bodies: list[tuple[list[Point], Frame]] = []
        """The statements of each body that it is running."""
        self.has_started = False

    @property
    def visit(self) -> Visit | None:
        return self.stage or self.statement

    def lineage(self) -> Iterator[Thread]:
        """This thread, and then its ancestors."""
        thread: Thread | None = self
        while thread:
            yield thread
            thread = thread.parent

    def stack(self) -> list[Visit]:
        """The innermost place first, then each loop, branch and call around it."""
        visits: list[Visit] = []
        for visit in filter(None, (thread.visit for thread in self.lineage())):
            last = visits[-1] if visits else None
            if not (last and last.point is visit.point and last.frame is visit.frame):
                visits.append(visit)
        return visits

    def waits_for(self) -> str:
        """What the thread waits for, in words, or the empty text if it can go on."""
        names = () if self.fiber.queued else _awaited(self.fiber)
        return " or ".join(dict.fromkeys(names))

    def close(self) -> None:
        del self._threads.by_fiber[self.fiber]


class Threads:
    def __init__(self) -> None:
        self.by_fiber: dict[Fiber, Thread] = {}
        self._numbers = count(1)

    def of(self, fiber: Fiber, caller: Thread | None = None) -> Thread:
        """`caller` is the parent of a run's first fiber."""
        thread = self.by_fiber.get(fiber)
        if thread is None:
            owner = fiber.group.owner
            parent = self.by_fiber.get(owner) if owner else caller
            thread = self.by_fiber[fiber] = Thread(self, next(self._numbers), fiber, parent)
            fiber.owned[thread] = None
        return thread

    def current(self, scheduler: Scheduler) -> Thread:
        return self.of(scheduler.current)

    def of_handler(self) -> Thread | None:
        """The thread that waits for the handler in which this code runs."""
        task = current_handler_task()
        fibers = (each for each in (task.waiters if task else ()) if isinstance(each, Fiber))
        return next(map(self.by_fiber.get, fibers), None)

    def live(self) -> list[Thread]:
        """The thread of every live step, including steps that have not started yet."""
        for thread in list(self.by_fiber.values()):
            for points, frame in thread.bodies:
                for point in points:
                    if (fiber := frame.get(point.part)) and not fiber.done:
                        step = self.of(fiber)
                        step.statement = step.statement or Visit(point, frame)
        return [thread for thread in self.by_fiber.values() if thread.visit]


def _awaited(fiber: Fiber) -> Iterator[str]:
    for signal in fiber.awaited:
        if isinstance(signal, Fiber) and signal.group.owner is fiber:
            yield from _awaited(signal)  # A child does this fiber's work, as in an attempt.
        else:
            yield _name_of(signal)


def _name_of(signal: Signal) -> str:
    match signal:
        case Channel():
            return quoted(signal.title)
        case Backlog():
            return f"a reader of {quoted(signal.channel.title)}"
        case HandlerTask(owner=BaseActivation() as activation):
            return f"the action {quoted(activation.schema.name)}"
        case Fiber(site=site) if site:
            return f"{quoted(site.text.splitlines()[0].strip())} to end"
        case Let():
            sites = (each.site for each in signal.causes() if isinstance(each, Fiber))
            return next((f"the `let` on line {site.line}" for site in sites if site), "a `let`")
        case Timer():
            return "a timer"
        case Group():
            return "its steps"
    return "its turn"

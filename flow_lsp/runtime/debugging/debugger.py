"""Decides where a run stops, and holds it there."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from flow_lsp.base.status import Status, StatusCode
from flow_lsp.runtime.debugging.clock import Clock
from flow_lsp.runtime.debugging.points import Visit
from flow_lsp.runtime.debugging.stepping import Motion, Stepping
from flow_lsp.runtime.debugging.threads import Thread, Threads
from flow_lsp.runtime.execution.events import ApprovalAsked
from flow_lsp.runtime.execution.tool_policy import current_tool_policy
from flow_lsp.runtime.failures import Cancellation, FlowFailure, cancelled
from flow_lsp.runtime.scheduling.fibers import Fiber, Waiting
from flow_lsp.runtime.scheduling.signals import Signal, changed

_MAX_FAILURES_KEPT = 1000
_MAX_TURNS_GIVEN_UP = 100


class Stop(Struct, eq=False):
    reason: str
    """`entry`, `breakpoint`, `step`, `pause`, `exception` or `approval`."""
    thread: Thread | None
    stack: list[Visit]
    breakpoints: list[int] = []
    failure: FlowFailure | None = None
    is_caught: bool = False
    approval: ApprovalAsked | None = None
    is_approved: bool = False


class Client(Protocol):
    def breakpoints_hit(self, visit: Visit) -> list[int]:
        """The ids of the breakpoints that stop the run here."""

    def stopped(self, stop: Stop) -> None: ...


class Debugger:
    """Call its methods only on the thread of the event loop."""

    def __init__(self, client: Client, clock: Clock) -> None:
        self.clock = clock
        self.threads = Threads()
        self.stop: Stop | None = None
        self.stepping: Stepping | None = None
        self.stops_on_entry = False
        self.stops_on_uncaught, self.stops_on_caught = True, False
        self.after_stop: list[Callable[[], None]] = []
        """Callbacks that were put off by a stop, to call when the run goes on."""
        self._client = client
        self.is_detached = False
        self._resumed = Signal()
        self._reported: OrderedDict[int, Status] = OrderedDict()
        """The statuses of failures that have stopped the run, so that each stops it only once."""
        self._yielding: set[Fiber] = set()

    # What the user asks for

    def pause(self, thread_id: int) -> None:
        if self.stop is None:
            live = self.threads.live()
            parents = {thread.parent for thread in live}
            chosen = [t for t in live if t.id == thread_id] or [t for t in live if t not in parents]
            self._begin(self.stop_in(chosen[0], "pause") if chosen else Stop("pause", None, []))

    def resume(self, motion: Motion | None = None, thread: Thread | None = None) -> None:
        stop, self.stop = self.stop, None
        if stop and motion and thread and (stack := self.stack_of(thread, stop)):
            self.stepping = Stepping(motion, thread, stack[0])
        self.clock.release(self)
        put_off, self.after_stop = self.after_stop, []
        for go_on in put_off:
            go_on()
        self._resumed.wake()

    def detach(self) -> None:
        """Cancel every run that is left, before any of its steps has another turn."""
        for fiber in self.threads.by_fiber:
            if fiber.group.owner is None:
                fiber.interrupt(cancelled("the run"))
                fiber.group.scheduler.ready.appendleft(fiber)
        self.is_detached, self.stepping = True, None
        self.resume()

    @staticmethod
    def stack_of(thread: Thread, stop: Stop) -> list[Visit]:
        return stop.stack if thread is stop.thread else thread.stack()

    # What the run reports

    def reach(self, thread: Thread, visit: Visit) -> Waiting[None]:
        """Called when a statement starts or a stage gets a value. It may stop the run."""
        if self.stop:
            yield from self.wait_out_stop(thread.fiber)
        if self.stepping:
            yield from self._yield_to_value(thread)
        if self.is_detached:
            return
        is_entry, self.stops_on_entry = self.stops_on_entry, False
        if (hit := self._client.breakpoints_hit(visit)) or is_entry:
            stop = self.stop_in(thread, "entry" if is_entry else "breakpoint", visit)
            stop.breakpoints = hit
            yield from self.hold(stop)
        elif self.stepping and self.stepping.ends_at(thread, visit):
            yield from self.hold(self.stop_in(thread, "step", visit))

    def fail(self, thread: Thread, visit: Visit | None, failure: FlowFailure) -> Waiting[None]:
        if stop := self.stop_for(thread, visit, failure):
            yield from self.hold(stop, thread.fiber)

    def stop_for(self, thread: Thread, visit: Visit | None, failure: FlowFailure) -> Stop | None:
        """The stop at a failure, if the user wants one and has not had one for it yet."""
        if self.is_detached or id(failure.status) in self._reported:
            return None
        if isinstance(failure, Cancellation):
            self.ignore(failure.status)
            return None
        is_caught = not failure.fatal and _is_covered(thread, visit)
        if not (self.stops_on_caught if is_caught else self.stops_on_uncaught):
            return None
        self.ignore(failure.status)
        stop = self.stop_in(thread, "exception", visit)
        stop.failure, stop.is_caught = failure, is_caught
        return stop

    def interrupts(self, thread: Thread, failure: FlowFailure) -> bool:
        """Whether the run stops before a timeout, deadlock or limit is raised in a thread."""
        if failure.status.code is StatusCode.CANCELLED:
            self.ignore(failure.status)
        if thread.fiber.group.owner is None:  # A whole run fails, so find the step to blame.
            steps = [t for t in self.threads.live() if thread in t.lineage()]
            blamed = [t for t in steps if t.fiber.site in failure.sites[:1]] or steps[-1:]
            if not blamed:
                return False
            thread = blamed[0]
        if stop := self.stop_for(thread, thread.visit, failure):
            self._begin(stop)
        return stop is not None

    def ignore(self, status: Status) -> None:
        self._reported[id(status)] = status
        if len(self._reported) > _MAX_FAILURES_KEPT:
            self._reported.popitem(last=False)

    def forget_reported(self, status: Status) -> None:
        """A handler may raise one status object many times, and each is a new failure."""
        self._reported.pop(id(status), None)

    async def until_resumed(self) -> None:
        while self.stop:
            await changed(self._resumed)

    async def approve(self, request: ApprovalAsked) -> bool:
        """The run's approver.

        It stops at the call, and resuming without a `yes` denies the call.
        """
        await self.until_resumed()
        if self.is_detached:
            return False
        thread = self.threads.of_handler()
        stop = self.stop_in(thread, "approval") if thread else Stop("approval", None, [])
        stop.approval = request
        self._begin(stop)
        try:
            while self.stop is stop:
                await changed(self._resumed)
        except asyncio.CancelledError:
            stop.approval = None
            raise
        return stop.is_approved

    # Stopping

    def stop_in(self, thread: Thread, reason: str, visit: Visit | None = None) -> Stop:
        self.threads.live()
        stack = thread.stack()
        if visit:
            stack[: 1 if thread.visit else 0] = [visit]
        return Stop(reason, thread, stack)

    def hold(self, stop: Stop, fiber: Fiber | None = None) -> Waiting[None]:
        """Stop the run in the current fiber's turn, until the user goes on."""
        assert stop.thread is not None
        fiber = fiber or stop.thread.fiber
        yield from self.wait_out_stop(fiber)
        if not self.is_detached:
            self._begin(stop)
            yield from self.wait_out_stop(fiber)

    def wait_out_stop(self, fiber: Fiber) -> Waiting[None]:
        """Wait while the run is stopped.

        The fiber stays first in the queue, so the order is kept.
        """
        while self.stop:
            if not fiber.queued:
                fiber.queued = True
                fiber.group.scheduler.ready.appendleft(fiber)
            yield None

    def _begin(self, stop: Stop) -> None:
        self.stop, self.stepping = stop, None
        self.clock.hold(self)
        self._client.stopped(stop)

    def _yield_to_value(self, thread: Thread) -> Waiting[None]:
        """Yield to other fibers until the value that a step follows has reached its reader."""
        fiber, ready = thread.fiber, thread.fiber.group.scheduler.ready
        self._yielding.add(fiber)
        try:
            for _ in range(_MAX_TURNS_GIVEN_UP):
                if not (self.stepping and self.stepping.holds_back(thread)):
                    break
                if self._yielding.issuperset(ready):
                    break
                fiber.resume()
                yield None
        finally:
            self._yielding.discard(fiber)
        yield from self.wait_out_stop(fiber)


def _is_covered(thread: Thread, visit: Visit | None) -> bool:
    """Whether a `try`, a `retry` or a model that called a tool gets the failure."""
    if current_tool_policy.get() and thread.parent and _is_nested(thread):
        return True
    if visit and visit.point.is_tried:
        return True
    around = (each.visit for each in thread.lineage() if each is not thread)
    inner = visit.point if visit else None
    points = [each.point for each in around if each and each.point is not inner]
    return any(point.is_tried or point.is_retried for point in points)


def _is_nested(thread: Thread) -> bool:
    scheduler = thread.fiber.group.scheduler
    return any(each.fiber.group.scheduler is not scheduler for each in thread.lineage())

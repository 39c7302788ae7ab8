"""A typed function that a stage uses, called with values where other calls have ports.

Channels, an `Action` and a fiber's turns are most of what a call costs. Nothing can miss them in a
run that `allows_direct_call` of the action. The function still has a task of its own.
"""

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.actions.action import Activation, Run
from flow_lsp.runtime.actions.base_action import ValueFunction
from flow_lsp.runtime.failures import Site, cancelled, raised_by_host
from flow_lsp.runtime.scheduling.fibers import Fiber, Group, Waiting
from flow_lsp.runtime.scheduling.handler_tasks import HandlerTask
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.values.memory import memory_of


class DirectCall(HandlerTask):
    """Once it is `done`, its `result` is within the run's limits, or its `failure` is located."""

    __slots__ = ("_output", "_run")
    owner: Activation

    def __init__(
        self,
        run: Run,
        call: Activation,
        function: ValueFunction,
        given: dict[str, Value],
        output: str,
    ) -> None:
        self._run, self._output = run, output
        HandlerTask.__init__(self, run.scheduler, function, given, call)

    def conclude(self) -> None:
        call = self.owner
        if call.done:
            return
        result, buffers = self.result, self._run.buffers
        if result is not None and type(result) is not int:
            try:
                if memory_of(result) > buffers.surely_small:
                    buffers.checked_memory([result], self._output)
            except Exception as error:
                self.failure = raised_by_host(error)
        if self.failure and call.site:
            self.failure = self.failure.through(call.site)
            call.finish(self.failure)
        call.done = True  # It has no ports to close.

    def value(self) -> Waiting[Value]:
        try:
            while not self.done:
                yield self._run.scheduler.park(self)
        finally:
            self.close()
        if self.failure:
            raise self.failure
        return self.result

    def close(self) -> None:
        if not self.owner.done:
            self._run.cancel_task(self.task, self.owner)
            self.owner.finish(cancelled("the action"))


def as_fiber(call: DirectCall, batch: Batch, group: Group, site: Site) -> Fiber:
    """The call for one value of a parallel stage, as a member of that stage's group."""
    if call.done:  # The loop's task factory may start tasks eagerly.
        return group.spawn(_giving((batch, call.result, call.failure)), site)
    try:
        return _CallFiber(call, batch, group, site)
    except StatusException:
        call.close()
        raise


def _giving(result: object) -> Waiting[object]:
    yield from ()
    return result


_NO_WORK = _giving(None)


class _CallFiber(Fiber):
    """A fiber that stands for a direct call. It never takes a turn, and ends when the call does."""

    __slots__ = ("_batch", "_call")

    def __init__(self, call: DirectCall, batch: Batch, group: Group, site: Site) -> None:
        Fiber.__init__(self, _NO_WORK, group, site)
        self._call, self._batch = call, batch
        call.waiters[self] = None
        self.owned[call] = None
        self.awaited.append(call)

    def resume(self) -> None:
        self.owned.clear()  # The call has ended, so there is nothing to close.
        self.finish((self._batch, self._call.result, self._call.failure))
        if (scheduler := self.group.scheduler).is_idle:
            scheduler.schedule()  # Nothing has woken, so the run has to look for a deadlock.

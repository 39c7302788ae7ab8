"""`retry` and `timeout`. A call passes the gate once, and its handler runs for each attempt."""

from functools import partial
from random import Random

from flow_lsp.base.status import StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Duration
from flow_lsp.language.readings import duration_text
from flow_lsp.resolve import graph
from flow_lsp.runtime.actions.action import Activation, Run, action_of
from flow_lsp.runtime.compiler.amounts import count_of, duration_of
from flow_lsp.runtime.compiler.attempt_ports import AttemptPorts, hold_inputs
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.execution import gate
from flow_lsp.runtime.execution.repeating import is_once
from flow_lsp.runtime.execution.sampling import PortSampler
from flow_lsp.runtime.failures import FlowFailure, as_failure, cancelled, failed
from flow_lsp.runtime.limits import seconds_of
from flow_lsp.runtime.scheduling.fibers import Group, Timer, Waiting

_DEFAULT_CODES = frozenset(
    {
        StatusCode.UNAVAILABLE,
        StatusCode.DEADLINE_EXCEEDED,
        StatusCode.RESOURCE_EXHAUSTED,
        StatusCode.ABORTED,
        StatusCode.UNKNOWN,
    }
)
_FIRST_PAUSE_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 30.0
_JITTER = 0.25
_random = Random()
"""Apart from the module's own generator, which the host may have seeded."""


def set_timeout(call: Activation, title: str, longest: Duration) -> None:
    """Interrupt the current fiber if it lasts longer."""
    message = f"{quoted(title)} took longer than {duration_text(longest)}"
    late = failed(StatusCode.DEADLINE_EXCEEDED, message)
    run, seconds = call.run, seconds_of(longest)
    assert run is not None
    interrupt = partial(run.scheduler.current.interrupt, late)
    if run.journal:
        run.journal.timer(str(call.path), seconds, interrupt, is_timeout=True)
    else:
        Timer(run.scheduler, seconds, interrupt)


class Attempts:
    """The attempts at one call, or at one use of an action in a stage."""

    def __init__(
        self, frame: Frame, call: Activation, title: str, tails: graph.CallStep | graph.Stage
    ) -> None:
        self._run: Run = frame.instance.run
        self._call, self._title = call, title
        self._timeout = duration_of(tails.timeout, frame) if tails.timeout else None
        retry = tails.retry
        self._retries = count_of(retry.times, frame) if retry else 0
        self._codes = (retry and retry.codes) or _DEFAULT_CODES
        self._first_pause = _FIRST_PAUSE_SECONDS
        if retry and retry.backoff:
            self._first_pause = seconds_of(duration_of(retry.backoff, frame))

    def perform(self) -> Waiting[None]:
        """Used in place of `Activation.perform`."""
        run, call = self._run, self._call
        if not self._retries:
            yield from self._once(call.perform())
            return
        hold_inputs(call)
        run.show_to_watchers(call)
        sampler = PortSampler(run, call) if run.listeners else None
        try:
            yield from self._once(call.admit(action_of(call)))
            yield from self._repeat()
        finally:
            if sampler:
                sampler.close()

    def _repeat(self) -> Waiting[None]:
        run, pause = self._run, self._first_pause
        longest = max(pause, _LONGEST_PAUSE_SECONDS)
        self._call.approved = []
        for left in range(self._retries, -1, -1):
            if (yield from self._attempt(self._retries - left, is_last=not left)):
                return
            seconds = min(pause * _random.uniform(1 - _JITTER, 1 + _JITTER), longest)
            with self._pause(seconds) as timer:
                while not timer.has_fired:
                    yield run.scheduler.park(timer)
            pause = min(2 * pause, longest)
            gate.check_budgets(run)

    def _pause(self, seconds: float) -> Timer:
        if journal := self._run.journal:
            return journal.timer(f"{self._call.path} backoff", seconds, None, is_timeout=False)
        return Timer(self._run.scheduler, seconds)

    def _attempt(self, number: int, *, is_last: bool) -> Waiting[bool]:
        """Make one attempt, and tell whether it succeeded.

        A failure that is not retried is raised.
        """
        run, call = self._run, self._call
        attempt = call.sibling(call.headers.copy())
        if run.journal:
            attempt.path = f"{call.path}~{number}"
        copies = run.scheduler.group()
        ports = AttemptPorts(call, attempt, copies)
        if is_last:
            ports.commit()
        work = self._run_handler(attempt)
        failure: FlowFailure | None = cancelled(quoted(self._title))
        is_repeated = False
        try:
            failure = yield from self._in_fiber(work, copies, attempt)
            is_repeated = not (is_last or ports.has_written) and self._may_repeat(failure)
        finally:
            copies.close()
            if not is_repeated:
                ports.flush()
            attempt.finish(failure)
            ports.close()
        if failure and not is_repeated:
            raise failure
        return not failure

    def _run_handler(self, attempt: Activation) -> Waiting[None]:
        run = self._run
        run.show_to_watchers(attempt)
        if run.listeners:
            name = attempt.schema.name
            number = attempt.step = run.step_started(attempt.step, "attempt", name, attempt.site)
            yield from run.reported(number, self._handled(attempt))
        else:
            yield from self._handled(attempt)

    def _handled(self, attempt: Activation) -> Waiting[None]:
        if self._run.journal:
            return attempt.run_journaled(action_of(attempt), is_admitted=True)
        return attempt.run_handler(action_of(attempt))

    def _may_repeat(self, failure: FlowFailure | None) -> bool:
        if failure is None or failure.fatal or failure.is_final:
            return False
        if failure.status.code not in self._codes:  # The checker keeps `CANCELLED` out of them.
            return False
        # After a timeout, nobody knows whether the call has had its effect.
        if failure.status.code is StatusCode.DEADLINE_EXCEEDED and is_once(self._call):
            return False
        return not any(channel.failure for channel in self._call.inputs.values())

    def _once(self, work: Waiting[None]) -> Waiting[None]:
        if self._timeout is None:
            yield from work
            return
        group = self._run.scheduler.group()
        try:
            failure = yield from self._in_fiber(work, group, self._call)
        finally:
            group.close()
        if failure:
            raise failure

    def _in_fiber(
        self, work: Waiting[None], group: Group, timed: Activation
    ) -> Waiting[FlowFailure | None]:
        """The failure of the work, which has a fiber of its own for the timeout to interrupt.

        What interrupts the current fiber, such as `cancel`, is raised instead.
        """
        scheduler = group.scheduler
        fiber = group.spawn(self._outcome(work, timed), self._call.site)
        while not fiber.done:
            yield scheduler.park(fiber)
        if group.failure:
            raise group.failure
        failure: FlowFailure | None = fiber.result
        return failure

    def _outcome(self, work: Waiting[None], timed: Activation) -> Waiting[FlowFailure | None]:
        if self._timeout is not None:
            set_timeout(timed, self._title, self._timeout)
        try:
            yield from work
        except StatusException as error:
            return as_failure(error)
        return None

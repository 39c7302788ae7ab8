"""Plays a stored run back: its flow runs again, and all that reached it comes from the journal.

The timeline never goes live, so no handler starts and no timer is armed. Its log has no lease.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.execution import repeating, stalls
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.events import Logged
from flow_lsp.runtime.execution.journaling import Performer
from flow_lsp.runtime.failures import FlowFailure, as_failure, failed
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.calls import Call
from flow_lsp.runtime.journal.digests import Digest, Match
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.narration import Narrator
from flow_lsp.runtime.journal.pending_approvals import PendingApprovals
from flow_lsp.runtime.journal.recording import Recording
from flow_lsp.runtime.journal.store import final_outputs
from flow_lsp.runtime.journal.stored_values import SHORTEST_READ, StoredValues
from flow_lsp.runtime.journal.timeline import Timeline
from flow_lsp.runtime.scheduling.fibers import Fiber, Waiting
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.streams.taps import Tap
from flow_lsp.runtime.tracing.redaction import HIDDEN, configured_secrets

_STARS = HIDDEN.encode()


class _PortDigest:
    """What a channel has carried."""

    def __init__(self, channel: Channel, values: StoredValues) -> None:
        self.digest, self.has_hidden_secret = Digest(values), False
        self.tap = Tap(channel, partial(self._add, values))

    def _add(self, values: StoredValues, batch: Batch) -> None:
        try:
            data = values.encode(batch[:])
        except StatusException:
            return
        self.has_hidden_secret |= _STARS in data
        self.digest.add(len(batch), data)


class _PlayedCall(Call):
    def __init__(
        self, timeline: Timeline, activation: BaseActivation, path: str, performer: Performer | None
    ) -> None:
        values = timeline.log.values
        self._given = [_PortDigest(channel, values) for channel in activation.inputs.values()]
        super().__init__(timeline, activation, path, performer)
        self.runs_in_replay = False

    @property
    def has_hidden_secret(self) -> bool:
        """Whether a secret in the call's inputs was hidden, so that they cannot be compared."""
        inherited = self._timeline.run.activation.headers
        own = (value for n, value in self.activation.headers.items() if inherited.get(n) != value)
        return any(each.has_hidden_secret for each in self._given) or any(
            _STARS in each for each in own
        )

    def perform(self) -> Waiting[None]:
        try:
            yield from super().perform()
        finally:
            for each in self._given:
                each.tap.close()

    def apply(self, entry: entries.Progress) -> None:
        if entry.end and not entry.end.failure and repeating.reads_environment(self.activation):
            asked, encode = entry.end.variables, self._timeline.log.values.encode
            outputs = {
                "values": {name: _shown_variable(name) for name in asked if asked[name]},
                "missing": [name for name in asked if not asked[name]],
            }
            given = [entries.Values(port, 1, encode([value])) for port, value in outputs.items()]
            entry = replace(entry, values=given)
        super().apply(entry)


def _shown_variable(name: str) -> str:
    """A variable's value, or stars.

    A short one such as `prod` is shown: a flow may branch on it.
    """
    value = os.environ.get(name, HIDDEN)
    return HIDDEN if len(value) >= SHORTEST_READ or configured_secrets(name, value) else value


class Playback(Timeline):
    """The timeline of a played run. `until_resumed` waits while a debugger holds the run."""

    new_call: type[Call] = _PlayedCall
    narrator: Narrator

    def __init__(
        self,
        run: BaseRun,
        recording: Recording,
        *,
        is_edited: bool,
        until_resumed: Callable[[], Awaitable[None]] | None,
    ) -> None:
        record = recording.record
        values = StoredValues(record.seed, None, lambda: run.types)
        log = Log(run, replace(record, voided={}), recording.summary, values=values)
        approvals = PendingApprovals(log, recording.storage)
        approvals.decisions = recording.decisions
        super().__init__(run, log, approvals, recording.history(), recording.began.nanoseconds)
        self.narrator = Narrator(log, approvals)
        self.stopped_by: FlowFailure | None = None
        """What ended the playback before its flow had ended."""
        self.difference: FlowFailure | None = None
        """Set if the flow does not do what the journal says."""
        self._recording, self._is_edited, self._until_resumed = recording, is_edited, until_resumed
        self._outputs = {n: _PortDigest(c, values) for n, c in run.activation.outputs.items()}
        self._outcome: Status | None = None
        self._has_warned = False
        self._root: Fiber

    def around(self, work: Waiting[None]) -> Waiting[None]:
        self._root = self.run.scheduler.current
        yield from super().around(self._noting_outcome(work))

    def _noting_outcome(self, work: Waiting[None]) -> Waiting[None]:
        try:
            yield from work
        except Exception as error:
            self._outcome = as_failure(error).status
            raise
        aborted = self.run.activation.output_failure()
        self._outcome = aborted.status if aborted else Status()

    def mismatch(self, title: str, problem: str) -> FlowFailure:
        return self._differs(f"{quoted(title)} {problem}")

    def _differs(self, problem: str) -> FlowFailure:
        advice = "Open it with the flow as it was"
        if not self._is_edited:
            advice = "The flow may depend on a secret or a variable, which is not stored"
        run = quoted(self.log.record.id)
        message = f"the flow no longer matches the run {run}: {problem}. {advice}"
        self.difference = failed(StatusCode.FAILED_PRECONDITION, message, fatal=True)
        return self.difference

    def match(self, call: Call, recorded: entries.Inputs) -> Match:
        assert isinstance(call, _PlayedCall)
        found = call.inputs.match(recorded)
        if found is not Match.OTHER or (self._is_edited and not call.has_hidden_secret):
            return found
        if not (call.has_hidden_secret or self._has_warned):
            self._has_warned = True
            message = f"{quoted(call.title)} had other inputs, perhaps worked out from a secret"
            self.run.log(Logged("warning", message, self.log.record.flow, call.activation.site))
        return Match.SAME

    async def _settle(self) -> None:
        scheduler = self.run.scheduler
        while self._until_resumed:
            await self._until_resumed()
            if not scheduler.ready:
                break
            scheduler.context.run(scheduler.take_turns)
            await asyncio.sleep(0)
        await super()._settle()

    async def _drive(self) -> None:
        try:
            await self._settle()
            await self._replay(self._recording.history())
            if not (self.run.is_cancelled or self.log.failure):
                await self._end()
        except Exception as error:
            self.log.stop(as_failure(error))

    async def _end(self) -> None:
        recording, record = self._recording, self.log.record
        stored = self.log.values.failure(record.failure) if record.failure else None
        if self._outcome is None:
            self.narrator.advance(recording.last_moment)
            if record.state == "succeeded":
                raise self._differs("the run had succeeded, and the flow now waits for more")
            if stored and record.causes:
                raise self._differs("the run had failed here, and the flow now goes on")
            # A deadline, a budget and a cancellation come from outside, and have no entry.
            ending = failed(StatusCode.CANCELLED, recording.describe_end(), fatal=True)
            self.stopped_by = self._at_unfinished_step(stored) if stored else ending
            self.log.stop(self.stopped_by)
        elif recording.has_ended and record.state != "cancelled":
            had = stored.status.code if stored else StatusCode.OK
            if had is not self._outcome.code and (record.causes or not stored or not stored.fatal):
                raise self._differs(f"it had ended with {had.name}, and now with {self._outcome}")
            if stored is None and self._is_edited:
                await self._require_same_outputs()

    def _at_unfinished_step(self, failure: FlowFailure) -> FlowFailure:
        at_work = (call.activation for call in self._calls.values() if not call.missing_input())
        site = next((each.site for each in at_work if each.site), None)
        return failure.through(site) if site else stalls.at_unfinished_step(failure, self._root)

    async def _require_same_outputs(self) -> None:
        values = self.log.values
        stored = {name: Digest(values) for name in self._outputs}
        async for name, batch in final_outputs(self._recording.storage, self.log.record, values):
            if name in stored:
                stored[name].add(len(batch), values.encode(batch))
        for name, port in self._outputs.items():
            is_known = name in self.log.record.outputs and not port.has_hidden_secret
            if is_known and port.digest.value() != stored[name].value():
                raise self._differs(f"the output {quoted(name)} had other values")

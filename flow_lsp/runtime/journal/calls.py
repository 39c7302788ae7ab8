"""One call of a durable run.

Its flow sees only what `apply` takes from the journal. The handler has an activation of its own,
`handler_side`, whose outputs `collect` turns into entries. A first run and a replay are one path.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from flow_lsp.base.status import StatusCode, StatusException
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.words import CONTROL_PORT
from flow_lsp.runtime.execution import repeating
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.gate import Relay
from flow_lsp.runtime.execution.inputs import checked_outputs
from flow_lsp.runtime.execution.journaling import Performer
from flow_lsp.runtime.failures import FlowFailure, as_failure, cancelled
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.approvals import Approval
from flow_lsp.runtime.journal.call_paths import Scope, has_attempt, title_of
from flow_lsp.runtime.journal.digests import Digest, InputDigests, Match
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.pending_approvals import PendingApprovals
from flow_lsp.runtime.journal.ports import JournaledOutput, ValuesDiffer
from flow_lsp.runtime.journal.starts import Starts
from flow_lsp.runtime.scheduling.fibers import Fiber, Group, Waiting
from flow_lsp.runtime.scheduling.signals import Blocker, Signal
from flow_lsp.runtime.streams.batches import Typed, in_batches
from flow_lsp.runtime.streams.channel import HOST, Backlog
from flow_lsp.schema.live import signature_of

History = list[tuple[int, entries.Step]]


class _Timeline(Protocol):
    run: BaseRun
    log: Log
    approvals: PendingApprovals
    starts: Starts
    scope: Scope
    is_live: bool

    def now(self) -> int: ...

    def enqueue(self, source: Call | entries.Step) -> None: ...

    def register(self, handler_side: BaseActivation, call: Call) -> None: ...

    def wait_for_commit(self) -> Waiting[None]: ...

    def mismatch(self, title: str, problem: str) -> FlowFailure: ...


class Call(Signal):
    """One journaled call. As a signal, it changes when the call has ended or may start.

    Without a `performer` it is only the approval of a flow, or of all the attempts at a call.
    """

    def __init__(
        self,
        timeline: _Timeline,
        activation: BaseActivation,
        path: str,
        performer: Performer | None,
    ) -> None:
        self.waiters = {}
        self._timeline, self._performer = timeline, performer
        self.activation, self.path = activation, path
        log = timeline.log
        self.inputs = InputDigests(activation, log.values, log.run.activation.headers, timeline.now)
        self.approval = Approval()
        self.nested: dict[str, History] = defaultdict(list)
        """The replayed entries of the runs that the handler had started, by each run's label."""
        self.labels: dict[str, int] = {}
        self.causes_inside: list[tuple[FlowFailure, list[int]]] = []
        """The failures of those nested runs, each with the entries that caused it."""
        self.has_ended = self.is_closed = self.is_once = False
        self.failure: FlowFailure | None = None
        self.failures: list[FlowFailure] = []
        """The call's own failure, and the failures of the outputs that it has aborted."""
        self.failing_entries: list[int] = []
        """The entries to void if this call fails the run: its own, and those of nested causes."""
        self.handler_side: BaseActivation | None = None
        self.runs_in_replay = performer is not None and repeating.reads_environment(activation)
        self._remembered: dict[str, entries.Remembered] = {}
        self._replayed: dict[str, Digest] = {}
        self._ports: list[JournaledOutput] = []
        self._worker: Fiber | None = None
        self._group: Group | None = None
        self.has_worked = self._is_collected = False
        self._outcome: FlowFailure | None = None
        self._unstored: entries.Progress | None = None
        if performer:
            log.values.expect_outputs(activation.schema)
            if (timeline.scope, path) in log.summary.long_readers:
                for channel in activation.inputs.values():
                    channel.release(HOST)

    @property
    def title(self) -> str:
        return title_of(self._timeline.scope, self.path)

    def mismatch(self, problem: str) -> FlowFailure:
        """The failure for a call that differs from its journal."""
        failure, site = self._timeline.mismatch(self.title, problem), self.activation.site
        return failure.through(site) if site else failure

    def perform(self) -> Waiting[None]:
        """Run in the fiber of the flow's step, until the journal has the call's end."""
        timeline = self._timeline
        scheduler = timeline.run.scheduler
        group = self._group = scheduler.group()
        try:
            while not self.has_ended:
                if self._worker is None and (timeline.is_live or self.runs_in_replay):
                    self._worker = group.spawn(self._work(), self.activation.site)
                yield scheduler.park(self)
        finally:
            self.is_closed = True
            group.close()
            self.inputs.close()
            for port in self._ports:
                port.close()
        if self.failure:
            raise self.failure

    def note_doubts(self) -> None:
        """Mark the `once` calls of this attempt, so that the next asks before it repeats one."""
        log, scope = self._timeline.log, self._timeline.scope
        is_inside_an_attempt = any(map(has_attempt, (*scope, self.path.rpartition("/")[0])))
        # Only a failure that a call reports itself shows that it has had no effect.
        is_clear = self.failure and self.failure.status.code is not StatusCode.DEADLINE_EXCEEDED
        if self.is_once and is_inside_an_attempt and not is_clear:
            log.keys_in_doubt.add(self.activation.idempotency_key)
        is_repeatable = is_inside_an_attempt or has_attempt(self.path)
        for history in self.nested.values() if is_repeatable else ():
            for _, entry in history:
                if isinstance(entry, entries.Started) and entry.once:
                    log.keys_in_doubt.add(log.values.idempotency_key(entry.scope, entry.path))

    def causes(self) -> Iterable[Blocker]:
        return (self._worker,) if self._worker else ()

    # The handler's side

    def _work(self) -> Waiting[None]:
        try:
            if self._performer:
                yield from self._perform(self._performer)
            else:
                yield from self.obtain_approval()
        except Exception as error:
            self._outcome = as_failure(error)
        finally:
            if handler_side := self.handler_side:
                for run in list(handler_side.nested) if self._outcome or self.is_closed else ():
                    run.cancel()
                handler_side.done = True
                if self.is_closed:
                    for port in self._ports:
                        port.channel.end(cancelled(quoted(self.title)))
        if self._outcome and self._timeline.log.failure:
            return  # The run has been stopped, which must not count as the end of this call.
        self.has_worked = True
        self._on_change()

    def _perform(self, performer: Performer) -> Waiting[None]:
        timeline, activation = self._timeline, self.activation
        yield from performer.admit()
        while channel := self.missing_input():
            yield timeline.run.scheduler.park(channel)
        if self.approval.is_needed:
            yield from self.obtain_approval()
        handler_side = self._new_handler_side(performer)
        if self.approval.is_settled:
            self._write_settled(handler_side)
            return
        self.is_once = repeating.is_once(activation)
        if not self.runs_in_replay:
            timeline.starts.refuse_repeat(self)
            if self.is_once or timeline.log.streaming:
                yield from self._store_start()
            elif not timeline.scope:
                timeline.starts.add(self)
        yield from performer.run(handler_side)

    def _store_start(self) -> Waiting[None]:
        timeline, inputs = self._timeline, self.inputs.snapshot()
        timeline.enqueue(entries.Started(timeline.scope, self.path, inputs, self.is_once))
        yield from timeline.wait_for_commit()

    def _write_settled(self, handler_side: BaseActivation) -> None:
        """Write the outputs that a person gave, after any that the call had streamed."""
        assert self.approval.decision
        [given] = self._timeline.log.values.decode(self.approval.decision.outputs)
        signature = signature_of(handler_side.schema)
        types = {name: port.type for name, port in signature.outputs.items()}
        try:
            outputs = checked_outputs(signature.name, types, given, self._timeline.run.types)
        except StatusException as error:
            raise FlowFailure(error.status, fatal=True) from None  # No `try` may hide the mistake.
        for name, values in outputs.items():
            if not (handler_side.schema.outputs[name].unary and name in self._replayed):
                for batch in in_batches(values):
                    handler_side.outputs[name].extend(batch)

    def obtain_approval(self, from_peer: dict[str, Value] | None = None) -> Waiting[None]:
        timeline = self._timeline
        return self.approval.obtain(
            timeline.run, timeline.log, timeline.approvals, self.activation, self.inputs,
            timeline.scope, self.path, from_peer,
        )  # fmt: skip

    def missing_input(self) -> Signal | None:
        """An input that the call needs before it can start. Until then the call is not in doubt."""
        activation = self.activation
        for name, channel in activation.inputs.items():
            is_empty = not (channel.ended or channel.last.batch)
            if is_empty and repeating.is_needed_to_start(activation, name):
                return channel
        return None

    def _new_handler_side(self, performer: Performer) -> BaseActivation:
        timeline, activation = self._timeline, self.activation
        handler_side = self.handler_side = performer.new_handler_side()
        timeline.register(handler_side, self)
        if isinstance(activation.handler, Relay):
            handler_side.is_peer_idle = self._is_peer_idle
        continues = repeating.is_standard_timer(activation) or self.approval.is_settled
        for name in activation.schema.outputs:
            replayed = None if continues else self._replayed.get(name)
            target, buffers = activation.outputs.get(name), timeline.run.buffers
            port = JournaledOutput(
                name, target, buffers, timeline.log.values, replayed, self._on_change
            )
            handler_side.outputs[name] = port.channel
            self._ports.append(port)
        return handler_side

    def _is_peer_idle(self) -> bool:
        """Guess whether the peer only waits, for an approval or for an input to begin."""
        if self.approval.is_waiting:
            return True
        inputs = (each for name, each in self.activation.inputs.items() if name != CONTROL_PORT)
        has_not_begun = any(not (c.ended or c.last.batch or c.is_fed_from_outside) for c in inputs)
        return has_not_begun and not self.is_once and self._timeline.run.waits_for_approval

    def _on_change(self) -> None:
        if self._timeline.is_live:
            self._timeline.enqueue(self)

    def resume(self) -> None:
        """Called by a backlog, when a slow reader of the call's outputs has caught up."""
        self._on_change()

    def collect(self, at: int) -> entries.Progress | None:
        """An entry for what the handler has written and closed since the last entry, if any."""
        if self._is_collected or not (self.has_worked or self._may_pass_values()):
            return None
        timeline, end = self._timeline, None
        try:
            values = [each for port in self._ports for each in port.take()]
            closings = [
                closing for port in self._ports if (closing := port.closing(self.has_worked))
            ]
            if self.has_worked and not self._outcome:
                for port in self._ports:
                    port.require_replayed()
                    if not port.is_closed and (reason := port.channel.incomplete()):
                        closings.append(entries.Closing(port.name, None, str(reason)))
        except ValuesDiffer:
            problem = "was under way, and now gives other values than those that calls have used"
            raise self.mismatch(problem) from None
        except StatusException as error:
            self.has_worked, self._outcome, values, closings = True, as_failure(error), [], []
        if self.has_worked:
            self._is_collected, end = True, self._end()
        elif not (values or closings):
            return None
        entry = entries.Progress(timeline.scope, self.path, at, values, closings, end)
        if self.runs_in_replay:
            self._unstored = entry
            if end:
                given = [
                    value for each in values for value in timeline.log.values.decode(each.data)
                ]
                end.variables = repeating.variables_asked(given)
            return entries.Progress(timeline.scope, self.path, at, [], [], end)
        return entry

    def _end(self) -> entries.End:
        outcome, values = self._outcome, self._timeline.log.values
        failure = values.stored_failure(outcome) if outcome else None
        is_lazy = not outcome and repeating.is_standard(self.activation.schema)
        unread = tuple(port.name for port in self._ports if port.is_unread) if is_lazy else ()
        return entries.End(self.inputs.snapshot(), failure, self.inputs.are_long, unread)

    def _may_pass_values(self) -> bool:
        """Whether to journal values before the call ends. A single result waits for the end."""
        activation = self.activation
        if self.is_closed or self.runs_in_replay:
            return False
        is_a_result = all(port.unary for port in activation.schema.outputs.values()) or all(
            port.channel.ended for port in self._ports
        )
        if is_a_result and all(channel.ended for channel in activation.inputs.values()):
            for port in self._ports:
                if not port.channel.ended:
                    port.channel.waiters[port] = None
            if not any(port.channel.backlog for port in self._ports):
                return False
        if backlog := self.full_backlog():
            backlog.waiters[self] = None
        return backlog is None

    def full_backlog(self) -> Backlog | None:
        for channel in self.activation.outputs.values():
            if channel.written > channel.checkpoint and channel.is_full():
                return channel.backlog
        return None

    # What handlers ask of it

    @property
    def began_at(self) -> int:
        return self.inputs.changed_at

    async def approve_for_peer(self, arguments: dict[str, Value]) -> None:
        """Decide a peer's request for approval. The run may be stored while it waits."""
        group, outcome = self._group, asyncio.Future[FlowFailure | None]()
        if self.approval.decision or group is None:
            return

        def asking() -> Waiting[None]:
            refusal = None
            try:
                yield from self.obtain_approval(arguments)
                yield from self._store_start()  # `Asked` undid the earlier `Started`.
            except FlowFailure as failure:
                refusal = failure
            if not outcome.done():
                outcome.set_result(refusal)

        group.spawn(asking(), self.activation.site)
        self._timeline.run.scheduler.schedule()
        if refusal := await outcome:
            raise refusal

    def values_given(self, port: str) -> int:
        return self._replayed[port].count if port in self._replayed else 0

    def recall(self, name: str) -> Value:
        if (entry := self._remembered.pop(name, None)) is None:
            return None
        if self.inputs.match(entry.inputs) is not Match.OTHER:
            return self._timeline.log.values.decode(entry.value)[0]
        if any(has_effect(each) for history in self.nested.values() for _, each in history):
            failure = self.mismatch(
                "has made calls that have ended, and would now get other inputs"
            )
            self._timeline.log.stop(failure)
            raise failure
        return None

    async def remember(self, name: str, value: Value) -> None:
        timeline = self._timeline
        log, inputs = timeline.log, self.inputs.snapshot()
        log.add(
            entries.Remembered(timeline.scope, self.path, name, inputs, log.values.encode([value]))
        )
        await log.commit_shielded()

    # The flow's side

    @property
    def is_still_working(self) -> bool:
        """Whether this call runs again in each replay, and has not given its outputs yet."""
        return self.runs_in_replay and not self.has_worked and self.missing_input() is None

    def note(self, entry: entries.Started | entries.Asked | entries.Remembered) -> None:
        if isinstance(entry, entries.Remembered):
            self._remembered[entry.name] = entry
        elif isinstance(entry, entries.Asked):
            self.approval.asked = entry
            self.approval.is_in_doubt &= not entry.is_from_peer
        elif entry.once:
            self.is_once = self.approval.is_in_doubt = True
            self.approval.asked = None

    def apply(self, entry: entries.Progress) -> None:
        timeline, outputs = self._timeline, self.activation.outputs
        log = timeline.log
        if self.runs_in_replay and entry.end and not entry.end.failure:
            self.collect(entry.at)
            if self._outcome:
                raise self.mismatch(f"runs in each replay, and has failed: {self._outcome.status}")
            entry = self._unstored or entry
            for each in entry.values:
                log.values.learn_variables(repeating.variables_in(log.values.decode(each.data)))
        for name in entry.end.unread if entry.end else ():
            if name in outputs and outputs[name].had_readers:
                raise self.mismatch(f"has ended without giving {quoted(name)}, which is now read")
        try:
            for each in entry.values:
                if not (entry.end or timeline.is_live):
                    digest = self._replayed.setdefault(each.port, Digest(log.values))
                    digest.add(each.count, each.data)
                if (channel := outputs.get(each.port)) and not channel.ended:
                    batch = log.values.receive(each.data)
                    channel.extend(Typed(batch, each.media_type) if each.media_type else batch)
        except FlowFailure as failure:
            raise failure.through(site) if (site := self.activation.site) else failure from None
        for closing in entry.closings:
            if channel := outputs.get(closing.port):
                # The handler's own reason may be a `ProgramFailure`, which is stored as plain text.
                own = (
                    self.handler_side.outputs[closing.port].incomplete()
                    if self.handler_side
                    else ""
                )
                channel.mark_incomplete(own or closing.incomplete)
                channel.is_absent = closing.is_absent
                if closing.failure:
                    self.failures.append(log.values.failure(closing.failure))
                channel.end(self.failures[-1] if closing.failure else None)
        if entry.end is None:
            log.streaming.add(self)
            return
        if stored := entry.end.failure:
            self.failure = self._outcome or log.values.raised(stored)
            self.failures.append(self.failure)
        self.has_ended = True
        self.wake()


def has_effect(entry: entries.Step) -> bool:
    """Whether the entry shows a call that ended, or a `once` call that started."""
    if isinstance(entry, entries.Progress):
        return entry.end is not None
    return isinstance(entry, entries.Started) and entry.once

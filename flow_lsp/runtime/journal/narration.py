"""The events that a replay lacks, since it starts no handler, and the entries kept for them."""

from collections import defaultdict
from collections.abc import Container, Mapping
from contextlib import suppress

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.language.words import CONTROL_PORT
from flow_lsp.runtime.execution import events
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.sampling import MAX_SAMPLED
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.call_paths import APPROVAL_MARK, CallId, Scope, is_approval, title_of
from flow_lsp.runtime.journal.calls import Call
from flow_lsp.runtime.journal.entries import Entry
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.pending_approvals import PendingApprovals
from flow_lsp.runtime.journal.summary import model_used
from flow_lsp.runtime.values.times import now

_CANCELLED = Status(StatusCode.CANCELLED, "the step was cancelled")
_MAX_VALUES = 100


def note_opened(log: Log, scope: Scope, activation: BaseActivation) -> None:
    arguments = b""
    with suppress(StatusException):
        arguments = log.values.encode([dict(activation.arguments or {})])
    log.note(entries.Opened(scope, now().nanoseconds, activation.schema.name, arguments))


def note_closed(log: Log, scope: Scope, failure: FlowFailure | None) -> None:
    """Record a nested run's end. A cancelled one stays open, since it may start again."""
    if not (failure and failure.status.code is StatusCode.CANCELLED):
        stored = log.values.stored_failure(failure) if failure else None
        log.note(entries.Closed(scope, now().nanoseconds, stored))


def note_charged(log: Log, scope: Scope, path: str, used: events.ModelUsed) -> None:
    cost = None if used.cost is None else str(used.cost)
    amounts = used.model, used.input_tokens, used.output_tokens, cost, used.provider
    log.note(entries.Charged(*amounts, scope, path, now().nanoseconds))


class _NestedStep:
    """A run that a handler started, or a call in such a run. It keeps a few of its outputs."""

    def __init__(self, number: int, parent: int | None, name: str) -> None:
        self.number, self.parent, self.name = number, parent, name
        self.tool_call = ""
        self.arguments: dict[str, Value] = {}
        self.first: dict[str, list[Value]] = defaultdict(list)
        self.samples: dict[str, events.PortSample] = {}

    def add(self, port: str, values: list[Value]) -> None:
        first = self.first[port]
        first += values[: _MAX_VALUES - len(first)]
        count = len(values) + (self.samples[port].count if port in self.samples else 0)
        self.samples[port] = events.PortSample(port, count, first[:MAX_SAMPLED], values[-1])


class Narrator:
    """Emits the events of replayed calls. The calls in `restarting` will emit their own."""

    def __init__(
        self, log: Log, approvals: PendingApprovals, restarting: Container[str] = ()
    ) -> None:
        self._run, self._values, self._approvals = log.run, log.values, approvals
        self._restarting = restarting
        self._began = self._moment = log.record.began
        self._nested: dict[str, dict[CallId, _NestedStep]] = {}
        """The nested steps, by the path of the outermost call that they belong to."""
        self._asking: dict[int, tuple[str, events.ApprovalAsked]] = {}

    def elapsed(self, *, is_live: bool) -> float:
        return ((now().nanoseconds if is_live else self._moment) - self._began) / 10**9

    def advance(self, moment: int) -> None:
        """Move the clock to this time, and emit the decisions that were made until then."""
        decisions = self._approvals.decisions
        for at, number in sorted((decisions[n].at, n) for n in self._asking if n in decisions):
            if at <= moment:
                self._moment = max(self._moment, at)
                self._decided(number, approved=decisions[number].verdict != "denied")
        self._moment = max(self._moment, moment)

    def tell(self, entry: Entry, calls: Mapping[str, Call]) -> None:
        """Emit the events for an entry. Call this before the run takes the entry."""
        if not isinstance(entry, entries.Begun):
            self.advance(getattr(entry, "at", 0))
        scope, path = getattr(entry, "scope", ()), getattr(entry, "path", "")
        call = calls.get(scope[0] if scope else path)
        if isinstance(entry, entries.Charged):
            self._run.emit(model_used(entry, self._step_of(call, scope, path) if call else None))
        elif call is None or call.path in self._restarting:
            return
        elif isinstance(entry, entries.Asked):
            self._ask(call, entry)
        elif isinstance(entry, entries.Opened):
            self._open(call, entry)
        elif isinstance(entry, entries.Closed):
            self._end(call.path, (scope, ""), self._status(entry.failure))
        elif isinstance(entry, entries.Progress) and scope and not is_approval(path):
            self._progress(call, entry)

    def forget(self, path: str) -> None:
        """End the approvals and nested steps of an outermost call that is over."""
        for number in [n for n, (owner, _) in self._asking.items() if owner == path]:
            decision = self._approvals.decisions.get(number)
            self._decided(number, approved=decision.verdict != "denied" if decision else None)
        for key in reversed(list(self._nested.get(path, ()))):
            self._end(path, key, _CANCELLED)
        self._nested.pop(path, None)

    def _status(self, stored: entries.Failure | None) -> Status:
        return self._values.failure(stored).status if stored else Status()

    def _step_of(self, call: Call, scope: Scope, path: str) -> int | None:
        nested = self._nested.get(call.path, {})
        step = self._step_in(call, scope, path) if (scope, "") in nested else None
        return step.number if step else call.activation.step

    def _step_in(self, call: Call, scope: Scope, path: str) -> _NestedStep | None:
        """The step of a call in a nested flow. The call's first entry starts that step."""
        nested, path = self._nested.get(call.path, {}), path.removesuffix(APPROVAL_MARK)
        if (scope, path) not in nested and (run := nested.get((scope, ""))):
            nested[scope, path] = self._start(run.number, title_of((), path))
        return nested.get((scope, path))

    def _start(self, parent: int | None, name: str) -> _NestedStep:
        return _NestedStep(self._run.step_started(parent, "run", name, None), parent, name)

    def _open(self, call: Call, entry: entries.Opened) -> None:
        self._end(call.path, (entry.scope, ""), _CANCELLED)
        *outer, path, label = entry.scope
        parent = self._step_of(call, tuple(outer), path)
        arguments = self._object(entry.arguments)
        name, call_id, *_ = [*label.split(" "), ""]
        if is_tool := name == entry.action and call_id[:1] not in ("", "#"):
            self._run.emit(events.ToolCalled(parent, call_id, name, arguments))
        step = self._start(parent, entry.action)
        step.tool_call, step.arguments = call_id * is_tool, arguments
        self._nested.setdefault(call.path, {})[entry.scope, ""] = step
        inputs = [events.PortSample(port, 1, [value]) for port, value in arguments.items()]
        self._run.emit(events.PortsSampled(step.number, True, inputs))

    def _object(self, data: bytes) -> dict[str, Value]:
        [value] = self._values.decode(data, needs_secrets=False) if data else [None]
        return value if isinstance(value, dict) else {}

    def _progress(self, call: Call, entry: entries.Progress) -> None:
        if step := self._step_in(call, entry.scope, entry.path):
            for each in entry.values:
                step.add(each.port, self._values.decode(each.data, needs_secrets=False))
            if entry.end and entry.path:
                self._end(call.path, (entry.scope, entry.path), self._status(entry.end.failure))

    def _end(self, owner: str, key: CallId, status: Status) -> None:
        if step := self._nested.get(owner, {}).pop(key, None):
            emit = self._run.emit
            emit(events.PortsSampled(step.number, False, list(step.samples.values())))
            emit(events.StepEnded(step.number, status))
            if step.tool_call:
                outputs = dict(step.first) if status.is_ok() else {}
                emit(events.ToolAnswered(step.parent, step.tool_call, step.name, status, outputs))

    def _ask(self, call: Call, entry: entries.Asked) -> None:
        own = call.activation
        if not entry.scope:
            step, name, arguments = own.step, own.schema.name, _arguments_of(call)
        elif nested := self._step_in(call, entry.scope, entry.path):
            step, name, arguments = nested.number, nested.name, nested.arguments
        else:
            return
        asked = events.ApprovalAsked(step, str(entry.number), name, arguments)
        self._asking[entry.number] = call.path, asked
        self._run.emit(asked)

    def _decided(self, number: int, *, approved: bool | None) -> None:
        _, asked = self._asking.pop(number)
        self._run.emit(events.ApprovalDecided(asked.step, asked.id, asked.name, approved))


def _arguments_of(call: Call) -> dict[str, Value]:
    arguments: dict[str, Value] = {}
    for name, channel in call.activation.inputs.items():
        is_kept = channel.ended and channel.first and not channel.failure
        if name != CONTROL_PORT and is_kept and (values := channel.all_values()):
            arguments[name] = values[0] if call.activation.schema.inputs[name].unary else values
    return arguments

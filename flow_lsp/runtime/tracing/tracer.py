"""Turns a run's events into the records of a trace, whose number follows steps and not values."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, islice
from weakref import WeakKeyDictionary

import msgspec

from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution import events
from flow_lsp.runtime.execution.base_run import current_run
from flow_lsp.runtime.execution.journaling import Journal
from flow_lsp.runtime.execution.watchers import Observer, Tally, Variable
from flow_lsp.runtime.failures import FlowFailure, Origin, Site, Source, python_cause
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.previews import preview
from flow_lsp.runtime.tracing.redaction import HIDDEN
from flow_lsp.runtime.tracing.secret_names import is_secret_name
from flow_lsp.runtime.tracing.secrets import SecretFinder
from flow_lsp.schema.catalogue_json import encode_catalogue
from flow_lsp.schema.live import Registry, catalogue_with_types, signature_of

MAX_PREVIEWS = 3
"""The most values shown for each destination of a step."""
PREVIEW_LENGTH = 200
TEXT_LENGTH = 2000
"""The longest log entry, status message, or arguments or outputs of a tool."""
MAX_LOGS = 200
"""The most entries from one place, since a `log` stage makes an entry for each value."""
MAX_VARIABLES = 50
"""The most loop variables and `let` values kept at a failure, the innermost first."""


class Tracer(SecretFinder, Observer):
    """A listener. `headers` are those of the run, whose secrets it hides wherever they appear."""

    def __init__(
        self,
        write: Callable[[records.Record], None],
        registry: Registry | None,
        headers: Mapping[str, bytes],
        *,
        previews: bool = True,
    ) -> None:
        super().__init__(headers)
        self._write = write
        self._registry = registry
        self._previews = previews
        self._clock = asyncio.get_running_loop().time
        self._began = self._clock()
        self._journal: Journal | None = None
        self._sources: dict[Source, int] = {}
        self._passed: dict[int | None, dict[str, records.Passed]] = {}
        self._last: dict[int | None, dict[str, Value]] = {}
        """The last value that each step has written to each destination."""
        self._tallies: dict[object, dict[Site, Tally]] = {}
        self._secret_stages: set[Site] = set()
        self._failures: WeakKeyDictionary[Origin, int] = WeakKeyDictionary()
        self._failure_ids = count()
        self._met: dict[int, int] = {}
        """The failure that each step has met, even if its `try` caught that."""
        self._secretive: set[int | None] = set()
        """The steps of actions whose names suggest a secret, such as `get-secret`."""
        self._logs: Counter[object] = Counter()

    def __call__(self, event: events.Event) -> None:
        if type(event) is events.ValuesPassed:
            self._count(event)
        elif record := self._record_of(event, self._now()):
            self._write(record)

    def _now(self) -> float:
        if self._journal is None and (run := current_run.get(None)):
            self._journal = run.outermost.journal
        elapsed = self._journal.elapsed() if self._journal else None
        return round(self._clock() - self._began if elapsed is None else elapsed, 6)

    # Inside statements

    def tally(self, holder: object, stage: Site, labels: Sequence[str]) -> Tally:
        if any(map(is_secret_name, labels)):
            self._secret_stages.add(stage)
        return self._tallies.setdefault(holder, {}).setdefault(stage, Tally(labels))

    def let_ended(
        self,
        holder: object,
        step: int | None,
        site: Site,
        variables: Sequence[Variable],
        failure: FlowFailure | None,
    ) -> None:
        t, shown = self._now(), self._variables(variables)
        values = [records.Passed(each.name, 1, [each.value]) for each in shown]
        values = values or [records.Passed(each.name, 1) for each in variables]
        number = self._failures.get(failure.origin) if failure and failure.origin else None
        self._write(records.Let(step, self._at(site, t), values, self._stages(holder), number, t=t))

    def failed(self, step: int | None, failure: FlowFailure, scope: Iterable[Variable]) -> None:
        number = self._failure(step, failure, scope)
        if step is not None and number is not None:
            self._met[step] = number

    def thread_runs_on(self, step: int | None) -> None:
        self._write(records.ThreadRunsOn(step, t=self._now()))

    def _failure(
        self, step: int | None, failure: FlowFailure, scope: Iterable[Variable] = ()
    ) -> int | None:
        """The id of a failure that has a place. Its record is written when it is first seen."""
        if (origin := failure.origin) is None:
            return None
        if origin not in self._failures:
            number = self._failures[origin] = next(self._failure_ids)
            t, variables, it = self._now(), self._variables(islice(scope, MAX_VARIABLES)), None
            if origin.it is not msgspec.UNSET and self._previews:
                self.scan([origin.it], False)
                shown = HIDDEN if self._is_in_secret_stage(origin.site) else origin.it
                it = preview(shown, TEXT_LENGTH, self.redactor())
            status, at = failure.status, self._at(origin.site, t)
            outcome = status.code.name, self._text(status.message)
            cause = self._text(python_cause(failure))
            self._write(records.Failure(number, step, *outcome, at, cause, it, variables, t=t))
        return self._failures[origin]

    def _is_in_secret_stage(self, site: Site) -> bool:
        stages = (each for each in self._secret_stages if each.source is site.source)
        return any(each.start <= site.start < each.end for each in stages)

    def _variables(self, scope: Iterable[Variable]) -> list[records.Variable]:
        variables = list(scope)
        for each in variables:
            self.scan([each.value], is_secret_name(each.name))
        return [
            records.Variable(
                each.name, self._preview(each.value, [each.name, *each.labels]), each.kind
            )
            for each in variables
            if self._previews
        ]

    def _stages(self, holder: object) -> list[records.StageValues]:
        tallies = self._tallies.pop(holder, {})
        self.scan([tally.last for tally in tallies.values()], False)
        stages = []
        for site, tally in tallies.items():
            is_shown = self._previews and tally.count
            last = self._preview(tally.last, tally.labels) if is_shown else None
            stages.append(records.StageValues(site.start, site.end, tally.count, last))
        return stages

    def _preview(self, value: Value, labels: Iterable[str]) -> str:
        """`labels` are the names that the value goes by."""
        shown = HIDDEN if any(map(is_secret_name, labels)) else value
        return preview(shown, PREVIEW_LENGTH, self.redactor())

    # Events

    def _count(self, event: events.ValuesPassed) -> None:
        written, to = self._passed.setdefault(event.step, {}), event.destination
        passed = written.get(to) or written.setdefault(to, records.Passed(to, 0))
        self.scan(event.values, is_secret_name(to))
        if self._previews and passed.count < MAX_PREVIEWS:
            for value in event.values[: MAX_PREVIEWS - passed.count]:
                passed.previews.append(self._preview(value, [to]))
        passed.count += len(event.values)
        if self._previews and passed.count > MAX_PREVIEWS and event.values:
            self._last.setdefault(event.step, {})[to] = event.values[-1]

    def _record_of(self, event: events.Event, t: float) -> records.Record | None:
        match event:
            case events.StepStarted(step, parent, kind, name, site):
                if is_secret_name(name):
                    self._secretive.add(step)
                return records.Start(step, kind, parent, name, self._place(site, t), t=t)
            case events.StepEnded():
                return self._end(event, t)
            case events.PortsSampled(step, are_inputs, ports):
                sampled = [self._sampled(step, port) for port in ports]
                if are_inputs:
                    return records.Inputs(step, sampled, t=t)
                self._passed.setdefault(step, {}).update((each.to, each) for each in sampled)
            case events.Logged():
                return self._log(event, t)
            case events.ToolCalled(step, call, name, arguments):
                shown = self._text(call), self._text(name), self._value(arguments)
                return records.ToolCall(step, *shown, t=t)
            case events.ToolAnswered(step, call, _, status, outputs):
                outcome = status.code.name, self._text(status.message), self._value(outputs)
                return records.ToolResult(step, self._text(call), *outcome, t=t)
            case events.ApprovalAsked(step, request, name, arguments):
                return records.ApprovalRequest(step, request, name, self._value(arguments), t=t)
            case events.ApprovalDecided(step, request, _, approved):
                return records.Approval(step, request, approved, t=t)
            case events.ModelUsed(step, provider, model, read, written):
                cost = None if event.cost is None else float(event.cost)
                return records.ModelUsage(step, provider, model, read, written, cost, t=t)
        return None

    def _end(self, ended: events.StepEnded, t: float) -> records.End:
        step, status = ended.step, ended.status
        passed, number = self._passed.pop(step, {}), self._met.pop(step, None)
        for to, value in self._last.pop(step, {}).items():
            passed[to].last = passed[to].last or self._preview(value, [to])
        if ended.failure:
            number = self._failure(step, ended.failure)
        outcome = status.code.name, self._text(status.message)
        return records.End(step, *outcome, [*passed.values()], self._stages(step), number, t=t)

    def _sampled(self, step: int | None, port: events.PortSample) -> records.Passed:
        passed = records.Passed(port.name, port.count)
        if self._previews:
            is_secret = step in self._secretive
            shown = [HIDDEN if is_secret else value for value in (*port.first, port.last)]
            *passed.previews, last = (self._preview(value, [port.name]) for value in shown)
            passed.last = last if port.count > len(port.first) else None
        return passed

    def _log(self, entry: events.Logged, t: float) -> records.Log | None:
        self._logs[origin := entry.site or entry.source] += 1
        if self._logs[origin] > MAX_LOGS + 1:
            return None
        is_last = self._logs[origin] > MAX_LOGS
        message = "later entries from here are left out" if is_last else self._text(entry.value)
        return records.Log(entry.level, message, entry.source, self._place(entry.site, t), t=t)

    def _text(self, value: Value) -> str:
        self.scan([value], False)
        return preview(value, TEXT_LENGTH, self.redactor()) if value != "" else ""

    def _value(self, value: Value) -> str:
        return self._text(value) if self._previews else ""

    def _place(self, site: Site | None, t: float) -> records.Place | None:
        return self._at(site, t) if site else None

    def _at(self, site: Site, t: float) -> records.Place:
        source = site.source
        if source not in self._sources:
            number = self._sources[source] = len(self._sources)
            text = self.redactor().text(source.text.decode(errors="replace"))
            name = source.name.encode(errors="replace").decode()
            self._write(records.Document(number, name, text, self._actions_in(text), t=t))
        return records.Place(self._sources[source], site.flow, site.line, site.start, site.end)

    def _actions_in(self, text: str) -> dict[str, object]:
        """The catalogue of the actions that a source names, so a replay needs no registry."""
        run = current_run.get(None)  # A nested run may have another registry.
        if (registry := (run and run.activation.registry) or self._registry) is None:
            return {}
        words = set(re.findall(r"[\w$.-]+", text))
        names = (name for name in registry.list_registered_actions() if name in words)
        catalogue = catalogue_with_types(signature_of(registry.get_schema(name)) for name in names)
        return msgspec.json.decode(encode_catalogue(catalogue), type=dict[str, object])

"""Turns a run's events into the records of a trace, whose number follows steps and not values."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Mapping

import msgspec

from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution import events
from flow_lsp.runtime.execution.base_run import current_run
from flow_lsp.runtime.failures import Site, Source
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.previews import preview
from flow_lsp.runtime.tracing.redaction import HIDDEN
from flow_lsp.runtime.tracing.secret_names import is_secret_name
from flow_lsp.runtime.tracing.secrets import SecretFinder
from flow_lsp.schema.catalogue_json import encode_catalogue
from flow_lsp.schema.live import Registry, catalogue_with_types, signature_of

MOST_PREVIEWS = 3
"""The most values shown for each destination of a step."""
PREVIEW_LENGTH = 200
TEXT_LENGTH = 2000
"""The longest log entry, status message, or arguments or outputs of a tool."""
MOST_LOGS = 200
"""The most entries from one place, since a `log` stage makes an entry for each value."""


class Tracer(SecretFinder):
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
        self._sources: dict[Source, int] = {}
        self._passed: dict[int | None, dict[str, records.Passed]] = {}
        self._secretive: set[int | None] = set()
        """The steps of actions whose names suggest a secret, such as `get-secret`."""
        self._logs: Counter[object] = Counter()

    def __call__(self, event: events.Event) -> None:
        if type(event) is events.ValuesPassed:
            self._count(event)
        elif record := self._record_of(event, round(self._clock() - self._began, 6)):
            self._write(record)

    def _count(self, event: events.ValuesPassed) -> None:
        written, to = self._passed.setdefault(event.step, {}), event.destination
        passed = written.get(to) or written.setdefault(to, records.Passed(to, 0))
        self.scan(event.values, is_secret_name(to))
        if self._previews and passed.count < MOST_PREVIEWS:
            for value in event.values[: MOST_PREVIEWS - passed.count]:
                shown = HIDDEN if is_secret_name(to) else value
                passed.previews.append(preview(shown, PREVIEW_LENGTH, self.redactor()))
        passed.count += len(event.values)

    def _record_of(self, event: events.Event, t: float) -> records.Record | None:
        match event:
            case events.StepStarted(step, parent, kind, name, site):
                if is_secret_name(name):
                    self._secretive.add(step)
                return records.Start(step, kind, parent, name, self._place(site, t), t=t)
            case events.StepEnded(step, status):
                values = list(self._passed.pop(step, {}).values())
                return records.End(step, status.code.name, self._text(status.message), values, t=t)
            case events.PortsSampled(step, are_inputs, ports):
                sampled = [self._sampled(step, port) for port in ports]
                if are_inputs:
                    return records.Inputs(step, sampled, t=t)
                self._passed[step] = {each.to: each for each in sampled}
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

    def _sampled(self, step: int | None, port: events.PortSample) -> records.Passed:
        is_secret = step in self._secretive or is_secret_name(port.name)
        shown = (HIDDEN if is_secret else value for value in port.first if self._previews)
        previews = [preview(value, PREVIEW_LENGTH, self.redactor()) for value in shown]
        return records.Passed(port.name, port.count, previews)

    def _log(self, entry: events.Logged, t: float) -> records.Log | None:
        self._logs[origin := entry.site or entry.source] += 1
        if self._logs[origin] > MOST_LOGS + 1:
            return None
        is_last = self._logs[origin] > MOST_LOGS
        message = "later entries from here are left out" if is_last else self._text(entry.value)
        return records.Log(entry.level, message, entry.source, self._place(entry.site, t), t=t)

    def _text(self, value: Value) -> str:
        self.scan([value], False)
        return preview(value, TEXT_LENGTH, self.redactor()) if value != "" else ""

    def _value(self, value: Value) -> str:
        return self._text(value) if self._previews else ""

    def _place(self, site: Site | None, t: float) -> records.Place | None:
        if site is None:
            return None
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

"""What a model is told of its flow's run, besides the outputs."""

from collections import Counter
from collections.abc import Callable

from flow_lsp.base.status import Status, StatusCode, StatusException
from flow_lsp.base.wording import counted, quoted
from flow_lsp.runtime.api import events
from flow_lsp.runtime.failures import FlowFailure, Source

_MAX_WARNINGS = 20
_LONGEST_WARNING = 500
_Call = tuple[str, int]
"""An action, and the line that calls it."""


class RunReport:
    """A listener. It names lines of the model's own source, and nothing of the host's."""

    def __init__(self, source: Source, log: Callable[[events.Logged], None]) -> None:
        self._source, self._log = source, log
        self._running: dict[int | None, _Call] = {}
        self._with_output: set[int | None] = set()
        self._finished: Counter[_Call] = Counter()
        self._interrupted: Counter[_Call] = Counter()
        self._warnings: Counter[str] = Counter()
        self._unlisted_warnings = 0
        self.dropped = 0

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.StepStarted(step, _, "run" | "call", name, site):
                if site and site.source is self._source:
                    self._running[step] = name, site.line
            case events.PortsSampled(step, False, [_, *_]) if step in self._running:
                self._with_output.add(step)
            case events.StepEnded(step, status) if step in self._running:
                call = self._running.pop(step)
                if status.is_ok():
                    self._finished[call] += 1
                elif status.code is StatusCode.CANCELLED and step in self._with_output:
                    # A failure that its own output causes can come before its end does.
                    self._interrupted[call] += 1
                self._with_output.discard(step)

    def log(self, entry: events.Logged) -> None:
        self._log(entry)
        self.dropped += isinstance(entry, events.ValueDropped)
        if events.LEVELS[entry.level] < events.LEVELS["warning"]:
            return
        site = entry.site
        where = f"line {site.line}" if site and site.source is self._source else entry.source
        warning = f"{where}: {entry.message[:_LONGEST_WARNING]}"
        if warning in self._warnings or len(self._warnings) < _MAX_WARNINGS:
            self._warnings[warning] += 1
        else:
            self._unlisted_warnings += 1

    @property
    def warnings(self) -> list[str]:
        listed = [text + _times(count) for text, count in self._warnings.items()]
        more = self._unlisted_warnings
        return [*listed, f"and {counted(more, 'other warning')}"] if more else listed

    def explained(self, error: StatusException) -> Status:
        """The failure with its line, and with the calls whose effects remain."""
        status = error.status
        sites = error.sites if isinstance(error, FlowFailure) else ()
        site = next((site for site in sites if site.source is self._source), None)
        where = f" (line {site.line}: {quoted(site.text.splitlines()[0])})" if site else ""
        lines = [status.message + where]
        if self._finished:
            lines.append(f"These calls had finished, and are not undone: {_calls(self._finished)}.")
        if self._interrupted:
            lines.append(
                f"These had given output, and are not undone: {_calls(self._interrupted)}."
            )
        return Status(status.code, "\n".join(lines))


def _calls(calls: Counter[_Call]) -> str:
    return ", ".join(
        f"{quoted(name)} on line {line}{_times(count)}" for (name, line), count in calls.items()
    )


def _times(count: int) -> str:
    return f" ({count:,} times)" if count > 1 else ""

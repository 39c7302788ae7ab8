"""A first pass over a journal, for what its replay has to know beforehand."""

from collections import defaultdict
from decimal import Decimal

from msgspec import Struct

from flow_lsp.runtime.execution.costs import Usage
from flow_lsp.runtime.execution.events import ModelUsed
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.call_paths import CallId
from flow_lsp.runtime.journal.entries import Entry


class Streamed(Struct):
    """The first and the last entry of a call that has written values and has not ended."""

    first: int
    last: int


def model_used(entry: entries.Charged, step: int | None) -> ModelUsed:
    tokens = entry.input_tokens, entry.output_tokens, None, None
    cost = None if entry.cost is None else Decimal(entry.cost)
    return ModelUsed(step, entry.provider, entry.model, *tokens, cost)


class JournalSummary:
    """What a replay must know ahead.

    Its size grows with the unfinished calls, not with all calls.
    """

    def __init__(self, voided: dict[int, int]) -> None:
        self.voided = voided
        """When each entry was voided."""
        self.resets: dict[CallId, list[range]] = defaultdict(list)
        self.streamed: dict[CallId, Streamed] = {}
        self.long_readers: set[CallId] = set()
        """The calls that have ended and had long inputs, which a replay need not keep."""
        self.last_use = -1
        """The last entry that starts or ends a call.

        No call can have used values streamed after it.
        """
        self.unfinished: set[str] = set()
        """The run's own calls that have asked for approval or started a run, and have not ended."""
        self.in_doubt: set[CallId] = set()
        """The `once` calls that have started and have not ended."""
        self.setup = entries.Setup()
        """The setup of the last process that had the run."""
        self.usage = Usage()
        self.approvals = 0
        self.events = 0

    def add(self, number: int, entry: Entry) -> None:
        match entry:
            case entries.Progress() if number in self.voided:
                pass
            case entries.Progress(end=None):
                call = entry.scope, entry.path
                self.streamed.setdefault(call, Streamed(number, number)).last = number
            case entries.Progress(end=entries.End() as end):
                self._note_use(number, entry)
                self.in_doubt.discard((entry.scope, entry.path))
                if not entry.scope:
                    self.unfinished.discard(entry.path)
                if self.streamed:
                    self._forget(entry)
                if end.has_long_inputs:
                    self.long_readers.add((entry.scope, entry.path))
            case entries.Started():
                self._note_use(number, entry)
                if entry.once:
                    self.in_doubt.add((entry.scope, entry.path))
            case entries.Abandoned():
                self._forget(entry)
            case entries.Reset():
                self._reset(number, entry)
            case entries.Asked():
                self.approvals = max(self.approvals, entry.number)
                self.unfinished.add(entry.scope[0] if entry.scope else entry.path)
            case entries.Opened():
                self.unfinished.add(entry.scope[0])
            case entries.Setup():
                self.setup = entry
            case entries.Output():
                self.events = entry.event + entry.count - 1
            case entries.Retracted():
                self.events = entry.event
            case entries.Charged():
                self.usage += Usage.of(model_used(entry, None))

    def _note_use(self, number: int, entry: entries.Step) -> None:
        if not entry.scope or entry.path:
            self.last_use = number

    def _forget(self, entry: entries.Step) -> None:
        self.streamed.pop((entry.scope, entry.path), None)
        inside = (*entry.scope, entry.path)
        for call in [call for call in self.streamed if call[0][: len(inside)] == inside]:
            del self.streamed[call]

    def _reset(self, number: int, entry: entries.Reset) -> None:
        call = entry.scope, entry.path
        self.resets[call].append(range(entry.since, number))
        if (streamed := self.streamed.get(call)) and streamed.first >= entry.since:
            del self.streamed[call]
        elif streamed:
            streamed.last = entry.since - 1

    def is_reset(self, number: int, entry: entries.Progress) -> bool:
        ranges = self.resets.get((entry.scope, entry.path), ())
        return entry.end is None and any(number in each for each in ranges)

"""Keeps a run's outputs in its journal, once each, though every replay writes them again."""

from collections import deque
from functools import partial

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.journal.entries import Output, Retracted
from flow_lsp.runtime.journal.log import Log
from flow_lsp.runtime.journal.stored_values import items_of
from flow_lsp.runtime.streams.batches import Batch, in_batches
from flow_lsp.runtime.streams.taps import Tap


class _Port:
    def __init__(self) -> None:
        self.unmatched: deque[Value] = deque()
        """Values that the replay has written, and that no `Output` entry has matched yet."""
        self.matched = self.stored = 0


class OutputRecorder:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._ports: dict[str, _Port] = {}
        self._encode = partial(log.values.encode, with_classes=True)
        self._is_live = False
        self._events = log.summary.events
        for name, channel in log.run.activation.outputs.items():
            self._ports[name] = _Port()
            Tap(channel, partial(self._on_batch, name))

    def _on_batch(self, name: str, batch: Batch) -> None:
        if not self._is_live:
            self._ports[name].unmatched += batch
            return
        try:
            data = self._encode(batch[:])
        except StatusException as error:
            self._log.stop(FlowFailure(error.status, fatal=True))
            return
        self._log.note(Output(self._events + 1, name, len(batch), data))
        self._events += len(batch)

    def replay(self, entry: Output | Retracted) -> None:
        port = self._ports.setdefault(entry.port, _Port())
        if isinstance(entry, Retracted):
            port.stored = entry.keep
            return
        # `matched` is ahead if this replay gives values again that an earlier one retracted.
        ahead, stored = port.matched - port.stored, items_of(entry.data)
        port.stored += entry.count
        if ahead > 0:
            rest = self._log.values.decode(entry.data, needs_secrets=False)[ahead:]
            stored = items_of(self._encode(rest))
        position = 0
        while ahead >= 0 and port.matched < port.stored and port.unmatched:
            item = items_of(self._encode([port.unmatched[0]]))
            if not stored.startswith(item, position):
                break
            position += len(item)
            port.matched += 1
            port.unmatched.popleft()

    def go_live(self) -> None:
        self._is_live = True
        for name, port in self._ports.items():
            if port.matched < port.stored:
                self._events += 1
                self._log.note(Retracted(self._events, name, port.matched))
            for batch in in_batches(port.unmatched):
                self._on_batch(name, batch)
            port.unmatched.clear()

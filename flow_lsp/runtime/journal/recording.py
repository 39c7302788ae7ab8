"""A stored run as it is at one moment, read without a lease."""

import os
from collections.abc import AsyncIterator, Mapping
from math import inf

from flow_lsp.base.status import StatusCode, failure
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.costs import Usage
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.call_paths import title_of
from flow_lsp.runtime.journal.entries import Entry, Record
from flow_lsp.runtime.journal.storage import Reader, Storage
from flow_lsp.runtime.journal.store import Store, check_run_id, is_address, read_record
from flow_lsp.runtime.journal.stored_values import StoredValues
from flow_lsp.runtime.journal.summary import JournalSummary
from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.values.kinds import Instant
from flow_lsp.schema.catalogue import Catalogue
from flow_lsp.schema.catalogue_json import decode_catalogue


def store_to_read(path: str | os.PathLike[str]) -> Store:
    """Open a store. A SQLite file is opened read-only."""
    if isinstance(path, str) and is_address(path):
        return Store(path)
    from flow_lsp.runtime.journal.sqlite import SqliteStorage

    return Store(SqliteStorage(path, is_read_only=True))


class Recording:
    """A stored run, with stars in place of its secrets. Make one with `read`."""

    def __init__(self, storage: Storage, record: Record) -> None:
        self.storage, self.record = storage, record
        self.summary = JournalSummary(dict(record.voided))
        self.decisions: dict[int, entries.Decision] = {}
        self._values = StoredValues(record.seed)
        self._inputs = b""
        self._length = self._last = 0

    @classmethod
    async def read(cls, store: Store, run_id: str) -> "Recording":
        check_run_id(run_id)
        if (data := await store.storage.record(run_id)) is None:
            raise failure(StatusCode.NOT_FOUND, f"the store has no run {quoted(run_id)}")
        self = cls(store.storage, read_record(data))
        async for number, entry in Reader(store.storage, run_id):
            self.summary.add(number, entry)
            self._length, self._last = number + 1, max(self._last, getattr(entry, "at", 0))
            if isinstance(entry, entries.Begun):
                self._inputs = entry.inputs
        if not self._inputs:
            raise failure(StatusCode.DATA_LOSS, f"the run {quoted(run_id)} has no journal")
        for number, decision in (await store.storage.decisions(run_id)).items():
            self.decisions[number] = entries.decode_decision(decision)
        return self

    async def history(self) -> AsyncIterator[tuple[int, Entry]]:
        """The entries that `read` saw, without any that another process has written since."""
        async for number, entry in Reader(self.storage, self.record.id):
            if number >= self._length:
                return
            yield number, entry

    @property
    def flow(self) -> str:
        return self.record.flow

    @property
    def began(self) -> Instant:
        return Instant(self.record.began)

    @property
    def seconds(self) -> float:
        """The time from the run's start to its last entry or decision."""
        return max(self.last_moment - self.began.nanoseconds, 0) / 10**9

    @property
    def last_moment(self) -> int:
        return max([self._last, self.record.updated, *(d.at for d in self.decisions.values())])

    @property
    def usage(self) -> Usage:
        return self.summary.usage

    @property
    def has_started(self) -> bool:
        return bool(self.summary.setup.sources)

    @property
    def file(self) -> str:
        """The file of the run's flow. It is empty if the source came from no file."""
        return os.fsdecode(self.summary.setup.file)

    @property
    def catalogue(self) -> Catalogue:
        """The actions that the run used, apart from flows and standard ones."""
        data = self.summary.setup.catalogue
        text = self._values.decode(data)[0] if data else None
        return decode_catalogue(text.encode(), self.record.id) if text else Catalogue()

    @property
    def launch(self) -> Value:
        return self._values.decode(self.record.launch)[0] if self.record.launch else {}

    @property
    def host_types(self) -> list[str]:
        """The tags of the host's classes that the run's flows name."""
        return self.summary.setup.types

    @property
    def in_doubt(self) -> list[str]:
        """The `once` steps that have started and have not ended."""
        return sorted(title_of(*call) for call in self.summary.in_doubt)

    @property
    def headers(self) -> dict[str, bytes]:
        return self._values.decode(data)[0] if (data := self.summary.setup.headers) else {}

    @property
    def limits(self) -> Limits:
        stored = self.summary.setup.limits
        known = {name: stored[name] for name in Limits.__struct_fields__ if name in stored}
        return Limits(**known | {"max_seconds": inf})  # type: ignore[arg-type]

    def inputs(self, types: Mapping[str, type]) -> dict[str, list[Value]]:
        values = StoredValues(self.record.seed, None, lambda: types)
        inputs: dict[str, list[Value]] = values.decode(self._inputs)[0]
        return inputs

    @property
    def has_ended(self) -> bool:
        return self.record.state not in ("running", "waiting")

    def describe_end(self) -> str:
        """Why the journal of a run that has not ended goes no further."""
        record = self.record
        steps = [each.step for each in record.requests if each.number not in self.decisions]
        if steps:
            reason = f"it waits for a decision on {listed(steps)}"
        elif record.state == "waiting":
            reason = "it has its decisions, and has not been resumed"
        else:
            reason = "it was interrupted, or is still under way"
        return f"the journal of the run {quoted(record.id)} ends here: {reason}"

"""The queue: a notice for each run that may be due, in a stream of its own.

A notice is written before the commit or the decision that makes its run due, and the journal says
whether it is. A run that has ended, or waits without a timeout, has none. A poll reads only what
is new.
"""

import asyncio
import time

from msgspec import Struct
from msgspec.structs import replace

from flow_lsp.base.status import StatusCode
from flow_lsp.remote.nats.store.holders import Holders
from flow_lsp.remote.nats.store.journals import Decisions, Head, Journals, key_of
from flow_lsp.remote.nats.store.streams import READS_AT_ONCE, Stream
from flow_lsp.runtime.api.durable import StoreFailure

_RECHECK_SECONDS = 20
"""For changes that bring no notice, such as a cancellation."""
_RECHECKS_PER_SECOND = 50


class _Seen(Struct):
    head: Head
    at: float
    decisions: int = 0
    """How many the run had. They are counted only for a run that no process holds."""

    def is_due(self) -> bool:
        due = self.head.due
        return due is None or due.is_met(self.decisions, time.time_ns())


class Queue:
    def __init__(self, notices: Stream, journals: Journals, holders: Holders) -> None:
        self._notices, self._journals, self._holders = notices, journals, holders
        self._read_up_to = 0
        self._seen: dict[str, _Seen | None] = {}
        """By run id. None if it has to be looked at."""

    async def announce(self, run_id: str) -> None:
        await self._notices.add(key_of(run_id), run_id.encode())

    async def free(self, run_id: str, head: Head, known: Decisions) -> None:
        """Mark a run as not held, unless it was written since, and remove a needless notice.

        The notice is read first. The writes that follow then fail whatever it was written for, if
        that is still on its way, and whoever tries again writes a new notice.
        """
        notice = await self._notices.last(key := key_of(run_id))
        if head.due and head.due.decisions:
            known = await self._journals.settled_decisions(key, head.origin, known)
        if (freed := await self._journals.write(key, replace(head, claim=None))) is None:
            return
        if _needs_notice(head, known):
            await self.announce(run_id)
        elif notice:
            await self._notices.delete(notice.seq)
        if not head.origin:
            await self._journals.purge(key, freed.seq + 1)

    def note(self, run_id: str, head: Head) -> None:
        """Another reader has found this state of the run."""
        if (seen := self._seen.get(run_id)) and seen.head.seq != head.seq:
            self._seen[run_id] = None

    async def due(self) -> list[str]:
        async for notice in self._notices.walk("*", self._read_up_to):
            self._seen[notice.data.decode()], self._read_up_to = None, notice.seq
        stale = time.monotonic() - max(_RECHECK_SECONDS, len(self._seen) / _RECHECKS_PER_SECOND)
        holders: dict[str, set[int] | None] = {}
        unsure = []
        for run_id, seen in list(self._seen.items()):
            if seen and not (seen.head.claim or seen.is_due()):
                continue  # Its time has not come, and a decision would bring a notice.
            is_held = seen is not None and await self._holders.stands(seen.head.claim, holders)
            if seen is None or seen.at < stale or (seen.head.claim and not is_held):
                unsure.append(run_id)
        for start in range(0, len(unsure), READS_AT_ONCE):
            batch = unsure[start : start + READS_AT_ONCE]
            await asyncio.gather(*(self._look_at(run_id, holders) for run_id in batch))
        heads = ((id, seen.head) for id, seen in self._seen.items() if seen and seen.is_due())
        free = sorted((head.origin, run_id) for run_id, head in heads if not head.claim)
        return [run_id for _, run_id in free]

    async def _look_at(self, run_id: str, holders: dict[str, set[int] | None]) -> None:
        seen = None
        try:
            head = await self._journals.head(key := key_of(run_id))
            if await self._holders.stands(head.claim, holders):
                seen = _Seen(head, time.monotonic())
            else:
                is_waiting = head.due and head.due.decisions
                known = await self._journals.decisions(key, head.origin if is_waiting else 0)
                if _needs_notice(head, known):
                    seen = _Seen(replace(head, claim=None), time.monotonic(), len(known.by_number))
                    if not seen.is_due():
                        # A decision that is on its way now fails, and comes with a new notice.
                        known = await self._journals.settled_decisions(key, head.origin, known)
                        seen.decisions = len(known.by_number)
                elif await self._notices.last(key):
                    await self.free(run_id, head, known)
                    self._seen[run_id] = None  # It may have been written meanwhile.
                    return
        except StoreFailure as error:
            if error.status.code is not StatusCode.DATA_LOSS:
                raise
            seen = _Seen(Head(), time.monotonic())  # Whoever takes it reports the damage.
        if seen:
            self._seen[run_id] = seen
        else:
            self._seen.pop(run_id, None)


def _needs_notice(head: Head, decisions: Decisions) -> bool:
    """Whether the run is due, or will be with no further write."""
    due = head.due
    return due is not None and (due.at is not None or due.decisions <= len(decisions.by_number))

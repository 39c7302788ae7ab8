"""The queue: a notice for each run that may be due, in a stream of its own.

A notice is written before the commit or the decision that makes its run due, and the journal says
whether it is. A run that has ended or waits has none, and a poll reads only what is new.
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


class Queue:
    def __init__(self, notices: Stream, journals: Journals, holders: Holders) -> None:
        self._notices, self._journals, self._holders = notices, journals, holders
        self._read_up_to = 0
        self._seen: dict[str, _Seen | None] = {}
        """By run id. None if it has to be looked at."""

    async def announce(self, run_id: str) -> None:
        await self._notices.add(key_of(run_id), run_id.encode())

    async def free(self, run_id: str, head: Head, known: Decisions) -> None:
        """Mark a run as not held, unless it was written since, and take it out if it is not due.

        The notice is read first. The writes that follow then fail whatever it was written for, if
        that is still on its way, and whoever tries again writes a new notice.
        """
        notice = await self._notices.last(key := key_of(run_id))
        if head.due:
            known = await self._journals.settled_decisions(key, head.origin, known)
        if (freed := await self._journals.write(key, replace(head, claim=None))) is None:
            return
        if _is_due(head, known):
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
            is_held = seen is not None and await self._holders.stands(seen.head.claim, holders)
            if seen is None or seen.at < stale or (seen.head.claim and not is_held):
                unsure.append(run_id)
        for start in range(0, len(unsure), READS_AT_ONCE):
            batch = unsure[start : start + READS_AT_ONCE]
            await asyncio.gather(*(self._look_at(run_id, holders) for run_id in batch))
        heads = ((run_id, seen.head) for run_id, seen in self._seen.items() if seen)
        free = sorted((head.origin, run_id) for run_id, head in heads if not head.claim)
        return [run_id for _, run_id in free]

    async def _look_at(self, run_id: str, holders: dict[str, set[int] | None]) -> None:
        seen = None
        try:
            head = await self._journals.head(key := key_of(run_id))
            if await self._holders.stands(head.claim, holders):
                seen = _Seen(head, time.monotonic())
            else:
                known = await self._journals.decisions(key, head.origin if head.due else 0)
                if _is_due(head, known):
                    seen = _Seen(replace(head, claim=None), time.monotonic())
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


def _is_due(head: Head, decisions: Decisions) -> bool:
    return head.due is not None and head.due <= len(decisions.by_number)

"""A handler's outputs on their way: from its own channel, by the journal, to the flow's."""

from collections.abc import Callable, Iterable

from flow_lsp.runtime.journal.digests import Digest
from flow_lsp.runtime.journal.entries import Closing, Values
from flow_lsp.runtime.journal.stored_values import StoredValues
from flow_lsp.runtime.scheduling.signals import Blocker, Signal
from flow_lsp.runtime.streams.batches import Batch, Typed
from flow_lsp.runtime.streams.channel import Buffers, Channel, Cursor


class ValuesDiffer(Exception):
    """A call that started again has not repeated the values that other calls have used."""


class JournaledOutput(Signal):
    """One output of a handler.

    `replayed` digests the values that the flow had from an earlier start.
    """

    __slots__ = (
        "_cursor",
        "_on_change",
        "_passed",
        "_repeated",
        "_replayed",
        "_values",
        "channel",
        "is_closed",
        "name",
        "target",
    )

    def __init__(
        self,
        name: str,
        target: Channel | None,
        buffers: Buffers,
        values: StoredValues,
        replayed: Digest | None,
        on_change: Callable[[], None],
    ) -> None:
        self.waiters = {}
        self.name, self.target = name, target
        self._values, self._on_change = values, on_change
        self._replayed = replayed
        self._repeated = Digest(values) if replayed else None
        channel = self.channel = Channel(target.title if target else name, buffers, set())
        self._passed = channel.last
        self._cursor: Cursor | None = None
        self.is_closed = False
        channel.waiters[self] = None
        if target:
            channel.had_readers = target.had_readers
            # A handler skips an output that nothing reads, and may stop when the last reader has.
            if target.holders or target.cursors:
                self._cursor = Cursor(channel, self)
                target.on_unread = self._cursor.close

    def resume(self) -> None:
        self._on_change()

    def causes(self) -> Iterable[Blocker]:
        """This port reads the handler's channel, and waits only for the flow's readers."""
        return (self.target.backlog,) if self.target and self.target.backlog else ()

    @property
    def is_unread(self) -> bool:
        return not (self.channel.had_readers or self.channel.written)

    def take(self) -> Iterable[Values]:
        channel = self.channel
        channel.seal()
        if not channel.ended:
            channel.waiters[self] = None
        while self._cursor and self._cursor.take():
            pass
        while segment := self._passed.next:
            self._passed = segment
            batch = segment.batch
            media_type = batch.media_type if isinstance(batch, Typed) else ""
            if new := self._not_replayed(batch[:]):
                yield Values(self.name, len(new), self._values.pass_on(new), media_type)

    def _not_replayed(self, batch: Batch) -> Batch:
        replayed, repeated = self._replayed, self._repeated
        if not (replayed and repeated) or not (left := replayed.count - repeated.count):
            return batch
        repeated.add(len(batch[:left]), self._values.encode(batch[:left], with_classes=True))
        is_complete = repeated.count == replayed.count
        if is_complete and repeated.value() != replayed.value() and self.channel.had_readers:
            raise ValuesDiffer
        return batch[left:]

    def closing(self, is_last: bool) -> Closing | None:
        """The port's closing, once it has ended. A failure is repeated in the call's last entry."""
        channel = self.channel
        if not channel.ended or (self.is_closed and not (is_last and channel.failure)):
            return None
        self.is_closed = True
        if channel.failure:
            return Closing(self.name, self._values.stored_failure(channel.failure))
        self.require_replayed()
        return Closing(self.name, None, str(channel.incomplete()), channel.is_absent)

    def require_replayed(self) -> None:
        replayed, repeated = self._replayed, self._repeated
        if replayed and repeated and repeated.count < replayed.count and self.channel.had_readers:
            raise ValuesDiffer

    def close(self) -> None:
        self.channel.waiters.pop(self, None)
        if self._cursor and self.target:
            self.target.on_unread = None
            self._cursor.close()

"""How a fiber reads a stream."""

from collections.abc import Iterator
from itertools import islice

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.compiler.frames import Frame, StreamFactory
from flow_lsp.runtime.failures import FlowFailure, as_failure
from flow_lsp.runtime.scheduling.fibers import Scheduler, Waiting
from flow_lsp.runtime.streams.batches import Batch, Stream, like
from flow_lsp.runtime.streams.channel import Cursor


def follow(cursor: Cursor, scheduler: Scheduler) -> Stream:
    """What a cursor has yet to read. Any fiber may ask for the next batch."""
    channel = cursor.channel
    while True:
        if batch := cursor.take():
            yield batch
            if cursor.passed.next and scheduler.should_pause():
                yield None
        elif not channel.ended:
            yield scheduler.park(channel)
        elif channel.failure:
            raise channel.failure.with_traceback(None)
        else:
            return


def after_the_first(count: int, stream: Stream) -> Stream:
    for batch in stream:
        if batch is None or count <= 0:
            yield batch
        else:
            if len(batch) > count:
                yield like(batch, batch[count:])
            count -= len(batch)


def singly(stream: Stream) -> Stream:
    """The same values in batches of one."""
    for batch in stream:
        if batch is None or len(batch) == 1:
            yield batch
        else:
            for value in batch:
                yield like(batch, [value])


def first_value(stream: Stream) -> Waiting[Value]:
    """The first value, or null if there is none. The rest is not read."""
    for batch in stream:
        if batch:
            stream.close()
            return batch[0]
        yield None
    return None


def too_many(title: str) -> StatusException:
    return invalid(f"{quoted(title)} should have one value, but has more")


class ValueReader:
    """Reads a stream for expressions: its next value each time, or its only value every time."""

    __slots__ = ("_ended", "_failure", "_only", "_unread", "stream")

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._unread: Iterator[Value] = iter(())
        self._only: list[Value] = []
        self._ended = False
        self._failure: FlowFailure | None = None

    def next_value(self) -> Waiting[Value]:
        while True:
            for value in self._unread:
                return value
            if self._ended:
                return self._ending(None)
            if not self._fetch():
                yield None

    def only_value(self, title: str) -> Waiting[Value]:
        only = self._only
        while not self._ended and len(only) < 2:
            if self._fetch():
                only += islice(self._unread, 2)
            else:
                yield None
        if len(only) > 1:
            raise too_many(title)
        return self._ending(only[0] if only else None)

    def _fetch(self) -> bool:
        """Take the next batch or the ending. Returns False if the fiber has to wait."""
        try:
            batch = next(self.stream)
        except StopIteration:
            self._ended = True
        except StatusException as error:
            self._ended, self._failure = True, as_failure(error)
        else:
            if batch is None:
                return False
            self._unread = iter(batch)
        return True

    def _ending(self, value: Value) -> Value:
        if self._failure:
            raise self._failure.with_traceback(None)
        return value


def relayed(factory: StreamFactory) -> StreamFactory:
    """The same source, read by a fiber of its own, so that Python's stack starts afresh."""

    def relay(frame: Frame) -> Stream:
        scheduler = frame.scheduler
        reader, group = scheduler.current, scheduler.group()
        handed: list[Batch] = []

        def pump() -> Waiting[None]:
            for batch in factory(frame):
                if batch is None:
                    yield None
                    continue
                handed.append(batch)
                scheduler.current.wake()
                while handed:
                    yield scheduler.park(reader)

        try:
            fiber = group.spawn(pump(), None)
            while not fiber.done:
                if handed:
                    yield handed[0]
                    handed.clear()
                    fiber.resume()
                yield scheduler.park(fiber)
            yield from group.join()
        finally:
            group.close()

    return relay

"""A channel as a task reads it."""

import asyncio
from collections.abc import Iterator
from operator import length_hint
from time import perf_counter
from typing import Any

from flow_lsp.runtime.scheduling.fibers import TURN_SECONDS
from flow_lsp.runtime.scheduling.signals import Signal, changed
from flow_lsp.runtime.streams.channel import HOST, Channel, Cursor
from flow_lsp.runtime.values.copies import snapshots

END: Any = object()
_NOTHING: Iterator[Any] = iter(())


class Reader:
    __slots__ = ("_cursor", "channel", "has_had_values", "turn_ends", "unread")

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.unread = _NOTHING
        """The rest of the current batch."""
        self.turn_ends = perf_counter() + TURN_SECONDS
        self.has_had_values = False
        self._cursor: Cursor | None = None

    def fetch(self) -> bool:
        """Move to the next batch, if there is one yet."""
        channel, cursor = self.channel, self._cursor
        if cursor is None:
            cursor = self._cursor = Cursor(channel, None)
            channel.release(HOST)
        if not channel.ended:
            cursor.reader = asyncio.current_task()
        if batch := cursor.take():
            self.unread, self.has_had_values = iter(snapshots(batch)), True
        return batch is not None

    async def read(self) -> Any:
        """The next value, or `END`."""
        channel = self.channel
        while (value := next(self.unread, END)) is END:
            if self.fetch():
                if perf_counter() > self.turn_ends:
                    await self.share_loop()
            elif channel.failure:
                raise channel.failure.with_traceback(None)
            elif channel.ended or self._cursor not in channel.cursors:
                break
            else:
                await self.wait(channel)
        return value

    @property
    def is_done(self) -> bool:
        """Whether the channel has ended without a failure, and every value has been read."""
        channel, cursor = self.channel, self._cursor
        is_at_the_end = cursor is not None and cursor.passed is channel.last
        return channel.ended and is_at_the_end and not (channel.failure or length_hint(self.unread))

    def pause(self) -> None:
        """Stop writers from waiting for this reader, until it reads again."""
        if self._cursor:
            self._cursor.reader = None
            if self.channel.backlog:
                self.channel.backlog.wake()

    async def wait(self, signal: Signal) -> None:
        if buffers := self.channel.buffers:
            buffers.on_wait()
        await changed(signal)
        self.turn_ends = perf_counter() + TURN_SECONDS

    async def share_loop(self) -> None:
        """A task that never has to wait must still let other tasks and runs have a turn."""
        if perf_counter() > self.turn_ends:
            await asyncio.sleep(0)
            self.turn_ends = perf_counter() + TURN_SECONDS

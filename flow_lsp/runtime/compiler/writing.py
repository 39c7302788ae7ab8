"""Writing to a destination."""

from collections.abc import Iterable

from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.bindings import ChannelBinding
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.execution.events import ValuesPassed
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.streams.batches import Batch, like
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.values.json_values import holds_decimals, with_decimals


class Destination:
    __slots__ = ("_decimals", "_declared", "_is_tried", "_step", "_title")

    def __init__(self, cx: Context, write: graph.Write) -> None:
        self._declared = declared = write.channel
        self._title = declared.title
        self._step = cx.statement
        self._is_tried = bool(declared.call and declared.call.tried)
        port = declared.port if declared.role is graph.Role.OUTPUT else None
        self._decimals = port.type if port and holds_decimals(port.type) else None
        """The type of an output that declares decimals, which any number can be written to."""

    def write(self, frame: Frame, batch: Batch) -> Iterable[None]:
        """For `yield from`. Most writes never wait, and those do without a generator."""
        channel: Channel | None = frame[self._declared].channel
        if channel is None:
            return self._once_attached(frame, batch)
        if self._is_tried and channel.ended:
            return ()
        if self._decimals:
            batch = like(batch, [with_decimals(value, self._decimals) for value in batch])
        passed, run = channel.extend(batch), frame.instance.run
        if run.listeners:
            run.emit(ValuesPassed(frame.step_number(self._step), self._title, batch))
        return _until_there_is_room(frame, channel) if passed else ()

    def _once_attached(self, frame: Frame, batch: Batch) -> Waiting[None]:
        binding: ChannelBinding = frame[self._declared]
        yield from binding.attached()
        yield from self.write(frame, batch)


def _until_there_is_room(frame: Frame, channel: Channel) -> Waiting[None]:
    while channel.is_full() and channel.backlog:
        yield frame.scheduler.park(channel.backlog)

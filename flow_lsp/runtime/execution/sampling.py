"""Tells a run's listeners what an action was given and what it gave, without being a reader."""

from collections.abc import Callable

from flow_lsp.language.constants import Value
from flow_lsp.language.words import CONTROL_PORT
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.execution.events import PortSample, PortsSampled
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.streams.taps import TrailingTap

MAX_SAMPLED = 3


class PortSampler:
    """Counts the values on an action's connected ports, and keeps the first few and the last."""

    def __init__(self, run: BaseRun, activation: BaseActivation) -> None:
        self._run = run
        self._step = activation.step
        given = activation.inputs.items()
        self._inputs = [_Sample(name, channel) for name, channel in given if name != CONTROL_PORT]
        self._outputs = [_Sample(name, channel) for name, channel in activation.outputs.items()]
        self._awaited = len(self._inputs) + 1
        for tap in self._inputs:
            tap.open(self._count_down)
        for tap in self._outputs:
            tap.open(None)
        self._count_down()

    def _count_down(self) -> None:
        self._awaited -= 1
        if not self._awaited:
            self._emit(self._inputs, are_inputs=True)

    def close(self) -> None:
        if self._awaited:
            self._emit(self._inputs, are_inputs=True)
        self._emit(self._outputs, are_inputs=False)

    def output_counts(self) -> dict[str, int]:
        """The number of values on each output. It is complete after `close`."""
        return {tap.name: tap.count for tap in self._outputs}

    def _emit(self, taps: "list[_Sample]", *, are_inputs: bool) -> None:
        samples = [tap.close() for tap in taps]
        self._run.emit(PortsSampled(self._step, are_inputs, [s for s in samples if s.count]))


class _Sample(TrailingTap):
    """The count, the first values and the last value of one port."""

    __slots__ = ("_first", "_last", "_on_end", "count", "name")

    def __init__(self, name: str, channel: Channel) -> None:
        super().__init__(channel)
        self.name, self.count = name, 0
        self._first: list[Value] = []
        self._last: Value = None

    def open(self, on_end: Callable[[], None] | None) -> None:
        self._on_end = on_end
        self.resume()

    def resume(self) -> None:
        super().resume()
        if self._on_end and self.channel.ended:
            self._on_end()

    def take(self, batch: Batch) -> None:
        if self.count < MAX_SAMPLED:
            self._first += batch[: MAX_SAMPLED - self.count]
        if batch:
            self.count, self._last = self.count + len(batch), batch[-1]

    def close(self) -> PortSample:
        self._on_end = None
        self.channel.waiters.pop(self, None)
        self.take(self.last_batch)
        return PortSample(self.name, self.count, self._first, self._last)

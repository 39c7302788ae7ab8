"""All the outputs of a run, read together as they are written."""

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from operator import length_hint
from typing import Any, Self

from flow_lsp.base.status import invalid
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Value
from flow_lsp.language.readings import read_number
from flow_lsp.runtime.actions.action import Run
from flow_lsp.runtime.scheduling.signals import Blocker, Signal, changed
from flow_lsp.runtime.streams.node import AsyncNode, reader_of
from flow_lsp.runtime.streams.reader import END, Reader
from flow_lsp.runtime.values.conversions import text


class Outputs:
    """Gives pairs of a port's name and a value. `conclude` raises how the run ended."""

    def __init__(
        self,
        run: Run,
        nodes: dict[str, AsyncNode],
        count: Callable[[str], None],
        conclude: Callable[[], Awaitable[None]],
    ) -> None:
        self._run = run
        self._readers: deque[tuple[str, Reader]] = deque(
            (name, reader_of(node)) for name, node in nodes.items()
        )
        self._readers.rotate()
        self._count = count
        self._conclude = conclude

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> tuple[str, Any]:
        readers = self._readers
        while True:
            if readers and (value := next(readers[0][1].unread, END)) is not END:
                self._count(readers[0][0])
                return readers[0][0], value
            if self._fetch():
                await readers[0][1].share_loop()
            elif self._run.is_over:
                await self._conclude()
                raise StopAsyncIteration
            else:
                await _AnyOf(self._run, [reader.channel for _, reader in readers]).changed()

    def take_ready(self) -> list[Value]:
        """The values that arrived together with the one just given."""
        name, reader = self._readers[0]
        values = list(reader.unread)
        if values:
            self._count(name)
        return values

    def _fetch(self) -> bool:
        """Bring the next port that has values to the front, so that a busy one hides no other."""
        for _ in range(len(self._readers)):
            self._readers.rotate(-1)
            reader = self._readers[0][1]
            if length_hint(reader.unread) or reader.fetch():
                return True
        return False

    def __del__(self) -> None:
        for _, reader in self._readers:
            reader.pause()


class _AnyOf(Signal):
    def __init__(self, run: Run, channels: list[Signal]) -> None:
        super().__init__()
        self._run = run
        self._signals = [*channels, run]

    def resume(self) -> None:
        self.wake()

    def causes(self) -> list[Blocker]:
        return [self._run]

    async def changed(self) -> None:
        for signal in self._signals:
            signal.waiters[self] = None
        try:
            await changed(self)
        finally:
            for signal in self._signals:
                signal.waiters.pop(self, None)


async def batches_of(run: AsyncIterable[tuple[str, Any]]) -> AsyncIterator[tuple[str, list[Value]]]:
    """The outputs of a `FlowRun`, with the values that arrived together in one list."""
    outputs = aiter(run)
    assert isinstance(outputs, Outputs)
    async for name, value in outputs:
        yield name, [value, *outputs.take_ready()]


async def exit_code_of(run: AsyncIterable[tuple[str, Any]]) -> int:
    """Read and drop the outputs of a program, and give its exit status."""
    code: Value = None
    async for name, values in batches_of(run):
        if name == "exit_code":
            code = _last_code([code, *values])
    return exit_code_in([code])


def exit_code_in(values: list[Value]) -> int:
    """The exit status of a program that wrote these values to its `exit_code`."""
    if (code := _last_code(values)) is None:
        return 0
    if type(code) is not int or not 0 <= code <= 255:  # The system would take 256 for 0.
        raise invalid(f"`exit_code` must be an integer from 0 to 255, not {quoted(text(code))}")
    return code


def _last_code(values: list[Value]) -> Value:
    """The last integer, or else the last value that is not null."""
    given = [value for value in reversed(values) if value is not None]
    numbers = (read_number(text(value).removeprefix("+")) for value in given)
    return next((each for each in numbers if type(each) is int), given[0] if given else None)

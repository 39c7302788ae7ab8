"""What a standard action's handler gets: its inputs, options, outputs and permissions."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import AbstractContextManager, aclosing, asynccontextmanager, nullcontext
from typing import TypeVar

from flow_lsp.actions.option_values import names_in, read_options
from flow_lsp.actions.options import OPTIONS, Options
from flow_lsp.actions.permissions import Permissions
from flow_lsp.actions.tasks import background_tasks
from flow_lsp.actions.texts import ValueEncoder
from flow_lsp.base.status import invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.constants import Value
from flow_lsp.runtime.api.actions import (
    Action,
    JournaledCall,
    activation_of,
    journaled_call,
    late_failure,
    program_running,
    put_ready,
    seconds_left,
    take_ready,
)
from flow_lsp.runtime.api.values import kind_name, normalize, text

_OptionsT = TypeVar("_OptionsT", bound=Options)


class ActionContext:
    def __init__(self, action: Action, permissions: Permissions) -> None:
        self.permissions = permissions
        self.headers = action.headers
        self._action = action
        self._omitted: set[str] = set()

    def header(self, name: str) -> str | None:
        return self._action.get_header(name, decode=True) or None

    def journaled(self) -> JournaledCall | None:
        return journaled_call(self._action)

    async def warn(self, message: str) -> None:
        await self._action.log(message, level="warning")

    # Inputs

    async def value(self, port: str) -> Value:
        """The value of a one-value input, or None if it has no value."""
        return normalize(await self._action[port].consume(allow_none=True))

    async def required(self, port: str) -> Value:
        if (value := await self.value(port)) is None or value == "":
            raise invalid(f"{quoted(self._action.schema.name)} needs a value for `{port}`")
        return value

    async def text(self, port: str, default: str | None = None) -> str:
        value = await self.required(port) if default is None else await self.value(port) or default
        if not isinstance(value, str | bytes):
            raise invalid(f"`{port}` must be a string, not {kind_name(value)}")
        try:
            return value if isinstance(value, str) else value.decode()
        except UnicodeError:
            raise invalid(f"`{port}` must be text, and its bytes are not UTF-8") from None

    async def options(self, kind: type[_OptionsT]) -> _OptionsT:
        """Read and check the options of this type, and close the outputs that `omit` lists."""
        [port] = (
            port for port, type_ in OPTIONS[self._action.schema.name].items() if type_ is kind
        )
        options = read_options(await self.value(port), kind, port)
        outputs = self._action.schema.outputs
        for name in names_in(options.omit):
            if name not in outputs:
                raise invalid(f"`{port}.omit`: {quoted(name)} is not {listed(outputs, 'or')}")
            await self.finish(name)
            self._omitted.add(name)
        return options

    def values(self, port: str) -> AsyncIterator[Value]:
        return aiter(self._action[port])

    async def first(self, port: str) -> list[Value]:
        """Take the first value of a stream input. The list is empty if there is none."""
        async for value in self._action[port]:
            return [value]
        return []

    async def chunks(
        self, port: str, encoder: ValueEncoder | None = None, first: Iterable[Value] = ()
    ) -> AsyncGenerator[bytes]:
        """A stream input as bytes, after `first`. Values that arrived together are one chunk."""
        node, encoder = self._action[port], encoder or ValueEncoder(port)
        if chunk := b"".join(map(encoder.encode, first)):
            yield chunk
        async for value in node:
            if chunk := b"".join(map(encoder.encode, [value, *take_ready(node)])):
                yield chunk
        if chunk := encoder.finish():
            yield chunk

    def incomplete(self, port: str) -> str:
        """Why an input may lack values, or the empty text."""
        return self._action[port].channel.incomplete()

    def is_absent(self, port: str) -> bool:
        """Whether an input that has ended got no value where one was meant, or was left out."""
        channel = self._action[port].channel
        return channel.is_absent and channel.is_empty

    async def late_failure(self, port: str) -> str:
        """Why a program failed after an input had taken the start of its output, if one did."""
        run = activation_of(self._action).run
        return await late_failure(self._action[port].channel, run) if run else ""

    def running_a_program(self) -> AbstractContextManager[None]:
        run = activation_of(self._action).run
        return program_running(run) if run else nullcontext()

    async def commands(self, *known: str) -> AsyncGenerator[dict[str, Value]]:
        async for value in self._action["control_events"]:
            event = normalize(value)
            if not isinstance(event, dict) or event.get("command") not in known:
                wanted = f"an object whose `command` is {listed(known, 'or')}"
                raise invalid(f"`control_events` takes {wanted}, not {quoted(text(event))}")
            yield event

    # Outputs

    def has_readers(self, port: str) -> bool:
        """Whether an output has a reader. A handler need not compute one that has none."""
        channel = self._action[port].channel
        return port not in self._omitted and bool(channel.holders or channel.cursors)

    def had_readers(self, *ports: str) -> bool:
        """Whether the caller reads any of these outputs, though its readers may have finished."""
        given = self._action.schema.outputs.keys() - self._omitted
        return any(port in given and self._action[port].channel.had_readers for port in ports)

    def mark_incomplete(self, reason: str, *ports: str) -> None:
        """Keep these outputs, and what is made from them, from replacing a file."""
        for port in ports:
            self._action[port].channel.mark_incomplete(reason)

    async def put(self, port: str, values: Iterable[Value]) -> None:
        if self.has_readers(port):
            await put_ready(self._action[port], values)

    async def finish(self, port: str, value: Value = None) -> None:
        """Close an output now, since the reader of a single value waits until it closes."""
        await self._action[port].finalize(value if self.has_readers(port) else None)

    # Ending early

    @asynccontextmanager
    async def until_stopped(self, *, or_deadline: bool = False) -> AsyncIterator[asyncio.Timeout]:
        """A `stop` command ends the block early, with success. Then `expired()` is true."""

        async def wait_for_stop() -> None:
            async with aclosing(self.commands("stop")) as commands:
                if await anext(commands, None):
                    _expire(stop)

        seconds = seconds_left(self._action) if or_deadline else None
        async with _cancel_scope(seconds) as stop, background_tasks(wait_for_stop):
            yield stop

    @asynccontextmanager
    async def while_read(self) -> AsyncIterator[asyncio.Timeout]:
        """End the block early, with success, once every open output has lost its readers.

        A call whose outputs nothing ever reads runs to its end.
        """
        ports = list(filter(self.had_readers, self._action.schema.outputs))
        channels = [self._action[port].channel for port in ports]

        def check() -> None:
            if channels and all(c.ended or not (c.holders or c.cursors) for c in channels):
                _expire(stop)

        async with _cancel_scope(None) as stop:
            try:
                for channel in channels:
                    channel.on_unread = check
                check()
                yield stop
            finally:
                for channel in channels:
                    channel.on_unread = None


@asynccontextmanager
async def _cancel_scope(seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
    """A timeout that ends its block without an error."""
    scope = asyncio.timeout(seconds)
    try:
        async with scope:
            yield scope
    except TimeoutError:
        if not scope.expired():
            raise


def _expire(scope: asyncio.Timeout) -> None:
    if not scope.expired():
        scope.reschedule(0)

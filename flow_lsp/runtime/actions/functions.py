"""The handler of an action that is written as a typed function."""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, suppress
from functools import partial
from types import CoroutineType
from typing import Any

from flow_lsp.base.status import StatusCode, StatusException, failure, invalid
from flow_lsp.base.wording import listed, quoted
from flow_lsp.runtime.actions.annotations import Annotations
from flow_lsp.runtime.actions.base_action import BaseAction, ValueFunction, ValueHandler
from flow_lsp.runtime.actions.function_ports import FunctionOptions, FunctionPort, FunctionPorts
from flow_lsp.runtime.actions.markers import DEFAULT_OUTPUT, OutputPort
from flow_lsp.runtime.actions.threads import SyncHandlerThread
from flow_lsp.runtime.execution.inputs import ValidatingHandler
from flow_lsp.runtime.scheduling.task_groups import task_group
from flow_lsp.runtime.schemas import ActionHeaderSchema, ActionSchema
from flow_lsp.runtime.streams.node import AsyncNode, reader_of, take_ready
from flow_lsp.runtime.streams.reader import END
from flow_lsp.runtime.values.copies import snapshot
from flow_lsp.runtime.values.kinds import KINDS, SCALARS
from flow_lsp.runtime.values.python_validation import output_reader, python_validator
from flow_lsp.runtime.values.validation import refusal

_Write = Callable[[Any], Awaitable[object]]


class FunctionHandler(ValidatingHandler, ValueHandler):
    def __init__(
        self, function: Callable[..., Any], options: FunctionOptions, annotations: Annotations
    ) -> None:
        self._function, name = function, options.name
        self._ports = FunctionPorts(function, options, annotations)
        self.validators = {
            port.name: python_validator(port.annotation, port.name, refusal(port.name, name))
            for port in self._ports.inputs
        }
        self._readers = {
            port.name: output_reader(port.annotation, port.name, refusal(port.name, name, "output"))
            for port in self._ports.outputs
        }
        self.schema = self._ports.schema

    def as_function(self, schema: ActionSchema) -> ValueFunction | None:
        return self._call if schema is self.schema and not self._ports.are_needed else None

    async def _call(self, given: dict[str, Any]) -> Any:
        arguments = {}
        for port in self._ports.inputs:
            name = port.name
            if (value := given.get(name)) is None:
                arguments[port.parameter] = self._for_null(port, is_given=name in given)
                continue
            value = value if type(value) in SCALARS else snapshot(value)
            is_as_declared = type(value) is port.annotation
            arguments[port.parameter] = value if is_as_declared else self.validators[name](value)
        result = self._function(**arguments)
        if type(result) is CoroutineType or inspect.isawaitable(result):
            result = await result
        if not (outputs := self._ports.outputs):
            return None
        if type(result) in SCALARS:
            return result
        is_as_declared = type(result) is outputs[0].annotation
        return snapshot(result if is_as_declared else self._readers[outputs[0].name](result))

    async def __call__(self, action: BaseAction) -> None:
        ports = self._ports
        thread = None if ports.is_async else SyncHandlerThread()
        arguments: dict[str, Any] = dict.fromkeys(ports.action_parameters, action)
        for header in ports.headers:
            arguments[header.parameter] = header.read(action.get_header(header.name))
        for port in ports.nodes:
            arguments[port.parameter] = action[port.name]
        for port in ports.inputs:
            arguments[port.parameter] = await self._argument(port, action[port.name], thread)
        if thread:
            result = await thread.run(partial(self._in_thread, arguments, action, thread))
        else:
            result = self._function(**arguments)
            result = await result if inspect.isawaitable(result) else result
        if result is None or not ports.outputs:
            return
        if ports.streams_result:
            await _write_all(result, self._writer(action))
        else:
            await self._write_result(result, action)

    async def _argument(
        self, port: FunctionPort, node: AsyncNode, thread: SyncHandlerThread | None
    ) -> Any:
        validate = self.validators[port.name]
        if port.is_stream:
            return (
                _validated_in_thread(node, validate, thread)
                if thread
                else _validated(node, validate)
            )
        value = await node.consume(allow_none=True)
        if value is None:
            return self._for_null(port, is_given=reader_of(node).has_had_values)
        return validate(value)

    def _for_null(self, port: FunctionPort, *, is_given: bool) -> Any:
        """The default stands in for a missing value, and for a null that the type refuses."""
        validate = self.validators[port.name]
        if port.field.is_required():
            return None if port.marker.required is False else validate(None)
        if is_given:
            with suppress(StatusException):
                return validate(None)
        return port.field.get_default(call_default_factory=True)

    def _in_thread(
        self, arguments: dict[str, Any], action: BaseAction, thread: SyncHandlerThread
    ) -> Any:
        """A generator stays in the thread that made it, as a database cursor may demand."""
        result = self._function(**arguments)
        if self._ports.streams_result and isinstance(result, Iterator):
            return _write_all_in_thread(thread, result, self._writer(action))
        return result

    def _writer(self, action: BaseAction) -> _Write:
        """A function that writes one yielded value to the outputs."""
        if not self._ports.has_named_outputs:
            return self._put(action, self._ports.outputs[0].name)

        async def write(row: Any) -> None:
            for port, value in self._by_port(row):
                if value is not None:
                    await action[port.name].put(self._readers[port.name](value))

        return write

    def _put(self, action: BaseAction, port: str) -> _Write:
        put, read = action[port].put, self._readers[port]
        return lambda value: put(value if type(value) in KINDS else read(value))

    async def _write_result(self, result: Any, action: BaseAction) -> None:
        ports = self._ports
        parts = self._by_port(result) if ports.has_named_outputs else [(ports.outputs[0], result)]
        streams = [(port, part) for port, part in parts if port.is_stream and part is not None]
        for port, part in parts:
            if not port.is_stream:
                await action[port.name].finalize(self._readers[port.name](part))
        if not streams:
            return
        async with task_group() as group:
            for port, part in streams:
                put = self._put(action, port.name)
                group.create_task(_write_and_close(part, put, action[port.name]))

    def _by_port(self, row: Any) -> list[tuple[FunctionPort, Any]]:
        outputs = self._ports.outputs
        if not isinstance(row, tuple) or len(row) != len(outputs):
            gave = f"{quoted(self.schema.name)} gave a Python `{type(row).__name__}`"
            message = f"{gave}, not a tuple of {listed(self.schema.outputs)}"
            raise failure(StatusCode.INTERNAL, message)
        return list(zip(outputs, row, strict=True))


def action_from_callable(
    fn: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    output: str | OutputPort = DEFAULT_OUTPUT,
    headers: Mapping[str, ActionHeaderSchema] | None = None,
) -> tuple[ActionSchema, Callable[[BaseAction], Awaitable[None]]]:
    """The schema and the handler that `registry.action` would register for a typed function."""
    options = FunctionOptions(action_name(fn, name), description, output, headers)
    annotations = Annotations(fn, options.name)
    annotations.is_complete = True  # The schema is needed now.
    handler = FunctionHandler(fn, options, annotations)
    return handler.schema, handler


def action_name(function: Callable[..., Any], given: str | None) -> str:
    if not (name := given or getattr(function, "__name__", None)):
        raise invalid(f"{function!r} has no name of its own, so give it one with `name=`")
    return name


async def _validated(node: AsyncNode, validate: Callable[[Any], Any]) -> AsyncIterator[Any]:
    async for value in node:
        yield validate(value)


def _validated_in_thread(
    node: AsyncNode, validate: Callable[[Any], Any], thread: SyncHandlerThread
) -> Iterator[Any]:
    async def arrived() -> list[Any]:
        first = await reader_of(node).read()
        return [] if first is END else [first, *take_ready(node)]

    while values := thread.ask(arrived):
        yield from map(validate, values)


async def _write_all(values: Any, write: _Write) -> None:
    if inspect.isasyncgen(values):
        async with aclosing(values):
            async for value in values:
                await write(value)
    elif isinstance(values, AsyncIterable):
        async for value in values:
            await write(value)
    else:
        thread = SyncHandlerThread()
        await thread.run(partial(_write_all_in_thread, thread, iter(values), write))


def _write_all_in_thread(thread: SyncHandlerThread, values: Iterator[Any], write: _Write) -> None:
    try:
        for value in values:
            thread.ask(write, value)
    finally:
        if inspect.isgenerator(values):
            values.close()


async def _write_and_close(values: Any, write: _Write, node: AsyncNode) -> None:
    await _write_all(values, write)
    await node.close()

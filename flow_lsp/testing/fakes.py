"""Stand-ins for actions, which answer as they are told and keep what they were given."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from flow_lsp.base.status import Status, StatusCode, invalid
from flow_lsp.base.wording import quoted
from flow_lsp.runtime.api.actions import (
    Action,
    ActionRegistry,
    ActionSchema,
    Timeout,
    host_types_of,
    no_such_port,
    own_registry,
    seconds_of,
)
from flow_lsp.runtime.api.functions import python_validator
from flow_lsp.runtime.api.values import compile_validator, refusal
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from flow_lsp.testing.samples import sample_of

_Outputs: TypeAlias = Mapping[str, Any]


@dataclass
class Call:
    """One start of a fake. A stream is a list, which grows as its values arrive."""

    inputs: dict[str, Any]
    headers: dict[str, str]
    cancelled: bool = False


class Fake:
    """The handler that `fake` registers."""

    def __init__(
        self,
        registry: ActionRegistry,
        name: str,
        outputs: _Outputs | Callable[..., Any],
        delay: float,
        failure: Status | Exception | None,
    ) -> None:
        self.calls: list[Call] = []
        signature = Environment([lambda: live_catalogue(registry)]).action(name)
        assert signature is not None
        self._name, self._ports, self._types = name, signature.outputs, host_types_of(registry)
        self._schema = registry.get_schema(name)
        self._answer = outputs if callable(outputs) else self._validated(outputs)
        self._delay = delay
        self._failure = failure

    async def __call__(self, action: Action) -> None:
        headers = {name: value.decode(errors="replace") for name, value in action.headers.items()}
        call = Call({}, headers)
        self.calls.append(call)
        reading = asyncio.gather(*(_record(action, name, call) for name in action.schema.inputs))
        try:
            outputs = await self._outputs(call, reading)
            await asyncio.sleep(self._delay)
            for name, values in outputs.items():
                for value in values:
                    await action[name].put(value)
            if isinstance(self._failure, Status):
                raise self._failure.to_exception()
            if self._failure is not None:
                raise self._failure
            await asyncio.gather(*(action[name].close() for name in self._ports))
            await reading
        except asyncio.CancelledError:
            call.cancelled = True
            raise
        finally:
            reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def _outputs(self, call: Call, reading: asyncio.Future[Any]) -> dict[str, list[Any]]:
        if callable(self._answer):
            await reading
            answer = self._answer(**call.inputs)
            given = self._validated(await answer if inspect.isawaitable(answer) else answer)
        else:
            given = self._answer
        if self._failure is not None:
            return given
        return {
            name: given[name] if name in given else [sample_of(port.type, name)]
            for name, port in self._ports.items()
        }

    def _validated(self, outputs: _Outputs) -> dict[str, list[Any]]:
        """The values of each port, checked against the schema so that the fake is realistic."""
        if not isinstance(outputs, Mapping):
            example = f', as in {{"{next(iter(self._ports))}": ...}}' if self._ports else ""
            message = f"the outputs of the fake {quoted(self._name)} must be given by port"
            raise invalid(message + example)
        validated = {}
        for name, given in outputs.items():
            if (port := self._ports.get(name)) is None:
                raise invalid(no_such_port(self._name, "output", name, self._ports))
            preface = refusal(name, self._name, "output")
            validate = compile_validator(port.type, name, preface, self._types.get)
            is_stream = port.stream and isinstance(given, list | tuple)
            as_declared = python_validator(
                self._schema.outputs[name].typeinfo or Any, name, preface
            )
            values = map(validate, given if is_stream else [given])
            validated[name] = [None if value is None else as_declared(value) for value in values]
        return validated


async def _record(action: Action, name: str, call: Call) -> None:
    is_stream = not action.schema.inputs[name].unary
    if is_stream:
        call.inputs[name] = []
    async for value in action[name]:
        if is_stream:
            call.inputs[name].append(value)
        else:
            call.inputs[name] = value


def fake(
    registry: ActionRegistry,
    action: str | ActionSchema,
    outputs: _Outputs | Callable[..., Any] | None = None,
    *,
    delay: Timeout = 0,
    fails: Status | StatusCode | Exception | None = None,
) -> Fake:
    """Register a stand-in for a schema, or for an action that the registry has.

    `outputs` has a value for each port and a list for each stream, or is a function that takes
    the inputs as keywords and returns those. A port that is left out gets one sample of its type.
    The outputs are written after `delay`, and then the action ends with `fails`, if that is given.
    """
    registry = own_registry(registry)
    schema = registry.get_schema(action) if isinstance(action, str) else action
    if isinstance(fails, StatusCode):
        fails = Status(fails, f"the fake {quoted(schema.name)} was told to fail")
    if not isinstance(fails, Status | Exception | None):
        raise invalid("`fails` takes a `Status`, a `StatusCode` or an instance of an exception")
    described = registry.copy()
    described.register(schema.name, schema)
    handler = Fake(described, schema.name, outputs or {}, seconds_of(delay or 0), fails)
    registry.register(schema.name, schema, handler)
    return handler

"""Calling an action as a tool: all of its inputs at once, and then all of its outputs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from flow_lsp.base.status import Status, StatusCode, StatusException, failure
from flow_lsp.language.types import ANYTHING
from flow_lsp.runtime.actions.action import Action, RunOptions, activation_of
from flow_lsp.runtime.execution.events import ToolAnswered, ToolCalled
from flow_lsp.runtime.execution.gate import Relay
from flow_lsp.runtime.execution.inputs import check_names
from flow_lsp.runtime.scheduling.task_groups import task_group
from flow_lsp.runtime.values.sizes import size_of
from flow_lsp.schema.live import signature_of

ToolOutputs: TypeAlias = dict[str, list[Any]]
OnValue: TypeAlias = Callable[[str, Any], None]

_MAX_OUTPUT_BYTES = 16 * 2**20
"""A tool that writes more is stopped, since it may never end by itself."""


async def call_tool(
    action: Action,
    arguments: Mapping[str, Any],
    options: RunOptions | None = None,
    on_value: OnValue | None = None,
) -> ToolOutputs:
    """Run an action that has not started, and give its outputs. Cancelling this cancels the action.

    A stream takes a list or just one value, and null is no value unless the port's type has it.
    `on_value` hears of outputs as they come.
    """
    signature, activation = signature_of(action.schema), activation_of(action)
    check_names(signature, arguments)
    activation.arguments = arguments
    for name, port in signature.inputs.items():
        given = arguments.get(name)
        takes_null = port.type.nullable or (port.type.kind in ANYTHING and not port.type.members)
        if port.stream and isinstance(given, list | tuple):
            for value in given:
                await action[name].put(value)
        elif given is not None or (name in arguments and takes_null and not port.stream):
            await action[name].put(given)
        action[name].channel.is_absent = given is None
        await action[name].close()
    activation.bind_inputs()  # A model wrote the inputs, so they are always checked.
    if isinstance(activation.handler, Relay):  # A peer knows only which ports it is sent.
        activation.inputs = {name: activation.inputs[name] for name in arguments}
    return await _outputs_of(action.run(options), on_value)


@contextmanager
def reported_call(caller: Action, call_id: str, name: str, arguments: Any) -> Iterator[ToolOutputs]:
    """Report a tool call, and how the block ends, to the caller's run.

    The block fills in the outputs.
    """
    activation, outputs = activation_of(caller), ToolOutputs()
    run, status = activation.run, Status(StatusCode.CANCELLED, "the call was cancelled")
    if run:
        run.emit(ToolCalled(activation.step, call_id, name, arguments))
    try:
        yield outputs
        status = Status()
    except Exception as error:
        status = Status.from_exception(error)
        raise
    finally:
        if run:
            run.emit(ToolAnswered(activation.step, call_id, name, status, outputs))


async def _outputs_of(action: Action, on_value: OnValue | None) -> ToolOutputs:
    outputs: ToolOutputs = {name: [] for name in action.schema.outputs}
    size = 0

    async def collect(name: str) -> None:
        nonlocal size
        async for value in action[name]:
            if (size := size + size_of(value)) > _MAX_OUTPUT_BYTES:
                message = f"the tool wrote over {_MAX_OUTPUT_BYTES // 2**20} MiB, and was stopped"
                raise failure(StatusCode.RESOURCE_EXHAUSTED, message)
            outputs[name].append(value)
            if on_value:
                on_value(name, value)

    try:
        async with task_group() as group:
            for name in outputs:
                group.create_task(collect(name))
        await action.wait()
    finally:
        action.cancel()
        with suppress(StatusException):
            await action.wait()
    return outputs

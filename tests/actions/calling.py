"""Runs one standard action, and watches what it leaves behind."""

import asyncio
from contextlib import contextmanager

import psutil
import pytest

from flow_lsp import ActionRegistry, StatusException, register_standard_actions


class Host:
    def __init__(self, folder, **permissions):
        self.registry = ActionRegistry()
        register_standard_actions(self.registry, current_directory=folder, **permissions)

    async def start(self, name, /, *, headers=None, left_open=(), **inputs):
        """An input that takes a stream is given as a list of its values."""
        action = self.registry.make_action(name)
        for header, value in (headers or {}).items():
            action.set_header(header, value)
        for port in action.schema.inputs.values():
            if port.name in inputs:
                for value in [inputs[port.name]] if port.unary else inputs[port.name]:
                    await action[port.name].put(value)
            if port.name not in left_open:
                await action[port.name].close()
        return action.run()

    async def run(self, name, /, **arguments):
        return await outputs_of(await self.start(name, **arguments))


async def outputs_of(action):
    await action.wait(30)
    outputs = {}
    for port in action.schema.outputs.values():
        values = [value async for value in action[port.name]]
        assert not port.unary or len(values) <= 1
        outputs[port.name] = next(iter(values), None) if port.unary else values
    return outputs


async def cancel(action):
    action.cancel()
    with fails("CANCELLED"):
        await action.wait(30)


@contextmanager
def fails(code, *words):
    with pytest.raises(StatusException) as caught:
        yield
    status = caught.value.status
    assert status.code.name == code, status
    assert all(word in status.message for word in words), status


async def eventually(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

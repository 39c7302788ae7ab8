"""Runs a few statements as a flow, among the toy actions and some that show what happened."""

import asyncio
from contextlib import contextmanager
from textwrap import dedent

import pytest

import flow_lsp
from flow_lsp import ActionSchema, Limits, RunOptions, StatusException, flow
from tests.conformance.toy_actions import build_registry

ONE = {"type": "application/json", "unary": True}
MANY = {"type": "application/json"}


class Host:
    """The statements can read the stream `xs`, and write the streams `a` and `b`."""

    def __init__(self):
        self.registry = build_registry(flow_lsp)
        self.log = []
        self.happened = []
        self.add("linger", self._linger, outputs={"early": MANY})
        self.add("mark", self._mark, {"what": ONE}, {"done": ONE})
        self.add("echo", self._echo, {"values": MANY}, {"same": MANY})

    def add(self, name, handler, inputs=(), outputs=(), **more):
        schema = ActionSchema(name, inputs=dict(inputs), outputs=dict(outputs), **more)
        self.registry.register(name, schema, handler)

    async def _linger(self, action):
        try:
            await action["early"].put("started")
            await asyncio.Event().wait()
        finally:
            self.happened.append("linger ended")

    async def _mark(self, action):
        self.happened.append(await action["what"].consume())
        await action["done"].put(True)

    async def _echo(self, action):
        async for value in action["values"]:
            await action["same"].put(value)

    def plan(self, body, above=""):
        ports = "in xs: any stream\nout a: any stream\nout b: any stream"
        source = f"flow main {{\n{ports}\n{dedent(body).strip()}\n}}\n{dedent(above)}"
        return flow.register(source, self.registry, "test.flow")["main"]

    async def run(self, body, xs=(), *, above="", limits=None, **arguments):
        arguments.setdefault(
            "run_options", RunOptions(log=self.log.append, limits=limits or Limits())
        )
        return await self.plan(body, above).invoke(xs=xs, **{"timeout": 30, **arguments})

    async def a(self, body, xs=(), **arguments):
        return (await self.run(body, xs, **arguments))["a"]


@contextmanager
def fails(code, *words):
    with pytest.raises(StatusException) as caught:
        yield caught
    status = caught.value.status
    assert status.code.name == code, status
    assert all(word in status.message for word in words), status

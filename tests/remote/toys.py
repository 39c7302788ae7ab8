"""Actions for gateways and workers to serve, in this process or with `--actions`."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import AsyncIterator
from itertools import count, repeat
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel

from flow_lsp import Action, ActionRegistry, ActionSchema, Status, StatusCode

ANY = {"type": "application/json"}
ONE = ANY | {"unary": True}


class Order(BaseModel):
    A11_SERIAL_TAG: ClassVar[str] = "shop.Order"
    item: str
    photo: bytes = b""


def schema(name, inputs=(), outputs=(), **more):
    ports = (dict.fromkeys(side, ANY) for side in (inputs, outputs))
    return ActionSchema(name, "", *ports, **more)


def build():
    """`registry.seen` counts what the handlers have done."""
    registry = ActionRegistry()
    seen = registry.seen = Counter()

    def handler(*ports, **more):
        def add(function):
            described = schema(function.__name__, *ports, **more)
            registry.register(function.__name__, described, function)

        return add

    @registry.action
    async def double(n: int) -> int:
        return 2 * n

    @registry.action
    async def pid(seconds: float = 0) -> int:
        await asyncio.sleep(seconds)
        return os.getpid()

    @registry.action
    async def compute(seconds: float) -> int:
        """Holds the event loop, as work on a large value does: in Python, then in native code."""
        began, end, done = time.monotonic(), time.thread_time() + 0.4, 0
        while time.thread_time() < end:
            done += sum(repeat(1, 10**6))
        return sum(repeat(1, int(done / (time.monotonic() - began) * seconds)))

    @registry.action
    async def mirror(data: bytes) -> bytes:
        return data

    @registry.action(output="numbers")
    async def tick(journal: str = "", gap: float = 0.005) -> AsyncIterator[list[int]]:
        """Gives its process and a number, for ever. The journal has its start and its end."""

        def note(word):
            seen[word] += 1
            if journal:
                with Path(journal).open("a") as file:
                    print(word, file=file)

        note("started")
        try:
            for number in count():
                yield [os.getpid(), number]
                await asyncio.sleep(gap)
        finally:
            note("stopped")

    @registry.action(confirm=True)
    async def pay(amount: int) -> str:
        seen["paid"] += amount
        return f"paid {amount}"

    @registry.action
    async def header(name: str, action: Action) -> Any:
        return action.get_header(name)

    @handler(["values"], ["same"])
    async def echo(action):
        async for value in action["values"]:
            await action["same"].put(value)

    @handler(["how"], ["some"])
    async def falter(action):
        how = await action["how"].consume()
        await action["some"].put("before")
        status = Status(StatusCode.DATA_LOSS, "torn", [{"page": 7}])
        if how == "abort":
            await action["some"].abort_with_status(status)
        else:
            raise status.to_exception() if how == "status" else ValueError("no such shelf")

    @handler(["blocks"], ["heavy", "light"])
    async def first_heavy(action):
        for _ in range(await action["blocks"].consume()):
            await action["heavy"].put(bytes(2**16))
            seen["heavy"] += 1
        await action["light"].put("last")

    @handler([], ["heavy", "light"])
    async def side_by_side(action):
        async def flood():
            while True:
                await action["heavy"].put(bytes(2**16))
                seen["heavy"] += 1

        async with asyncio.TaskGroup() as group:
            group.create_task(flood())
            for number in count():
                await action["light"].put(number)
                await asyncio.sleep(0)

    @handler(["node", "values"], ["found"])
    async def append_to(action):
        node = action.get_node(await action["node"].consume())
        async for value in action["values"]:
            await node.put(value)
        await node.close()
        await action["found"].put([value async for value in node])

    return registry


registry = build()

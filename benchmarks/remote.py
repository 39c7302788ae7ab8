"""Time one stream through a gateway, and calls on workers. Each server is a process on loopback.

  stream   values a second from a handler to a client, and back, beside a bare `websockets`
           connection that sends one in each message, and beside A11's server
  workers  calls a second on one worker and on four, each with 8 places and handlers that wait
  memory   the MiB of the gateway and of its client behind a reader that has stalled

The sides take turns, and a figure is the median of its turns, by the wall clock. Nothing is
compressed. A wrong output fails the run.
"""

import argparse
import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import psutil
import websockets

import flow_lsp

ROOT = Path(__file__).parents[1]
NATS_SERVER = ROOT / ".tools/nats/usr/sbin/nats-server"
STREAMS = {100: 50_000, 2**16: 5_000}
"""The number of values of each size."""
A11_VALUES, A11_SECONDS = {100: 1000, 2**16: 100}, 3
PLACES, WAIT_SECONDS, CALLS = 8, 0.2, 160
"""The calls are for each worker, so that both runs are as long."""
ACTIONS = ("--actions", "benchmarks.remote:registry", "--log-level", "warning")


def registry(library: str = "flow_lsp") -> Any:
    lib = import_module(library)

    async def pour(action: Any) -> None:
        size, count = await action["wanted"].consume()
        value, values = bytes(size), action["values"]
        for _ in range(count):
            await values.put(value)
        await values.finalize()

    async def drink(action: Any) -> None:
        await action["total"].finalize(await bytes_in(action["values"]))

    async def wait(action: Any) -> None:
        await asyncio.sleep(WAIT_SECONDS)

    made = lib.ActionRegistry()
    data, note = {"type": "application/octet-stream"}, {"type": "application/json"}
    for handler, inputs, outputs in (
        (pour, {"wanted": note}, {"values": data}),
        (drink, {"values": data}, {"total": note}),
        (wait, {}, {}),
    ):
        described = {"name": handler.__name__, "inputs": inputs, "outputs": outputs}
        made.register(handler.__name__, lib.ActionSchema.model_validate(described), handler)
    return made


async def bytes_in(values: Any) -> int:
    total = 0
    async for value in values:
        total += len(value)
    return total


async def serve_bare() -> None:
    async def answer(socket: Any) -> None:
        async for request in socket:
            is_down, size, count = json.loads(request)
            value, total = bytes(size), 0
            for _ in range(count):
                total += len(await (socket.send(value) if is_down else socket.recv()) or b"")
            await socket.send(str(total))

    async with websockets.serve(answer, "127.0.0.1", 0, compression=None) as server:
        print(f"ws://127.0.0.1:{next(iter(server.sockets)).getsockname()[1]}", flush=True)
        await server.serve_forever()


async def serve_a11() -> None:
    import a11
    from a11.service.serving import websocket

    options = a11.WebSocketServerOptions()
    options.bind_address, options.port, options.path = "127.0.0.1", 0, "/a11"
    options.http2_options.enable_h2 = options.http2_options.enable_h2c = False
    service = a11.Service(action_registry=registry("a11"))
    async with a11.serving(service, websocket(options)) as (listener,):
        print(f"ws://127.0.0.1:{listener.port}/a11", flush=True)
        await asyncio.Event().wait()


@asynccontextmanager
async def process(*command: object, cwd: object = ROOT) -> AsyncIterator[Any]:
    child = await asyncio.create_subprocess_exec(
        *map(str, command), stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, cwd=str(cwd)
    )
    try:
        yield child
    finally:
        child.kill()
        await child.wait()


@asynccontextmanager
async def server(*arguments: object) -> AsyncIterator[tuple[str, int]]:
    """Its address and its process."""
    async with process(sys.executable, *arguments) as child:
        yield (await child.stdout.readline()).decode().split()[-1], child.pid


def gateway() -> Any:
    return server("-m", "flow_lsp", "gateway", "--port", 0, *ACTIONS)


async def through_bare(socket: Any, is_down: bool, size: int, count: int) -> int:
    await socket.send(json.dumps([is_down, size, count]))
    value, total = bytes(size), 0
    for _ in range(count):
        total += len(await (socket.recv() if is_down else socket.send(value)) or b"")
    return total + int(await socket.recv())


async def through_actions(make: Callable[[str], Any], is_down: bool, size: int, count: int) -> int:
    action = make("pour" if is_down else "drink")
    await action.call()
    values, value = action["values"], bytes(size)
    if is_down:
        await action["wanted"].finalize([size, count])
        total = await bytes_in(values)
    else:
        for _ in range(count):
            await values.put(value)
        await values.finalize()
        total = await action["total"].consume()
    await action.wait()
    return int(total)


async def rate(send: Callable[..., Awaitable[int]], is_down: bool, size: int, count: int) -> float:
    began = perf_counter()
    assert await send(is_down, size, count) == size * count
    return count / (perf_counter() - began)


async def through_a11(url: str, *work: Any) -> float:
    """Its streams sometimes stop for good, so each turn has a connection and a time of its own."""
    from a11.client import GatewayConnection

    theirs, schemas = await GatewayConnection.connect(url), registry("a11")
    send = partial(through_actions, lambda name: theirs.action(name, schemas.get_schema(name)))
    try:
        return await asyncio.wait_for(rate(send, *work), A11_SECONDS)
    finally:
        await theirs.aclose()


async def stream(turns: int) -> None:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        session = await enter(flow_lsp.connect((await enter(gateway()))[0]))
        url, _ = await enter(server(__file__, "--serve", "bare"))
        socket = await enter(websockets.connect(url, compression=None, proxy=None))
        sides: dict[str, Callable[..., Awaitable[float]]] = {
            "ours": partial(rate, partial(through_actions, session.action)),
            "bare": partial(rate, partial(through_bare, socket)),
        }
        if find_spec("a11"):
            url, _ = await enter(server(__file__, "--serve", "a11"))
            sides["A11"] = partial(through_a11, url)
        for size, count in STREAMS.items():
            for is_down in (True, False):
                seen: dict[str, list[float]] = {side: [] for side in sides}
                # A11 goes last, since its threads are still busy after a turn.
                for side in sorted([*sides] * turns, key="A11".__eq__):
                    values = A11_VALUES[size] if side == "A11" else count
                    with suppress(TimeoutError):
                        seen[side].append(await sides[side](is_down, size, values))
                usual = {side: median(each) for side, each in seen.items() if each}
                rates = ", ".join(f"{side} {amount:,.0f}" for side, amount in usual.items())
                ratios = [f"{usual['ours'] / usual[side]:.2f}x {side}" for side in [*usual][1:]]
                if "A11" in seen and (stalls := turns - len(seen["A11"])):
                    ratios.append(f"A11 stalled in {stalls} of {turns} turns")
                way = "to the client" if is_down else "to the gateway"
                print(f"{size:,} bytes {way}, values/s: {rates}; ours is {', '.join(ratios)}")


async def calls_a_second(url: str, count: int, turns: int) -> float:
    worker = ("-m", "flow_lsp", "worker", "--peer", url, "--concurrency", PLACES, *ACTIONS)
    async with AsyncExitStack() as stack:
        await asyncio.gather(*(stack.enter_async_context(server(*worker)) for _ in range(count)))
        session = await stack.enter_async_context(flow_lsp.connect(url))
        calls, rates = count * CALLS, []
        for _ in range(turns):  # The broker deals calls at random, so turns differ.
            began = perf_counter()
            await asyncio.gather(*(session.action("wait").call().wait() for _ in range(calls)))
            rates.append(calls / (perf_counter() - began))
        return median(rates)


async def workers(turns: int) -> None:
    if not NATS_SERVER.exists():
        print("Not run: workers. `make test-nats` fetches the server.")
        return
    with TemporaryDirectory() as folder:
        flags = ("-a", "127.0.0.1", "-p", -1, "--ports_file_dir", folder)
        async with process(NATS_SERVER, *flags), asyncio.timeout(300):
            while not (ports := [text for f in Path(folder).iterdir() if (text := f.read_text())]):
                await asyncio.sleep(0.05)
            url = json.loads(ports[0])["nats"][0]
            one, four = await calls_a_second(url, 1, turns), await calls_a_second(url, 4, turns)
    print(f"calls/s: one worker {one:.0f}, four {four:.0f}; four are {four / one:.2f}x one")


async def memory(_turns: int) -> None:
    async with gateway() as (url, pid), flow_lsp.connect(url) as session:
        action = session.action("pour").call()
        await action["wanted"].finalize([2**16, 10**9])
        await action["values"].next()
        for seconds in (1, 5):
            await asyncio.sleep(seconds)
            there, here = (psutil.Process(p).memory_info().rss / 2**20 for p in (pid, os.getpid()))
            print(f"MiB {seconds} s later, stalled: gateway {there:.1f}, client {here:.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (memory, stream, workers)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--serve", choices=("bare", "a11"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        asyncio.run(serve_bare() if options.serve == "bare" else serve_a11())
        return
    os.environ["FLOW_TOKEN"] = os.urandom(16).hex()
    for name in options.parts or parts:
        asyncio.run(parts[name](options.turns))


if __name__ == "__main__":
    main()
